//! Kafka and files, as batches of bytes with positions. A new input implements [`Source`] in a module that is listed here.

mod batches;
mod file;
mod kafka;
mod read;
mod until;

pub use batches::ProgramSource;
pub use file::{FileInput, FileSource};
pub use kafka::KafkaSource;
use read::{BATCH_BYTES, BATCH_RECORDS, IDLE_WAIT, too_long};
pub use read::{Read, ReadOptions, Source};
pub use until::Until;
