//! How far in event time a load has got, which decides when periods are complete.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::kafka::{Topic, TopicState};
use crate::model::{Consumed, EventTimes, Intervals, Millis, Period, SourcePartitionId};
use crate::options::{LoadOptions, Places};
use crate::partition::period_at;
use crate::table::{EventTimeMark, Progress, Table};

/// A topic as it was at one time.
pub struct TopicSnapshot {
    pub state: TopicState,
    /// Whatever the topic held at this time is below the ends in `state`.
    pub time: Millis,
}

impl TopicSnapshot {
    pub fn of(topic: &Topic, table: &Table) -> Result<Self> {
        let time = table.context.ambient.now();
        Ok(Self { state: topic.describe()?, time })
    }

    /// Whether reading may go on as it was planned at `before`.
    pub fn is_like(&self, before: &Self, table: &Table) -> bool {
        let known = table.snapshot().topic(&self.state.identity.name);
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
        options: &LoadOptions,
    ) -> Option<Progress> {
        let name = &self.state.identity.name;
        let mut marks = BTreeMap::new();
        for (&id, position) in &table.snapshot().topic(name)?.partitions {
            let mut position = position.clone();
            let read = if let Consumed::Kafka { offsets, .. } = consumed { offsets.get(&id) } else { None };
            read.into_iter().for_each(|read| position.loaded.add(read));
            let is_caught_up = self.state.extents.get(&id).is_some_and(|extent| position.next_offset() >= extent.high);
            // A task may read ahead of offsets that another has yet to load.
            let times = times.get(&id).filter(|_| read.and_then(Intervals::end) <= Some(position.next_offset()));
            if let Some(reached) = times.map(|times| times.latest).max(is_caught_up.then_some(self.time)) {
                let at_the_end = EventTimeMark { first: reached, first_offset: position.next_offset(), reached: None };
                let mark = times.map_or(at_the_end, |times| first_mark(times, options));
                marks.insert(id, EventTimeMark { reached: Some(reached), ..mark });
            }
        }
        Some(Progress { topic: Some(name.clone()), marks, lateness_millis: options.lateness.as_millis() as i64 })
    }

    /// A backfill moves only the start of what is complete. `start` is its `--start`, if that is a time.
    pub fn backfill_progress(
        &self,
        table: &Table,
        start: Option<&(Millis, Places)>,
        times: &BTreeMap<SourcePartitionId, EventTimes>,
        options: &LoadOptions,
    ) -> Progress {
        let marks = match start {
            Some((time, offsets)) => offsets
                .iter()
                .map(|(&id, &at)| (id, EventTimeMark { first: *time, first_offset: at, reached: None }))
                .collect(),
            None => times.iter().map(|(&id, times)| (id, first_mark(times, options))).collect(),
        };
        // What counts as late is for the table's usual loads to say.
        let lateness_millis = table.snapshot().lateness_millis();
        Progress { topic: Some(self.state.identity.name.clone()), marks, lateness_millis }
    }
}

/// The first record may itself be late, and those before it so much later.
fn first_mark(times: &EventTimes, options: &LoadOptions) -> EventTimeMark {
    let first = times.first.saturating_add(options.lateness.as_millis() as i64);
    EventTimeMark { first, first_offset: times.first_offset, reached: None }
}

pub fn of_files(latest: Millis, options: &LoadOptions) -> Progress {
    let marks = [(0, EventTimeMark { first: latest, first_offset: 0, reached: Some(latest) })].into();
    Progress { topic: None, marks, lateness_millis: options.lateness.as_millis() as i64 }
}

/// Logs progress that comes with no records, but only if it completes a period: an idle table's log stays still.
pub fn note(table: &mut Table, progress: Option<Progress>) -> Result<()> {
    let (Some(progress), Some(definition)) = (progress, table.snapshot().definition()) else { return Ok(()) };
    let open_period = |complete: Option<Period>| period_at(&definition.partitioning, complete?.end);
    let state = table.snapshot();
    if open_period(state.complete_period_after(&progress)) == open_period(state.complete_period()) {
        return Ok(());
    }
    table.note_progress(progress)
}
