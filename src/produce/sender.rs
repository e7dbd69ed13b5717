//! An idempotent producer that accounts for every record.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext, PurgeConfig};
use rdkafka::types::RDKafkaErrorCode as Code;

use crate::error::{Error, Result};
use crate::events::Events;
use crate::kafka::{self, Connection, PATIENCE, Topic};
use crate::model::Batch;

/// The most bytes to send to one source partition before turning to the next: a full batch of librdkafka's.
const LONGEST_TURN: usize = 950_000;
const PAUSE: Duration = Duration::from_millis(5);
/// Asks for the brokers' own number of partitions or replicas.
const BROKER_DEFAULT: i32 = -1;

pub struct Sender {
    producer: BaseProducer<Deliveries>,
    topic: String,
    source_partitions: usize,
    /// Turns start short and double each round, so that a few records spread as well as many do.
    turn: usize,
    bytes_this_turn: usize,
    sent: u64,
}

impl Sender {
    pub fn open(
        connection: &Connection,
        topic: &str,
        partitions: Option<i32>,
        record_bytes: usize,
        events: &Events,
    ) -> Result<Self> {
        let largest = record_bytes.saturating_add(1024).clamp(1_000_000, 1_000_000_000);
        let settings = connection.settings(&[
            ("compression.codec", "lz4".into()),
            ("linger.ms", "20".into()),
            ("message.max.bytes", largest.to_string()),
            ("message.timeout.ms", "15000".into()),
            ("queue.buffering.max.kbytes", (largest.max(32 << 20) / 1024 + 1).to_string()),
        ])?;
        let producer =
            settings.create_with_context(Deliveries::default()).map_err(|error| connection.refused(&error))?;
        let source_partitions = find_or_create(connection, topic, partitions, events)?;
        Ok(Self { producer, topic: topic.into(), source_partitions, turn: 0, bytes_this_turn: 0, sent: 0 })
    }

    pub fn send(&mut self, batch: &Batch) -> Result<()> {
        for record in &batch.records {
            let (value, id) = (batch.value(record), (self.turn % self.source_partitions) as i32);
            let mut message = BaseRecord::<(), _>::to(&self.topic).partition(id).payload(value);
            while let Err((error, unsent)) = self.producer.send(message) {
                let code = code_of(&error);
                if code != Code::QueueFull || self.producer.in_flight_count() == 0 {
                    return Err(self.undelivered(code, &format!("line {} of {}", record.offset, batch.source)));
                }
                self.collect_answers(PAUSE)?;
                message = unsent;
            }
            self.sent += 1;
            self.bytes_this_turn += value.len() + 10;
            if self.bytes_this_turn >= LONGEST_TURN.min(1 << (self.turn / self.source_partitions).min(20)) {
                (self.turn, self.bytes_this_turn) = (self.turn + 1, 0);
                self.collect_answers(Duration::ZERO)?;
            }
        }
        self.collect_answers(Duration::ZERO)
    }

    /// Waits for every answer, also after `outcome` failed, so that the error can say how much is in the topic.
    pub fn finish(self, outcome: Result<()>) -> Result<u64> {
        let deliveries = self.producer.context();
        while self.producer.in_flight_count() > 0 {
            if deliveries.failure.get().is_some() {
                self.producer.purge(PurgeConfig::default().queue());
            }
            self.producer.poll(PAUSE);
        }
        let outcome = outcome.and_then(|()| self.collect_answers(Duration::ZERO));
        let acknowledged = deliveries.acknowledged.load(Ordering::Relaxed);
        let error = match outcome {
            Ok(()) if acknowledged == self.sent => return Ok(acknowledged),
            Ok(()) => self.undelivered(Code::MessageTimedOut, "a record"),
            Err(error) if self.sent == 0 => return Err(error),
            Err(error) => error,
        };
        Err(error.noting(format!("the brokers acknowledged {acknowledged} of the first {} records", self.sent)))
    }

