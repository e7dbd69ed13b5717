//! Reads chosen offsets of a topic.

mod cursor;
#[cfg(test)]
mod tests;
mod tuning;

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use cursor::Cursor;
use rdkafka::types::RDKafkaErrorCode as Code;

use super::{BATCH_BYTES, BATCH_RECORDS, IDLE_WAIT, Read, ReadOptions, Source, too_long};
use crate::error::{Error, ErrorKind, Result};
use crate::kafka::{self, Connection, Fetcher, Message, PATIENCE, Topic};
use crate::model::{Batch, Consumed, Envelope, Intervals, Offsets, Record, SourcePartitionId, TopicIdentity};

/// A shorter run of unwanted offsets is cheaper to read through, since a seek drops what was fetched ahead.
const SEEK_OVER: i64 = 10_000;
/// The most messages to take from librdkafka in one call.
const MESSAGES_A_CALL: usize = 1024;
/// A silent topic is looked up this often, and a look-up may take this long.
const CHECK_EVERY: Duration = Duration::from_secs(2);
/// How long a read that has an end may go without a message.
const STALL: Duration = Duration::from_secs(20);

pub struct KafkaSource {
    /// None when there is nothing to read.
    clients: Option<Clients>,
    reading: Reading,
    name: Arc<str>,
    total: Option<u64>,
    /// Time spent waiting since the last message. The caller's own pauses do not count.
    silent_for: Duration,
    unreachable_for: Duration,
    /// Held back until the records before it have been handed out, and then repeated.
    error: Option<Error>,
}

struct Clients {
    fetcher: Fetcher,
    /// Has its own connection, so that it never waits behind a fetch.
    topic: Topic,
}

/// Decides what becomes of each message.
struct Reading {
    identity: TopicIdentity,
    /// Indexed by source partition.
    cursors: Vec<Cursor>,
    unfinished: usize,
    records_left: u64,
    record_bytes: usize,
    last_record_bytes: usize,
    progress: u64,
}

/// What the fetcher should do about a source partition after one of its messages.
enum Steer {
    Continue,
    Seek(i64),
    Stop,
}

impl KafkaSource {
    /// Reads exactly `wanted`. An interval that ends at `i64::MAX` is followed for ever.
    pub fn open(connection: &Connection, topic: TopicIdentity, mut wanted: Offsets, options: &ReadOptions) -> Result<Self> {
        wanted.retain(|_, intervals| !intervals.is_empty());
        let is_following = wanted.values().any(|intervals| intervals.end() == Some(i64::MAX));
        let mut source = Self {
            clients: None,
            name: topic.name.as_str().into(),
            total: (!is_following).then(|| wanted.values().map(Intervals::count).fold(0, u64::saturating_add)),
            reading: Reading {
                identity: topic,
                cursors: Vec::new(),
                unfinished: wanted.len(),
                records_left: options.limit.unwrap_or(u64::MAX),
                record_bytes: options.record_bytes,
                last_record_bytes: BATCH_BYTES,
                progress: 0,
            },
            silent_for: Duration::ZERO,
            unreachable_for: Duration::ZERO,
            error: None,
        };
        if !source.reading.is_done() {
            source.connect(connection, &wanted, options)?;
        }
        Ok(source)
    }

    fn connect(&mut self, connection: &Connection, wanted: &Offsets, options: &ReadOptions) -> Result<()> {
        let name = &self.name;
        let topic = Topic::open(connection, name, "")?;
        let leaders = topic.leaders()?.ok_or_else(|| replaced(name, "deleted"))?;
        check_identity(&topic, &self.reading.identity, PATIENCE)?;
        let brokers: BTreeSet<_> = wanted.keys().filter_map(|id| leaders.get(id)).collect();
        let settings = tuning::settings(options, brokers.len(), self.total.is_none());
        let mut fetcher = Fetcher::new(connection, name, &settings)?;
        self.reading.cursors.resize_with(leaders.len(), Cursor::default);
        for (&id, intervals) in wanted {
            let cursor = self.reading.cursors.get_mut(id as usize);
            let (Some(cursor), Some(first @ 0..)) = (cursor, intervals.first()) else {
                return Err(Error::usage(format!("topic `{name}` has no offsets {intervals} in partition {id}")));
            };
            *cursor = Cursor::new(intervals);
            fetcher.fetch_from(id, first).map_err(|failure| unreadable(name, id, first, failure.code, &failure.cause))?;
        }
        self.clients = Some(Clients { fetcher, topic });
        Ok(())
    }

