//! A date and time as written, before a zone makes an instant of it.

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::GapInfo;

use crate::model::{HIVE_YEARS, SECONDS_PER_DAY, Timestamp, Zone};

/// A reading of a clock, in seconds since it showed 1970-01-01 00:00.
pub struct WallClock {
    pub seconds: i64,
    pub nanos: u32,
    pub offset: Option<i32>,
}

impl WallClock {
    pub fn as_date(&self) -> Option<i32> {
        let Self { seconds, nanos: 0, offset: None | Some(0) } = *self else { return None };
        (seconds % SECONDS_PER_DAY == 0 && HIVE_YEARS.contains(&seconds)).then_some((seconds / SECONDS_PER_DAY) as i32)
    }

    /// A reading that the zone repeats or skips takes the offset from before the change.
    #[inline]
    pub fn in_zone(self, zone: Zone) -> Option<Timestamp> {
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
