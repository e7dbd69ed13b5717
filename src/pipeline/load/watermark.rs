//! How far in event time a load has got, which decides when periods are complete.

use std::collections::BTreeMap;

use crate::config::Batches;
use crate::error::Result;
use crate::kafka::{Topic, TopicState};
use crate::log::{Action, Mark, Progress};
use crate::model::{Consumed, EventTimes, Millis, Period, SourcePartitionId};
use crate::partition::period_at;
use crate::table::Table;

/// A topic as it was at one time.
pub struct Sighting {
    pub state: TopicState,
    /// Whatever the topic held at this time is below the ends in `state`.
    time: Millis,
}

impl Sighting {
    pub fn of(topic: &Topic, table: &Table) -> Result<Self> {
        let time = table.site.ambient.now();
        Ok(Self { state: topic.describe()?, time })
    }

    /// Whether reading may go on as it was planned at `before`.
    pub fn is_like(&self, before: &Self, table: &Table) -> bool {
        let known = table.state().positions.topics.get(&self.state.identity.name);
        let is_truncated = |(id, next)| self.state.extents.get(&id).is_none_or(|extent| extent.high < next);
        self.state.identity.is_same(&before.state.identity)
            && self.state.extents.len() == before.state.extents.len()
            && !known.is_some_and(|known| known.next_offsets().into_iter().any(is_truncated))
    }

    /// The progress once `consumed` is committed. A source partition that is then caught up has reached this time.
    pub fn progress(
        &self,
        table: &Table,
        consumed: &Consumed,
        times: &BTreeMap<SourcePartitionId, EventTimes>,
        batches: &Batches,
    ) -> Option<Progress> {
        let name = &self.state.identity.name;
        let mut marks = BTreeMap::new();
        for (&id, position) in &table.state().positions.topics.get(name)?.partitions {
            let mut position = position.clone();
            if let Consumed::Kafka { offsets, .. } = consumed {
                offsets.get(&id).into_iter().for_each(|offsets| position.loaded.add(offsets));
            }
            let is_caught_up = self.state.extents.get(&id).is_some_and(|extent| position.next_offset() >= extent.high);
            let times = times.get(&id);
            if let Some(reached) = times.map(|times| times.latest).max(is_caught_up.then_some(self.time)) {
                marks.insert(id, Mark { first: times.map_or(reached, |times| times.first), reached });
            }
        }
        Some(Progress { topic: Some(name.clone()), marks, lateness_millis: batches.lateness.as_millis() as i64 })
    }
}

pub fn of_files(latest: Millis, batches: &Batches) -> Progress {
    let marks = [(0, Mark { first: latest, reached: latest })].into();
    Progress { topic: None, marks, lateness_millis: batches.lateness.as_millis() as i64 }
}

/// Logs progress that comes with no records, but only if it completes a period: an idle table's log stays still.
pub fn note(table: &mut Table, progress: Option<Progress>) -> Result<()> {
    let (Some(progress), Some(definition)) = (progress, &table.state().definition) else { return Ok(()) };
    let mut positions = table.state().positions.clone();
    let open_period = |complete: Option<Period>| period_at(&definition.partitioning, complete?.end);
    let before = open_period(positions.complete());
    positions.advance(&progress);
    if open_period(positions.complete()) == before {
        return Ok(());
    }
    table.record(None, vec![Action::Progress(progress)])?;
    table.finish()
}
