//! Hands records from `decode` to `partition`. Each worker thread has a sorter of its own.

mod columns;
mod encodings;
mod slots;
mod supplied_keys;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::columns::{Era, SharedColumns};
use self::encodings::RowChecks;
pub use self::encodings::SharedEncodings;
pub use self::slots::Slot;
use self::slots::Slots;
use self::supplied_keys::SuppliedKeys;
use super::stage::{StageOptions, Staged};
use crate::decode::{Decoder, Inputs};
use crate::error::Result;
use crate::model::{
    Batch, Bucket, Column, Definition, Encoding, EventTimes, HivePartitionName, Layout, Millis, OnMissingTime,
    Partitioning, Period, SourcePartitionId, Timestamp,
};
use crate::partition::Partitioner;

/// What a round asks of its table.
pub trait Destination: Sync {
    /// Called for each Hive partition that gets a row. An error ends the round.
    fn admit(&self, name: &HivePartitionName) -> Result<()>;

    /// For those of `names` that are not written as their table is.
    fn own_encodings(&self, names: &[HivePartitionName]) -> Result<BTreeMap<HivePartitionName, Encoding>>;

    fn grows_nested_types(&self) -> Result<bool>;
}

#[derive(Default)]
pub struct SortedBatch {
    pub era: Era,
    /// Packed rows, end to end.
    pub rows: Vec<u8>,
    /// One for each row.
    pub placements: Vec<Placement>,
    /// The index of each rejected record, and the reason.
    pub rejects: Vec<(usize, String)>,
}

pub struct Placement {
    pub slot: Slot,
    /// Where the row ends in [`SortedBatch::rows`].
    pub end: usize,
}

/// Where some rows go, and how they are written there.
pub struct Target {
    pub partition: HivePartitionName,
    pub period: Option<Period>,
    pub bucket: Option<Bucket>,
    pub encoding: Arc<Encoding>,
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

/// One go through a batch. It does not count if new columns, or a partition's own format, make another necessary.
struct Pass {
    now: Millis,
    uses_time: bool,
    tally: Tally,
    could_grow: Vec<usize>,
}

pub struct Sorter<'a> {
    definition: &'a Definition,
    shared: &'a SharedColumns,
    shared_encodings: &'a SharedEncodings<'a>,
    options: &'a StageOptions,
    inputs: Inputs,
    /// Those that `decoder` and `checks` were made for.
    columns: (Era, Arc<Vec<Column>>),
    decoder: Decoder,
    checks: RowChecks,
    supplied_keys: Option<SuppliedKeys<'a>>,
    partitioner: Partitioner<'a>,
    slots: Slots,
    /// By the number of the Hive partition. One that is not yet looked up is taken to be like its table.
    encodings: Vec<Arc<Encoding>>,
    tally: Tally,
    ignored_fields: BTreeMap<String, u64>,
}

impl<'a> Sorter<'a> {
    pub fn new(
        definition: &'a Definition,
        shared: &'a SharedColumns,
        shared_encodings: &'a SharedEncodings<'a>,
        options: &'a StageOptions,
    ) -> Result<Self> {
        let columns = shared.current();
        Ok(Self {
            definition,
            shared,
            shared_encodings,
            options,
            inputs: Inputs { remembered: definition.decodings.clone(), ..options.inputs.clone() },
            decoder: Decoder::new(
                &columns.1,
                &definition.partitioning,
                definition.kafka_columns,
                options.limits.depth,
            )?,
            supplied_keys: SuppliedKeys::new(definition, options, &columns.1),
            columns,
            checks: RowChecks::default(),
            partitioner: Partitioner::new(&definition.partitioning)?,
            slots: Slots::new(definition),
            encodings: Vec::new(),
            tally: Tally::default(),
            ignored_fields: BTreeMap::new(),
        })
    }

    /// Clears `sorted`, then makes every record of the batch a row or a reject in it.
    pub fn sort(&mut self, batch: &Batch, sorted: &mut SortedBatch) -> Result<()> {
        self.catch_up(batch)?;
        let mut pass = self.pass(batch, &BTreeMap::new(), sorted);
        let refused = self.grow(batch, &pass.could_grow)?;
        let mut is_stale = !refused.is_empty() | (!pass.could_grow.is_empty() && self.catch_up(batch)?);
        while is_stale | self.look_up_new_partitions()? {
            self.decoder.take_ignored_fields();
            (pass, is_stale) = (self.pass(batch, &refused, sorted), false);
        }
        self.tally.add(pass.tally);
        for (path, rows) in self.decoder.take_ignored_fields() {
            *self.ignored_fields.entry(path).or_default() += rows;
        }
        Ok(())
    }

