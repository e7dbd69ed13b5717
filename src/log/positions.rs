//! How far each source is loaded, in offsets and in event time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Progress, Refusal, Seek};
use crate::model::{Consumed, FilePosition, Intervals, Millis, Offsets, Period, SourcePartitionId, TopicIdentity};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Positions {
    pub topics: BTreeMap<String, TopicPosition>,
    pub files: BTreeMap<String, FilePosition>,
    pub files_reached: Option<Millis>,
    pub lateness_millis: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopicPosition {
    pub identity: TopicIdentity,
    pub brokers: String,
    pub start_flag: Option<String>,
    /// One that is missing here is loaded from offset 0.
    pub partitions: BTreeMap<SourcePartitionId, SourcePartitionPosition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourcePartitionPosition {
    /// Loads read what `loaded` lacks from here on.
    pub start: i64,
    pub loaded: Intervals,
    /// The event time at `start`, once known.
    pub start_time: Option<Millis>,
    pub reached: Option<Millis>,
}

impl SourcePartitionPosition {
    pub fn next_offset(&self) -> i64 {
        self.loaded.first_absent_from(self.start)
    }

    /// What is left to load below `end`.
    pub fn lacking(&self, end: i64) -> Intervals {
        Intervals::from(self.start..end).without(&self.loaded)
    }

    /// Offsets that were passed over, and that no backfill has loaded since.
    pub fn skipped(&self) -> Intervals {
        Intervals::from(0..self.start).without(&self.loaded)
    }
}

impl TopicPosition {
    pub fn next_offsets(&self) -> BTreeMap<SourcePartitionId, i64> {
        self.partitions.iter().map(|(&id, position)| (id, position.next_offset())).collect()
    }

    /// What is left to load, now and in future.
    pub fn all_lacking(&self) -> Offsets {
        self.partitions.iter().map(|(&id, position)| (id, position.lacking(i64::MAX))).collect()
    }

    /// The position after `seek`, given the one before it.
    pub fn after(before: Option<&Self>, seek: &Seek) -> Self {
        let same_topic = before.filter(|before| before.identity.is_same(&seek.topic));
        let mut partitions = same_topic.map(|before| before.partitions.clone()).unwrap_or_default();
        for (&id, &start) in &seek.starts {
            let position = partitions.entry(id).or_default();
            if start < position.next_offset() {
                position.reached = None;
            } else if start == position.next_offset() && !seek.again {
                continue;
            }
            if seek.again {
                position.loaded = position.loaded.intersection(&(0..start).into());
            }
            position.start = start;
            position.start_time = seek.time;
        }
        let start_flag = seek.start_flag.clone().or_else(|| before?.start_flag.clone());
        Self { identity: seek.topic.clone(), brokers: seek.brokers.clone(), start_flag, partitions }
    }
}

impl Positions {
    /// Refuses what would load a record a second time.
    pub(super) fn check_unread(&self, consumed: &Consumed) -> Result<(), Refusal> {
        match consumed {
            Consumed::Untracked => Ok(()),
            Consumed::Files(spans) => match spans.iter().find(|span| self.files.get(&span.uri) != span.from.as_ref()) {
                Some(span) => Err(Refusal::Overlap(span.uri.clone())),
                None => Ok(()),
            },
            Consumed::Kafka { topic, offsets } => {
                let known = self.topics.get(&topic.name).filter(|known| known.identity.is_same(topic));
                let known = known.ok_or(Refusal::TopicChanged)?;
                for (id, offsets) in offsets {
                    let twice = known.partitions.get(id).map(|position| position.loaded.intersection(offsets));
                    if let Some(twice) = twice.filter(|twice| !twice.is_empty()) {
                        return Err(Refusal::Overlap(format!("offsets {twice} of {} partition {id}", topic.name)));
                    }
                }
                Ok(())
            }
        }
    }

    pub(super) fn seek(&mut self, seek: &Seek) {
        self.topics.insert(seek.topic.name.clone(), TopicPosition::after(self.topics.get(&seek.topic.name), seek));
    }

    pub(super) fn consume(&mut self, consumed: &Consumed) {
        match consumed {
            Consumed::Untracked => {}
            Consumed::Files(spans) => self.files.extend(spans.iter().map(|span| (span.uri.clone(), span.to.clone()))),
            Consumed::Kafka { topic, offsets } => {
                let Some(known) = self.topics.get_mut(&topic.name) else { return };
                for (&id, offsets) in offsets {
                    known.partitions.entry(id).or_default().loaded.add(offsets);
                }
            }
        }
    }

    pub fn advance(&mut self, progress: &Progress) {
        self.lateness_millis = progress.lateness_millis;
        for (&id, mark) in &progress.marks {
            let Some(name) = &progress.topic else {
                self.files_reached = self.files_reached.max(Some(mark.reached));
                continue;
            };
            if let Some(topic) = self.topics.get_mut(name) {
                let position = topic.partitions.entry(id).or_default();
                position.start_time = position.start_time.or(Some(mark.first));
                position.reached = position.reached.max(Some(mark.reached));
            }
        }
    }

    /// The stretch of event time that has been read whole. Files count only in a table that no topic feeds.
    pub fn complete(&self) -> Option<Period> {
        let positions = || self.topics.values().flat_map(|topic| topic.partitions.values());
        let reached = positions().map(|position| position.reached).min().unwrap_or(self.files_reached)?;
        let with_gaps = positions().filter(|position| !position.skipped().is_empty());
        let start = with_gaps.map(|position| position.start_time.unwrap_or(Millis::MAX)).max().unwrap_or(Millis::MIN);
        Some(Period { start, end: reached.saturating_sub(self.lateness_millis) })
    }
}
