//! What loaders that ran on Hadoop leave behind: their offset files and their date patterns.

mod camus;
mod date_pattern;
mod kafka_etl;
mod sequence_file;
#[cfg(test)]
mod tests;
mod writable;

pub use camus::camus_offsets;
pub use date_pattern::strftime_of;
pub use kafka_etl::{etl_offsets, etl_offsets_file};

/// How far another loader got in one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredOffset {
    pub topic: String,
    pub partition: i32,
    /// The next to read. KafkaETL means the earliest by a negative one.
    pub offset: i64,
}
