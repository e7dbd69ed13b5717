//! Takes a batch of records through as many passes as new columns and new partitions call for.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::columns::{ColumnsVersion, SharedColumns};
use super::destination::{PartitionRule, PartitionRules};
use super::options::{RowOptions, WithoutRoom};
use super::record::{Pass, RecordPlacer};
use super::slots::Slot;
use super::stats::RowStats;
use crate::error::{Error, Result};
use crate::evolution::remove_dropped;
use crate::model::{
    Batch, Bucket, Column, Definition, Dropped, Encoding, PartitionName, Period, Reject, rescue_column,
};
use crate::quoting::shell_word;
use crate::time_formats::UnreadTimes;

#[derive(Default)]
pub struct RowBatch {
    pub version: ColumnsVersion,
    /// Packed rows, end to end.
    pub rows: Vec<u8>,
    /// One for each row.
    pub placements: Vec<Placement>,
    /// The index of each rejected record, and the reason.
    pub rejects: Vec<(usize, String)>,
}

pub struct Placement {
    pub slot: Slot,
    /// Where the row ends in [`RowBatch::rows`].
    pub end: usize,
}

/// Where some rows go, and how they are written there.
pub struct FileTarget {
    pub partition: PartitionName,
    pub period: Option<Period>,
    pub bucket: Option<Bucket>,
    pub encoding: Arc<Encoding>,
}

pub struct RowBuilder<'a> {
    columns: &'a SharedColumns,
    rules: &'a PartitionRules<'a>,
    placer: RecordPlacer<'a>,
    /// Of all its batches.
    pub stats: RowStats,
}

impl<'a> RowBuilder<'a> {
    pub fn new(
        definition: &'a Definition,
        columns: &'a SharedColumns,
        rules: &'a PartitionRules<'a>,
        options: &'a RowOptions,
    ) -> Result<Self> {
        let placer = RecordPlacer::new(definition, options, &rules.table, columns.current().1)?;
        Ok(Self { columns, rules, placer, stats: RowStats::default() })
    }

    /// Clears `built`, then makes every record of the batch a row or a reject in it.
    pub fn build(&mut self, batch: &Batch, built: &mut RowBatch) -> Result<()> {
        self.catch_up(batch, built)?;
        let mut refused = None;
        let mut pass = loop {
            self.placer.decoder.take_ignored_fields();
            let pass = self.pass(batch, refused.as_ref().unwrap_or(&BTreeMap::new()), built);
            if let Some(column) = &pass.renamed {
                return Err(self.refuse_renamed(column, batch));
            }
            let mut is_stale = self.look_up_new_partitions()?;
            if refused.is_none() && !pass.could_grow.is_empty() {
                is_stale |= !refused.insert(self.grow(batch, &pass.could_grow)?).is_empty();
                is_stale |= self.catch_up(batch, built)?;
            }
            // Only what the grown columns have no room for needs these.
            if !is_stale && !self.add_own_columns(batch, &pass, built)? {
                break pass;
            }
        };
        let ignored = self.placer.decoder.take_ignored_fields();
        if !(self.placer.options.rescue.unplaced && self.placer.without_room == WithoutRoom::AddColumn) {
            pass.stats.ignored_fields.extend(ignored);
        }
        if pass.unread * 2 <= batch.records.len() {
            pass.stats.unread_times = UnreadTimes::default();
        }
        self.stats.add(pass.stats);
        Ok(())
    }

    /// The record at `index` of the last batch, as it is to be kept.
    pub fn reject(&mut self, batch: &Batch, index: usize, reason: String) -> Reject {
        self.placer.decoder.reject(batch, index, reason)
    }

    pub fn target(&self, slot: Slot) -> FileTarget {
        let (id, bucket) = self.placer.slots.place(slot);
        let (name, period) = self.placer.partitioner.partition(id);
        FileTarget {
            partition: name.clone(),
            period,
            bucket,
            encoding: self.placer.rules[id as usize].encoding.clone(),
        }
    }

