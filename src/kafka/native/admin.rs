//! Admin requests. Each copies its arguments when sent, and its answer lives as long as the event that brought it.

use std::ptr::NonNull;
use std::time::Duration;

use rdkafka::bindings as sys;
use rdkafka::consumer::Consumer;
use rdkafka::types::RDKafkaErrorCode as Code;

use super::ffi::{Owned, c_string, check, items, new_queue, text};
use crate::kafka::client::{Client, Positions, partition_list};
use crate::kafka::errors::{Answer, Failure};
use crate::model::SourcePartitionId;

/// librdkafka aborts the process if it finds a group's coordinator after the request has timed out, as it may after a
/// pause or an outage. So a commit gets its longest timeout, and we stop waiting by ourselves.
const COORDINATOR_TIMEOUT: Duration = Duration::from_secs(3600);

impl Client {
    /// The rdkafka crate's own call never frees the text, which adds up while a topic is followed.
    pub fn cluster_id(&self, timeout: Duration) -> Option<String> {
        let client = self.consumer.client().native_ptr();
        // SAFETY: the client is live, and the text is null or ours to free.
        unsafe {
            let pointer = NonNull::new(sys::rd_kafka_clusterid(client, timeout.as_millis() as i32))?;
            let id = text(pointer.as_ptr());
            sys::rd_kafka_mem_free(client, pointer.as_ptr().cast());
            Some(id)
        }
    }

    /// As Kafka's tools print it. None from brokers before 2.8.
    pub fn topic_id(&self, topic: &str, broker: i32, timeout: Duration) -> Answer<Option<String>> {
        let name = c_string(topic)?;
        // SAFETY: the arguments outlive the request, and the answer is read while its event lives.
        unsafe {
            let topics = sys::rd_kafka_TopicCollection_of_topic_names(&mut name.as_ptr(), 1);
            let topics = Owned::new(topics, sys::rd_kafka_TopicCollection_destroy)?;
            let event = self.request(timeout, timeout, |client, options, queue| {
                sys::rd_kafka_AdminOptions_set_broker(options, broker, std::ptr::null_mut(), 0);
                sys::rd_kafka_DescribeTopics(client, topics.pointer(), options, queue);
            })?;
            let described =
                *answers(&event, sys::rd_kafka_DescribeTopics_result_topics).first().ok_or(Code::BadMessage)?;
            check_error(sys::rd_kafka_TopicDescription_error(described))?;
            let id = sys::rd_kafka_TopicDescription_topic_id(described);
            let id = text(sys::rd_kafka_Uuid_base64str(id)).replace('+', "-").replace('/', "_");
            Ok(Some(id).filter(|id| id.bytes().any(|digit| digit != b'A')))
        }
    }

    /// The offset for each of `times`: a timestamp, -2 for the start or -1 for the end. It is -1 past the last record.
    /// The crate's calls cannot see past an open transaction from a client that reads only committed records.
    pub fn offsets(&self, topic: &str, times: &Positions, committed: bool, timeout: Duration) -> Answer<Positions> {
        use sys::rd_kafka_IsolationLevel_t::*;
        let level =
            if committed { RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED } else { RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED };
        let list = partition_list(topic, times)?;
        // SAFETY: the arguments outlive the request, and the answer is read while its event lives.
        unsafe {
            let event = self.request(timeout, timeout, |client, options, queue| {
                sys::rd_kafka_error_destroy(sys::rd_kafka_AdminOptions_set_isolation_level(options, level));
                sys::rd_kafka_ListOffsets(client, list.ptr(), options, queue);
            })?;
            let infos = answers(&event, sys::rd_kafka_ListOffsets_result_infos);
            infos.iter().map(|info| position(&*sys::rd_kafka_ListOffsetsResultInfo_topic_partition(*info))).collect()
        }
    }

