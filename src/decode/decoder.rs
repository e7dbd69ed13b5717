//! Decodes one record into a packed row and the values that decide its Hive partition.

use std::sync::Arc;

use serde_json::Value;

use super::envelope::{Directories, Envelope, KafkaColumns, Mapping, reshaped};
use super::hints::{envelope_hint, framing_hint};
use super::infer::{Inference, check_column_count};
use super::inputs::Inputs;
use super::json::JsonDecoder;
use super::json_text::as_strict;
use super::redaction::{kept_fields, without_quotations};
use super::rescue::{Wanted, remainder};
use super::route::{Routed, Router};
use super::row::{Context, Guards, PartitionValues};
use super::target::{Target, time_reader};
use crate::error::Result;
use crate::model::row::end_fields;
use crate::model::{
    Batch, Column, Decoding, Dropped, HiveType, KeptBytes, Layout, Limits, Partitioning, Reject, Timestamp,
};

pub struct Decoder {
    target: Target,
    context: Context,
    json: JsonDecoder,
    router: Router,
    /// A JSON record with the fields of its directories.
    extended: String,
    /// The topic that `router` has the schemas of.
    topic: Option<Arc<str>>,
    kafka_columns: Option<KafkaColumns>,
    takes_kafka_time: bool,
    was_json: bool,
    /// Whether no message may quote the time field.
    hides_time: bool,
}

impl Decoder {
    /// It reads plain JSON until [`Self::prepare`] says otherwise.
    pub fn new(
        columns: &[Column],
        partitioning: &Partitioning,
        with_kafka_columns: bool,
        depth: usize,
    ) -> Result<Self> {
        check_column_count(columns, usize::MAX)?;
        let target = Target::new(columns, partitioning, with_kafka_columns, depth, Mapping::default());
        Self::reading(target, Decoding::default(), None)
    }

    fn reading(target: Target, decoding: Decoding, guards: Option<Guards>) -> Result<Self> {
        let Target { columns, partitioning, mapping, .. } = &target;
        let wanted = target.key_paths.iter().chain(&target.time_path).filter(|_| mapping.is_plain());
        let mut context = Context { guards, ..Context::new(time_reader(partitioning)?, wanted.cloned().collect()) };
        context.placing.key_values = vec![String::new(); target.key_paths.len()];
        Ok(Self {
            context,
            json: JsonDecoder::new(&target),
            router: Router::new(decoding),
            extended: String::new(),
            topic: None,
            kafka_columns: target.with_kafka_columns.then(|| KafkaColumns::find(columns, mapping)),
            takes_kafka_time: partitioning.uses_time() && target.time_path.is_none(),
            was_json: true,
            hides_time: target.time_path.as_ref().is_some_and(|path| mapping.excludes(path)),
            target,
        })
    }

    /// Readies it for the records of `batch`. The ignored fields of the batch before must have been taken.
    pub fn prepare(&mut self, batch: &Batch, inputs: &Inputs) -> Result<()> {
        let is_stored = batch.layout.as_deref() == Some(&Layout::Stored);
        let decoding = if is_stored { Decoding::default() } else { inputs.remembered.for_batch(batch, &inputs.given) };
        let topic = batch.is_kafka.then(|| batch.source.clone());
        let guards = inputs.guards.as_ref().filter(|_| !is_stored);
        let directories = &batch.directory_fields;
        if decoding != self.router.decoding
            || topic != self.topic
            || guards != self.context.guards.as_ref()
            || *directories != self.target.directories.as_listed
        {
            let Target { columns, partitioning, with_kafka_columns, depth, .. } = &self.target;
            let mut mapping = Mapping::new(&decoding);
            let directories = Directories::new(directories, &mut mapping);
            let target = Target::new(columns, partitioning, *with_kafka_columns, *depth, mapping);
            let target = Target { directories, is_loading: guards.is_some(), ..target };
            *self = Self { topic, ..Self::reading(target, decoding, guards.cloned())? };
        }
        self.kafka_columns.as_ref().map_or(Ok(()), KafkaColumns::check)?;
        self.context.shrink();
        self.json.shrink();
        self.extended = String::new();
        self.context.row_bytes = inputs.row_bytes;
        self.router.prepare(batch, inputs, &self.target, &mut self.context)
    }

