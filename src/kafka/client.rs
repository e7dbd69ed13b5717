//! A consumer that joins no group, and the repeating of its requests while brokers come and go.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::metadata::Metadata;
use rdkafka::types::RDKafkaErrorCode as Code;
use rdkafka::{Offset, TopicPartitionList};

use super::connection::Connection;
use super::errors::{Answer, Failure, error_for, is_silence, is_transient};
use super::monitor::Monitor;
use super::refusal::refusal;
use crate::error::{Error, Result};
use crate::events::Severity;
use crate::model::SourcePartitionId;

pub const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// An offset or a time for each source partition.
pub type Positions = BTreeMap<SourcePartitionId, i64>;

pub struct Client {
    pub consumer: BaseConsumer<Monitor>,
    pub connection: Connection,
    has_answered: AtomicBool,
}

impl Client {
    /// Checks the settings, and waits for no broker.
    pub fn new(connection: &Connection, defaults: &[(&str, String)]) -> Result<Self> {
        if connection.brokers.trim().is_empty() {
            return Err(Error::usage("--brokers is empty").next("give --brokers HOST:PORT"));
        }
        let consumer = connection.settings(defaults)?.create_with_context(Monitor::default());
        let consumer = consumer.map_err(|error| connection.refused(&error))?;
        Ok(Self { consumer, connection: connection.clone(), has_answered: AtomicBool::default() })
    }

    /// Of all topics, if none is named.
    pub fn metadata(&self, topic: Option<&str>, timeout: Duration) -> Answer<Metadata> {
        Ok(self.consumer.fetch_metadata(topic, timeout)?)
    }

    /// What the group in `group.id` committed for the keys of `wanted`; negative where it committed nothing. Offsets in
    /// an open transaction are waited for, since the ones before them would repeat its records.
    pub fn committed(&self, topic: &str, wanted: &Positions, timeout: Duration) -> Answer<Positions> {
        let found = self.consumer.committed_offsets(partition_list(topic, wanted)?, timeout).map_err(|error| {
            // A group that is denied shows only in an event, while the call itself times out.
            self.connection_failure().filter(|failure| !is_transient(failure.code)).unwrap_or(error.into())
        })?;
        let elements = found.elements().into_iter();
        elements.map(|it| Ok(it.error().map(|()| (it.partition(), it.offset().to_raw().unwrap_or(-1)))?)).collect()
    }

    /// Why a connection last failed. Also serves the events and log lines, which would otherwise pile up.
    pub fn connection_failure(&self) -> Option<Failure> {
        let (monitor, mut served) = (self.consumer.context(), u64::MAX);
        // A poll serves one event, and does not say whether there was any.
        while std::mem::replace(&mut served, monitor.events.load(Relaxed)) != served {
            self.consumer.poll(Duration::ZERO);
        }
        monitor.last_failure.lock().clone()
    }

    /// Keeps a failure that is over from being blamed for a later delay.
    pub fn forget_connection_failure(&self) {
        *self.consumer.context().last_failure.lock() = None;
    }

    /// Repeats `request` while its failure is transient, for up to `limit`. `action` follows "cannot" in an error.
    pub fn ask<T>(&self, action: &str, limit: Duration, request: impl Fn(Duration) -> Answer<T>) -> Result<T> {
        self.ask_within(action, |_| limit, request)
    }

    /// Like [`Self::ask`], for as long as the last failure deserves.
    pub fn ask_within<T>(
        &self,
        action: &str,
        limit_after: impl Fn(Code) -> Duration,
        request: impl Fn(Duration) -> Answer<T>,
    ) -> Result<T> {
        let Connection { brokers, outage, timeouts, .. } = &self.connection;
        let (began, mut longest_try) = (Instant::now(), timeouts.first_try);
        let mut limit = limit_after(Code::OperationTimedOut);
        loop {
            let answer = request(limit.saturating_sub(began.elapsed()).clamp(RETRY_PAUSE, longest_try));
            let connection_failure = self.connection_failure();
            let cause = answer.as_ref().err().map(|failure| &failure.cause);
            tracing::debug!(brokers, elapsed = ?began.elapsed(), failure = cause, "asked Kafka to {action}");
            let failure = match answer {
                Ok(answer) => {
                    self.has_answered.store(true, Relaxed);
                    self.forget_connection_failure();
                    outage.end(Severity::Delay, format_args!("Kafka at {brokers} answers again"));
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            limit = limit_after(failure.code);
            let subject = format!("cannot {action} on Kafka at {brokers}");
            let connection_failure =
                connection_failure.filter(|it| is_silence(failure.code) || it.code == failure.code);
            let is_last = !is_transient(failure.code) || began.elapsed() + RETRY_PAUSE >= limit;
            let is_overdue = longest_try == timeouts.first_try && began.elapsed() >= timeouts.first_try;
            // A client that has been let in before gets all of the time, since one login can fail by chance.
            let has_answered = self.has_answered.load(Relaxed);
            let judged = connection_failure.as_ref().filter(|_| is_last || (is_overdue && !has_answered));
            if let Some(error) = judged.and_then(|it| refusal(&self.connection, it.clone(), has_answered, &subject)) {
                return Err(error);
            }
            if is_last {
                let code = if is_silence(failure.code) { Code::BrokerTransportFailure } else { failure.code };
                return Err(error_for(code, subject).because(connection_failure.unwrap_or(failure)));
            }
            if is_overdue {
                // A request stays with the leader that it was first sent to.
                longest_try = timeouts.silence - timeouts.first_try;
                if let Some(failure) = connection_failure {
                    outage.begin(Severity::Delay, format!("cannot reach Kafka at {brokers}: {failure}; trying again"));
                }
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }
}

/// `topic` is a valid name.
pub fn partition_list(topic: &str, positions: &Positions) -> Answer<TopicPartitionList> {
    let mut list = TopicPartitionList::with_capacity(positions.len());
    for (&id, &offset) in positions {
        list.add_partition(topic, id).set_offset(Offset::from_raw(offset))?;
    }
    Ok(list)
}
