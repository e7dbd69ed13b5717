//! Loads Kafka topics and files into Hive tables, each row once.
//!
//! [`load`] does what `beekeep load` does, and takes the same [`Settings`]:
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let warehouse = folder.path().to_str().ok_or("not UTF-8")?;
//! let settings = beekeep::Settings::new([("file", "examples/events.jsonl"), ("warehouse", warehouse)])?;
//! let report = beekeep::load(&settings, &beekeep::Control::default())?;
//! assert_eq!(report.tables[0].table, "default.events");
//! # Ok(())
//! # }
//! ```

mod ambient;
mod auth;
mod avro;
mod catalog;
mod commands;
mod config;
mod control;
mod decode;
mod error;
mod events;
mod format;
mod hadoop;
mod kafka;
mod log;
mod memory;
mod metrics;
mod model;
mod partition;
mod pipeline;
mod report;
mod schemas;
mod source;
mod storage;
mod table;
#[cfg(test)]
mod testing;

pub use config::Settings;
pub use control::Control;
pub use error::{Error, ErrorKind, Result};
pub use events::{Event, Events};
pub use model::program::{Decoder, FileFormat, FileStorage, Partitioner, Row, Schema, SchemaSource};
pub use pipeline::{LoadReport, TableLoad, load};
// These are public for the `beekeep` program alone. Others should run its commands with `--json`.
#[doc(hidden)]
pub use {
    commands::{
        archive, cat, check, compact, ddl, expire, move_files, plan, produce, rejects, repair, reset, restore, seek,
        splits, status, verify, wait,
    },
    config::Setting,
    report::Report,
};
