//! What is around a row, and which of its fields are wanted: frames, `--record-path`, renames and exclusions, and the
//! fields that come from directories and from Kafka.

mod directories;
mod frames;
mod kafka_columns;
mod mapping;
mod reshape;

pub use directories::{Added, AddedToPacked, Directories};
pub use frames::{message_indexes, with_fingerprint, with_id};
pub use kafka_columns::KafkaColumns;
pub use mapping::{Filter, Mapping, OPERATION, below, check_new_names, in_payload};
pub use reshape::{Envelope, reshape, reshaped, without_path};
