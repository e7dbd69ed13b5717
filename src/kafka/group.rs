//! Membership of a consumer group. The group only says who loads which source partitions: nothing is fetched through it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext};
use rdkafka::types::{RDKafkaErrorCode as Code, RDKafkaRespErr};
use rdkafka::{ClientContext, TopicPartitionList};

use super::client::{Positions, partition_list};
use super::connection::Connection;
use super::logging::forward_log;
use crate::error::{Error, Result};
use crate::model::SourcePartitionId;

const POLL: Duration = Duration::from_millis(100);

pub struct Membership {
    consumer: Arc<BaseConsumer<GroupContext>>,
    name: String,
    poller: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct GroupContext {
    state: Mutex<GroupState>,
    is_leaving: AtomicBool,
}

#[derive(Default)]
struct GroupState {
    topics: BTreeSet<String>,
    /// None while the group is sharing them out.
    assigned: Option<BTreeMap<String, BTreeSet<SourcePartitionId>>>,
    refusal: Option<Code>,
}

impl ClientContext for GroupContext {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        forward_log(level, facility, line);
    }
}

impl ConsumerContext for GroupContext {
    fn rebalance(&self, consumer: &BaseConsumer<Self>, event: RDKafkaRespErr, partitions: &mut TopicPartitionList) {
        let is_assignment = event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let mut assigned = BTreeMap::<_, BTreeSet<_>>::new();
        for element in partitions.elements() {
            assigned.entry(element.topic().to_owned()).or_default().insert(element.partition());
        }
        let mut state = self.state.lock();
        state.assigned = is_assignment.then_some(assigned);
        state.refusal.take_if(|_| is_assignment);
        drop(state);
        // Taking none of them keeps librdkafka from fetching. A failure shows as the next rebalance.
        let _ = if is_assignment { consumer.assign(&TopicPartitionList::new()) } else { consumer.unassign() };
    }
}

impl Membership {
    /// It joins once it has topics.
    pub fn new(connection: &Connection, name: &str) -> Result<Self> {
        // The group hands out a new source partition only once its leader has heard of it.
        let timing = [
            ("session.timeout.ms", 10_000),
            ("heartbeat.interval.ms", 1000),
            ("topic.metadata.refresh.interval.ms", 5000),
        ];
        let timing = timing.map(|(key, millis)| (key, millis.to_string()));
        let mut settings = connection.settings(&timing)?;
        settings
            .set("group.id", name)
            .set("group.protocol", "classic")
            .set("partition.assignment.strategy", "roundrobin");
        let consumer: Arc<BaseConsumer<GroupContext>> = Arc::new(
            settings.create_with_context(GroupContext::default()).map_err(|error| connection.refused(&error))?,
        );
        let polled = consumer.clone();
        let poller = std::thread::spawn(move || {
            while !polled.context().is_leaving.load(Relaxed) {
                let failure = polled.poll(POLL).and_then(|outcome| outcome.err()?.rdkafka_error_code());
                if failure.is_some_and(is_lasting) {
                    polled.context().state.lock().refusal = failure;
                }
            }
        });
        Ok(Self { consumer, name: name.into(), poller: Some(poller) })
    }

    pub fn subscribe(&self, topics: BTreeSet<String>) -> Result<()> {
        let mut state = self.consumer.context().state.lock();
        if state.topics == topics || topics.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(topics.iter().map(String::as_str));
        self.consumer.subscribe(&names).map_err(|error| self.refused(error))?;
        state.topics = topics;
        Ok(())
    }

    /// None while the group is sharing them out.
    pub fn partitions_of(&self, topic: &str) -> Result<Option<BTreeSet<SourcePartitionId>>> {
        let state = self.consumer.context().state.lock();
        match (&state.assigned, state.refusal) {
            (_, Some(code)) => Err(self.refused(code)),
            (assigned, _) => Ok(assigned.as_ref().map(|assigned| assigned.get(topic).cloned().unwrap_or_default())),
        }
    }

    /// Shows lag tools how far this member's source partitions are loaded. Nothing depends on its success.
    pub fn show(&self, topic: &str, positions: &Positions) {
        let (ours, mut positions) = (self.partitions_of(topic).ok().flatten().unwrap_or_default(), positions.clone());
        positions.retain(|id, _| ours.contains(id));
        let _ = partition_list(topic, &positions).map(|list| self.consumer.commit(&list, CommitMode::Async));
    }

    fn refused(&self, cause: impl std::error::Error + Send + Sync + 'static) -> Error {
        Error::failed(format!("cannot join the consumer group `{}`", self.name))
            .because(cause)
            .next("give --group a name on which this user is granted Read, and that no other kind of consumer has")
    }
}

fn is_lasting(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        GroupAuthorizationFailed
            | InconsistentGroupProtocol
            | InvalidGroupId
            | InvalidSessionTimeout
            | GroupMaxSizeReached
            | FencedInstanceId
            | Fatal
    )
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.consumer.context().is_leaving.store(true, Relaxed);
        let _ = self.poller.take().map(JoinHandle::join);
    }
}