    /// Says whether any message came.
    fn fill(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(Clients { fetcher, .. }) = &mut self.clients else { return Ok(false) };
        let (reading, mut messages) = (&mut self.reading, 0);
        while !reading.is_done() && batch.bytes.len() < BATCH_BYTES && messages < BATCH_RECORDS {
            // What is taken no longer counts towards the queue's limit, so it is kept to about one batch.
            let count = (BATCH_BYTES / reading.last_record_bytes.max(1)).clamp(1, MESSAGES_A_CALL);
            fetcher.refill(count, if messages == 0 { IDLE_WAIT } else { Duration::ZERO });
            let Some(message) = fetcher.pop() else { break };
            let (id, steer) = (message.source_partition(), reading.accept(&message, batch)?);
            drop(message);
            messages += 1;
            match steer {
                Steer::Continue => {}
                Steer::Stop => fetcher.stop(id),
                Steer::Seek(offset) => fetcher
                    .fetch_from(id, offset)
                    .map_err(|failure| unreadable(&self.name, id, offset, failure.code, &failure.cause))?,
            }
        }
        Ok(messages > 0)
    }

    /// Tells a quiet topic from a deleted one and from dead brokers, which librdkafka would wait on for ever.
    fn note_silence(&mut self) -> Result<()> {
        let Some(Clients { fetcher, topic }) = &self.clients else { return Ok(()) };
        let connection_failure = fetcher.connection_failure();
        self.silent_for += IDLE_WAIT;
        if !self.unreachable_for.is_zero() || self.silent_for.as_millis().is_multiple_of(CHECK_EVERY.as_millis()) {
            match check_identity(topic, &self.reading.identity, CHECK_EVERY) {
                Ok(()) => self.unreachable_for = Duration::ZERO,
                Err(error) if error.kind() == ErrorKind::Unavailable && self.unreachable_for + CHECK_EVERY < PATIENCE => {
                    self.unreachable_for += CHECK_EVERY;
                }
                Err(error) => return Err(error),
            }
        }
        if self.total.is_none() || self.silent_for < STALL {
            return Ok(());
        }
        let mut cursors = self.reading.cursors.iter().enumerate();
        let (id, offset) = cursors.find_map(|(id, cursor)| Some((id, cursor.next_wanted()?))).unwrap_or_default();
        let cause = connection_failure.unwrap_or_else(|| "it has no leader, or no committed record there yet".into());
        let (name, seconds) = (&self.name, STALL.as_secs());
        Err(Error::unavailable(format!(
            "nothing came for {seconds} seconds from topic `{name}`, partition {id}, offset {offset}: {cause}"
        ))
        .next("check the partition's leader, then run this again"))
    }
}

impl Source for KafkaSource {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        (batch.source, batch.is_kafka) = (self.name.clone(), true);
        if self.error.is_none() && !self.reading.is_done() {
            self.error = match self.fill(batch) {
                Ok(true) => {
                    (self.silent_for, self.unreachable_for) = Default::default();
                    None
                }
                Ok(false) => self.note_silence().err(),
                Err(error) => Some(error),
            };
        }
        if !batch.records.is_empty() || batch.tombstones > 0 {
            return Ok(Read::Batch { progress: mem::take(&mut self.reading.progress) });
        }
        match &self.error {
            Some(error) => Err(error.clone()),
            None => Ok(if self.reading.is_done() { Read::End } else { Read::Idle }),
        }
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        let settled = (0..).zip(&mut self.reading.cursors).map(|(id, cursor)| (id, cursor.take_settled()));
        let offsets: Offsets = settled.filter(|(_, intervals)| !intervals.is_empty()).collect();
        if let Some(Clients { fetcher, topic }) = self.clients.as_ref().filter(|_| !offsets.is_empty()) {
            // A topic that is never silent would otherwise never have its log lines dropped.
            fetcher.connection_failure();
            // librdkafka reads on in a re-created topic. Brokers that are away, or a topic that is merely gone, do
            // not spoil what was read.
            if topic.identity(CHECK_EVERY).is_ok_and(|now| now.is_some_and(|now| !now.is_same(&self.reading.identity))) {
                return Err(self.error.insert(replaced(&self.name, "re-created")).clone());
            }
        }
        Ok(Consumed::Kafka { topic: self.reading.identity.clone(), offsets })
    }

    fn total(&self) -> Option<u64> {
        self.total
    }
}

