//! Loads Kafka topics and JSON Lines files into Hive tables, each row once.

mod catalog;
mod decode;
mod error;
mod events;
mod format;
mod kafka;
mod log;
mod memory;
mod model;
mod partition;
mod pipeline;
mod produce;
mod source;
mod storage;
mod table;
#[cfg(test)]
mod testing;

pub use error::{Error, ErrorKind, Result};
pub use events::{Event, Events};
