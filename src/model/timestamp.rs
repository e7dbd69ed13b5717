//! Instants, in the years that Hive can hold.

use std::ops::Range;

use chrono::format::Parsed;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Weekday};

/// Milliseconds since 1970-01-01 UTC.
pub type Millis = i64;

pub const SECONDS_PER_DAY: i64 = 86_400;
/// The years 0001 to 9999, in seconds since 1970.
pub const HIVE_YEARS: Range<i64> = -62_135_596_800..253_402_300_800;
pub const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// An instant in the years 0001 to 9999.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    /// Since 1970-01-01 UTC.
    pub seconds: i64,
    pub nanos: u32,
    /// Seconds east of UTC that the text stated, or zero.
    pub written_offset: i32,
}

impl Timestamp {
    pub fn new(seconds: i64, nanos: u32, written_offset: i32) -> Option<Self> {
        HIVE_YEARS.contains(&seconds).then_some(Self { seconds, nanos, written_offset })
    }

    pub fn from_nanos(nanos: i128) -> Option<Self> {
        Self::new(nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?, nanos.rem_euclid(NANOS_PER_SECOND) as u32, 0)
    }

    pub fn from_millis(time: Millis) -> Option<Self> {
        Self::new(time.div_euclid(1000), time.rem_euclid(1000) as u32 * 1_000_000, 0)
    }

    pub fn millis(self) -> Millis {
        self.seconds * 1000 + i64::from(self.nanos / 1_000_000)
    }
}

/// Where the stretch of time begins that some parts of a date and time name.
pub fn first_moment(parsed: &Parsed) -> Option<NaiveDateTime> {
    let date = parsed.to_naive_date().ok().or_else(|| match parsed.isoyear().zip(parsed.isoweek()) {
        Some((year, week)) => NaiveDate::from_isoywd_opt(year, week, Weekday::Mon),
        None if parsed.day().is_some() || parsed.ordinal().is_some() => None,
        None => {
            let year = parsed.year().or(parsed.year_mod_100().map(|year| 2000 + year))?;
            let month = parsed.month().or(parsed.quarter().map(|quarter| quarter * 3 - 2));
            NaiveDate::from_ymd_opt(year, month.unwrap_or(1), 1)
        }
    })?;
    let hour = parsed.hour_div_12().unwrap_or(0) * 12 + parsed.hour_mod_12().unwrap_or(0);
    Some(date.and_time(NaiveTime::from_hms_opt(hour, parsed.minute().unwrap_or(0), parsed.second().unwrap_or(0))?))
}
