//! Where the rows of a commit can be read again.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Intervals, Offsets, OnMissingTime, SourcePartitionId, TopicIdentity};

/// Each record at these offsets became a row, or has no value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    pub topic: TopicIdentity,
    /// Each reject makes a hole, so they are stored as the steps from each bound to the next.
    #[serde(serialize_with = "to_steps", deserialize_with = "from_steps")]
    pub offsets: Offsets,
    /// With the table's partitioning, these two put each record into the same Hive partition again.
    pub time_format: Option<String>,
    pub on_missing_time: OnMissingTime,
}

impl Provenance {
    /// Joins those that one read of a topic can serve.
    pub fn joined<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut joined: Vec<Self> = Vec::new();
        for next in all {
            let is_alike = |known: &&mut Self| {
                (&known.topic, &known.time_format, known.on_missing_time)
                    == (&next.topic, &next.time_format, next.on_missing_time)
            };
            match joined.iter_mut().find(is_alike) {
                Some(known) => {
                    next.offsets.iter().for_each(|(id, more)| known.offsets.entry(*id).or_default().add(more))
                }
                None => joined.push(next.clone()),
            }
        }
        joined
    }
}

pub fn offsets_without(offsets: &Offsets, others: &Offsets) -> Offsets {
    let left = offsets.iter().map(|(id, own)| (*id, others.get(id).map_or_else(|| own.clone(), |it| own.without(it))));
    left.filter(|(_, left)| !left.is_empty()).collect()
}

fn to_steps<S: Serializer>(offsets: &Offsets, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(offsets.iter().map(|(id, intervals)| {
        let bounds = intervals.iter().flat_map(|range| [range.start, range.end]);
        (id, Vec::from_iter(bounds.scan(0, |last, bound| Some(bound - std::mem::replace(last, bound)))))
    }))
}

fn from_steps<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Offsets, D::Error> {
    let intervals = |steps: Vec<i64>| {
        let (mut intervals, mut end) = (Intervals::default(), 0i64);
        for [gap, length] in steps.as_chunks().0 {
            let start = end.saturating_add(*gap);
            end = start.saturating_add(*length);
            intervals.insert(start..end);
        }
        intervals
    };
    let steps = BTreeMap::<SourcePartitionId, Vec<i64>>::deserialize(deserializer)?;
    Ok(steps.into_iter().map(|(id, steps)| (id, intervals(steps))).collect())
}
