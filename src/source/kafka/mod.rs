//! Reads chosen offsets of a topic.

mod cursor;
mod faults;
mod reading;
#[cfg(test)]
mod tests;
mod tuning;

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use faults::{TopicChange, oversized, overtaken, unreadable};
use reading::{FetchAction, Reading};

use super::{BATCH_BYTES, BATCH_RECORDS, IDLE_WAIT, Read, ReadOptions, Source};
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::kafka::{Connection, Failure, Fetcher, Timeouts, Topic};
use crate::model::{Batch, Consumed, Intervals, Landmarks, Offsets, TopicIdentity};

/// The most messages to take from librdkafka in one call.
const MESSAGES_A_CALL: usize = 1024;

pub struct KafkaSource {
    /// None when there is nothing to read.
    clients: Option<Clients>,
    reading: Reading,
    name: Arc<str>,
    total: Option<u64>,
    /// Once the topic is seen to be re-created, nothing read since the last look can be trusted.
    change: TopicChange,
    /// Time spent waiting since the last message. The caller's own pauses do not count.
    silent_for: Duration,
    /// The part of that since the last fetch that passed over aborted records.
    stalled_for: Duration,
    unreachable_for: Duration,
    timeouts: Timeouts,
    /// Held back until the records before it have been handed out, and then repeated.
    error: Option<Error>,
}

struct Clients {
    fetcher: Fetcher,
    /// Has its own connection, so that it never waits behind a fetch.
    topic: Topic,
}

impl KafkaSource {
    /// Reads exactly `wanted`. An interval that ends at `i64::MAX` is followed for ever.
    pub fn open(connection: &Connection, topic: TopicIdentity, wanted: Offsets, options: &ReadOptions) -> Result<Self> {
        Self::resume(connection, topic, wanted, &Landmarks::new(), options)
    }

