//! PostgreSQL's `infinity` and `-infinity`, as Debezium sends them. Hive has neither, so they become its last and its
//! first day, at midnight UTC, and still compare as they should.

use crate::model::{HIVE_YEARS, SECONDS_PER_DAY, Timestamp};

#[derive(Clone, Copy)]
pub enum Infinity {
    Future,
    Past,
}

/// Those of PostgreSQL's JDBC driver. Debezium takes them for microseconds, and some versions for milliseconds.
const FUTURE: i64 = 9_223_372_036_825_200_000;
const PAST: i64 = -9_223_372_036_832_400_000;

impl Infinity {
    /// For milliseconds and microseconds, in which none of these is a time that Hive can hold.
    pub fn of_count(count: i64) -> Option<Self> {
        match count {
            _ if count == FUTURE || count == FUTURE / 1000 => Some(Self::Future),
            _ if count == PAST || count == PAST / 1000 => Some(Self::Past),
            _ => None,
        }
    }

    /// Only for Debezium's own type: to others these are times in 1677 and 2262.
    pub fn of_nanos(nanos: i64) -> Option<Self> {
        match nanos {
            i64::MAX => Some(Self::Future),
            i64::MIN => Some(Self::Past),
            _ => None,
        }
    }

    /// The first of each is from the change stream. A snapshot has the days of the driver's values, cut to 32 bits,
    /// which the connector's time zone can move by one.
    pub fn of_days(days: i64) -> Option<Self> {
        match days {
            -2_147_472_692 | -622_191_234 | -622_191_233 => Some(Self::Future),
            -2_147_472_691 | -625_821_272 | -625_821_271 => Some(Self::Past),
            _ => None,
        }
    }

    /// The words, or one of the values above in ISO 8601.
    pub fn of_text(text: &str) -> Option<Self> {
        let is = |word: &str, starts: &[&str]| text == word || starts.iter().any(|start| text.starts_with(start));
        let future = ["+294247-01-10T04:00:25.2", "+292278994-08-1", "-5877611-06-21"];
        let past = ["-290308-12-21T19:59:27.6", "-292275055-05-1", "+292269055-12-0", "-5877611-06-22"];
        is("infinity", &future).then_some(Self::Future).or(is("-infinity", &past).then_some(Self::Past))
    }

    /// Any of these in a record with no schema, whose column alone says that it is a time.
    #[cold]
    pub fn of_any(text: &str) -> Option<Self> {
        let of_number = |number| Self::of_count(number).or(Self::of_nanos(number)).or(Self::of_days(number));
        text.parse().map_or_else(|_| Self::of_text(text), of_number)
    }

    pub fn time(self) -> Timestamp {
        let seconds = match self {
            Self::Future => HIVE_YEARS.end - SECONDS_PER_DAY,
            Self::Past => HIVE_YEARS.start,
        };
        Timestamp { seconds, nanos: 0, written_offset: 0 }
    }

    pub fn days(self) -> i32 {
        (self.time().seconds / SECONDS_PER_DAY) as i32
    }
}
