//! Many topics and machines, the servers of real clusters, other loaders' settings and offsets, and the library.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

mod brokers;
mod camus;
mod connect;
mod databases;
mod group;
mod kafka_etl;
mod library;
mod many_topics;
mod spark;
#[path = "../support/mod.rs"]
mod support;
mod tasks;
mod yarn;

use std::ops::Range;

use support::Topic;
use support::scene::events;

/// Deals the events out to the topic's first `partitions` in turn.
fn deal(topic: &Topic, ids: Range<i64>, partitions: i32) {
    topic.produce(events(ids).zip((0..partitions).cycle()).map(|(event, partition)| event.partition(partition)));
}
