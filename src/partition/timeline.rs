//! Puts partitions in order of time, and finds the periods that have none.

use std::collections::BTreeMap;

use serde::Serialize;

use super::named::period_to_complete;
use super::period::{FURTHEST_WEST, TimeParts, period_of, reading_at, wall_clock};
use crate::model::{Millis, PartitionName, Partitioning, SECONDS_PER_DAY, Timestamp, Zone};

#[derive(Debug, PartialEq)]
pub enum TimelineSlot {
    /// Those of one period, or one that has none, by their places among the names.
    Partitions(Vec<usize>),
    Gap(Gap),
}

/// One or more periods in a row, with their first and last moments as the table's zone has them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gap {
    pub from: String,
    pub to: String,
    pub periods: u64,
}

/// Those with no period, such as that of 1970-01-01, come first. Periods that end by `complete_until` count as missing.
pub fn timeline<'a>(
    partitioning: &Partitioning,
    names: impl IntoIterator<Item = &'a PartitionName>,
    complete_until: Option<Millis>,
) -> Vec<TimelineSlot> {
    // In UTC, a period is what the wall clock reads.
    let by_the_clock = Partitioning { zone: Zone::UTC, ..partitioning.clone() };
    let (mut slots, mut periods) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (index, name) in names.into_iter().enumerate() {
        match period_to_complete(&by_the_clock, name) {
            Some(period) => periods.entry((period.start / 1000, period.end / 1000)).or_default().push(index),
            None => slots.push(TimelineSlot::Partitions(vec![index])),
        }
    }
    let mut last = None;
    for (readings, indexes) in periods {
        slots.extend(last.replace(readings).and_then(|last| gap(last, readings.0, partitioning.zone)));
        slots.push(TimelineSlot::Partitions(indexes));
    }
    let first_open = || {
        let until = complete_until?;
        // A day as written has ended only once it has everywhere.
        let reading = match partitioning.zone {
            Zone::AsWritten => until / 1000 - FURTHEST_WEST,
            zone => reading_at(Timestamp::from_millis(until)?, zone),
        };
        Some(TimeParts::of_keys(partitioning).ok()?.stretch(reading)?.0)
    };
    slots.extend(last.zip(first_open()).and_then(|(last, open)| gap(last, open, partitioning.zone)));
    slots
}

/// What lies between the readings of one period and the reading `next`.
fn gap((start, end): (i64, i64), next: i64, zone: Zone) -> Option<TimelineSlot> {
    // An hour that the clocks skip is not missing.
    period_of((end, next), zone).filter(|period| end < next && period.start < period.end)?;
    let length = end - start;
    let pattern = if length < SECONDS_PER_DAY { "%Y-%m-%d %H:%M" } else { "%Y-%m-%d" };
    let shown = |reading| Some(wall_clock(reading)?.format(pattern).to_string());
    Some(TimelineSlot::Gap(Gap {
        from: shown(end)?,
        to: shown(next - 1)?,
        periods: ((next - end + length / 2) / length) as u64,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::partition::tests::partitioning;

    fn shown(keys: &str, zone: &str, names: &[&str], until: Option<&str>) -> Vec<String> {
        let until = until.map(|time| chrono::DateTime::parse_from_rfc3339(time).unwrap().timestamp_millis());
        let names = Vec::from_iter(names.iter().map(|name| PartitionName::from_escaped(*name)));
        let text = |slot| match slot {
            TimelineSlot::Partitions(indexes) => format!("{indexes:?}"),
            TimelineSlot::Gap(Gap { from, to, periods }) => format!("{periods}: {from}..{to}"),
        };
        timeline(&partitioning(keys, zone), &names, until).into_iter().map(text).collect()
    }

    #[test]
    fn days_with_no_partition_are_gaps_in_any_zone() {
        let names = ["d=2024-03-09", "d=2024-03-11", "d=1970-01-01", "d=2024-03-12"];
        for (zone, last) in [("UTC", "14"), ("Asia/Tokyo", "14"), ("America/New_York", "13"), ("as-written", "13")] {
            let trailing = format!("{}: 2024-03-13..2024-03-{last}", if last == "14" { 2 } else { 1 });
            assert_eq!(
                shown("d=date", zone, &names, Some("2024-03-15T01:00:00Z")),
                ["[2]", "[0]", "1: 2024-03-10..2024-03-10", "[1]", "[3]", &trailing],
                "{zone}"
            );
        }
    }

    #[test]
    fn an_hour_that_the_clocks_skip_is_no_gap() {
        let names = ["d=2024-03-10/h=01/s=a", "d=2024-03-10/h=01/s=b", "d=2024-03-10/h=03/s=a"];
        let keys = "d=date,h=hour,s=field(s)";
        assert_eq!(shown(keys, "America/New_York", &names, None), ["[0, 1]", "[2]"]);
        assert_eq!(shown(keys, "UTC", &names, None)[1], "1: 2024-03-10 02:00..2024-03-10 02:59");
    }

    #[test]
    fn months_are_in_order_of_time_and_not_of_name() {
        let slots = shown("m=time(%m-%Y)", "UTC", &["m=01-2024", "m=10-2023"], None);
        assert_eq!(slots, ["[1]", "2: 2023-11-01..2023-12-31", "[0]"]);
    }
}