impl Reading {
    fn is_done(&self) -> bool {
        self.unfinished == 0 || self.records_left == 0
    }

    fn accept(&mut self, message: &Message<'_>, batch: &mut Batch) -> Result<Steer> {
        let (id, offset, code) = (message.source_partition(), message.offset(), message.code());
        let name = &self.identity.name;
        let Some(cursor) = self.cursors.get_mut(id as usize) else {
            return Err(unreadable(name, id, offset, code, &message.cause()));
        };
        let Some(wanted_before) = cursor.next_wanted() else { return Ok(Steer::Continue) };
        match code {
            // The end comes with the offset after the last marker or aborted record.
            Code::NoError | Code::PartitionEOF => self.progress += cursor.advance_to(offset),
            // librdkafka's guess when a fetch holds only batches that compaction has emptied. It skips nothing.
            Code::MessageSizeTooLarge => return Ok(Steer::Continue),
            _ => return Err(unreadable(name, id, wanted_before, code, &message.cause())),
        }
        if code == Code::NoError && cursor.next_wanted() == Some(offset) {
            self.last_record_bytes = message.value().map_or(0, <[u8]>::len);
            if self.last_record_bytes > self.record_bytes {
                let record = format!("the record in topic `{name}`, partition {id}, offset {offset}");
                return Err(too_long(&record, self.record_bytes));
            }
            copy(message, batch);
            self.records_left -= 1;
            self.progress += cursor.advance_to(offset + 1);
        }
        Ok(match cursor.next_wanted() {
            None => {
                self.unfinished -= 1;
                Steer::Stop
            }
            Some(next) if next != wanted_before && next - offset > SEEK_OVER => Steer::Seek(next),
            Some(_) => Steer::Continue,
        })
    }
}

fn copy(message: &Message<'_>, batch: &mut Batch) {
    let Some(value) = message.value() else {
        batch.tombstones += 1;
        return;
    };
    let value = batch.keep(value);
    let (key, mut headers) = (message.key().map(|key| batch.keep(key)), Vec::new());
    message.for_each_header(|name, value| headers.push((batch.keep(name), value.map(|value| batch.keep(value)))));
    if key.is_some() || !headers.is_empty() || !batch.envelopes.is_empty() {
        batch.envelopes.resize_with(batch.records.len(), Envelope::default);
        batch.envelopes.push(Envelope { key, headers });
    }
    let (source_partition, offset) = (message.source_partition(), message.offset());
    batch.records.push(Record { value, source_partition, offset, timestamp: message.timestamp() });
}

fn check_identity(topic: &Topic, expected: &TopicIdentity, patience: Duration) -> Result<()> {
    match topic.identity(patience)? {
        Some(now) if now.is_same(expected) => Ok(()),
        Some(_) => Err(replaced(&expected.name, "re-created")),
        None => Err(replaced(&expected.name, "deleted")),
    }
}

fn replaced(topic: &str, how: &str) -> Error {
    Error::failed(format!("topic `{topic}` was {how} while it was being read"))
        .next("run this again to see how the table stands towards the topic")
}

fn unreadable(topic: &str, id: SourcePartitionId, offset: i64, code: Code, cause: &str) -> Error {
    let message = format!("cannot read topic `{topic}`, partition {id}, from offset {offset}: {cause}");
    match code {
        Code::UnknownTopic | Code::UnknownPartition | Code::UnknownTopicOrPartition => replaced(topic, "deleted"),
        Code::AutoOffsetReset | Code::OffsetOutOfRange | Code::LogTruncation => Error::failed(message)
            .next("Kafka no longer holds that offset; run this again to see what is lost and how to go on"),
        Code::BadCompression | Code::BadMessage | Code::InvalidMessage | Code::NotImplemented => Error::failed(message)
            .next("the batch is damaged; read it from another replica, or move past it with `beekeep seek`"),
        _ => kafka::error_for(code, message),
    }
}
