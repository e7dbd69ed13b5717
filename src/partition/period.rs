//! The stretch of time that a partition holds.

use chrono::format::{Fixed, Item, Numeric, StrftimeItems};
use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, Offset, TimeZone};
use chrono_tz::{GapInfo, Tz};

use crate::model::{Millis, PartitionKey, Partitioning, Period, SECONDS_PER_DAY, Timestamp, Zone};

const YEAR: u16 = 1;
const QUARTER: u16 = 1 << 1;
const MONTH: u16 = 1 << 2;
const DAY_OF_MONTH: u16 = 1 << 3;
const DAY_OF_YEAR: u16 = 1 << 4;
const ISO_YEAR: u16 = 1 << 5;
const ISO_WEEK: u16 = 1 << 6;
const WEEKDAY: u16 = 1 << 7;
const OTHER_DATE_PART: u16 = 1 << 8;
const HALF_OF_DAY: u16 = 1 << 9;
const HOUR_OF_HALF: u16 = 1 << 10;
const MINUTE: u16 = 1 << 11;
const SECOND: u16 = 1 << 12;
const HOUR: u16 = HALF_OF_DAY | HOUR_OF_HALF;
const TIME_OF_DAY: u16 = HOUR | MINUTE | SECOND;

/// How far the zones furthest from UTC are ahead of it and behind it, in seconds.
const FURTHEST_EAST: i64 = 14 * 3600;
pub const FURTHEST_WEST: i64 = 12 * 3600;

/// The parts of a wall clock's reading that keys show. Readings are seconds since the clock showed 1970-01-01 00:00.
#[derive(Clone, Copy)]
pub struct TimeParts(u16);

impl TimeParts {
    pub fn of_pattern(pattern: &str) -> Result<Self, String> {
        let mut parts = 0;
        for item in StrftimeItems::new(pattern) {
            parts |= part_shown(&item).ok_or_else(|| {
                format!(
                    "`{pattern}` may only have strftime codes for the date and for the time of day in whole seconds"
                )
            })?;
        }
        if parts == 0 {
            return Err(format!("`{pattern}` has no strftime code, as `%Y-%m` has"));
        }
        Ok(Self(parts))
    }

    pub fn of_keys(partitioning: &Partitioning) -> Result<Self, String> {
        let mut patterns = partitioning.keys.iter().filter_map(PartitionKey::time_pattern);
        patterns.try_fold(Self(0), |parts, pattern| Ok(Self(parts.0 | Self::of_pattern(pattern)?.0)))
    }

    /// The keys' values change only at multiples of this many seconds.
    pub fn step(self) -> i64 {
        let steps = [(SECOND, 1), (MINUTE, 60), (HOUR_OF_HALF, 3600), (HALF_OF_DAY, SECONDS_PER_DAY / 2)];
        steps.into_iter().find(|(part, _)| self.0 & part != 0).map_or(SECONDS_PER_DAY, |(_, step)| step)
    }

    /// The first reading that gives the same values as `reading` and the first after those, if they are one stretch.
    pub fn stretch(self, reading: i64) -> Option<(i64, i64)> {
        let whole_dates = [YEAR | MONTH | DAY_OF_MONTH, YEAR | DAY_OF_YEAR, ISO_YEAR | ISO_WEEK | WEEKDAY];
        if whole_dates.iter().any(|parts| parts & !self.0 == 0) {
            let start = reading - reading.rem_euclid(self.step());
            let unbroken = [0, HALF_OF_DAY, HOUR, HOUR | MINUTE, TIME_OF_DAY].contains(&(self.0 & TIME_OF_DAY));
            return unbroken.then_some((start, start + self.step()));
        }
        let date = wall_clock(reading)?.date();
        let midnight = |date: NaiveDate| i64::from(date.to_epoch_days()) * SECONDS_PER_DAY;
        if self.0 == ISO_YEAR | ISO_WEEK {
            let monday = midnight(date) - i64::from(date.weekday().num_days_from_monday()) * SECONDS_PER_DAY;
            return Some((monday, monday + 7 * SECONDS_PER_DAY));
        }
        let lengths = [(YEAR, 12), (YEAR | QUARTER, 3), (YEAR | MONTH, 1), (YEAR | QUARTER | MONTH, 1)];
        let (_, months) = lengths.into_iter().find(|(parts, _)| *parts == self.0)?;
        let first = NaiveDate::from_ymd_opt(date.year(), date.month0() / months * months + 1, 1)?;
        Some((midnight(first), midnight(first.checked_add_months(Months::new(months))?)))
    }
}

