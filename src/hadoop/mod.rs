//! Hadoop's own files: its configuration and archives, and the offset files and date patterns of its loaders.

mod camus;
mod configuration;
mod date_pattern;
pub mod har;
mod kafka_etl;
mod sequence_file;
mod site;
#[cfg(test)]
mod tests;
mod variables;
mod writable;

pub use camus::camus_offsets;
pub use date_pattern::strftime_of;
pub use kafka_etl::{etl_offsets, etl_offsets_file};
pub use site::SiteFiles;
pub use variables::expanded;
pub use writable::Reader;

/// How far another loader got in one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredOffset {
    pub topic: String,
    pub partition: i32,
    /// The next to read. KafkaETL means the earliest by a negative one.
    pub offset: i64,
}
