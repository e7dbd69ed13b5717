//! Many topics, many machines, other loaders' settings and offsets, and programs that use the library.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

mod camus;
mod connect;
mod group;
mod kafka_etl;
mod library;
mod many_topics;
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