    /// Appends the row for the record at `index`, or gives the reason to reject it. `out` may then hold a part of a row.
    #[inline]
    pub fn decode(&mut self, batch: &Batch, index: usize, out: &mut Vec<u8>) -> Result<(), String> {
        let record = &batch.records[index];
        let (target, context) = (&self.target, &mut self.context);
        context.row_end = out.len().saturating_add(context.row_bytes);
        context.forget_misfits();
        context.placing.clear();
        let routed = self.router.route(batch.value(record), target, context, &mut self.extended)?;
        self.was_json = matches!(routed, Routed::Json(_));
        match routed {
            Routed::Json(json) => self.json.decode(json, target, context, out)?,
            Routed::Csv(decoder) => decoder.decode(batch.value(record), context, out)?,
            Routed::Typed(typed, payload) => typed.decode(payload, target, context, out)?,
        }
        if let Some(columns) = self.kafka_columns.as_ref().filter(|_| batch.is_kafka) {
            columns.pack(batch, index, out).ok_or("the Kafka key or a header is too long")?;
        }
        end_fields(out);
        if self.takes_kafka_time {
            context.placing.time = record.timestamp.and_then(Timestamp::from_millis);
        } else if self.hides_time {
            context.placing.unreadable_time.iter_mut().for_each(|text| *text = "an excluded value".into());
        }
        Ok(())
    }

    /// Of the record decoded last.
    pub fn placing(&self) -> &PartitionValues {
        &self.context.placing
    }

    /// Whether the record decoded last has a value that a new column or field could hold.
    pub fn has_new_field(&self) -> bool {
        self.context.has_new_field
    }

    /// Whether the record rejected last might fit wider columns.
    pub fn could_widen(&self) -> bool {
        self.context.could_widen
    }

    /// Each column that the record rejected last did not fit, with the type that it needed.
    pub fn misfits(&self) -> &[(String, HiveType)] {
        &self.context.misfits
    }

    /// Whether the row decoded last came of JSON, and so has no NaN or infinity.
    pub fn was_json(&self) -> bool {
        self.was_json && !self.context.has_non_finite
    }

    /// A column of the record decoded last that has given way to one of another name.
    #[inline]
    pub fn renamed_column(&self) -> Option<&Dropped> {
        self.context.leftovers.renamed.and_then(|index| self.context.guards.as_ref()?.dropped.get(usize::from(index)))
    }

    /// Whether only a partition key of the same name holds the time of the record decoded last.
    #[inline]
    pub fn has_time_only_in_key(&self) -> bool {
        self.context.leftovers.has_time_in_key && self.target.is_loading
    }

    pub fn time_column_beside_key(&self) -> Option<Column> {
        self.target.in_row.time_column_beside_key()
    }

    /// Counts the time field of the record decoded last as one with no column.
    pub fn ignore_time_field(&mut self) {
        self.context.ignored.note_path(&self.target.in_row.time_field);
    }

    /// Whether a value of the record decoded last has lost its column to another.
    pub fn has_displaced_value(&self) -> bool {
        self.context.leftovers.is_displaced
    }

    /// Whether the record decoded last may have a [remainder](Self::remainder).
    #[inline]
    pub fn may_have_remainder(&self, unplaced: bool) -> bool {
        let (left, placing) = (&self.context.leftovers, &self.context.placing);
        let has_empty_key = || left.in_keys != 0 && placing.key_values.iter().any(String::is_empty);
        (left.is_displaced || placing.unreadable_time.is_some() || (unplaced && (left.is_unplaced || has_empty_key())))
            && self.target.is_loading
    }

