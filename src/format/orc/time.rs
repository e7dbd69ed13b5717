//! Timestamps as ORC's seconds and nanoseconds, and days in its two calendars.

use chrono::NaiveDate;

use super::messages::{JULIAN_GREGORIAN, PROLEPTIC_GREGORIAN};
use crate::error::{Error, Result};
use crate::format::damaged;
use crate::model::row::Cursor;
use crate::model::{HiveType, SECONDS_PER_DAY};
use crate::quoting::excerpt;

pub const LAST_SECOND: &str = "ORC cannot hold a time within the last second before 1970";

const START_OF_2015: i64 = 1_420_070_400;
const SECOND: i64 = 1_000_000_000;
const MILLISECOND: i64 = 1_000_000;
/// 1582-10-15.
const FIRST_GREGORIAN_DAY: i64 = -141_427;

/// Why some Hive would read a packed value as another.
pub fn cannot_carry(hive_type: &HiveType, value: &[u8]) -> Option<&'static str> {
    match (*hive_type == HiveType::Timestamp).then(|| unpack(value))? {
        (-1, MILLISECOND..) => Some(LAST_SECOND),
        (..0, 1..MILLISECOND) => {
            Some("Hive 2.3 misreads a time in ORC that is before 1970 and less than a millisecond past a second")
        }
        _ => None,
    }
}

/// Seconds since 1970, and the nanoseconds after them.
fn unpack(value: &[u8]) -> (i64, i64) {
    let mut value = Cursor(value);
    let (nanos, days) = (i64::from_le_bytes(value.fixed()), i32::from_le_bytes(value.fixed()));
    (i64::from(days) * SECONDS_PER_DAY + nanos / SECOND, nanos % SECOND)
}

/// Java's writer divides milliseconds towards zero, and readers take off the second that this adds.
fn is_rounded_up(seconds: i64, nanos: i64) -> bool {
    seconds < 0 && nanos >= MILLISECOND
}

/// None where rounding up would reach 1970, from which on readers take nothing off.
pub fn stored_seconds(value: &[u8]) -> Option<i64> {
    let (seconds, nanos) = unpack(value);
    let rounded = seconds + i64::from(is_rounded_up(seconds, nanos));
    ((rounded < 0) == (seconds < 0)).then_some(rounded - START_OF_2015)
}

/// Two to eight trailing zeros are dropped, and the low three bits are one less than their count.
pub fn stored_nanos(value: &[u8]) -> i64 {
    let (mut digits, mut zeros) = (unpack(value).1, 0);
    if digits == 0 || digits % 100 != 0 {
        return digits << 3;
    }
    while digits % 10 == 0 {
        (digits, zeros) = (digits / 10, zeros + 1);
    }
    (digits << 3) | (zeros - 1)
}

/// `nanos` is the time that `orc-rust` has made of these stored seconds and a fraction, which it does not check.
pub fn check_fraction(stored_seconds: i64, nanos: i128) -> Result<()> {
    let seconds = i128::from(stored_seconds) + i128::from(START_OF_2015);
    let range = if seconds < 0 { MILLISECOND - SECOND..MILLISECOND } else { 0..SECOND };
    let fits = i64::try_from(nanos - seconds * i128::from(SECOND)).is_ok_and(|fraction| range.contains(&fraction));
    if fits { Ok(()) } else { Err(damaged("the fraction of a timestamp is out of range")) }
}

/// A stored day in the calendar that packed rows have.
pub fn gregorian(days: i64, calendar: u32) -> Result<i64> {
    match calendar {
        _ if calendar == PROLEPTIC_GREGORIAN || days >= FIRST_GREGORIAN_DAY => Ok(days),
        _ if i32::try_from(days).is_err() => Err(damaged("a date is out of range")),
        JULIAN_GREGORIAN => {
            from_julian(days).ok_or_else(|| Error::failed("it has a Julian date that the Gregorian calendar lacks"))
        }
        // Hive 2.3 and 3.1 both name none, and mean different ones.
        _ => Err(Error::failed("it has a date before 1582-10-15, and does not say in which calendar")),
    }
}

/// The Gregorian day that is written as this day is in the Julian calendar.
fn from_julian(days: i64) -> Option<i64> {
    const JULIAN_MARCH_OF_YEAR_0: i64 = -719_470;
    const DAYS_IN_FOUR_YEARS: i64 = 1461;
    // Years start in March here, so that the leap day comes last and five months always have 153 days.
    let quarters = 4 * (days - JULIAN_MARCH_OF_YEAR_0) + 3;
    let (year, day) = (quarters.div_euclid(DAYS_IN_FOUR_YEARS), quarters.rem_euclid(DAYS_IN_FOUR_YEARS) / 4);
    let (month, day) = ((5 * day + 2) / 153 + 2, (5 * day + 2) % 153 / 5);
    let date = NaiveDate::from_ymd_opt((year + month / 12) as i32, (month % 12 + 1) as u32, day as u32 + 1)?;
    Some(date.signed_duration_since(NaiveDate::default()).num_days())
}

/// In any other zone, the wall clock would depend on the zone rules that the writer's Java had.
pub fn require_utc(zone: &str) -> Result<()> {
    match zone.strip_prefix("Etc/").unwrap_or(zone) {
        "UTC" | "UCT" | "GMT" | "GMT0" | "GMT+0" | "GMT-0" | "GMT+00:00" | "Greenwich" | "Universal" | "Zulu" => Ok(()),
        "" => Err(Error::failed("it does not say in which time zone its timestamps were written")),
        _ => Err(Error::failed(format!(
            "its timestamps were written in the time zone `{}`, and beekeep reads ORC only in UTC",
            excerpt(zone)
        ))),
    }
}
