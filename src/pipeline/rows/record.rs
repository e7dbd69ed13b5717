//! Makes one record a row of some Hive partition, with all of its values, or gives the reason to reject it.

use std::ops::Range;
use std::sync::Arc;

use super::destination::{PartitionRule, RowChecks};
use super::options::{RowOptions, WithoutRoom};
use super::slots::{Slot, Slots};
use super::stats::RowStats;
use super::supplied_keys::SuppliedKeys;
use crate::decode::Decoder;
use crate::error::Result;
use crate::model::row::append_text_field;
use crate::model::{
    Batch, Column, Definition, Dropped, Encoding, EventTimes, Layout, Millis, OnMissingTime, Partitioning,
    RESCUE_COLUMN, Timestamp, rescue_column,
};
use crate::partition::Partitioner;
use crate::quoting::{excerpt, format_time, shell_word};
use crate::time_formats::TimeReader;

/// No clock is so wrong, and no zone so far east.
const FUTURE: Millis = 24 * 3600 * 1000;

/// One go through a batch. It does not count if new columns, or a partition's own format, make another necessary.
#[derive(Default)]
pub struct Pass {
    now: Millis,
    uses_time: bool,
    valid_times: Range<Millis>,
    pub stats: RowStats,
    /// How many records had a time that could not be read.
    pub unread: usize,
    pub could_grow: Vec<usize>,
    pub lacks_time_column: bool,
    pub lacks_rescue_column: bool,
    pub renamed: Option<Dropped>,
}

pub struct RecordPlacer<'a> {
    pub definition: &'a Definition,
    pub options: &'a RowOptions,
    table_encoding: &'a Arc<Encoding>,
    /// Those that the next four were made for.
    pub columns: Arc<Vec<Column>>,
    pub rescue_index: Option<u16>,
    pub decoder: Decoder,
    checks: RowChecks,
    supplied_keys: Option<SuppliedKeys<'a>>,
    pub partitioner: Partitioner<'a>,
    pub slots: Slots,
    /// By the number of the Hive partition. One that is not yet looked up is taken to be like its table.
    pub rules: Vec<PartitionRule>,
    pub without_room: WithoutRoom,
}

impl<'a> RecordPlacer<'a> {
    pub fn new(
        definition: &'a Definition,
        options: &'a RowOptions,
        table_encoding: &'a Arc<Encoding>,
        columns: Arc<Vec<Column>>,
    ) -> Result<Self> {
        Ok(Self {
            definition,
            options,
            table_encoding,
            decoder: Decoder::new(&columns, &definition.partitioning, definition.kafka_columns, options.limits.depth)?,
            rescue_index: columns.iter().position(|column| *column == rescue_column()).map(|index| index as u16),
            checks: RowChecks::default(),
            supplied_keys: SuppliedKeys::new(definition, options, &columns),
            columns,
            partitioner: Partitioner::new(&definition.partitioning)?,
            slots: Slots::new(definition),
            rules: Vec::new(),
            without_room: options.rescue.without_room,
        })
    }

    /// The numbers of its partitions and slots stay.
    pub fn set_columns(&mut self, columns: Arc<Vec<Column>>) -> Result<()> {
        let new = Self::new(self.definition, self.options, self.table_encoding, columns)?;
        (self.columns, self.rescue_index, self.decoder) = (new.columns, new.rescue_index, new.decoder);
        (self.checks, self.supplied_keys) = (new.checks, new.supplied_keys);
        Ok(())
    }

    pub fn begin_pass(&self) -> Pass {
        let (now, partitioning) = (chrono::Utc::now().timestamp_millis(), &self.definition.partitioning);
        let valid_times = self.options.valid_times.at(now, partitioning.zone);
        Pass { now, uses_time: partitioning.uses_time(), valid_times, ..Pass::default() }
    }

