//! Decodes one record into a packed row and the values that decide its Hive partition.

use std::sync::Arc;

use serde_json::Value;

use super::context::Context;
use super::infer::Inference;
use super::json::JsonDecoder;
use super::kafka_columns::KafkaColumns;
use super::mapping::Mapping;
use super::placing::Placing;
use super::route::{Routed, Router};
use super::target::{Target, time_reader};
use crate::error::Result;
use crate::model::program::Program;
use crate::model::row::END_OF_FIELDS;
use crate::model::{Batch, Column, Decoding, Decodings, Layout, Limits, Partitioning, Schemas, Timestamp};

/// All that says how records are to be read.
#[derive(Clone)]
pub struct Inputs {
    /// What this run was told, which beats what the table remembers.
    pub given: Decoding,
    pub remembered: Decodings,
    pub schemas: Arc<dyn Schemas>,
    pub program: Program,
}

pub struct Decoder {
    partitioning: Partitioning,
    target: Target,
    context: Context,
    placing: Placing,
    json: JsonDecoder,
    router: Router,
    /// The topic that `router` has the schemas of.
    topic: Option<Arc<str>>,
    kafka_columns: Option<KafkaColumns>,
    takes_kafka_time: bool,
    was_json: bool,
}

impl Decoder {
    /// It reads plain JSON until [`Self::prepare`] says otherwise.
    pub fn new(
        columns: &[Column],
        partitioning: &Partitioning,
        with_kafka_columns: bool,
        depth: usize,
    ) -> Result<Self> {
        Self::reading(columns, partitioning, with_kafka_columns, depth, Decoding::default())
    }

    fn reading(
        columns: &[Column],
        partitioning: &Partitioning,
        with_kafka_columns: bool,
        depth: usize,
        decoding: Decoding,
    ) -> Result<Self> {
        super::check_column_count(columns, usize::MAX)?;
        let target = Target::new(columns, partitioning, with_kafka_columns, depth, Mapping::new(&decoding));
        let wanted = target.key_paths.iter().chain(&target.time_path).filter(|_| target.mapping.is_plain());
        Ok(Self {
            partitioning: partitioning.clone(),
            context: Context::new(time_reader(partitioning)?, wanted.cloned().collect()),
            placing: Placing { key_values: vec![String::new(); target.key_paths.len()], ..Placing::default() },
            json: JsonDecoder::new(&target),
            router: Router::new(decoding),
            topic: None,
            kafka_columns: with_kafka_columns.then(|| KafkaColumns::find(columns)).transpose()?,
            takes_kafka_time: partitioning.uses_time() && target.time_path.is_none(),
            was_json: true,
            target,
        })
    }

    /// Readies it for the records of `batch`. The ignored fields of the batch before must have been taken.
    pub fn prepare(&mut self, batch: &Batch, inputs: &Inputs) -> Result<()> {
        let is_stored = batch.layout.as_deref() == Some(&Layout::Stored);
        let decoding = if is_stored { Decoding::default() } else { inputs.remembered.for_batch(batch, &inputs.given) };
        let topic = batch.is_kafka.then(|| batch.source.clone());
        if decoding != self.router.decoding || topic != self.topic {
            let Target { columns, with_kafka_columns, depth, .. } = &self.target;
            *self =
                Self { topic, ..Self::reading(columns, &self.partitioning, *with_kafka_columns, *depth, decoding)? };
        }
        self.router.prepare(batch, inputs, &self.target, &mut self.context)
    }

    /// Appends the row for the record at `index`, or gives the reason to reject it. `out` may then hold a part of a row.
    #[inline]
    pub fn decode(&mut self, batch: &Batch, index: usize, out: &mut Vec<u8>) -> Result<(), String> {
        let record = &batch.records[index];
        self.context.could_widen = false;
        self.placing.clear();
        let routed = self.router.route(batch.value(record), &self.target, &mut self.context)?;
        let (target, context, placing) = (&self.target, &mut self.context, &mut self.placing);
        self.was_json = matches!(routed, Routed::Json(_));
        match routed {
            Routed::Json(json) => self.json.decode(json, target, context, placing, out)?,
            Routed::Csv(decoder) => decoder.decode(batch.value(record), context, placing, out)?,
            Routed::Typed(typed, payload) => typed.decode(payload, target, context, placing, out)?,
        }
        if let Some(columns) = self.kafka_columns.as_ref().filter(|_| batch.is_kafka) {
            columns.pack(batch, index, out).ok_or("the Kafka key or a header is too long")?;
        }
        out.extend_from_slice(&END_OF_FIELDS.to_le_bytes());
        if self.takes_kafka_time {
            placing.time = record.timestamp.and_then(Timestamp::from_millis);
        }
        Ok(())
    }

    /// Of the record decoded last.
    pub fn placing(&self) -> &Placing {
        &self.placing
    }

    /// Whether the record decoded last has a value that a new column or field could hold.
    pub fn has_new_field(&self) -> bool {
        self.context.has_new_field
    }

    /// Whether the record rejected last might fit wider columns.
    pub fn could_widen(&self) -> bool {
        self.context.could_widen
    }

    pub fn was_json(&self) -> bool {
        self.was_json
    }

    /// Counts the ignored fields of the record decoded last, which is going into the table.
    #[inline]
    pub fn count_as_loaded(&mut self) {
        self.context.ignored.end_record(true);
    }

    /// Each path with no column, and how many loaded rows had a value there since the last call.
    pub fn take_ignored_fields(&mut self) -> Vec<(String, u64)> {
        self.context.ignored.take_counts()
    }

    /// Looks for what its columns lack, in records like those of the batch that it is ready for.
    pub fn inference(&self, limits: Limits) -> Result<Inference> {
        Inference::new(&self.target.columns, &self.target.in_row, self.target.with_kafka_columns, limits)
    }

    /// Shows a record to `inference`, which may give a reason to reject it.
    pub fn observe(&mut self, batch: &Batch, index: usize, inference: &mut Inference) -> Result<Option<String>> {
        let record = batch.value(&batch.records[index]);
        match self.router.route(record, &self.target, &mut self.context) {
            Ok(Routed::Json(json)) => self.json.observe(json, &self.target, inference),
            Ok(Routed::Csv(decoder)) => decoder.observe(record, inference).map(|()| None),
            Ok(Routed::Typed(typed, _)) => {
                inference.observe_schema(typed.seen());
                Ok(None)
            }
            Err(reason) => Ok(Some(reason)),
        }
    }

    /// The record as sent, in JSON whatever its format.
    pub fn as_json(&mut self, batch: &Batch, index: usize) -> Option<Vec<u8>> {
        let record = batch.value(&batch.records[index]);
        match self.router.route(record, &self.target, &mut self.context).ok()? {
            Routed::Json(json) => Some(json.into()),
            Routed::Csv(decoder) => Some(decoder.as_json(record)),
            Routed::Typed(typed, payload) => typed.as_json(payload, &mut self.context),
        }
    }

    /// Whether a top-level field of the record as sent is in the row under that name.
    pub fn keeps_name(&self, field: &str) -> bool {
        let mapping = &self.target.mapping;
        mapping.record_path.is_empty() && mapping.filter().field(field).is_some_and(|(name, _)| name.is_none())
    }

    /// The paths in `--rename`, `--include` and `--exclude` that none of these records has.
    pub fn unmatched_paths(&self, records: &[Value]) -> Vec<&str> {
        self.target.mapping.unmatched(records)
    }
}
