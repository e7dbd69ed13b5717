//! Reads a time by the formats that a table states.

use std::fmt::Write;

use chrono::format::{Item, Numeric, Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, Timelike};

use super::epochs::{Epoch, likelier_format, read_by_size};
use super::iso::{UTC_NAMES, read_array, read_iso};
use super::wall_clock::WallClock;
use crate::model::{HIVE_YEARS, Millis, SECONDS_PER_DAY, Timestamp, Zone};
use crate::number::Number;

/// Stands between formats that are tried in turn.
pub const OR: &str = "||";

fn read_pattern(text: &str, items: &[Item]) -> Option<WallClock> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, items.iter()).ok()?;
    if parsed.timestamp().is_some() {
        parsed.set_offset(parsed.offset().unwrap_or(0).into()).ok()?;
    } else {
        if parsed.hour_mod_12().is_none() {
            parsed.set_hour(0).ok()?;
        }
        parsed.set_minute(parsed.minute().unwrap_or(0).into()).ok()?;
    }
    let local = parsed.to_naive_datetime_with_offset(parsed.offset().unwrap_or(0)).ok()?;
    let (seconds, nanos) = (local.and_utc().timestamp(), local.nanosecond() % 1_000_000_000);
    // The `Z` of `%H:%M:%SZ` is plain text to strftime, but whoever wrote it meant UTC.
    let says_utc =
        |item: &Item| matches!(item, Item::OwnedLiteral(text) if UTC_NAMES.contains(&text.trim().as_bytes()));
    let offset = parsed.offset().or(items.iter().any(says_utc).then_some(0));
    // `%Y` takes `24` for the year 24.
    (local.year() >= 100).then_some(WallClock { seconds, nanos, offset })
}

#[derive(Clone, Debug)]
enum TimeFormat {
    Unstated,
    Epoch(Epoch),
    Pattern(Vec<Item<'static>>),
}

impl TimeFormat {
    fn parse(format: &str) -> Result<Self, String> {
        if format.eq_ignore_ascii_case("auto") {
            return Ok(Self::Unstated);
        }
        if let Some(epoch) = Epoch::named(format) {
            return Ok(Self::Epoch(epoch));
        }
        // Elsewhere `.%f` is a fraction; chrono would read `.5` as five nanoseconds.
        let pattern = format.replace(".%f", "%.f");
        let items = StrftimeItems::new(&pattern).parse_to_owned();
        let items = items.map_err(|_| format!("`{format}` has a `%` code that strftime does not know"))?;
        for item in &items {
            match item {
                Item::Numeric(Numeric::Nanosecond, _) => {
                    return Err(format!("`{format}` has `%f` with no dot before it: use `%3f`, `%6f` or `%9f`"));
                }
                Item::Fixed(chrono::format::Fixed::TimezoneName) => {
                    return Err(format!("`{format}` has `%Z`, but zone abbreviations are ambiguous: use `%z`"));
                }
                _ => {}
            }
        }
        let example = DateTime::from_timestamp(1_732_546_245, 0).unwrap_or_default();
        let mut text = String::new();
        let written = write!(text, "{}", example.format(&pattern.replace("%#z", "%z")));
        match written.ok().and_then(|()| read_pattern(&text, &items)) {
            Some(read) if (0..SECONDS_PER_DAY).contains(&(example.timestamp() - read.seconds)) => {
                Ok(Self::Pattern(items))
            }
            _ => Err(format!(
                "`{format}` is not seconds, millis, micros, nanos, or a strftime pattern that gives a whole date, \
                 such as `%d/%m/%Y %H:%M:%S`"
            )),
        }
    }
}

/// Reads times as one table's settings say. It takes a string's content or a number's source text alike.
#[derive(Clone, Debug)]
pub struct TimeReader {
    zone: Zone,
    formats: Vec<TimeFormat>,
    /// In seconds. It tells a plausible epoch from another kind of number.
    now: i64,
}

/// Reads ISO 8601 and Unix epochs, in UTC.
impl Default for TimeReader {
    fn default() -> Self {
        Self { zone: Zone::UTC, formats: vec![TimeFormat::Unstated], now: chrono::Utc::now().timestamp() }
    }
}

impl TimeReader {
    pub fn new(zone: Zone, format: Option<&str>) -> Result<Self, String> {
        let formats = format.unwrap_or("auto").split(OR).map(TimeFormat::parse).collect::<Result<_, _>>()?;
        Ok(Self { zone, formats, ..Self::default() })
    }

    /// Reads the time field: by the stated formats, else as ISO 8601.
    #[inline]
    pub fn event_time(&self, text: &str) -> Option<Timestamp> {
        let iso = || read_iso(text)?.in_zone(self.zone);
        for format in &self.formats {
            let time = match format {
                TimeFormat::Unstated => iso().or_else(|| read_by_size(text, self.now)),
                TimeFormat::Epoch(epoch) => Number::parse(text).and_then(|number| epoch.read(number)),
                TimeFormat::Pattern(items) => read_pattern(text, items).and_then(|read| read.in_zone(self.zone)),
            };
            if time.is_some() {
                return time;
            }
        }
        iso().or_else(|| read_array(text)?.in_zone(self.zone))
    }

    /// The `--time-format` that makes a likelier time of this number than a Unix epoch does.
    pub fn likelier_format(&self, text: &str) -> Option<&'static str> {
        likelier_format(text, self.now)
    }

    pub(super) fn by_pattern(&self, text: &str) -> Option<WallClock> {
        self.formats
            .iter()
            .find_map(|it| if let TimeFormat::Pattern(items) = it { read_pattern(text, items) } else { None })
    }

    /// The instant at which the table's zone shows what UTC shows at `seconds`.
    pub fn of_wall_clock(&self, seconds: i64, nanos: u32) -> Option<Timestamp> {
        HIVE_YEARS.contains(&seconds).then(|| WallClock { seconds, nanos, offset: None }.in_zone(self.zone))?
    }

    /// Reads a date as [`parse_date`] does, or else by the stated pattern.
    pub fn date(&self, text: &str) -> Option<i32> {
        parse_date(text).or_else(|| self.by_pattern(text).or_else(|| read_array(text))?.as_date())
    }

    /// Reads any other timestamp, for which the stated format is only a second try.
    pub fn other_time(&self, text: &str) -> Option<Timestamp> {
        // Digits that fit a pattern, such as `2024031012`, could also pass for an epoch.
        match read_iso(text).or_else(|| self.by_pattern(text)) {
            Some(read) => read.in_zone(self.zone),
            None => read_by_size(text, self.now).or_else(|| self.event_time(text)),
        }
    }
}

/// Reads a date as days since 1970. A time of day would be lost, so only midnight with no offset may follow.
pub fn parse_date(text: &str) -> Option<i32> {
    read_iso(text)?.as_date()
}

/// Reads ISO 8601 or an epoch number, as flags such as `--start` take them.
pub fn parse_time(text: &str, zone: Zone) -> Option<Millis> {
    TimeReader { zone, ..TimeReader::default() }.event_time(text).map(Timestamp::millis)
}

/// Checks a value of `--time-format`.
pub fn check_time_format(format: &str) -> Result<(), String> {
    TimeReader::new(Zone::UTC, Some(format)).map(drop)
}
