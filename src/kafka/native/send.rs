//! Handing a producer many messages a call, which saves a look-up of the topic and two clock readings for each.

use std::ptr;

use rdkafka::bindings as sys;
use rdkafka::producer::{BaseProducer, Producer, ProducerContext};
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr};

use super::ffi::{Owned, open_topic};
use crate::error::{Error, Result};
use crate::model::SourcePartitionId;

/// Leaves the choice of a source partition to the partitioner.
const UNASSIGNED: SourcePartitionId = -1;

pub struct OutgoingMessage<'a> {
    pub value: &'a [u8],
    pub key: Option<&'a [u8]>,
    /// Comes back with the report of its delivery.
    pub tag: usize,
}

/// A producer for one topic.
pub struct TopicProducer<C: ProducerContext> {
    topic: Owned<sys::rd_kafka_topic_t>,
    /// Last, so that it is dropped last.
    producer: BaseProducer<C>,
}

impl<C: ProducerContext<DeliveryOpaque = usize>> TopicProducer<C> {
    pub fn new(producer: BaseProducer<C>, topic: &str) -> Result<Self> {
        let failed = |failure| Error::failed(format!("cannot send to topic `{topic}`")).because(failure);
        // SAFETY: the topic is dropped before the producer.
        let topic = unsafe { open_topic(producer.client().native_ptr(), topic) }.map_err(failed)?;
        Ok(Self { topic, producer })
    }

    pub fn producer(&self) -> &BaseProducer<C> {
        &self.producer
    }

    /// Queues copies of the messages. Gives how many it took, and the index of the first that it did not, with the
    /// reason. Once the queue is full it takes no later one.
    pub fn enqueue(
        &self,
        id: Option<SourcePartitionId>,
        messages: &[OutgoingMessage],
    ) -> (usize, Option<(usize, RDKafkaErrorCode)>) {
        const TAKEN: RDKafkaRespErr = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR;
        let partition = id.unwrap_or(UNASSIGNED);
        let mut native = Vec::from_iter(messages.iter().map(|message| sys::rd_kafka_message_t {
            err: TAKEN,
            rkt: ptr::null_mut(),
            partition,
            payload: message.value.as_ptr().cast_mut().cast(),
            len: message.value.len(),
            key: message.key.map_or(ptr::null(), <[u8]>::as_ptr).cast_mut().cast(),
            key_len: message.key.map_or(0, <[u8]>::len),
            offset: 0,
            _private: ptr::without_provenance_mut(message.tag),
        }));
        let (topic, count) = (self.topic.pointer(), native.len() as i32);
        // SAFETY: the topic is live, and with this flag values and keys are only read, during the call.
        let taken = unsafe {
            sys::rd_kafka_produce_batch(topic, partition, sys::RD_KAFKA_MSG_F_COPY, native.as_mut_ptr(), count)
        };
        let refused = native.iter().position(|message| message.err != TAKEN);
        (taken as usize, refused.map(|index| (index, native[index].err.into())))
    }
}
