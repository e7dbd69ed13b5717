//! What the first records of a source say before anything is loaded: the columns, and whether the settings fit them.

use serde_json::Value;

use super::rows::describe_origin;
use crate::decode::{Decoder, Inputs, check_column_count};
use crate::error::{Error, Result};
use crate::events::Events;
use crate::evolution::grow;
use crate::model::{Batch, Column, Limits, Partitioning};
use crate::partition::Partitioner;

/// How many records are looked at for the names of their fields.
const RECORDS_FOR_NAMES: usize = 1000;
/// A record is read into a tree of values for that, which takes many times its size.
const LONGEST_FOR_NAMES: usize = 256 << 10;
const BYTES_FOR_NAMES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub batches: &'a [Batch],
    pub partitioning: &'a Partitioning,
    pub inputs: &'a Inputs,
    pub limits: Limits,
    pub events: &'a Events,
}

impl Sample<'_> {
    /// Visits records until `visit` returns false, and gives the decoder as it then is.
    pub fn each(&self, mut visit: impl FnMut(&mut Decoder, &Batch, usize) -> Result<bool>) -> Result<Decoder> {
        let mut decoder = Decoder::new(&[], self.partitioning, false, self.limits.depth)?;
        for batch in self.batches.iter().filter(|batch| !batch.records.is_empty()) {
            decoder.prepare(batch, self.inputs)?;
            for index in 0..batch.records.len() {
                if !visit(&mut decoder, batch, index)? {
                    return Ok(decoder);
                }
            }
        }
        Ok(decoder)
    }

    /// The first records that are not very long, as JSON.
    pub fn as_sent(&self) -> Result<(Vec<Vec<u8>>, Decoder)> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        let decoder = self.each(|decoder, batch, index| {
            let length = batch.records[index].value.len();
            if length <= LONGEST_FOR_NAMES {
                bytes += length;
                records.extend(decoder.as_json(batch, index));
            }
            Ok(records.len() < RECORDS_FOR_NAMES && bytes < BYTES_FOR_NAMES)
        })?;
        Ok((records, decoder))
    }

    /// Columns for a new table, in the order of a schema or a header, or in which fields first have a value.
    pub fn columns(&self) -> Result<Vec<Column>> {
        let mut inference = self.each(|_, _, _| Ok(false))?.inference(self.limits)?;
        let (mut row, mut first_failure, mut time_column) = (Vec::new(), None, None);
        let partitioner = Partitioner::new(self.partitioning)?;
        self.each(|decoder, batch, index| {
            row.clear();
            let failure = match decoder.decode(batch, index, &mut row) {
                Ok(()) => {
                    let time = decoder.placing().time.filter(|_| decoder.has_time_only_in_key());
                    if time.is_some_and(|time| !partitioner.begins_a_period(time)) {
                        time_column = decoder.time_column_beside_key();
                    }
                    decoder.observe(batch, index, &mut inference)?
                }
                Err(reason) => Some(reason),
            };
            if let Some(reason) = failure.filter(|_| first_failure.is_none()) {
                first_failure =
                    Some(format!("{}: {}", describe_origin(batch, index), decoder.reject(batch, index, reason).reason));
            }
            Ok(true)
        })?;
        inference.check_doubts(self.events)?;
        let mut columns = inference.columns();
        grow(&mut columns, time_column.as_slice());
        if columns.is_empty() {
            let is_empty = self.batches.iter().all(|batch| batch.records.is_empty());
            let (cause, step) = match &first_failure {
                // With stated columns, these records would only be rejects.
                Some(failure) => (failure.as_str(), "check that --input is the records' format"),
                None if is_empty => ("there are no records", "name the columns with --columns"),
                None => (
                    "no sampled record has a field with a value, other than partition keys",
                    "check that --input is the records' format, or name the columns with --columns",
                ),
            };
            return Err(Error::usage(format!("cannot infer the table's columns: {cause}")).next(step));
        }
        check_column_count(&columns, self.limits.columns)?;
        Ok(columns)
    }

    /// Warns of fields that would not be stored as the settings seem to mean.
    pub fn check_fields(&self) -> Result<()> {
        let (texts, decoder) = self.as_sent()?;
        // With no records every path is unmatched, so this finds out whether the settings name any.
        let wanted = if decoder.unmatched_paths(&[]).is_empty() { &[] } else { texts.as_slice() };
        let records = Vec::from_iter(wanted.iter().flat_map(|text| serde_json::from_slice::<Value>(text)));
        for path in decoder.unmatched_paths(&records).into_iter().filter(|_| !records.is_empty()) {
            self.events.warn(format!("no sampled record has `{path}`, which --rename, --include or --exclude names"));
        }
        if let Some(hint) = texts.first().and_then(|first| decoder.envelope_hint(first)) {
            self.events.warn(hint);
        }
        Ok(())
    }
}
