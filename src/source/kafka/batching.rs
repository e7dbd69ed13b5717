//! Copies the wanted messages into batches, and accounts for their offsets.

use std::collections::BTreeMap;

use rdkafka::types::RDKafkaErrorCode as Code;

use super::cursor::Cursor;
use super::errors::{refilled, unreadable};
use crate::error::Result;
use crate::kafka::Message;
use crate::model::{
    Batch, Envelope, Intervals, Landmarks, Millis, OffsetTimestamp, Offsets, Record, SourcePartitionId, TopicIdentity,
};
use crate::source::{BATCH_BYTES, ReadOptions, too_long};

/// A shorter run of unwanted offsets is cheaper to read through, since a seek drops what was fetched ahead.
const SEEK_OVER: i64 = 10_000;

/// Decides what becomes of each message.
pub struct Batcher {
    pub identity: TopicIdentity,
    cursors: BTreeMap<SourcePartitionId, Cursor>,
    unfinished: usize,
    records_left: u64,
    record_bytes: usize,
    pub last_record_bytes: usize,
    pub progress: u64,
}

/// What the fetcher should do about a source partition after one of its messages.
pub enum FetchAction {
    Continue,
    Seek(i64),
    Stop,
}

impl Batcher {
    /// No interval set of `wanted` is empty.
    pub fn new(identity: TopicIdentity, wanted: &Offsets, loaded: &Landmarks, options: &ReadOptions) -> Self {
        let cursor = |id, wanted: &Intervals| {
            let is_just_before = |record: &OffsetTimestamp| {
                wanted.first().is_some_and(|first| (1..=SEEK_OVER).contains(&(first - record.offset)))
            };
            Cursor::new(wanted, loaded.get(&id).copied().filter(is_just_before))
        };
        Self {
            identity,
            cursors: wanted.iter().map(|(&id, intervals)| (id, cursor(id, intervals))).collect(),
            unfinished: wanted.len(),
            records_left: options.limit.unwrap_or(u64::MAX),
            record_bytes: options.record_bytes,
            last_record_bytes: BATCH_BYTES,
            progress: 0,
        }
    }

    /// The lowest offset still wanted of each unfinished source partition.
    pub fn next_wanted(&self) -> impl Iterator<Item = (SourcePartitionId, i64)> {
        self.cursors.iter().filter_map(|(&id, cursor)| Some((id, cursor.next_wanted()?)))
    }

    /// Where to begin each source partition.
    pub fn first_to_fetch(&self) -> impl Iterator<Item = (SourcePartitionId, i64)> {
        let first = |cursor: &Cursor| cursor.last_record.map(|record| record.offset).or(cursor.next_wanted());
        self.cursors.iter().filter_map(move |(&id, cursor)| Some((id, first(cursor)?)))
    }

    pub fn last_records(&self) -> Landmarks {
        self.cursors.iter().filter_map(|(&id, cursor)| Some((id, cursor.last_record?))).collect()
    }

    pub fn take_settled(&mut self) -> Offsets {
        let settled = self.cursors.iter_mut().map(|(&id, cursor)| (id, cursor.take_settled()));
        settled.filter(|(_, intervals)| !intervals.is_empty()).collect()
    }

    pub fn is_done(&self) -> bool {
        self.unfinished == 0 || self.records_left == 0
    }

    pub fn accept(&mut self, message: &Message<'_>, batch: &mut Batch) -> Result<FetchAction> {
        let (id, offset, code) = (message.source_partition(), message.offset(), message.code());
        let name = &self.identity.name;
        let Some(cursor) = self.cursors.get_mut(&id) else {
            return Err(unreadable(name, id, offset, message.failure()));
        };
        let Some(wanted_before) = cursor.next_wanted() else { return Ok(FetchAction::Continue) };
        match code {
            // The end comes with the offset after the last marker or aborted record.
            Code::NoError | Code::PartitionEOF => self.progress += cursor.advance_to(offset),
            // librdkafka's guess when a fetch holds only batches that compaction has emptied. It skips nothing.
            Code::MessageSizeTooLarge => return Ok(FetchAction::Continue),
            _ => return Err(unreadable(name, id, wanted_before, message.failure())),
        }
        if code == Code::NoError && cursor.next_wanted() == Some(offset) {
            self.last_record_bytes = message.value().map_or(0, <[u8]>::len);
            if self.last_record_bytes > self.record_bytes {
                let record = format!("the record in topic `{name}`, partition {id}, offset {offset}");
                return Err(too_long(&record, self.record_bytes));
            }
            let timestamp = message.timestamp();
            copy(message, timestamp, batch);
            cursor.last_record = Some(OffsetTimestamp { offset, timestamp });
            self.records_left -= 1;
            self.progress += cursor.advance_to(offset + 1);
        } else if let Some(loaded) = cursor.last_record.filter(|it| code == Code::NoError && it.offset == offset)
            && loaded.timestamp != message.timestamp()
        {
            return Err(refilled(name, id, offset));
        }
        Ok(match cursor.next_wanted() {
            None => {
                self.unfinished -= 1;
                FetchAction::Stop
            }
            Some(next) if next != wanted_before && next - offset > SEEK_OVER => FetchAction::Seek(next),
            Some(_) => FetchAction::Continue,
        })
    }
}

fn copy(message: &Message<'_>, timestamp: Option<Millis>, batch: &mut Batch) {
    let Some(value) = message.value() else {
        batch.tombstones += 1;
        return;
    };
    let (key, mut headers) = (message.key().map(|key| batch.keep(key)), Vec::new());
    message.for_each_header(|name, value| headers.push((batch.keep(name), value.map(|value| batch.keep(value)))));
    if key.is_some() || !headers.is_empty() || !batch.envelopes.is_empty() {
        batch.envelopes.resize_with(batch.records.len(), Envelope::default);
        batch.envelopes.push(Envelope { key, headers });
    }
    // Last, since one byte after a large value would double the buffer.
    let value = batch.keep(value);
    let (source_partition, offset) = (message.source_partition(), message.offset());
    batch.records.push(Record { value, source_partition, offset, timestamp });
}
