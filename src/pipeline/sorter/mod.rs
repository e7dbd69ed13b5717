//! Hands records from `decode` to `partition`. Each worker thread has a sorter of its own.

mod columns;
mod encodings;
mod record;
mod slots;
mod supplied_keys;
mod tally;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub use self::columns::{Era, SharedColumns};
use self::encodings::RowChecks;
pub use self::encodings::SharedEncodings;
pub use self::record::describe_origin;
pub use self::slots::Slot;
use self::slots::Slots;
use self::supplied_keys::SuppliedKeys;
pub use self::tally::Tally;
use super::stage::{StageOptions, Staged};
use crate::decode::{Decoder, Guards, Inputs};
use crate::error::{Error, Result};
use crate::format::avro_time_units;
use crate::model::{
    Batch, Bucket, Column, Definition, Dropped, Encoding, HivePartitionName, Millis, Period, Reject, UnreadTimes,
    remove_dropped, rescue_column, shell_word,
};
use crate::partition::Partitioner;

/// What a round asks of its table.
pub trait Destination: Sync {
    /// Called for each Hive partition that gets a row. An error ends the round.
    fn admit(&self, name: &HivePartitionName) -> Result<()>;

    /// For those of `names` that are not written as their table is.
    fn own_encodings(&self, names: &[HivePartitionName]) -> Result<BTreeMap<HivePartitionName, Encoding>>;

    /// For those of `names` that are to get no rows, the reason to reject each.
    fn refusals(&self, _names: &[HivePartitionName]) -> Result<BTreeMap<HivePartitionName, String>> {
        Ok(BTreeMap::new())
    }

    fn grows_nested_types(&self) -> Result<bool>;
}

/// What goes to the rescue column.
#[derive(Clone, Copy, Default)]
pub struct Rescue {
    /// Whether fields with no column do. Values that have a column and cannot be in it always do.
    pub unplaced: bool,
    pub without_room: WithoutRoom,
}

/// What becomes of such a value in a table that lacks the rescue column.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum WithoutRoom {
    AddColumn,
    Reject,
    /// The user has said where a record with an unreadable time is to go. Any other is a reject.
    LeaveOutTime,
    /// The row is being written a second time, and lacked the value the first.
    #[default]
    LeaveOut,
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

/// One go through a batch. It does not count if new columns, or a partition's own format, make another necessary.
struct Pass {
    now: Millis,
    uses_time: bool,
    valid_times: Range<Millis>,
    tally: Tally,
    /// How many records had a time that could not be read.
    unread: usize,
    could_grow: Vec<usize>,
    lacks_time_column: bool,
    lacks_rescue_column: bool,
    renamed: Option<Dropped>,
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
    /// Likewise, for those that take no rows.
    refusals: BTreeMap<u32, String>,
    rescue_index: Option<u16>,
    without_room: WithoutRoom,
    tally: Tally,
}

impl<'a> Sorter<'a> {
    pub fn new(
        definition: &'a Definition,
        shared: &'a SharedColumns,
        shared_encodings: &'a SharedEncodings<'a>,
        options: &'a StageOptions,
    ) -> Result<Self> {
        let columns = shared.current();
        let (dropped, time_units) = (definition.dropped.clone(), avro_time_units(&definition.dialect));
        let guards = Some(Guards { dropped, time_units, ..options.guards.clone() });
        Ok(Self {
            definition,
            shared,
            shared_encodings,
            options,
            inputs: Inputs { remembered: definition.decodings.clone(), guards, ..options.inputs.clone() },
            decoder: Decoder::new(
                &columns.1,
                &definition.partitioning,
                definition.kafka_columns,
                options.limits.depth,
            )?,
            supplied_keys: SuppliedKeys::new(definition, options, &columns.1),
            rescue_index: rescue_index(&columns.1),
            without_room: options.rescue.without_room,
            refusals: BTreeMap::new(),
            columns,
            checks: RowChecks::default(),
            partitioner: Partitioner::new(&definition.partitioning)?,
            slots: Slots::new(definition),
            encodings: Vec::new(),
            tally: Tally::default(),
        })
    }

    /// Clears `sorted`, then makes every record of the batch a row or a reject in it.
    pub fn sort(&mut self, batch: &Batch, sorted: &mut SortedBatch) -> Result<()> {
        self.catch_up(batch)?;
        let mut refused = None;
        let mut pass = loop {
            self.decoder.take_ignored_fields();
            let pass = self.pass(batch, refused.as_ref().unwrap_or(&BTreeMap::new()), sorted);
            if let Some(column) = &pass.renamed {
                return Err(self.refuse_renamed(column, batch));
            }
            let mut is_stale = self.look_up_new_partitions()?;
            if refused.is_none() && !pass.could_grow.is_empty() {
                is_stale |= !refused.insert(self.grow(batch, &pass.could_grow)?).is_empty() | self.catch_up(batch)?;
            }
            // Only what the grown columns have no room for needs these.
            if !is_stale && !self.add_own_columns(batch, &pass)? {
                break pass;
            }
        };
        let ignored = self.decoder.take_ignored_fields();
        if !(self.options.rescue.unplaced && self.without_room == WithoutRoom::AddColumn) {
            pass.tally.ignored_fields.extend(ignored);
        }
        if pass.unread * 2 <= batch.records.len() {
            pass.tally.unread_times = UnreadTimes::default();
        }
        self.tally.add(pass.tally);
        Ok(())
    }

    /// The record at `index` of the batch sorted last, as it is to be kept.
    pub fn reject(&mut self, batch: &Batch, index: usize, reason: String) -> Reject {
        self.decoder.reject(batch, index, reason)
    }