    /// The crate's own commit has no timeout, and needs a consumer for each group.
    pub fn commit(&self, group: &str, topic: &str, positions: &Positions, timeout: Duration) -> Answer<()> {
        let (group, list) = (c_string(group)?, partition_list(topic, positions)?);
        // SAFETY: the arguments outlive the request, and the answer is read while its event lives.
        unsafe {
            let change = sys::rd_kafka_AlterConsumerGroupOffsets_new(group.as_ptr(), list.ptr());
            let change = Owned::new(change, sys::rd_kafka_AlterConsumerGroupOffsets_destroy)?;
            let event = self.request(timeout, COORDINATOR_TIMEOUT, |client, options, queue| {
                sys::rd_kafka_AlterConsumerGroupOffsets(client, &mut change.pointer(), 1, options, queue);
            })?;
            let group = *answers(&event, sys::rd_kafka_AlterConsumerGroupOffsets_result_groups)
                .first()
                .ok_or(Code::BadMessage)?;
            check_error(sys::rd_kafka_group_result_error(group))?;
            let list = sys::rd_kafka_group_result_partitions(group).as_ref();
            list.iter().flat_map(|list| items(list.elems, list.cnt as usize)).try_for_each(|element| check(element.err))
        }
    }

    /// The crate's own call drops the error of a topic whose settings are denied.
    pub fn topic_setting(&self, topic: &str, key: &str, timeout: Duration) -> Answer<Option<String>> {
        let name = c_string(topic)?;
        // SAFETY: the arguments outlive the request, and the answer is read while its event lives.
        unsafe {
            let kind = sys::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
            let resource = sys::rd_kafka_ConfigResource_new(kind, name.as_ptr());
            let resource = Owned::new(resource, sys::rd_kafka_ConfigResource_destroy)?;
            let event = self.request(timeout, timeout, |client, options, queue| {
                sys::rd_kafka_DescribeConfigs(client, &mut resource.pointer(), 1, options, queue);
            })?;
            let described =
                *answers(&event, sys::rd_kafka_DescribeConfigs_result_resources).first().ok_or(Code::BadMessage)?;
            check(sys::rd_kafka_ConfigResource_error(described))?;
            let mut count = 0;
            let entries = sys::rd_kafka_ConfigResource_configs(described, &mut count);
            let entry = items(entries, count).iter().find(|entry| text(sys::rd_kafka_ConfigEntry_name(**entry)) == key);
            Ok(entry.map(|entry| text(sys::rd_kafka_ConfigEntry_value(*entry))))
        }
    }

    /// Lets `send` start one request, and waits about `wait` for the event that answers it.
    fn request(
        &self,
        wait: Duration,
        timeout: Duration,
        send: impl FnOnce(*mut sys::rd_kafka_t, *mut sys::rd_kafka_AdminOptions_t, *mut sys::rd_kafka_queue_t),
    ) -> Answer<Owned<sys::rd_kafka_event_t>> {
        let (client, millis) = (self.consumer.client().native_ptr(), timeout.as_millis() as i32);
        // SAFETY: the queue, the options and the event are ours, and callers drop the event before they return.
        unsafe {
            let queue = new_queue(client)?;
            let options = sys::rd_kafka_AdminOptions_new(client, sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY);
            let options = Owned::new(options, sys::rd_kafka_AdminOptions_destroy)?;
            check(sys::rd_kafka_AdminOptions_set_request_timeout(options.pointer(), millis, std::ptr::null_mut(), 0))?;
            send(client, options.pointer(), queue.pointer());
            let event = Owned::new(
                sys::rd_kafka_queue_poll(queue.pointer(), wait.as_millis() as i32 + 500),
                sys::rd_kafka_event_destroy,
            )
            .map_err(|_| Code::OperationTimedOut)?;
            check(sys::rd_kafka_event_error(event.pointer())).map_err(|failure| Failure {
                cause: text(sys::rd_kafka_event_error_string(event.pointer())),
                ..failure
            })?;
            Ok(event)
        }
    }
}

fn position(element: &sys::rd_kafka_topic_partition_t) -> Answer<(SourcePartitionId, i64)> {
    check(element.err).map(|()| (element.partition, element.offset))
}

/// # Safety
/// `list` is the accessor for the kind of request that `event` answers.
unsafe fn answers<T>(
    event: &Owned<sys::rd_kafka_event_t>,
    list: unsafe extern "C" fn(*const sys::rd_kafka_event_t, *mut usize) -> *mut *const T,
) -> &[*const T] {
    let mut count = 0;
    // SAFETY: the caller's promise; the event owns the array.
    unsafe { items(list(event.pointer(), &mut count), count) }
}

/// # Safety
/// `error` is null or live.
unsafe fn check_error(error: *const sys::rd_kafka_error_t) -> Answer<()> {
    // SAFETY: the caller's promise.
    if error.is_null() { Ok(()) } else { check(unsafe { sys::rd_kafka_error_code(error) }) }
}
