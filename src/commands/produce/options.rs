//! What `produce` is told.

use crate::options::{PipelineOptions, SourceOptions};

pub struct ProduceOptions {
    /// The files to read, and the topic to send to.
    pub source: SourceOptions,
    pub pipeline: PipelineOptions,
    /// How many sample events to send, in place of files.
    pub generate: Option<u64>,
    pub seed: u64,
    pub key_field: Option<String>,
    /// How many Kafka partitions a new topic gets.
    pub partitions: Option<i32>,
    pub stdout: bool,
}
