//! Reads times from text: ISO 8601, epoch numbers and strftime patterns.

mod epochs;
mod iso;
mod spellings;
#[cfg(test)]
mod tests;

use std::fmt::Write;
use std::ops::Range;

use chrono::format::{Item, Numeric, Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeZone, Timelike, Weekday};
use chrono_tz::GapInfo;

use self::epochs::{Epoch, likelier_format, read_by_size};
use self::iso::{UTC_NAMES, read_array, read_iso};
pub use self::spellings::{UnreadTimes, either_format, swaps_day_and_month};
use super::{Millis, Number, Zone};

pub const SECONDS_PER_DAY: i64 = 86_400;
/// The years 0001 to 9999, in seconds since 1970.
pub const HIVE_YEARS: Range<i64> = -62_135_596_800..253_402_300_800;
const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// Stands between formats that are tried in turn.
const OR: &str = "||";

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

    fn from_nanos(nanos: i128) -> Option<Self> {
        Self::new(nanos.div_euclid(NANOS_PER_SECOND).try_into().ok()?, nanos.rem_euclid(NANOS_PER_SECOND) as u32, 0)
    }

    pub fn from_millis(time: Millis) -> Option<Self> {
        Self::new(time.div_euclid(1000), time.rem_euclid(1000) as u32 * 1_000_000, 0)
    }

    pub fn millis(self) -> Millis {
        self.seconds * 1000 + i64::from(self.nanos / 1_000_000)
    }
}

/// A reading of a clock, in seconds since it showed 1970-01-01 00:00.
struct WallClock {
    seconds: i64,
    nanos: u32,
    offset: Option<i32>,
}

impl WallClock {
    fn as_date(&self) -> Option<i32> {
        let Self { seconds, nanos: 0, offset: None | Some(0) } = *self else { return None };
        (seconds % SECONDS_PER_DAY == 0 && HIVE_YEARS.contains(&seconds)).then_some((seconds / SECONDS_PER_DAY) as i32)
    }

    /// A reading that the zone repeats or skips takes the offset from before the change.
    #[inline]
    fn in_zone(self, zone: Zone) -> Option<Timestamp> {
        let offset = match (self.offset, zone) {
            (Some(offset), _) => offset,
            (None, Zone::AsWritten | Zone::Named(chrono_tz::UTC)) => 0,
            (None, Zone::Named(zone)) => {
                let local = DateTime::from_timestamp(self.seconds, 0)?.naive_utc();
                let before_gap = || Some(GapInfo::new(&local, &zone)?.begin?.1);
                zone.offset_from_local_datetime(&local).earliest().or_else(before_gap)?.fix().local_minus_utc()
            }
        };
        Timestamp::new(self.seconds - i64::from(offset), self.nanos, self.offset.unwrap_or(0))
    }
}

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

impl TimeReader {
    pub fn new(zone: Zone, format: Option<&str>) -> Result<Self, String> {
        let formats = format.unwrap_or("auto").split(OR).map(TimeFormat::parse).collect::<Result<_, _>>()?;
        Ok(Self { zone, formats, now: chrono::Utc::now().timestamp() })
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

    fn by_pattern(&self, text: &str) -> Option<WallClock> {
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
    TimeReader::new(zone, None).ok()?.event_time(text).map(Timestamp::millis)
}

/// Checks a value of `--time-format`.
pub fn check_time_format(format: &str) -> Result<(), String> {
    TimeReader::new(Zone::UTC, Some(format)).map(drop)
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
