//! How far each source is loaded, in offsets and in event time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Progress, Refusal, Seek};
use crate::model::{
    Consumed, FilePosition, Intervals, Landmarks, Millis, OffsetTimestamp, Offsets, Period, SourcePartitionId,
    TopicIdentity,
};

/// Enough that a `--start` in a schedule outlasts those given by hand, and few enough for one that changes each time.
const START_FLAGS_KEPT: usize = 100;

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
    /// The last values of `--start` that took effect, oldest first.
    pub start_flags: Vec<String>,
    /// One that is missing here is loaded from offset 0.
    pub partitions: BTreeMap<SourcePartitionId, SourcePartitionPosition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourcePartitionPosition {
    /// Loads read what `loaded` lacks from here on.
    pub start: i64,
    pub loaded: Intervals,
    /// The event time from which each run of loaded offsets is whole, by an offset at the run's start.
    pub whole_from: BTreeMap<i64, Millis>,
    /// Whether it replaces that of an earlier topic, whose last records may never have been loaded.
    pub follows_loss: bool,
    pub reached: Option<Millis>,
    pub last_record: Option<OffsetTimestamp>,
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

    /// The event time from which nothing was passed over.
    fn whole_since(&self) -> Millis {
        match self.skipped().end().or(self.follows_loss.then_some(0)) {
            Some(edge) => self.whole_from.range(edge..).next().map_or(Millis::MAX, |(_, time)| *time),
            None => Millis::MIN,
        }
    }

    fn note_first(&mut self, offset: i64, time: Millis) {
        let run_start = Intervals::from(0..offset).without(&self.loaded).end().unwrap_or(0);
        if self.whole_from.range(run_start..=offset.max(run_start)).next().is_none() {
            self.whole_from.insert(offset, time);
        }
    }
}

impl TopicPosition {
    pub fn next_offsets(&self) -> BTreeMap<SourcePartitionId, i64> {
        self.partitions.iter().map(|(&id, position)| (id, position.next_offset())).collect()
    }

    pub fn last_records(&self) -> Landmarks {
        self.partitions.iter().filter_map(|(&id, position)| Some((id, position.last_record?))).collect()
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
            position.follows_loss |= before.is_some() && same_topic.is_none();
            position.last_record = None;
            if start < position.next_offset() {
                position.reached = None;
            } else if start == position.next_offset() && !seek.again {
                continue;
            }
            if seek.again {
                position.loaded = position.loaded.intersection(&(0..start).into());
                position.whole_from.split_off(&start);
            }
            position.start = start;
            if let Some(time) = seek.time {
                position.note_first(start, time);
            }
        }
        let mut start_flags = before.map(|before| before.start_flags.clone()).unwrap_or_default();
        start_flags.extend(seek.start_flag.clone());
        start_flags.drain(..start_flags.len().saturating_sub(START_FLAGS_KEPT));
        Self { identity: seek.topic.clone(), brokers: seek.brokers.clone(), start_flags, partitions }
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
            Consumed::Kafka { topic, offsets, .. } => {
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
            Consumed::Kafka { topic, offsets, last_records } => {
                let Some(known) = self.topics.get_mut(&topic.name) else { return };
                for (&id, offsets) in offsets {
                    let position = known.partitions.entry(id).or_default();
                    position.loaded.add(offsets);
                    position.last_record = position.last_record.max(last_records.get(&id).copied());
                }
            }
        }
    }

    pub fn advance(&mut self, progress: &Progress) {
        self.lateness_millis = progress.lateness_millis;
        for (&id, mark) in &progress.marks {
            let Some(name) = &progress.topic else {
                self.files_reached = self.files_reached.max(mark.reached);
                continue;
            };
            if let Some(topic) = self.topics.get_mut(name) {
                let position = topic.partitions.entry(id).or_default();
                position.note_first(mark.first_offset, mark.first);
                position.reached = position.reached.max(mark.reached);
            }
        }
    }

    /// The stretch of event time that has been read whole. Files count only in a table that no topic feeds.
    pub fn complete(&self) -> Option<Period> {
        let positions = || self.topics.values().flat_map(|topic| topic.partitions.values());
        let reached = positions().map(|position| position.reached).min().unwrap_or(self.files_reached)?;
        let start = positions().map(SourcePartitionPosition::whole_since).max().unwrap_or(Millis::MIN);
        Some(Period { start, end: reached.saturating_sub(self.lateness_millis) })
    }
}
