//! Fetching from chosen offsets, many messages a call.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr;
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::consumer::Consumer;
use rdkafka::types::RDKafkaErrorCode;

use super::ffi::{Owned, check, items, new_queue, open_topic, text};
use crate::error::{Error, Result};
use crate::kafka::client::Client;
use crate::kafka::connection::Connection;
use crate::kafka::errors::{Answer, Failure};
use crate::model::{Millis, SourcePartitionId};

/// The messages of some source partitions of one topic, in one queue. librdkafka's batch call is unsound beside a
/// seek or a stop from another thread, so all of them take `&mut self`.
pub struct Fetcher {
    /// Taken from the queue and not yet destroyed; the next one is last.
    taken: Vec<*mut sys::rd_kafka_message_t>,
    /// The source partitions that are started, each with the highest offset that it was seen to be fetched from.
    started: BTreeMap<SourcePartitionId, i64>,
    queue: Owned<sys::rd_kafka_queue_t>,
    topic: Owned<sys::rd_kafka_topic_t>,
    /// Last, so that it is dropped last.
    pub client: Client,
}

// SAFETY: librdkafka ties none of these objects to a thread.
unsafe impl Send for Fetcher {}

impl Fetcher {
    pub fn new(connection: &Connection, topic: &str, defaults: &[(&str, String)]) -> Result<Self> {
        let client = Client::new(connection, defaults)?;
        let failed = |failure| Error::failed(format!("cannot read topic `{topic}`")).because(failure);
        let native = client.consumer.client().native_ptr();
        // SAFETY: the queue and the topic are dropped before the client.
        let (queue, topic) =
            unsafe { (new_queue(native).map_err(failed)?, open_topic(native, topic).map_err(failed)?) };
        Ok(Self { taken: Vec::new(), started: BTreeMap::new(), queue, topic, client })
    }

    /// Starts at `offset`, or jumps there. Messages that were already taken still come first.
    pub fn fetch_from(&mut self, id: SourcePartitionId, offset: i64) -> Answer<()> {
        // SAFETY: the topic and the queue are live, and a source partition is started only once.
        unsafe {
            if self.started.contains_key(&id) {
                check(sys::rd_kafka_seek(self.topic.pointer(), id, offset, 10_000))?;
            } else if sys::rd_kafka_consume_start_queue(self.topic.pointer(), id, offset, self.queue.pointer()) != 0 {
                return check(sys::rd_kafka_last_error());
            }
        }
        self.started.insert(id, offset);
        Ok(())
    }

    pub fn stop(&mut self, id: SourcePartitionId) {
        if self.started.remove(&id).is_some() {
            // SAFETY: the topic is live, and the source partition was started.
            unsafe { sys::rd_kafka_consume_stop(self.topic.pointer(), id) };
        }
    }

    /// Takes up to `count` messages from the queue, unless some are left over. Waits only for the first.
    pub fn refill(&mut self, count: usize, wait: Duration) {
        for (count, wait) in [(count, Duration::ZERO), (1, wait)] {
            if !self.taken.is_empty() {
                return;
            }
            self.taken.reserve(count);
            // SAFETY: there is room for `count` pointers, and librdkafka says how many it wrote.
            unsafe {
                let (queue, room) = (self.queue.pointer(), self.taken.as_mut_ptr());
                let written = sys::rd_kafka_consume_batch_queue(queue, wait.as_millis() as i32, room, count);
                self.taken.set_len(written.max(0) as usize);
            }
            self.taken.reverse();
        }
    }

    /// The next of the messages that [`Self::refill`] took.
    pub fn pop(&mut self) -> Option<Message<'_>> {
        self.taken.pop().map(|raw| Message { raw, _fetcher: self })
    }

    /// Whether fetching has got further since the last call, with or without a message to show for it. It needs
    /// `statistics.interval.ms`, and lags by that.
    pub fn has_advanced(&mut self) -> bool {
        let Some(statistics) = self.client.consumer.context().take_statistics() else { return false };
        let mut has_advanced = false;
        for (id, partition) in statistics.topics.into_values().flat_map(|topic| topic.partitions) {
            if let Some(known) = self.started.get_mut(&id).filter(|known| **known < partition.next_offset) {
                (*known, has_advanced) = (partition.next_offset, true);
            }
        }
        has_advanced
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        while self.pop().is_some() {}
        while let Some(&id) = self.started.keys().next() {
            self.stop(id);
        }
    }
}

/// A record, the end of a source partition, or an error.
pub struct Message<'a> {
    raw: *mut sys::rd_kafka_message_t,
    _fetcher: &'a Fetcher,
}

impl Message<'_> {
    fn fields(&self) -> &sys::rd_kafka_message_t {
        // SAFETY: the message is ours until it is dropped.
        unsafe { &*self.raw }
    }

    pub fn source_partition(&self) -> SourcePartitionId {
        self.fields().partition
    }

    pub fn offset(&self) -> i64 {
        self.fields().offset
    }

    /// `NoError` for a record.
    pub fn code(&self) -> RDKafkaErrorCode {
        self.fields().err.into()
    }

    pub fn failure(&self) -> Failure {
        // SAFETY: the message owns the text.
        Failure { code: self.code(), cause: unsafe { text(sys::rd_kafka_message_errstr(self.raw)) } }
    }

    pub fn value(&self) -> Option<&[u8]> {
        let fields = self.fields();
        // SAFETY: the message owns the bytes.
        (!fields.payload.is_null()).then(|| unsafe { items(fields.payload.cast(), fields.len) })
    }

    pub fn key(&self) -> Option<&[u8]> {
        let fields = self.fields();
        // SAFETY: the message owns the bytes.
        (!fields.key.is_null()).then(|| unsafe { items(fields.key.cast(), fields.key_len) })
    }

    pub fn timestamp(&self) -> Option<Millis> {
        // SAFETY: the message is live, and the kind of timestamp need not be asked for.
        Some(unsafe { sys::rd_kafka_message_timestamp(self.raw, ptr::null_mut()) }).filter(|time| *time != -1)
    }

    pub fn for_each_header(&self, mut visit: impl FnMut(&[u8], Option<&[u8]>)) {
        let (mut headers, mut name, mut value, mut size) = (ptr::null_mut(), ptr::null(), ptr::null(), 0);
        let found = |code| code == sys::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;
        // SAFETY: the message owns the headers, and each pointer is read only after the call that set it succeeded.
        unsafe {
            if !found(sys::rd_kafka_message_headers(self.raw, &mut headers)) {
                return;
            }
            let mut index = 0;
            while found(sys::rd_kafka_header_get_all(headers, index, &mut name, &mut value, &mut size)) {
                visit(CStr::from_ptr(name).to_bytes(), (!value.is_null()).then(|| items(value.cast(), size)));
                index += 1;
            }
        }
    }
}

impl Drop for Message<'_> {
    fn drop(&mut self) {
        // SAFETY: the message is ours, and the borrowed fetcher keeps its client alive.
        unsafe { sys::rd_kafka_message_destroy(self.raw) }
    }
}