    /// Appends the row of the record at `index` to `rows`, which after a reject may hold a part of one.
    #[inline]
    pub fn place(&mut self, batch: &Batch, index: usize, pass: &mut Pass, rows: &mut Vec<u8>) -> Result<Slot, String> {
        let (record, start) = (&batch.records[index], rows.len());
        if let Err(reason) = self.decoder.decode(batch, index, rows) {
            pass.could_grow.extend((self.options.evolve && self.decoder.could_widen()).then_some(index));
            self.decoder.misfits().iter().for_each(|(path, needed)| pass.stats.misfits.add(path, needed));
            return Err(reason);
        }
        let decoded = self.decoder.placing();
        let (own_time, is_defaulted) = (decoded.time.map(Timestamp::millis), pass.uses_time && decoded.time.is_none());
        let time = if is_defaulted { self.time_in_place_of_none(record.timestamp, pass)? } else { decoded.time };
        if let Some(time) = own_time.filter(|time| !pass.valid_times.contains(time)) {
            return Err(format!("its time is outside --valid-times: {}", format_time(time)));
        }
        let partition = match &mut self.supplied_keys {
            None => self.partitioner.place(time, &decoded.key_values)?,
            Some(keys) => self.partitioner.place(time, &keys.values(&rows[start..], &decoded.key_values)?)?,
        };
        if let Some(PartitionRule { refusal: Some(reason), .. }) = self.rules.get(partition as usize) {
            return Err(reason.clone());
        }
        if let Some(column) = self.decoder.renamed_column() {
            pass.renamed.get_or_insert_with(|| column.clone());
        }
        // A time field that has a key's name needs a column of its own, unless the key holds all of it.
        if self.decoder.has_time_only_in_key()
            && !decoded.time.is_some_and(|time| self.partitioner.begins_a_period(time))
        {
            pass.lacks_time_column = self.options.evolve;
            self.decoder.ignore_time_field();
        }
        let may_have_remainder = self.decoder.may_have_remainder(self.options.rescue.unplaced);
        let rescued = if may_have_remainder { self.rescue(batch, index, partition, pass, rows)? } else { None };
        let encoding = self.rules.get(partition as usize).map_or(self.table_encoding, |rule| &rule.encoding);
        self.checks.check(&rows[start..], self.decoder.was_json(), encoding, &self.columns)?;

        let with_origin = |text: String| format!("{}: {text}", describe_origin(batch, index));
        if let Some(json) = rescued {
            pass.stats.rescued.note(|| with_origin(excerpt(&json)));
        }
        match own_time {
            Some(time) if time <= pass.now => {
                let times = EventTimes { first: time, first_offset: record.offset, latest: time };
                pass.stats.note_times(record.source_partition, times);
            }
            Some(time) if time > pass.now + FUTURE => pass.stats.future.note(|| with_origin(format_time(time))),
            None if is_defaulted => pass.stats.defaulted.note(|| with_origin(self.describe_lack())),
            _ => {}
        }
        if self.options.evolve && self.decoder.has_new_field() {
            pass.could_grow.push(index);
        }
        self.decoder.count_as_loaded();
        Ok(self.slots.of(partition, &rows[start..], &self.columns))
    }

    #[cold]
    fn time_in_place_of_none(&self, in_kafka: Option<Millis>, pass: &mut Pass) -> Result<Option<Timestamp>, String> {
        if let Some(text) = self.decoder.placing().unreadable_text() {
            pass.unread += 1;
            pass.stats.unread_times.add(&text);
        }
        Ok(match self.options.on_missing_time {
            OnMissingTime::Epoch => None,
            OnMissingTime::Kafka => in_kafka.and_then(Timestamp::from_millis),
            OnMissingTime::Now => Timestamp::from_millis(pass.now),
            OnMissingTime::Reject => return Err(self.describe_lack()),
        })
    }

    /// Adds to the row that ends `rows` what its record has beyond it, and gives that.
    #[cold]
    fn rescue(
        &mut self,
        batch: &Batch,
        index: usize,
        partition: u32,
        pass: &mut Pass,
        rows: &mut Vec<u8>,
    ) -> Result<Option<String>, String> {
        let names = self.definition.partitioning.keys.iter().map(|key| key.name.as_str());
        let keys = Vec::from_iter(names.zip(self.partitioner.partition(partition).0.values()));
        let Some(json) = self.decoder.remainder(batch, index, self.options.rescue.unplaced, &keys)? else {
            return Ok(None);
        };
        let Some(column) = self.rescue_index else {
            return match self.without_room {
                WithoutRoom::AddColumn => {
                    pass.lacks_rescue_column = true;
                    Ok(None)
                }
                WithoutRoom::LeaveOut => Ok(None),
                WithoutRoom::LeaveOutTime if !self.decoder.has_displaced_value() => Ok(None),
                _ => Err(format!("no column can hold {}; a string column `{RESCUE_COLUMN}` would", excerpt(&json))),
            };
        };
        append_text_field(column, &json, rows).ok_or_else(|| format!("too much is left for `{RESCUE_COLUMN}`"))?;
        Ok(Some(json))
    }

    fn describe_lack(&self) -> String {
        let (partitioning, placing) = (&self.definition.partitioning, self.decoder.placing());
        match (partitioning.time_field.as_str(), &placing.unreadable_time) {
            (Partitioning::KAFKA_TIMESTAMP, _) => "the record has no Kafka timestamp".into(),
            (field, None) => format!("the time field `{field}` is absent or null"),
            (field, Some(value)) => {
                let likelier =
                    || TimeReader::new(partitioning.zone, None).ok()?.likelier_format(&placing.unreadable_text()?);
                let hint = likelier().map(|format| format!(" without --time-format {}", shell_word(format)));
                format!(
                    "the time field `{field}` has {value}, which is not a readable time{}",
                    hint.unwrap_or_default()
                )
            }
        }
    }
}

pub fn describe_origin(batch: &Batch, index: usize) -> String {
    let record = &batch.records[index];
    match batch.is_kafka {
        true => format!("{} partition {} offset {}", batch.source, record.source_partition, record.offset),
        false if matches!(batch.layout.as_deref(), Some(Layout::Avro { .. } | Layout::Protobuf)) => {
            format!("{} record {}", batch.source, record.offset)
        }
        false => format!("{} line {}", batch.source, record.offset),
    }
}
