//! Makes one record a row of some Hive partition, with all of its values, or gives the reason to reject it.

use super::{Pass, Slot, Sorter, WithoutRoom};
use crate::model::row::END_OF_FIELDS;
use crate::model::{
    Batch, EventTimes, Layout, Millis, OnMissingTime, Partitioning, RESCUE_COLUMN, TimeReader, Timestamp, excerpt,
    format_time, shell_word,
};

/// No clock is so wrong, and no zone so far east.
const FUTURE: Millis = 24 * 3600 * 1000;

impl Sorter<'_> {
    #[inline]
    pub(super) fn sort_record(
        &mut self,
        batch: &Batch,
        index: usize,
        pass: &mut Pass,
        rows: &mut Vec<u8>,
    ) -> Result<Slot, String> {
        let (record, start) = (&batch.records[index], rows.len());
        if let Err(reason) = self.decoder.decode(batch, index, rows) {
            pass.could_grow.extend((self.options.evolve && self.decoder.could_widen()).then_some(index));
            self.decoder.misfits().iter().for_each(|(path, needed)| pass.tally.misfits.add(path, needed));
            return Err(reason);
        }
        let decoded = self.decoder.placing();
        let is_defaulted = pass.uses_time && decoded.time.is_none();
        let time = if is_defaulted { self.time_in_place_of_none(record.timestamp, pass)? } else { decoded.time };
        if let Some(time) = decoded.time.map(Timestamp::millis).filter(|time| !pass.valid_times.contains(time)) {
            return Err(format!("its time is outside --valid-times: {}", format_time(time)));
        }
        let partition = match &mut self.supplied_keys {
            None => self.partitioner.place(time, &decoded.key_values)?,
            Some(keys) => self.partitioner.place(time, &keys.values(&rows[start..], &decoded.key_values)?)?,
        };
        if let Some(reason) = self.refusals.get(&partition) {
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
        let encoding = self.encodings.get(partition as usize).unwrap_or(&self.shared_encodings.table);
        self.checks.check(&rows[start..], self.decoder.was_json(), encoding, &self.columns.1)?;

        let with_origin = |text: String| format!("{}: {text}", describe_origin(batch, index));
        if let Some(json) = rescued {
            pass.tally.rescued.note(|| with_origin(excerpt(&json)));
        }
        match time.map(Timestamp::millis) {
            _ if is_defaulted => pass.tally.defaulted.note(|| with_origin(self.describe_lack())),
            Some(time) if time <= pass.now => {
                let times = EventTimes { first: time, first_offset: record.offset, latest: time };
                pass.tally.note_times(record.source_partition, times);
            }
            Some(time) if time > pass.now + FUTURE => pass.tally.future.note(|| with_origin(format_time(time))),
            _ => {}
        }
        pass.could_grow.extend((self.options.evolve && self.decoder.has_new_field()).then_some(index));
        self.decoder.count_as_loaded();
        Ok(self.slots.of(partition, &rows[start..], &self.columns.1))
    }

    #[cold]
    fn time_in_place_of_none(&self, in_kafka: Option<Millis>, pass: &mut Pass) -> Result<Option<Timestamp>, String> {
        if let Some(text) = self.decoder.placing().unreadable_text() {
            pass.unread += 1;
            pass.tally.unread_times.add(&text);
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
        let length = u32::try_from(json.len()).map_err(|_| format!("too much is left for `{RESCUE_COLUMN}`"))?;
        rows.truncate(rows.len() - size_of_val(&END_OF_FIELDS));
        for part in [&column.to_le_bytes()[..], &length.to_le_bytes(), json.as_bytes(), &END_OF_FIELDS.to_le_bytes()] {
            rows.extend_from_slice(part);
        }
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