    pub fn target(&self, slot: Slot) -> Target {
        let (id, bucket) = self.slots.place(slot);
        let (name, period) = self.partitioner.partition(id);
        Target { partition: name.clone(), period, bucket, encoding: self.encodings[id as usize].clone() }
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

    /// Says whether the columns have grown.
    fn catch_up(&mut self, batch: &Batch) -> Result<bool> {
        let current = self.shared.current();
        let has_grown = !Arc::ptr_eq(&current.1, &self.columns.1);
        if has_grown {
            let Definition { partitioning, kafka_columns, .. } = self.definition;
            self.decoder = Decoder::new(&current.1, partitioning, *kafka_columns, self.options.limits.depth)?;
            self.supplied_keys = SuppliedKeys::new(self.definition, self.options, &current.1);
            (self.columns, self.checks) = (current, RowChecks::default());
        }
        self.decoder.prepare(batch, &self.inputs).map(|()| has_grown)
    }

    /// Gives the reason for each of the records whose new fields cannot become columns.
    fn grow(&mut self, batch: &Batch, records: &[usize]) -> Result<BTreeMap<usize, String>> {
        let mut refused = BTreeMap::new();
        if !records.is_empty() {
            let mut inference = self.decoder.inference(self.options.limits)?;
            for &index in records {
                refused.extend(self.decoder.observe(batch, index, &mut inference)?.map(|reason| (index, reason)));
            }
            let SharedEncodings { table, destination, .. } = self.shared_encodings;
            let mut seen = inference.columns();
            // A wider key would hash to other buckets than the rows that are there.
            for key in self.definition.buckets.iter().flat_map(|buckets| &buckets.keys) {
                seen.iter_mut().filter(|column| column.name == key.name).for_each(|column| column.clone_from(key));
            }
            self.shared.grow(&seen, table, *destination, self.options.limits.columns)?;
        }
        Ok(refused)
    }

    /// Says whether any of them has a format of its own.
    fn look_up_new_partitions(&mut self) -> Result<bool> {
        let new = Vec::from_iter(
            (self.encodings.len()..self.partitioner.count()).map(|id| self.partitioner.partition(id as u32).0.clone()),
        );
        if new.is_empty() {
            return Ok(false);
        }
        let found = self.shared_encodings.of(&new)?;
        self.encodings.extend_from_slice(&found);
        Ok(found.iter().any(|encoding| !Arc::ptr_eq(encoding, &self.shared_encodings.table)))
    }

    fn pass(&mut self, batch: &Batch, refused: &BTreeMap<usize, String>, sorted: &mut SortedBatch) -> Pass {
        let mut pass = Pass {
            now: chrono::Utc::now().timestamp_millis(),
            uses_time: self.definition.partitioning.uses_time(),
            tally: Tally::default(),
            could_grow: Vec::new(),
        };
        sorted.era = self.columns.0;
        sorted.rows.clear();
        sorted.placements.clear();
        sorted.rejects.clear();
        for index in 0..batch.records.len() {
            let start = sorted.rows.len();
            let outcome = match refused.get(&index) {
                Some(reason) => Err(reason.clone()),
                None => self.sort_record(batch, index, &mut pass, &mut sorted.rows),
            };
            match outcome {
                Ok(slot) => sorted.placements.push(Placement { slot, end: sorted.rows.len() }),
                Err(reason) => {
                    sorted.rows.truncate(start);
                    sorted.rejects.push((index, reason));
                }
            }
        }
        pass
    }

    #[inline]
    fn sort_record(
        &mut self,
        batch: &Batch,
        index: usize,
        pass: &mut Pass,
        rows: &mut Vec<u8>,
    ) -> Result<Slot, String> {
        let (record, start) = (&batch.records[index], rows.len());
        if let Err(reason) = self.decoder.decode(batch, index, rows) {
            pass.could_grow.extend((self.options.evolve && self.decoder.could_widen()).then_some(index));
            return Err(reason);
        }
        let decoded = self.decoder.placing();
        if self.definition.inferred && self.options.evolve {
            decoded.refuse_codes(&self.columns.1)?;
        }
        let is_defaulted = pass.uses_time && decoded.time.is_none();
        let lack = || describe_lack(&self.definition.partitioning, decoded.unreadable_time.as_deref());
        let time = match self.options.on_missing_time {
            _ if !is_defaulted => decoded.time,
            OnMissingTime::Epoch => None,
            OnMissingTime::Kafka => record.timestamp.and_then(Timestamp::from_millis),
            OnMissingTime::Now => Timestamp::from_millis(pass.now),
            OnMissingTime::Reject => return Err(lack()),
        };
        let partition = match &mut self.supplied_keys {
            None => self.partitioner.place(time, &decoded.key_values)?,
            Some(keys) => self.partitioner.place(time, &keys.values(&rows[start..], &decoded.key_values)?)?,
        };
        let encoding = self.encodings.get(partition as usize).unwrap_or(&self.shared_encodings.table);
        self.checks.check(&rows[start..], self.decoder.was_json(), encoding, &self.columns.1)?;
        if is_defaulted {
            pass.tally.defaulted_time += 1;
            pass.tally.first_defaulted.get_or_insert_with(|| format!("{}: {}", describe_origin(batch, index), lack()));
        } else if let Some(time) = time.map(Timestamp::millis).filter(|time| *time <= pass.now) {
            let times = EventTimes { first: time, first_offset: record.offset, latest: time };
            pass.tally.note_times(record.source_partition, times);
        }
        pass.could_grow.extend((self.options.evolve && self.decoder.has_new_field()).then_some(index));
        self.decoder.count_as_loaded();
        Ok(self.slots.of(partition, &rows[start..], &self.columns.1))
    }
}

fn describe_lack(partitioning: &Partitioning, unreadable: Option<&str>) -> String {
    match (partitioning.time_field.as_str(), unreadable) {
        (Partitioning::KAFKA_TIMESTAMP, _) => "the record has no Kafka timestamp".into(),
        (field, None) => format!("the time field `{field}` is absent or null"),
        (field, Some(value)) => {
            format!("the time field `{field}` has {value}, which is not a readable time")
        }
    }
}

pub(super) fn describe_origin(batch: &Batch, index: usize) -> String {
    let record = &batch.records[index];
    match batch.is_kafka {
        true => format!("{} partition {} offset {}", batch.source, record.source_partition, record.offset),
        false if matches!(batch.layout.as_deref(), Some(Layout::Avro { .. } | Layout::Protobuf)) => {
            format!("{} record {}", batch.source, record.offset)
        }
        false => format!("{} line {}", batch.source, record.offset),
    }
}
