//! Many topics and machines, the servers of real clusters, other loaders' settings and offsets, and the library.

mod brokers;
mod camus;
mod connect;
mod databases;
mod group;
mod kafka_etl;
mod library;
mod many_topics;
mod spark;
mod tasks;
mod yarn;

use std::ops::Range;

use crate::support::Topic;
use crate::support::scene::events;

/// Deals the events out to the topic's first `partitions` in turn.
fn deal(topic: &Topic, ids: Range<i64>, partitions: i32) {
    topic.produce(events(ids).zip((0..partitions).cycle()).map(|(event, partition)| event.partition(partition)));
}
