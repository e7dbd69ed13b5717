//! Hands records from `decode` to `partition`. Each worker thread has a sorter of its own.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use super::stage::{StageOptions, Staged};
use crate::decode::{Decoder, Inference, check_column_count};
use crate::error::Result;
use crate::model::{
    Batch, Column, Definition, EventTimes, HivePartitionName, Millis, OnMissingTime, Partitioning, Period,
    SourcePartitionId, Timestamp, excerpt,
};
use crate::partition::Partitioner;

/// The columns that all sorters of a round write. They only ever grow, by appending.
pub struct SharedColumns(Mutex<Arc<Vec<Column>>>);

impl SharedColumns {
    pub fn new(columns: &[Column]) -> Self {
        Self(Mutex::new(Arc::new(columns.to_vec())))
    }

    pub fn current(&self) -> Arc<Vec<Column>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Where another sorter has added a name meanwhile, its type stands.
    fn append(&self, new: Vec<Column>, limit: usize) -> Result<()> {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let names: HashSet<_> = current.iter().map(|column| &column.name).collect();
        let new = new.into_iter().filter(|column| !names.contains(&column.name));
        let grown: Vec<_> = current.iter().cloned().chain(new).collect();
        check_column_count(&grown, limit)?;
        *current = Arc::new(grown);
        Ok(())
    }
}

#[derive(Default)]
pub struct SortedBatch {
    /// Packed rows, end to end.
    pub rows: Vec<u8>,
    /// One for each row.
    pub placements: Vec<Placement>,
    /// The index of each rejected record, and the reason.
    pub rejects: Vec<(usize, String)>,
}

pub struct Placement {
    /// Counted from 0, and private to the sorter.
    pub partition: u32,
    /// Where the row ends in [`SortedBatch::rows`].
    pub end: usize,
}

/// What loaded rows add to the round's report.
#[derive(Default)]
struct Tally {
    defaulted_time: u64,
    first_defaulted: Option<String>,
    event_times: BTreeMap<SourcePartitionId, EventTimes>,
}

impl Tally {
    #[inline]
    fn note_times(&mut self, source_partition: SourcePartitionId, times: EventTimes) {
        self.event_times.entry(source_partition).and_modify(|known| known.merge(times)).or_insert(times);
    }

    fn add(&mut self, other: Self) {
        self.defaulted_time += other.defaulted_time;
        self.first_defaulted = self.first_defaulted.take().or(other.first_defaulted);
        for (source_partition, times) in other.event_times {
            self.note_times(source_partition, times);
        }
    }
}

/// One go through a batch. It does not count if new columns make another necessary.
struct Pass {
    now: Millis,
    uses_time: bool,
    tally: Tally,
    with_new_fields: Vec<usize>,
}

pub struct Sorter<'a> {
    definition: &'a Definition,
    shared: &'a SharedColumns,
    options: &'a StageOptions,
    /// Those that `decoder` was made for.
    columns: Arc<Vec<Column>>,
    decoder: Decoder,
    partitioner: Partitioner<'a>,
    tally: Tally,
    ignored_fields: BTreeMap<String, u64>,
}

impl<'a> Sorter<'a> {
    pub fn new(definition: &'a Definition, columns: &'a SharedColumns, options: &'a StageOptions) -> Result<Self> {
        let current = columns.current();
        Ok(Self {
            definition,
            shared: columns,
            options,
            decoder: Decoder::new(&current, &definition.partitioning, definition.kafka_columns, options.limits.depth)?,
            columns: current,
            partitioner: Partitioner::new(&definition.partitioning)?,
            tally: Tally::default(),
            ignored_fields: BTreeMap::new(),
        })
    }

    /// Clears `sorted`, then makes every record of the batch a row or a reject in it.
    pub fn sort(&mut self, batch: &Batch, sorted: &mut SortedBatch) -> Result<()> {
        self.catch_up()?;
        let mut pass = self.pass(batch, BTreeMap::new(), sorted);
        if !pass.with_new_fields.is_empty() {
            let refused = self.add_columns(batch, &pass.with_new_fields)?;
            self.decoder.take_ignored_fields();
            self.catch_up()?;
            pass = self.pass(batch, refused, sorted);
        }
        self.tally.add(pass.tally);
        for (path, rows) in self.decoder.take_ignored_fields() {
            *self.ignored_fields.entry(path).or_default() += rows;
        }
        Ok(())
    }

    pub fn partition(&self, id: u32) -> (&HivePartitionName, Option<Period>) {
        self.partitioner.partition(id)
    }