    /// The values of the record decoded last that lost their column, or with `unplaced` have none, and that `keys`
    /// do not hold.
    pub fn remainder(
        &mut self,
        batch: &Batch,
        index: usize,
        unplaced: bool,
        keys: &[(&str, String)],
    ) -> Result<Option<String>, String> {
        const UNREADABLE: &str = "it has a value with no column that cannot be kept as JSON";
        // With no name, nothing tells whether they are excluded.
        let unknown =
            self.context.unknown.as_member().filter(|_| unplaced && self.router.decoding.private_paths().is_empty());
        let sent = self.as_json(batch, index).ok_or(UNREADABLE)?;
        let (mapping, mut row) = (&self.target.mapping, as_strict(&sent, usize::MAX).ok_or(UNREADABLE)?);
        if !mapping.is_plain() {
            row = reshaped(row.as_bytes(), mapping, usize::MAX)?.into();
        }
        let left = remainder(&mut self.json.row, &row, &Wanted { unplaced, keys }, &mut self.context);
        let Some(unknown) = unknown else { return Ok(left) };
        Ok(Some(format!("{{{unknown}{}", left.map_or("}".into(), |object| format!(",{}", &object[1..])))))
    }

    /// The record as it is to be kept, without what the user has excluded.
    pub fn reject(&mut self, batch: &Batch, index: usize, reason: String) -> Reject {
        let mut reject = self.redacted_reject(batch, index, reason);
        // The records of files have no frames.
        let message = Some(batch.value(&batch.records[index])).filter(|_| batch.is_kafka && batch.layout.is_none());
        if let Some(hint) = message.and_then(|message| framing_hint(&mut self.router, message, &mut self.context)) {
            reject.reason = format!("{}; {hint}", reject.reason);
        }
        reject
    }

    fn redacted_reject(&mut self, batch: &Batch, index: usize, reason: String) -> Reject {
        let (mut reject, without) = (Reject::new(batch, index, reason), self.router.decoding.private_paths());
        #[cfg(test)]
        if self.context.guards.as_ref().is_some_and(|guards| guards.skips_cleaning) {
            return Reject { without, ..reject };
        }
        if without.is_empty() {
            return reject;
        }
        // A key is often made of the record's fields.
        let (takes_key, takes_headers) =
            self.kafka_columns.as_ref().map(KafkaColumns::takes_key_and_headers).unwrap_or_default();
        reject.key.take_if(|_| !takes_key);
        reject.headers.retain(|_| takes_headers);
        match self.redacted(batch, index) {
            Some((text, layout)) => {
                reject.directory_fields.retain(|(key, _)| !self.target.mapping.excludes(key));
                Reject { value: KeptBytes::Text(text), layout, without, ..reject }
            }
            None => Reject { reason: without_quotations(&reject.reason).into(), withheld: true, ..reject },
        }
    }

    /// With the layout by which it is to be read.
    fn redacted(&mut self, batch: &Batch, index: usize) -> Option<(String, Option<Layout>)> {
        let (record, target) = (batch.value(&batch.records[index]), &self.target);
        let kept = kept_fields(&self.router.decoding, target)?;
        if let Routed::Csv(csv) = self.router.route(record, target, &mut self.context, &mut self.extended).ok()? {
            return Some((csv.redacted(record)?, batch.layout.as_deref().cloned()));
        }
        let (sent, Target { mapping, depth, .. }) = (self.as_json(batch, index)?, &self.target);
        let sent = as_strict(&sent, *depth)?;
        // With no row, there is nowhere to look for what is excluded.
        Envelope::new(sent.as_bytes(), mapping, *depth).ok().filter(Envelope::has_row)?;
        Some((reshaped(sent.as_bytes(), &kept, *depth).ok()?, Some(Layout::Json)))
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
        match self.router.route(record, &self.target, &mut self.context, &mut self.extended) {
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
        match self.router.route(record, &self.target, &mut self.context, &mut self.extended).ok()? {
            Routed::Json(json) => Some(json.into()),
            Routed::Csv(decoder) => decoder.as_json(record),
            Routed::Typed(typed, payload) => typed.as_json(payload, &mut self.context),
        }
    }

    /// A warning for records like `sent`, which [`Self::as_json`] gave, if their rows are inside an envelope.
    pub fn envelope_hint(&self, sent: &[u8]) -> Option<&'static str> {
        envelope_hint(&self.router, sent)
    }

    /// The paths in `--rename`, `--include` and `--exclude` that none of these records has.
    pub fn unmatched_paths(&self, records: &[Value]) -> Vec<&str> {
        self.target.mapping.unmatched(records)
    }
}

/// Where the value at `path` of a record as sent is in its row.
pub fn path_in_row(decoding: &Decoding, path: &str) -> String {
    Mapping::new(decoding).path_in_row(path)
}
