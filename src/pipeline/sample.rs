//! What the first records of a source say before anything is loaded: the columns, and whether the settings fit them.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::sorter::describe_origin;
use crate::config::Settings;
use crate::decode::{Decoder, Inputs, check_column_count, is_connect_envelope, time_like_paths};
use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::{Batch, Column, Decodings, KeyExpression, Limits, PartitionKey, Partitioning, Schemas, valid_name};
use crate::schemas::{SchemaStore, SuppliedSchemas};

/// How many records are looked at for the names of their fields.
const RECORDS_FOR_NAMES: usize = 1000;

pub fn inputs(settings: &Settings) -> Inputs {
    let schemas: Arc<dyn Schemas> = match &settings.program.schemas {
        Some(source) => Arc::new(SuppliedSchemas(source.clone())),
        None => Arc::new(SchemaStore::new(settings.registry_access.clone())),
    };
    Inputs {
        given: settings.decoding.clone(),
        remembered: Decodings::default(),
        schemas,
        program: settings.program.clone(),
    }
}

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
    fn each(&self, mut visit: impl FnMut(&mut Decoder, &Batch, usize) -> Result<bool>) -> Result<Decoder> {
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

    /// The first records as JSON.
    fn as_sent(&self) -> Result<(Vec<Vec<u8>>, Decoder)> {
        let mut records = Vec::new();
        let decoder = self.each(|decoder, batch, index| {
            records.extend(decoder.as_json(batch, index));
            Ok(records.len() < RECORDS_FOR_NAMES)
        })?;
        Ok((records, decoder))
    }

    /// Columns for a new table, in the order of a schema or a header, or in which fields first have a value.
    pub fn columns(&self) -> Result<Vec<Column>> {
        let mut inference = self.each(|_, _, _| Ok(false))?.inference(self.limits)?;
        let (mut row, mut first_failure) = (Vec::new(), None);
        self.each(|decoder, batch, index| {
            row.clear();
            let failure = match decoder.decode(batch, index, &mut row) {
                Ok(()) => decoder.observe(batch, index, &mut inference)?,
                Err(reason) => Some(reason),
            };
            first_failure =
                first_failure.take().or_else(|| Some(format!("{}: {}", describe_origin(batch, index), failure?)));
            Ok(true)
        })?;
        inference.check_doubts(self.events)?;
        let columns = inference.columns();
        if columns.is_empty() {
            let cause =
                first_failure.unwrap_or_else(|| match self.batches.iter().any(|batch| !batch.records.is_empty()) {
                    true => "no sampled record has a field with a value, other than partition keys".into(),
                    false => "there are no records".into(),
                });
            return Err(Error::usage(format!("cannot infer the table's columns: {cause}"))
                .next("check that --input is the records' format, or name the columns with --columns"));
        }
        check_column_count(&columns, self.limits.columns)?;
        Ok(columns)
    }

    /// Warns of fields that would not be stored as the settings seem to mean.
    pub fn check_fields(&self) -> Result<()> {
        let (texts, decoder) = self.as_sent()?;
        let records = Vec::from_iter(texts.iter().flat_map(|text| serde_json::from_slice::<Value>(text)));
        for path in decoder.unmatched_paths(&records).into_iter().filter(|_| !records.is_empty()) {
            self.events.warn(format!("no sampled record has `{path}`, which --rename, --include or --exclude names"));
        }
        if texts.first().is_some_and(|first| is_connect_envelope(first)) {
            self.events.warn("the records look like Kafka Connect's envelopes; --framing connect loads their payloads");
        }
        let hides = |key: &PartitionKey, name: &str| {
            key.name == name && !matches!(&key.expression, KeyExpression::Field(path) if valid_name(path) == name)
        };
        let is_hidden = |field: &&String| {
            decoder.keeps_name(field) && self.partitioning.keys.iter().any(|key| hides(key, &valid_name(field)))
        };
        for field in
            BTreeSet::from_iter(records.iter().filter_map(Value::as_object).flat_map(|it| it.keys()).filter(is_hidden))
        {
            self.events.warn(format!(
                "the field `{field}` is not stored, since a partition key has its name; to keep it, rename the key in --partition-by"
            ));
        }
        Ok(())
    }

    /// Refuses a time field at which none of the records has a readable time.
    pub fn check_time_field(&self) -> Result<()> {
        let (mut row, mut decoded, mut unreadable, mut has_time) =
            (Vec::new(), 0, None, !self.partitioning.uses_time());
        self.each(|decoder, batch, index| {
            row.clear();
            if decoder.decode(batch, index, &mut row).is_ok() {
                (decoded, has_time) = (decoded + 1, has_time || decoder.placing().time.is_some());
                unreadable = unreadable.take().or_else(|| decoder.placing().unreadable_time.clone());
            }
            Ok(!has_time)
        })?;
        if has_time || decoded == 0 {
            return Ok(());
        }
        let field = &self.partitioning.time_field;
        if let Some(value) = unreadable {
            let format =
                self.partitioning.time_format.as_ref().map_or(String::new(), |format| format!(" as `{format}`"));
            return Err(Error::usage(format!(
                "no sampled record has a time in `{field}` that is readable{format}: the first has {value}"
            ))
            .next("say how it is written with --time-format: seconds, millis, micros, nanos, or a pattern like '%d/%m/%Y %H:%M'"));
        }
        let (records, _) = self.as_sent()?;
        let candidates = time_like_paths(records.iter().map(Vec::as_slice), self.limits.depth);
        let lack = format!("no sampled record has the time field `{field}`");
        Err(match candidates.first() {
            Some(first) => Error::usage(format!("{lack}; these look like times: {}", candidates.join(", ")))
                .next(format!("name the right one, as in --time-field '{}'", first.replace('\'', r"'\''"))),
            None => {
                let is_stamped = self.batches.iter().flat_map(|batch| &batch.records).any(|it| it.timestamp.is_some());
                let or_kafka = if is_stamped { " take Kafka's with --time-field kafka:timestamp," } else { "" };
                Error::usage(format!("{lack}, and no field looks like a time")).next(format!(
                    "name it with --time-field and --time-format,{or_kafka} or do without with --partition-by none"
                ))
            }
        })
    }
}
