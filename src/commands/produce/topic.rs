//! Finds the topic to send to, or creates it.

use std::time::{Duration, Instant};

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::types::RDKafkaErrorCode as Code;

use super::deliveries::code_of;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::kafka::{self, Connection, Topic};

const PAUSE: Duration = Duration::from_millis(50);
/// Asks for the brokers' own number of partitions or replicas.
const BROKER_DEFAULT: i32 = -1;

/// How many source partitions the topic has.
pub fn find_or_create(connection: &Connection, name: &str, partitions: Option<i32>, events: &Events) -> Result<usize> {
    let topic = Topic::open(connection, name, "")?;
    if let Some(count) = topic.leaders()?.map(|leaders| leaders.len()) {
        if partitions.is_some_and(|wanted| wanted as usize != count) {
            events.warn(format!("topic `{name}` exists, and keeps its {count} partitions"));
        }
        return Ok(count);
    }
    create(connection, name, partitions, events)?;
    // Brokers learn of a new topic a moment after it is made.
    let deadline = Instant::now() + connection.timeouts.silence;
    while topic.leaders()?.is_none() {
        if Instant::now() > deadline {
            return Err(not_created(name, Code::LeaderNotAvailable));
        }
        std::thread::sleep(PAUSE);
    }
    Ok(topic.describe()?.extents.len())
}

fn create(connection: &Connection, name: &str, partitions: Option<i32>, events: &Events) -> Result<()> {
    let admin: AdminClient<DefaultClientContext> =
        connection.settings(&[])?.create().map_err(|error| connection.refused(&error))?;
    let topic = NewTopic::new(name, partitions.unwrap_or(BROKER_DEFAULT), TopicReplication::Fixed(BROKER_DEFAULT));
    let timeout = Some(connection.timeouts.silence);
    let options = AdminOptions::new().request_timeout(timeout).operation_timeout(timeout);
    let runtime = tokio::runtime::Builder::new_current_thread().build().map_err(Error::failed)?;
    let began = Instant::now();
    let answers = runtime.block_on(admin.create_topics([&topic], &options));
    tracing::debug!(topic = name, brokers = connection.brokers, elapsed = ?began.elapsed(), "asked for a new topic");
    match answers.map_or_else(|error| Some(code_of(&error)), |answers| Some(answers.into_iter().next()?.err()?.1)) {
        None => events.notice(format!("created topic `{name}`")),
        Some(Code::TopicAlreadyExists) => {}
        Some(code) => return Err(not_created(name, code)),
    }
    Ok(())
}

fn not_created(name: &str, code: Code) -> Error {
    kafka::error_for(code, format!("cannot create topic `{name}`: {code}"))
}