    /// Like [`Self::open`], and fails if another record has taken the place of one in `loaded` just before `wanted`.
    pub fn resume(
        connection: &Connection,
        topic: TopicIdentity,
        mut wanted: Offsets,
        loaded: &Landmarks,
        options: &ReadOptions,
    ) -> Result<Self> {
        wanted.retain(|_, intervals| !intervals.is_empty());
        let is_following = wanted.values().any(|intervals| intervals.end() == Some(i64::MAX));
        let mut source = Self {
            clients: None,
            name: topic.name.as_str().into(),
            total: (!is_following).then(|| wanted.values().map(Intervals::count).fold(0, u64::saturating_add)),
            reading: Reading::new(topic, &wanted, loaded, options),
            change: TopicChange::None,
            silent_for: Duration::ZERO,
            stalled_for: Duration::ZERO,
            unreachable_for: Duration::ZERO,
            timeouts: connection.timeouts,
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
        let leaders = topic.leaders()?.unwrap_or_default();
        TopicChange::of(&topic, &self.reading.identity, self.timeouts.silence)?.check(name)?;
        let brokers: BTreeSet<_> = wanted.keys().filter_map(|id| leaders.get(id)).collect();
        let settings = tuning::settings(options, brokers.len(), self.total.is_none());
        let mut fetcher = Fetcher::new(connection, name, &settings)?;
        for (id, first) in self.reading.first_to_fetch() {
            // To librdkafka a negative offset means one of the two ends.
            if first < 0 || !leaders.contains_key(&id) {
                return Err(Error::usage(format!("topic `{name}` has no offset {first} in partition {id}"))
                    .next("check --start and --until"));
            }
            tracing::debug!(topic = &**name, partition = id, offset = first, "fetching");
            fetcher.fetch_from(id, first).map_err(|failure| unreadable(name, id, first, failure))?;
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
            let (id, action) = (message.source_partition(), reading.accept(&message, batch)?);
            drop(message);
            messages += 1;
            match action {
                FetchAction::Continue => {}
                FetchAction::Stop => fetcher.stop(id),
                FetchAction::Seek(offset) => {
                    fetcher.fetch_from(id, offset).map_err(|failure| unreadable(&self.name, id, offset, failure))?
                }
            }
        }
        Ok(messages > 0)
    }

    /// Fails if the topic is no longer the one that was described, or the brokers do not say.
    fn check_topic(&mut self) -> Result<()> {
        if let Some(Clients { topic, .. }) = self.clients.as_ref().filter(|_| self.change != TopicChange::Recreated) {
            self.change = TopicChange::of(topic, &self.reading.identity, self.timeouts.topic_check)?;
        }
        self.change.check(&self.name)
    }

    /// A fetch tells only of the symptom when the topic or its records have gone.
    fn explain(&mut self, symptom: Error) -> Error {
        match self.check_topic() {
            Ok(()) => {
                self.clients.as_ref().and_then(|it| overtaken(&it.topic, self.reading.next_wanted())).unwrap_or(symptom)
            }
            Err(_) if self.change == TopicChange::None => symptom,
            Err(cause) => cause,
        }
    }

    /// Also serves librdkafka's events, which would otherwise pile up.
    fn connection_failure(&self) -> Option<Failure> {
        self.clients.as_ref()?.fetcher.client.connection_failure()
    }

    /// Fails if the fetcher is shut out while the other client's open connection still answers, as after a change of
    /// password, or cannot take a reply. Either would look like a quiet topic.
    fn check_fetcher(&self) -> Result<()> {
        let Some((clients, failure)) = self.clients.as_ref().zip(self.connection_failure()) else { return Ok(()) };
        if failure.is_oversized() {
            return Err(oversized(&self.name, failure));
        }
        if self.total.is_none() {
            match Topic::open(&clients.fetcher.client.connection, &self.name, "").and_then(|fresh| fresh.describe()) {
                Err(error) if error.code() == Some(&ErrorCode::NotLetIn) => return Err(error),
                _ => clients.fetcher.client.forget_connection_failure(),
            }
        }
        Ok(())
    }

    /// Tells a quiet topic from a deleted one and from dead brokers, which librdkafka would wait on for ever.
    fn note_silence(&mut self) -> Result<()> {
        let connection_failure = self.connection_failure();
        let Timeouts { silence, topic_check, stall, .. } = self.timeouts;
        self.silent_for += IDLE_WAIT;
        let has_advanced = self.clients.as_mut().is_some_and(|clients| clients.fetcher.has_advanced());
        self.stalled_for = if has_advanced { Duration::ZERO } else { self.stalled_for + IDLE_WAIT };
        if !self.unreachable_for.is_zero() || self.silent_for.as_millis().is_multiple_of(topic_check.as_millis()) {
            match self.check_topic() {
                Ok(()) => {
                    self.unreachable_for = Duration::ZERO;
                    self.check_fetcher()?;
                }
                Err(error)
                    if error.kind() == ErrorKind::Unavailable && self.unreachable_for + topic_check < silence =>
                {
                    self.unreachable_for += topic_check;
                }
                Err(error) => return Err(error),
            }
        }
        if self.total.is_none() || self.stalled_for < stall {
            return Ok(());
        }
        let (id, offset) = self.reading.next_wanted().next().unwrap_or_default();
        let cause = connection_failure
            .map_or_else(|| "it has no leader, or no committed record there yet".into(), |it| it.cause);
        let (name, seconds) = (&self.name, stall.as_secs());
        Err(Error::unavailable(format!(
            "nothing came for {seconds} seconds from topic `{name}`, partition {id}, offset {offset}: {cause}"
        ))
        .next(
            "check the partition's leader, then run this again; tiered storage before Kafka 3.8 needs \
             -X fetch.wait.max.ms=2000",
        ))
    }
}

impl Source for KafkaSource {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        (batch.source, batch.is_kafka) = (self.name.clone(), true);
        if self.error.is_none() && !self.reading.is_done() {
            self.error = match self.fill(batch) {
                Ok(true) => {
                    (self.silent_for, self.stalled_for, self.unreachable_for) = Default::default();
                    // Statistics would pile up otherwise.
                    self.connection_failure();
                    None
                }
                Ok(false) => self.note_silence().err(),
                Err(error) => Some(self.explain(error)),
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
        let offsets = self.reading.take_settled();
        // While other brokers deliver, a continuous load never meets the silence that would show this.
        if let Some(failure) = self.connection_failure().filter(|it| it.is_oversized() && self.total.is_none()) {
            self.error.get_or_insert(oversized(&self.name, failure));
        }
        // librdkafka reads on in a re-created topic. Brokers that are away, or a topic that is merely gone, do not
        // spoil what was read.
        if (!offsets.is_empty() || self.change == TopicChange::Recreated)
            && let Err(error) = self.check_topic()
            && self.change == TopicChange::Recreated
        {
            return Err(self.error.insert(error).clone());
        }
        Ok(Consumed::Kafka { topic: self.reading.identity.clone(), offsets, last_records: self.reading.last_records() })
    }

    fn total(&self) -> Option<u64> {
        self.total
    }
}
