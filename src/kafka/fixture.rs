//! Brokers for unit tests: the integration tests' topics on the real one, librdkafka's mock, and one that is silent.
#![allow(dead_code, reason = "shared with the integration tests")]

#[path = "../../tests/support/kafka.rs"]
mod kafka;
#[path = "../../tests/support/names.rs"]
mod names;
mod stack {
    pub use crate::testing::Stack;
}
#[path = "../../tests/support/waiting.rs"]
mod waiting;

use std::net::TcpListener;
use std::time::Duration;

pub use kafka::{Record as Sent, Topic as TestTopic};
pub use names::unique_name;
use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;
pub use stack::Stack;
pub use waiting::eventually;

use super::{Connection, Timeouts, Topic};
use crate::error::{Error, ErrorKind};
use crate::model::TopicIdentity;

/// For a test that waits for a client to give up.
pub const SHORT: Timeouts = Timeouts {
    silence: Duration::from_secs(1),
    first_try: Duration::from_millis(300),
    election: Duration::from_millis(1500),
    optional: Duration::from_millis(400),
    ..Timeouts::DEFAULT
};

/// Mock brokers with the topic `events`, and their address.
pub fn mock_cluster(brokers: i32, partitions: i32) -> (MockCluster<'static, DefaultProducerContext>, String) {
    let cluster = MockCluster::new(brokers).unwrap();
    cluster.create_topic("events", partitions, brokers).unwrap();
    let address = cluster.bootstrap_servers();
    (cluster, address)
}

pub fn events_identity() -> TopicIdentity {
    TopicIdentity { name: "events".into(), cluster_id: None, topic_id: None }
}

pub fn connection(brokers: &str) -> Connection {
    connection_with(brokers, &[])
}

pub fn connection_with(brokers: &str, properties: &[(&str, &str)]) -> Connection {
    Connection::new(brokers, properties.iter().map(|&(key, value)| (key.into(), value.into())).collect())
}

/// Beekeep's view of `topic`. Its mirror group has the topic's name.
pub fn opened(topic: &TestTopic) -> Topic {
    Topic::open(&connection(&topic.brokers), &topic.name, &topic.name).unwrap()
}

/// A port that takes connections and never answers, for as long as the listener lives.
pub fn silent_broker() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// Asserts an error of this kind, which has a next step and says all of `words`.
#[track_caller]
pub fn assert_fails<T>(result: Result<T, Error>, kind: ErrorKind, words: &[&str]) -> Error {
    let error = result.err().expect("an error");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.next_step().is_some(), "no next step: {error}");
    words.iter().for_each(|word| assert!(error.to_string().contains(word), "no `{word}` in: {error}"));
    error
}