fn part_shown(item: &Item) -> Option<u16> {
    Some(match item {
        Item::Literal(_) | Item::OwnedLiteral(_) | Item::Space(_) | Item::OwnedSpace(_) => 0,
        Item::Numeric(numeric, _) => match numeric {
            Numeric::Year | Numeric::YearMod100 => YEAR,
            Numeric::IsoYear | Numeric::IsoYearMod100 => ISO_YEAR,
            Numeric::Quarter => QUARTER,
            Numeric::Month => MONTH,
            Numeric::Day => DAY_OF_MONTH,
            Numeric::Ordinal => DAY_OF_YEAR,
            Numeric::IsoWeek => ISO_WEEK,
            Numeric::NumDaysFromSun | Numeric::WeekdayFromMon => WEEKDAY,
            Numeric::YearDiv100 | Numeric::WeekFromSun | Numeric::WeekFromMon => OTHER_DATE_PART,
            Numeric::Hour => HOUR,
            Numeric::Hour12 => HOUR_OF_HALF,
            Numeric::Minute => MINUTE,
            Numeric::Second => SECOND,
            _ => return None,
        },
        Item::Fixed(Fixed::ShortMonthName | Fixed::LongMonthName) => MONTH,
        Item::Fixed(Fixed::ShortWeekdayName | Fixed::LongWeekdayName) => WEEKDAY,
        Item::Fixed(Fixed::LowerAmPm | Fixed::UpperAmPm) => HALF_OF_DAY,
        _ => return None,
    })
}

pub fn wall_clock(reading: i64) -> Option<NaiveDateTime> {
    DateTime::from_timestamp(reading, 0).map(|time| time.naive_utc())
}

/// What a wall clock in the zone reads at that time.
#[inline]
pub fn reading_at(time: Timestamp, zone: Zone) -> i64 {
    let offset = match zone {
        Zone::Named(chrono_tz::UTC) => 0,
        Zone::AsWritten => time.written_offset,
        Zone::Named(zone) => {
            wall_clock(time.seconds).map_or(0, |utc| zone.offset_from_utc_datetime(&utc).fix().local_minus_utc())
        }
    };
    time.seconds + i64::from(offset)
}

/// From the first instant at which the zone's clocks read `start` or more, to the last at which they read below `end`.
pub fn period_of((start, end): (i64, i64), zone: Zone) -> Option<Period> {
    let (start, end) = match zone {
        Zone::AsWritten => (start - FURTHEST_EAST, end + FURTHEST_WEST),
        Zone::Named(zone) => {
            let (first, last) = (wall_clock(start)?, wall_clock(end - 1)?);
            let start = zone.from_local_datetime(&first).earliest().map(|time| time.timestamp());
            let end = zone.from_local_datetime(&last).latest().map(|time| time.timestamp() + 1);
            (start.or_else(|| gap_end(first, zone))?, end.or_else(|| gap_end(last, zone))?)
        }
    };
    Some(Period { start: start * 1000, end: end * 1000 })
}

fn gap_end(skipped: NaiveDateTime, zone: Tz) -> Option<i64> {
    Some(GapInfo::new(&skipped, &zone)?.end?.timestamp())
}

/// The period of the partition that holds `time`, if the keys pin one stretch of time.
pub fn period_at(partitioning: &Partitioning, time: Millis) -> Option<Period> {
    let reading = reading_at(Timestamp::from_millis(time)?, partitioning.zone);
    period_of(TimeParts::of_keys(partitioning).ok()?.stretch(reading)?, partitioning.zone)
}