    pub fn target(&self, slot: Slot) -> Target {
        let (id, bucket) = self.slots.place(slot);
        let (name, period) = self.partitioner.partition(id);
        Target { partition: name.clone(), period, bucket, encoding: self.encodings[id as usize].clone() }
    }

    /// Adds what this sorter counted to what others have.
    pub fn finish(self, staged: &mut Staged) {
        staged.tally.add(self.tally);
    }

    /// Says whether the columns have grown.
    fn catch_up(&mut self, batch: &Batch) -> Result<bool> {
        let current = self.shared.current();
        let has_grown = !Arc::ptr_eq(&current.1, &self.columns.1);
        if has_grown {
            let Definition { partitioning, kafka_columns, .. } = self.definition;
            self.decoder = Decoder::new(&current.1, partitioning, *kafka_columns, self.options.limits.depth)?;
            self.supplied_keys = SuppliedKeys::new(self.definition, self.options, &current.1);
            self.rescue_index = rescue_index(&current.1);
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
            let mut seen = inference.columns();
            // A wider key would hash to other buckets than the rows that are there.
            for key in self.definition.buckets.iter().flat_map(|buckets| &buckets.keys) {
                seen.iter_mut().filter(|column| column.name == key.name).for_each(|column| column.clone_from(key));
            }
            self.grow_to(seen)?;
        }
        Ok(refused)
    }

    fn grow_to(&self, mut seen: Vec<Column>) -> Result<()> {
        let SharedEncodings { table, destination, .. } = self.shared_encodings;
        remove_dropped(&mut seen, &self.definition.dropped);
        self.shared.grow(&seen, table, *destination, self.options.limits.columns)
    }

    /// Adds the columns that no field names, and says whether the batch must be sorted again.
    fn add_own_columns(&mut self, batch: &Batch, pass: &Pass) -> Result<bool> {
        let for_time = pass.lacks_time_column.then(|| self.decoder.time_column_beside_key()).flatten();
        let lacking = Vec::from_iter(for_time.into_iter().chain(pass.lacks_rescue_column.then(rescue_column)));
        if lacking.is_empty() {
            return Ok(false);
        }
        self.grow_to(lacking)?;
        let has_grown = self.catch_up(batch)?;
        if pass.lacks_rescue_column && self.rescue_index.is_none() {
            self.without_room = WithoutRoom::Reject;
        }
        Ok(has_grown || pass.lacks_rescue_column)
    }

    fn refuse_renamed(&self, Dropped { path, successor }: &Dropped, batch: &Batch) -> Error {
        let (path, new) = (path.replace("[]", ""), successor.as_deref().unwrap_or_default());
        let (table, new_path) =
            (&self.definition.name, path.rsplit_once('.').map_or(new.into(), |(parent, _)| format!("{parent}.{new}")));
        // The flag replaces the list that the table remembers, so it has to repeat that.
        let earlier = self.inputs.remembered.for_batch(batch, &self.inputs.given).rename.unwrap_or_default();
        let (own, others): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|(_, to)| to.eq_ignore_ascii_case(&path));
        let field = own.first().map_or(&path, |(from, _)| from);
        let pairs = others.iter().map(|(from, to)| format!("{from}={to}")).chain([format!("{field}={new_path}")]);
        Error::failed(format!(
            "records have `{path}`, and in {table} that column has given way to `{new}`; the batch is not committed"
        ))
        .next(format!(
            "add --rename {} if it was renamed, --exclude {} if it was dropped, or --unexclude {} to have both",
            shell_word(&Vec::from_iter(pairs).join(",")),
            shell_word(field),
            shell_word(&path)
        ))
    }

    /// Says whether any of them has a format of its own, or takes no rows.
    fn look_up_new_partitions(&mut self) -> Result<bool> {
        let new = Vec::from_iter(
            (self.encodings.len()..self.partitioner.count()).map(|id| self.partitioner.partition(id as u32).0.clone()),
        );
        if new.is_empty() {
            return Ok(false);
        }
        let mut refusals = self.shared_encodings.destination.refusals(&new)?;
        let is_any_refused = !refusals.is_empty();
        let taking = Vec::from_iter(new.iter().filter(|name| !refusals.contains_key(name)).cloned());
        let (mut found, table) = (self.shared_encodings.of(&taking)?.into_iter(), &self.shared_encodings.table);
        let first = self.encodings.len();
        for name in &new {
            let refusal = refusals.remove(name).map(|reason| (self.encodings.len() as u32, reason));
            self.encodings.push(refusal.is_none().then(|| found.next()).flatten().unwrap_or_else(|| table.clone()));
            self.refusals.extend(refusal);
        }
        Ok(is_any_refused || self.encodings[first..].iter().any(|encoding| !Arc::ptr_eq(encoding, table)))
    }

    fn pass(&mut self, batch: &Batch, refused: &BTreeMap<usize, String>, sorted: &mut SortedBatch) -> Pass {
        let now = chrono::Utc::now().timestamp_millis();
        let mut pass = Pass {
            now,
            uses_time: self.definition.partitioning.uses_time(),
            valid_times: self.options.valid_times.at(now, self.definition.partitioning.zone),
            tally: Tally::default(),
            unread: 0,
            could_grow: Vec::new(),
            lacks_time_column: false,
            lacks_rescue_column: false,
            renamed: None,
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
}

fn rescue_index(columns: &[Column]) -> Option<u16> {
    let wanted = rescue_column();
    columns.iter().position(|column| *column == wanted).map(|index| index as u16)
}