    /// Says whether the columns have grown.
    fn catch_up(&mut self, batch: &Batch, built: &mut RowBatch) -> Result<bool> {
        let (version, columns) = self.columns.current();
        let has_grown = !Arc::ptr_eq(&columns, &self.placer.columns);
        if has_grown {
            self.placer.set_columns(columns)?;
        }
        built.version = version;
        self.placer.decoder.prepare(batch, &self.placer.options.inputs).map(|()| has_grown)
    }

    /// Gives the reason for each of the records whose new fields cannot become columns.
    pub(super) fn grow(&mut self, batch: &Batch, records: &[usize]) -> Result<BTreeMap<usize, String>> {
        let RecordPlacer { decoder, definition, options, .. } = &mut self.placer;
        let (mut inference, mut refused) = (decoder.inference(options.limits)?, BTreeMap::new());
        for &index in records {
            refused.extend(decoder.observe(batch, index, &mut inference)?.map(|reason| (index, reason)));
        }
        let mut seen = inference.columns();
        // A wider key would hash to other buckets than the rows that are there.
        for key in definition.buckets.iter().flat_map(|buckets| &buckets.keys) {
            seen.iter_mut().filter(|column| column.name == key.name).for_each(|column| column.clone_from(key));
        }
        self.grow_to(seen).map(|()| refused)
    }

    fn grow_to(&self, mut seen: Vec<Column>) -> Result<()> {
        remove_dropped(&mut seen, &self.placer.definition.dropped);
        self.columns.grow(&seen, self.rules, self.placer.options.limits.columns)
    }

    /// Adds the columns that no field names, and says whether the batch needs another pass.
    fn add_own_columns(&mut self, batch: &Batch, pass: &Pass, built: &mut RowBatch) -> Result<bool> {
        let for_time = pass.lacks_time_column.then(|| self.placer.decoder.time_column_beside_key()).flatten();
        let lacking = Vec::from_iter(for_time.into_iter().chain(pass.lacks_rescue_column.then(rescue_column)));
        if lacking.is_empty() {
            return Ok(false);
        }
        self.grow_to(lacking)?;
        let has_grown = self.catch_up(batch, built)?;
        if pass.lacks_rescue_column && self.placer.rescue_index.is_none() {
            self.placer.without_room = WithoutRoom::Reject;
        }
        Ok(has_grown || pass.lacks_rescue_column)
    }

    fn refuse_renamed(&self, Dropped { path, successor }: &Dropped, batch: &Batch) -> Error {
        let RecordPlacer { definition, options: RowOptions { inputs, .. }, .. } = &self.placer;
        let (path, new) = (path.replace("[]", ""), successor.as_deref().unwrap_or_default());
        let (table, new_path) =
            (&definition.name, path.rsplit_once('.').map_or(new.into(), |(parent, _)| format!("{parent}.{new}")));
        // The flag replaces the list that the table remembers, so it has to repeat that.
        let earlier = inputs.remembered.for_batch(batch, &inputs.given).rename.unwrap_or_default();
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
        let RecordPlacer { partitioner, rules: known, .. } = &mut self.placer;
        let new = known.len()..partitioner.count();
        if !new.is_empty() {
            let names = Vec::from_iter(new.clone().map(|id| partitioner.partition(id as u32).0.clone()));
            known.extend(self.rules.of(&names)?);
        }
        let is_special =
            |rule: &PartitionRule| rule.refusal.is_some() || !Arc::ptr_eq(&rule.encoding, &self.rules.table);
        Ok(known[new].iter().any(is_special))
    }

    fn pass(&mut self, batch: &Batch, refused: &BTreeMap<usize, String>, built: &mut RowBatch) -> Pass {
        let mut pass = self.placer.begin_pass();
        built.rows.clear();
        built.placements.clear();
        built.rejects.clear();
        for index in 0..batch.records.len() {
            let start = built.rows.len();
            let outcome = match refused.get(&index) {
                Some(reason) => Err(reason.clone()),
                None => self.placer.place(batch, index, &mut pass, &mut built.rows),
            };
            match outcome {
                Ok(slot) => built.placements.push(Placement { slot, end: built.rows.len() }),
                Err(reason) => {
                    built.rows.truncate(start);
                    built.rejects.push((index, reason));
                }
            }
        }
        pass
    }
}