    fn collect_answers(&self, wait: Duration) -> Result<()> {
        self.producer.poll(wait);
        match self.producer.context().failure.get() {
            Some((code, length)) => Err(self.undelivered(*code, &format!("a record of {length} bytes"))),
            None => Ok(()),
        }
    }

    fn undelivered(&self, code: Code, record: &str) -> Error {
        let connection_failure = self.producer.context().connection_failure.lock();
        let last = connection_failure.unwrap_or_else(PoisonError::into_inner).take();
        let last = last.map(|cause| format!("; {cause}")).unwrap_or_default();
        let message = format!("cannot send {record} to topic `{}`: {code}{last}", self.topic);
        match code {
            Code::MessageSizeTooLarge => Error::failed(message).next("raise the topic's max.message.bytes"),
            Code::InvalidRecord => Error::failed(message).next("use a topic that is not compacted: lines have no key"),
            _ => kafka::error_for(code, message),
        }
    }
}

#[derive(Default)]
struct Deliveries {
    acknowledged: AtomicU64,
    /// The first, with the length of its record.
    failure: OnceLock<(Code, usize)>,
    connection_failure: Mutex<Option<String>>,
}

impl ClientContext for Deliveries {
    fn error(&self, error: KafkaError, reason: &str) {
        if code_of(&error) != Code::AllBrokersDown {
            *self.connection_failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(reason.into());
        }
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        match result {
            Ok(_) => _ = self.acknowledged.fetch_add(1, Ordering::Relaxed),
            Err((error, message)) => _ = self.failure.set((code_of(error), message.payload_len())),
        }
    }
}

fn code_of(error: &KafkaError) -> Code {
    match error {
        KafkaError::AdminOp(code) => *code,
        _ => error.rdkafka_error_code().unwrap_or(Code::Fail),
    }
}

/// How many source partitions the topic has.
fn find_or_create(connection: &Connection, name: &str, partitions: Option<i32>, events: &Events) -> Result<usize> {
    if partitions.is_some_and(|count| count < 1) {
        return Err(Error::usage("a topic needs at least one partition").next("raise --partitions"));
    }
    let topic = Topic::open(connection, name, "")?;
    if let Some(count) = topic.leaders()?.map(|leaders| leaders.len()) {
        if partitions.is_some_and(|wanted| wanted as usize != count) {
            events.warn(format!("topic `{name}` exists, and keeps its {count} partitions"));
        }
        return Ok(count);
    }
    let not_created = |code| kafka::error_for(code, format!("cannot create topic `{name}`: {code}"));
    match create(connection, name, partitions)? {
        Ok(()) => events.notice(format!("created topic `{name}`")),
        Err(Code::TopicAlreadyExists) => {}
        Err(code) => return Err(not_created(code)),
    }
    // Brokers learn of a new topic a moment after it is made.
    let deadline = Instant::now() + PATIENCE;
    while topic.leaders()?.is_none() {
        if Instant::now() > deadline {
            return Err(not_created(Code::LeaderNotAvailable));
        }
        std::thread::sleep(10 * PAUSE);
    }
    Ok(topic.describe()?.extents.len())
}

fn create(connection: &Connection, name: &str, partitions: Option<i32>) -> Result<Result<(), Code>> {
    let admin: AdminClient<DefaultClientContext> =
        connection.settings(&[])?.create().map_err(|error| connection.refused(&error))?;
    let topic = NewTopic::new(name, partitions.unwrap_or(BROKER_DEFAULT), TopicReplication::Fixed(BROKER_DEFAULT));
    let options = AdminOptions::new().request_timeout(Some(PATIENCE)).operation_timeout(Some(PATIENCE));
    let runtime = tokio::runtime::Builder::new_current_thread().build().map_err(Error::failed)?;
    let answers = runtime.block_on(admin.create_topics([&topic], &options)).map_err(|error| code_of(&error));
    Ok(answers
        .and_then(|answers| answers.into_iter().try_for_each(|answer| answer.map(drop).map_err(|(_, code)| code))))
}
