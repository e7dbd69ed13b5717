//! Why a read cannot go on.

use rdkafka::types::RDKafkaErrorCode as Code;

use crate::error::Error;
use crate::kafka::{self, Failure, Topic, TopicState};
use crate::model::{Intervals, SourcePartitionId, TopicIdentity};

pub fn unreadable(topic: &str, id: SourcePartitionId, offset: i64, failure: Failure) -> Error {
    let message = format!("cannot read topic `{topic}`, partition {id}, from offset {offset}");
    let error = match failure.code {
        Code::AutoOffsetReset | Code::OffsetOutOfRange | Code::LogTruncation => Error::failed(message)
            .next("Kafka does not hold that offset; run this again to see what is lost and how to go on"),
        // librdkafka triples its buffer for a zstd batch, and gives up on a sound one when that outgrows a reply.
        Code::BadCompression => Error::failed(message).next(
            "if the batch is zstd and unpacks to over 33 MB, raise --max-record-size to three times its size; else it \
             is damaged: read it from another replica, or move past it with `beekeep seek`",
        ),
        Code::BadMessage | Code::InvalidMessage | Code::NotImplemented => Error::failed(message)
            .next("the batch is damaged; read it from another replica, or move past it with `beekeep seek`"),
        code => kafka::error_for(code, message),
    };
    error.because(failure)
}

pub fn oversized(topic: &str, failure: Failure) -> Error {
    Error::failed(format!("cannot read topic `{topic}`: a reply is longer than the limit"))
        .because(failure)
        .next("if the topic has batches of that size, raise --max-record-size above it")
}

pub fn refilled(topic: &str, id: SourcePartitionId, offset: i64) -> Error {
    Error::failed(format!(
        "topic `{topic}` was truncated and has grown again: partition {id} has another record at offset {offset} than \
         the one that was loaded; the table keeps the rows that Kafka lost, but would miss the records in their place"
    ))
    .next(format!(
        "the broker's log says to which offset it truncated; go on from there with \
         `beekeep seek --start {id}:OFFSET --allow-duplicates`"
    ))
}

/// Names the offsets that Kafka deleted before they were read, if there are any.
pub fn overtaken(topic: &Topic, mut next_wanted: impl Iterator<Item = (SourcePartitionId, i64)>) -> Option<Error> {
    let TopicState { identity: TopicIdentity { name, .. }, extents } = topic.describe().ok()?;
    let (id, lost) = next_wanted.find_map(|(id, next)| {
        Some((id, Intervals::from(next..extents.get(&id)?.low))).filter(|(_, lost)| !lost.is_empty())
    })?;
    let message = format!("Kafka deleted offsets {lost} of topic `{name}`, partition {id}, before they were read");
    Some(Error::failed(message).next("run this again to see all that is lost and how to go on"))
}
