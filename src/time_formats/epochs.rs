//! Times that are written as numbers: Unix epochs, and the other counts that look like them.

use std::ops::Range;

use chrono::NaiveDateTime;

use crate::model::{NANOS_PER_SECOND, SECONDS_PER_DAY, Timestamp};
use crate::number::Number;

/// The years 1980 to 2199: narrow enough that `20240310`, `202403101200` and `20240310120000` are epochs in no unit.
const PLAUSIBLE_YEARS: Range<i128> = 315_532_800..7_258_118_400;
/// A Unix epoch from 2000 on is beyond doubt, unless it lies far ahead.
const YEAR_2000: i64 = 946_684_800;
/// Another reading fits better only if it gives a time from 2010 on.
const YEAR_2010: i64 = 1_262_304_000;
const YEAR: i64 = 365 * SECONDS_PER_DAY;

/// A count of some unit since some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch {
    name: &'static str,
    /// The digits that its unit lacks to be nanoseconds.
    digits: u8,
    /// Its zero, in seconds since 1970.
    origin: i64,
}

const fn epoch(name: &'static str, digits: u8, origin: i64) -> Epoch {
    Epoch { name, digits, origin }
}

const UNIX: [Epoch; 4] = [epoch("seconds", 9, 0), epoch("millis", 6, 0), epoch("micros", 3, 0), epoch("nanos", 0, 0)];
/// Read as Unix seconds, its times of today fall in the 1990s, which old data has too.
const COCOA: Epoch = epoch("cocoa", 9, 978_307_200);
const OTHERS: [Epoch; 6] = [
    epoch("ticks", 2, -62_135_596_800),
    epoch("filetime", 2, -11_644_473_600),
    epoch("webkit", 3, -11_644_473_600),
    epoch("ntp", 9, -2_208_988_800),
    epoch("postgres", 3, YEAR_2000),
    COCOA,
];

/// Each with its length, and what makes it a whole `%Y%m%d%H%M%S`.
const COMPACT_DATES: [(&str, usize, &str, &str); 7] = [
    ("%Y%m%d", 8, "", "000000"),
    ("%Y%m%d%H", 10, "", "0000"),
    ("%y%m%d%H%M", 10, "20", "00"),
    ("%Y%m%d%H%M", 12, "", "00"),
    ("%y%m%d%H%M%S", 12, "20", ""),
    ("%Y%m%d%H%M%S", 14, "", ""),
    ("%Y%m%d%H%M%S%3f", 17, "", ""),
];

impl Epoch {
    pub fn named(name: &str) -> Option<Self> {
        UNIX.into_iter().chain(OTHERS).find(|epoch| epoch.name.eq_ignore_ascii_case(name))
    }

    fn time_of(self, number: Number) -> Option<Timestamp> {
        Timestamp::from_nanos(number.floor(self.digits)?.0.checked_add(i128::from(self.origin) * NANOS_PER_SECOND)?)
    }

    /// A Unix epoch that is plausible in another unit is no time in this one.
    pub fn read(self, number: Number) -> Option<Timestamp> {
        self.time_of(number).filter(|_| self.origin != 0 || unit_by_size(number).is_none_or(|unit| unit == self))
    }
}

#[inline]
fn unit_by_size(number: Number) -> Option<Epoch> {
    let (whole, _) = number.floor(0)?;
    UNIX.into_iter().find(|unit| {
        let per_second = 10i128.pow(u32::from(9 - unit.digits));
        (PLAUSIBLE_YEARS.start * per_second..PLAUSIBLE_YEARS.end * per_second).contains(&whole)
    })
}

/// Reads a Unix epoch in the one unit that makes it plausible, unless it is likelier something else.
#[inline]
pub fn read_by_size(text: &str, now: i64) -> Option<Timestamp> {
    let number = Number::parse(text)?;
    let time = unit_by_size(number)?.time_of(number)?;
    (is_beyond_doubt(time, now) || likelier_format(text, now).is_none_or(|name| name == COCOA.name)).then_some(time)
}

#[inline]
fn is_beyond_doubt(time: Timestamp, now: i64) -> bool {
    (YEAR_2000..now + YEAR).contains(&time.seconds)
}

/// The `--time-format` that makes a recent time of a number which as a Unix epoch is none.
#[cold]
pub fn likelier_format(text: &str, now: i64) -> Option<&'static str> {
    let number = Number::parse(text)?;
    if unit_by_size(number).and_then(|unit| unit.time_of(number)).is_some_and(|time| is_beyond_doubt(time, now)) {
        return None;
    }
    let as_date = COMPACT_DATES.into_iter().find(|(_, length, before, after)| {
        let whole = || format!("{before}{}{after}", text.get(..14).unwrap_or(text));
        let time = (text.len() == *length).then(|| NaiveDateTime::parse_from_str(&whole(), "%Y%m%d%H%M%S").ok());
        time.flatten().is_some_and(|time| (YEAR_2000..now + YEAR).contains(&time.and_utc().timestamp()))
    });
    let recent = YEAR_2010..now + SECONDS_PER_DAY;
    let as_count =
        || OTHERS.into_iter().find(|it| it.time_of(number).is_some_and(|time| recent.contains(&time.seconds)));
    as_date.map(|(pattern, ..)| pattern).or_else(|| as_count().map(|epoch| epoch.name))
}
