//! Which offsets of a topic a run is about.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::parse::{choice, number};
use crate::commit_log::TopicPosition;
use crate::error::Result;
use crate::kafka::TopicState;
use crate::model::{Bound, Location, SourcePartitionId, Zone};
use crate::task::OffsetTask;
use crate::time_formats::parse_time;

/// An offset in each source partition.
pub type Places = BTreeMap<SourcePartitionId, i64>;

#[derive(Clone, Default)]
pub struct OffsetOptions {
    pub start: Option<Place>,
    pub until: Option<Place>,
    pub partition_limit: Option<u64>,
    pub max_span: Option<Duration>,
    pub backfill: bool,
    pub allow_duplicates: bool,
    pub skip_expired: bool,
    pub share: Share,
}

/// The part of a topic that is this run's, where many runs load it.
#[derive(Clone, Default)]
pub enum Share {
    #[default]
    All,
    Shard {
        index: u64,
        count: u64,
    },
    Offsets(OffsetTask),
}

/// A loader whose stored offsets say where a table's first load starts.
pub trait Predecessor: Send + Sync {
    /// The next offset to read in each source partition. Empty if it has never read the topic.
    ///
    /// It may have run again since a start was logged, so a `known` position moves on as long as nothing is loaded.
    fn starts(&self, topic: &TopicState, known: Option<&TopicPosition>, skip_expired: bool) -> Result<Places>;
}

/// Files that hand offsets from one run to the next.
pub trait OffsetFiles: Send + Sync {
    fn location(&self) -> &Location;
    /// The value of `--start` that begins at them.
    fn as_start(&self) -> String;
    /// One task a file, from its offsets on.
    fn tasks(&self) -> Result<Vec<OffsetTask>>;
    fn write(&self, brokers: &str, topic: &str, offsets: &Places) -> Result<()>;
    /// Unless there are files, leaves some from which a load reads the topic's beginning.
    fn seed(&self, brokers: &str, topic: &str, partitions: Vec<SourcePartitionId>) -> Result<()>;
}

/// A value of `--start` or `--until`. It stays text until the table's zone is known.
#[derive(Clone)]
pub struct Place {
    text: String,
    pub predecessor: Option<Arc<dyn Predecessor>>,
}

impl Place {
    pub fn new(text: &str, predecessor: Option<Arc<dyn Predecessor>>) -> Result<Self, String> {
        let place = Self { text: text.into(), predecessor };
        if place.predecessor.is_some() { Ok(place) } else { place.bound(Zone::UTC).map(|_| place) }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn bound(&self, zone: Zone) -> Result<Bound, String> {
        let text = self.as_str();
        if let Ok(end) = choice(text, &[("earliest", &Bound::Earliest), ("latest", &Bound::Latest)]) {
            return Ok(end.clone());
        }
        if let Some(group) = text.strip_prefix("group:").filter(|group| !group.is_empty()) {
            return Ok(Bound::Group(group.into()));
        }
        let pair = |pair: &str| {
            let (id, offset) = pair.trim().split_once(':')?;
            Some((number(id, 0..=i32::MAX).ok()?, number(offset, 0..=i64::MAX - 1).ok()?))
        };
        if let Some(pairs) = text.split(',').map(pair).collect::<Option<Vec<_>>>() {
            let offsets = BTreeMap::from_iter(pairs.iter().copied());
            let bound = (offsets.len() == pairs.len()).then_some(Bound::Offsets(offsets));
            return bound.ok_or_else(|| format!("`{text}` names a partition twice"));
        }
        // A bare number may be meant as an offset or as an epoch, and the wrong guess skips or repeats rows.
        let time = parse_time(text, zone).filter(|_| text.parse::<f64>().is_err());
        time.map(Bound::Time).ok_or_else(|| {
            format!(
                "`{text}` is not earliest, latest, a time such as 2014-01-10T23:00, PARTITION:OFFSET,... or group:NAME"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bound(text: &str) -> Result<Bound, String> {
        Place::new(text, None)?.bound("America/Sao_Paulo".parse()?)
    }

    #[test]
    fn reads_each_kind_of_place() {
        assert_eq!(bound("Earliest"), Ok(Bound::Earliest));
        assert_eq!(bound("group:a:b"), Ok(Bound::Group("a:b".into())));
        assert_eq!(bound("0:10, 2:7"), Ok(Bound::Offsets([(0, 10), (2, 7)].into())));
        assert_eq!(bound("2024-03-10"), Ok(Bound::Time(1_710_039_600_000)));
        for unclear in ["100", "1710028800", "0:1,0:2", "0:-1", "group:", "", "yesterday"] {
            assert!(bound(unclear).is_err(), "{unclear}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn offsets_come_back_from_their_text(offsets in prop::collection::btree_map(0..i32::MAX, 0..i64::MAX, 1..6)) {
            let pairs: Vec<_> = offsets.iter().map(|(id, offset)| format!("{id}:{offset}")).collect();
            prop_assert_eq!(bound(&pairs.join(",")), Ok(Bound::Offsets(offsets)));
        }
    }
}
