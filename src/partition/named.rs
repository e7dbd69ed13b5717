//! From the name of a partition, which need not exist, back to its period.

use chrono::NaiveDateTime;
use chrono::format::{Parsed, StrftimeItems, parse};

use super::period::{TimeParts, period_of};
use crate::model::{PartitionKey, PartitionName, Partitioning, Period, Zone};
use crate::time_formats::first_moment;

/// Reads `dt=2014-01-10/hour=07`. Later keys may be left out, as may the names of keys. None if that is not one
/// stretch of time.
pub fn period_named(partitioning: &Partitioning, name: &str) -> Option<Period> {
    let mut named: Vec<(&PartitionKey, String)> = Vec::new();
    for (index, part) in name.split_terminator('/').enumerate() {
        named.push(match part.split_once('=') {
            Some((name, _)) => {
                let key = partitioning.keys.iter().find(|key| key.name.eq_ignore_ascii_case(name))?;
                (key, PartitionName::from_escaped(part).values().pop()?)
            }
            None => (partitioning.keys.get(index)?, part.into()),
        });
    }
    period_of_values(partitioning, named)
}

/// None if the partition is not one stretch of time.
pub fn period_of_partition(partitioning: &Partitioning, partition: &PartitionName) -> Option<Period> {
    let key_named = |name: &str| partitioning.keys.iter().find(|key| key.name.eq_ignore_ascii_case(name));
    let values = partition.fields().map(|(name, value)| Some((key_named(&name)?, value.unwrap_or_default())));
    period_of_values(partitioning, values.collect::<Option<_>>()?)
}

fn period_of_values(partitioning: &Partitioning, named: Vec<(&PartitionKey, String)>) -> Option<Period> {
    let keys = named.iter().map(|(key, _)| (*key).clone()).collect();
    let parts = TimeParts::of_keys(&Partitioning { keys, ..partitioning.clone() }).ok()?;
    period_of(parts.stretch(first_moment_of(named)?.and_utc().timestamp())?, partitioning.zone)
}

/// The first reading of a wall clock that gives the time keys among these their values.
pub fn first_moment_of<'a>(named: impl IntoIterator<Item = (&'a PartitionKey, String)>) -> Option<NaiveDateTime> {
    let mut parsed = Parsed::new();
    for (key, value) in named {
        if let Some(pattern) = key.time_pattern() {
            parse(&mut parsed, &value, StrftimeItems::new(pattern)).ok()?;
        }
    }
    first_moment(&parsed)
}

/// The period after which the partition is complete. That of 1970-01-01 never is, since rows with no time go there.
pub fn period_to_complete(partitioning: &Partitioning, name: &PartitionName) -> Option<Period> {
    let in_utc = period_of_partition(&Partitioning { zone: Zone::UTC, ..partitioning.clone() }, name)?;
    period_of_partition(partitioning, name).filter(|_| !(in_utc.start..in_utc.end).contains(&0))
}

/// Whether it is the partition of 1970-01-01.
pub fn is_fallback(partitioning: &Partitioning, name: &PartitionName) -> bool {
    period_of_partition(partitioning, name).is_some() && period_to_complete(partitioning, name).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::partition::tests::partitioning;
    use crate::quoting::format_time;

    fn period(keys: &str, name: &str) -> Option<String> {
        let period = period_named(&partitioning(keys, "Asia/Tokyo"), name)?;
        Some(format!("{} {}", format_time(period.start), format_time(period.end)))
    }

    #[test]
    fn a_name_gives_its_period() {
        let keys = "dt=date,h=hour,site=field(site)";
        assert_eq!(period(keys, "dt=2014-01-10/h=07/site=a").unwrap(), "2014-01-09T22:00:00Z 2014-01-09T23:00:00Z");
        assert_eq!(period(keys, "2014-01-10").unwrap(), "2014-01-09T15:00:00Z 2014-01-10T15:00:00Z");
        assert_eq!(period("m=time(%Y/%m)", "m=2014%2F02").unwrap(), "2014-01-31T15:00:00Z 2014-02-28T15:00:00Z");
        for not_a_period in ["h=07", "site=a", "dt=2014-02-30", "day=2014-01-10", ""] {
            assert_eq!(period(keys, not_a_period), None, "{not_a_period}");
        }
    }
}
