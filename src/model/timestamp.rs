//! Instants, in the years that Hive can hold.

use std::ops::Range;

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
