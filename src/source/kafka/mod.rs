//! Reads chosen offsets of a topic.
//!
//! A [`Fetcher`], set up by [`fetch_sizes`], gives messages. [`batching`] copies the wanted ones into a batch, and a
//! [`cursor`] for each source partition accounts for their offsets. When none come, the [`watchdog`] finds out why.

mod batching;
mod cursor;
mod errors;
mod fetch_sizes;
#[cfg(test)]
mod tests;
mod watchdog;

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use batching::{Batcher, FetchAction};
use errors::unreadable;
use watchdog::Watchdog;

use super::{BATCH_BYTES, BATCH_RECORDS, IDLE_WAIT, Read, ReadOptions, Source};
use crate::error::{Error, Result};
use crate::kafka::{Connection, Fetcher, Topic};
use crate::model::{Batch, Consumed, Intervals, Landmarks, Offsets, TopicIdentity};

/// The most messages to take from librdkafka in one call.
const MESSAGES_A_CALL: usize = 1024;

pub struct KafkaSource {
    /// None when there is nothing to read.
    clients: Option<Clients>,
    batcher: Batcher,
    name: Arc<str>,
    total: Option<u64>,
    /// Held back until the records before it have been handed out, and then repeated.
    error: Option<Error>,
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
        let total = (!is_following).then(|| wanted.values().map(Intervals::count).fold(0, u64::saturating_add));
        let (name, batcher) = (topic.name.as_str().into(), Batcher::new(topic, &wanted, loaded, options));
        let clients = (!batcher.is_done()).then(|| Clients::connect(connection, &batcher, is_following, options));
        Ok(Self { clients: clients.transpose()?, batcher, name, total, error: None })
    }
}

impl Source for KafkaSource {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        (batch.source, batch.is_kafka) = (self.name.clone(), true);
        let batcher = &mut self.batcher;
        if let Some(Clients { fetcher, watchdog }) = &mut self.clients
            && self.error.is_none()
            && !batcher.is_done()
        {
            match fill(fetcher, batcher, batch) {
                Ok(true) => watchdog.note_messages(fetcher),
                Ok(false) => self.error = watchdog.note_silence(fetcher, batcher).err(),
                Err(error) => self.error = Some(watchdog.explain(error, batcher)),
            }
        }
        if !batch.records.is_empty() || batch.tombstones > 0 {
            return Ok(Read::Batch { progress: mem::take(&mut batcher.progress) });
        }
        match &self.error {
            Some(error) => Err(error.clone()),
            None => Ok(if batcher.is_done() { Read::End } else { Read::Idle }),
        }
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        let offsets = self.batcher.take_settled();
        if let Some(Clients { fetcher, watchdog }) = &mut self.clients {
            // While other brokers deliver, a continuous load never meets the silence that would show this.
            if let Some(failure) = fetcher.client.connection_failure().filter(|_| self.total.is_none())
                && failure.is_oversized()
            {
                self.error.get_or_insert(errors::oversized(&self.name, failure));
            }
            watchdog.vouch_for(&offsets).inspect_err(|error| self.error = Some(error.clone()))?;
        }
        Ok(Consumed::Kafka { topic: self.batcher.identity.clone(), offsets, last_records: self.batcher.last_records() })
    }

    fn total(&self) -> Option<u64> {
        self.total
    }
}

struct Clients {
    fetcher: Fetcher,
    watchdog: Watchdog,
}

impl Clients {
    fn connect(connection: &Connection, batcher: &Batcher, is_following: bool, options: &ReadOptions) -> Result<Self> {
        let name = &batcher.identity.name;
        let topic = Topic::open(connection, name, "")?;
        let leaders = topic.leaders()?.unwrap_or_default();
        let watchdog = Watchdog::new(topic, batcher.identity.clone(), is_following)?;
        let brokers: BTreeSet<_> = batcher.next_wanted().filter_map(|(id, _)| leaders.get(&id)).collect();
        let mut fetcher = Fetcher::new(connection, name, &fetch_sizes::settings(options, brokers.len(), is_following))?;
        for (id, first) in batcher.first_to_fetch() {
            // To librdkafka a negative offset means one of the two ends.
            if first < 0 || !leaders.contains_key(&id) {
                return Err(Error::usage(format!("topic `{name}` has no offset {first} in partition {id}"))
                    .next("check --start and --until"));
            }
            tracing::debug!(topic = name, partition = id, offset = first, "fetching");
            fetcher.fetch_from(id, first).map_err(|failure| unreadable(name, id, first, failure))?;
        }
        Ok(Self { fetcher, watchdog })
    }
}

/// Says whether any message came.
fn fill(fetcher: &mut Fetcher, batcher: &mut Batcher, batch: &mut Batch) -> Result<bool> {
    let mut messages = 0;
    while !batcher.is_done() && batch.bytes.len() < BATCH_BYTES && messages < BATCH_RECORDS {
        // What is taken no longer counts towards the queue's limit, so it is kept to about one batch.
        let count = (BATCH_BYTES / batcher.last_record_bytes.max(1)).clamp(1, MESSAGES_A_CALL);
        fetcher.refill(count, if messages == 0 { IDLE_WAIT } else { Duration::ZERO });
        let Some(message) = fetcher.pop() else { break };
        let (id, action) = (message.source_partition(), batcher.accept(&message, batch)?);
        drop(message);
        messages += 1;
        match action {
            FetchAction::Continue => {}
            FetchAction::Stop => fetcher.stop(id),
            FetchAction::Seek(offset) => {
                fetcher.fetch_from(id, offset).map_err(|failure| unreadable(&batch.source, id, offset, failure))?
            }
        }
    }
    Ok(messages > 0)
}
