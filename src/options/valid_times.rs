//! `--valid-times`: the window outside which an event time makes its record a reject.

use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use super::parse::duration;
use crate::model::{Millis, Zone};
use crate::time_formats::parse_time;

#[derive(Clone, Debug, Default)]
pub struct ValidTimes([Option<End>; 2]);

#[derive(Clone, Debug)]
enum End {
    FromNow(Millis),
    /// It stays text until the table's zone is known.
    Time(String),
}

impl ValidTimes {
    pub fn at(&self, now: Millis, zone: Zone) -> Range<Millis> {
        let [from, to] = self.0.each_ref().map(|end| match end.as_ref()? {
            End::FromNow(distance) => Some(now + distance),
            End::Time(text) => parse_time(text, zone),
        });
        from.unwrap_or(Millis::MIN)..to.unwrap_or(Millis::MAX)
    }
}

impl FromStr for ValidTimes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not FROM..TO, each a time or a distance from now, as in 2020-01-01..+1d");
        let end = |end: &str| {
            let distance = |text| duration(text, Duration::ZERO).map(|it| it.as_millis() as Millis);
            Ok::<_, String>(match end.trim().split_at_checked(1) {
                None => None,
                Some(("+", ahead)) => Some(End::FromNow(distance(ahead)?)),
                Some(("-", ago)) => Some(End::FromNow(-distance(ago)?)),
                _ => Some(parse_time(end, Zone::UTC).map(|_| End::Time(end.into())).ok_or_else(wrong)?),
            })
        };
        let (from, to) = text.split_once("..").ok_or_else(wrong)?;
        let window = Self([end(from)?, end(to)?]);
        match window.at(chrono::Utc::now().timestamp_millis(), Zone::UTC).is_empty() {
            true => Err(format!("`{text}` ends before it begins")),
            false => Ok(window),
        }
    }
}
