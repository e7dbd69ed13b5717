//! What the records of a round add to its report, beside their rows.

use std::collections::BTreeMap;

use crate::evolution::Misfits;
use crate::model::{EventTimes, SourcePartitionId};
use crate::report::counted;
use crate::time_formats::UnreadTimes;

/// How many rows were odd in some way, and what one of the first had.
#[derive(Clone, Debug, Default)]
pub struct Occurrences {
    pub rows: u64,
    pub first: Option<String>,
}

impl Occurrences {
    pub fn note(&mut self, describe: impl FnOnce() -> String) {
        self.rows += 1;
        self.first.get_or_insert_with(describe);
    }

    /// None if no row had `what`.
    pub fn describe(&self, what: &str) -> Option<String> {
        self.first.as_ref().map(|first| format!("{} had {what}; the first is {first}", counted(self.rows, "row")))
    }

    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.first = self.first.take().or(other.first);
    }
}

#[derive(Debug, Default)]
pub struct RowStats {
    /// Rows that had no readable time.
    pub defaulted: Occurrences,
    /// Rows whose time is over a day ahead of the clock.
    pub future: Occurrences,
    /// Rows with a value in the rescue column.
    pub rescued: Occurrences,
    /// Dotted paths of fields that are not stored, and how many rows had a value there.
    pub ignored_fields: BTreeMap<String, u64>,
    pub event_times: BTreeMap<SourcePartitionId, EventTimes>,
    pub misfits: Misfits,
    /// From the batches of which most times could not be read.
    pub unread_times: UnreadTimes,
}

impl RowStats {
    #[inline]
    pub(super) fn note_times(&mut self, source_partition: SourcePartitionId, times: EventTimes) {
        match self.event_times.get_mut(&source_partition) {
            Some(known) => known.merge(times),
            None => _ = self.event_times.insert(source_partition, times),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.defaulted.add(other.defaulted);
        self.future.add(other.future);
        self.rescued.add(other.rescued);
        other.ignored_fields.into_iter().for_each(|(path, rows)| *self.ignored_fields.entry(path).or_default() += rows);
        other.event_times.into_iter().for_each(|(source_partition, times)| self.note_times(source_partition, times));
        self.misfits.merge(other.misfits);
        self.unread_times.merge(other.unread_times);
    }
}