    /// Adds what this sorter counted to what others have.
    pub fn finish(self, staged: &mut Staged) {
        staged.defaulted_time += self.tally.defaulted_time;
        staged.first_defaulted = staged.first_defaulted.take().or(self.tally.first_defaulted);
        for (source_partition, times) in self.tally.event_times {
            staged.event_times.entry(source_partition).and_modify(|known| known.merge(times)).or_insert(times);
        }
        for (path, rows) in self.ignored_fields {
            *staged.ignored_fields.entry(path).or_default() += rows;
        }
    }

    fn catch_up(&mut self) -> Result<()> {
        let current = self.shared.current();
        if current.len() != self.columns.len() {
            let Definition { partitioning, kafka_columns, .. } = self.definition;
            self.decoder = Decoder::new(&current, partitioning, *kafka_columns, self.options.limits.depth)?;
            self.columns = current;
        }
        Ok(())
    }

    /// Gives the reason for each of the records whose new fields cannot become columns.
    fn add_columns(&self, batch: &Batch, records: &[usize]) -> Result<BTreeMap<usize, String>> {
        let Definition { partitioning, kafka_columns, .. } = self.definition;
        let mut inference = Inference::new(&self.columns, partitioning, *kafka_columns, self.options.limits)?;
        let mut refused = BTreeMap::new();
        for &index in records {
            refused.extend(inference.observe(batch.value(&batch.records[index]))?.map(|reason| (index, reason)));
        }
        self.shared.append(inference.columns(), self.options.limits.columns)?;
        Ok(refused)
    }

    fn pass(&mut self, batch: &Batch, mut refused: BTreeMap<usize, String>, sorted: &mut SortedBatch) -> Pass {
        let mut pass = Pass {
            now: chrono::Utc::now().timestamp_millis(),
            uses_time: self.definition.partitioning.uses_time(),
            tally: Tally::default(),
            with_new_fields: Vec::new(),
        };
        sorted.rows.clear();
        sorted.placements.clear();
        sorted.rejects.clear();
        for index in 0..batch.records.len() {
            let start = sorted.rows.len();
            match refused
                .remove(&index)
                .map_or_else(|| self.sort_record(batch, index, &mut pass, &mut sorted.rows), Err)
            {
                Ok(partition) => sorted.placements.push(Placement { partition, end: sorted.rows.len() }),
                Err(reason) => {
                    sorted.rows.truncate(start);
                    sorted.rejects.push((index, reason));
                }
            }
        }
        pass
    }

    #[inline]
    fn sort_record(&mut self, batch: &Batch, index: usize, pass: &mut Pass, rows: &mut Vec<u8>) -> Result<u32, String> {
        let record = &batch.records[index];
        let decoded = self.decoder.decode(batch, index, rows)?;
        let is_defaulted = pass.uses_time && decoded.time.is_none();
        let lack = || describe_lack(&self.definition.partitioning, decoded.unreadable_time);
        let time = match self.options.on_missing_time {
            _ if !is_defaulted => decoded.time,
            OnMissingTime::Epoch => None,
            OnMissingTime::Kafka => record.timestamp.and_then(Timestamp::from_millis),
            OnMissingTime::Now => Timestamp::from_millis(pass.now),
            OnMissingTime::Reject => return Err(lack()),
        };
        let partition = self.partitioner.place(time, decoded.key_values)?;
        if is_defaulted {
            pass.tally.defaulted_time += 1;
            pass.tally.first_defaulted.get_or_insert_with(|| format!("{}: {}", describe_origin(batch, index), lack()));
        } else if let Some(time) = time.map(Timestamp::millis).filter(|time| *time <= pass.now) {
            let times = EventTimes { first: time, first_offset: record.offset, latest: time };
            pass.tally.note_times(record.source_partition, times);
        }
        if decoded.has_new_field && self.options.evolve {
            pass.with_new_fields.push(index);
        }
        self.decoder.count_as_loaded();
        Ok(partition)
    }
}

fn describe_lack(partitioning: &Partitioning, unreadable: Option<&str>) -> String {
    match (partitioning.time_field.as_str(), unreadable) {
        (Partitioning::KAFKA_TIMESTAMP, _) => "the record has no Kafka timestamp".into(),
        (field, None) => format!("the time field `{field}` is absent or null"),
        (field, Some(value)) => {
            format!("the time field `{field}` has {}, which is not a readable time", excerpt(value))
        }
    }
}

pub(super) fn describe_origin(batch: &Batch, index: usize) -> String {
    let record = &batch.records[index];
    match batch.is_kafka {
        true => format!("{} partition {} offset {}", batch.source, record.source_partition, record.offset),
        false => format!("{} line {}", batch.source, record.offset),
    }
}
