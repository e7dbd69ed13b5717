//! What the integration tests share: the binary, the real servers, and reading tables back.
//!
//! A helper that cannot do its job panics, so tests need no error handling.

mod beekeep;
mod files;
pub mod fixture;
pub mod gate;
mod hive;
mod kafka;
pub mod memory;
mod names;
mod public_data;
pub mod s3;
pub mod s3_relay;
pub mod scene;
pub mod schemas;
pub mod secure;
mod stack;
pub mod streaming;
mod tls;
mod waiting;

pub use beekeep::{Beekeep, Outcome, Running, beekeep};
pub use files::{DataFile, HdfsFolder, data_files, data_files_on, gzip, table_rows};
pub use hive::{Hive, hive};
pub use kafka::{Record, Topic};
pub use names::unique_name;
pub use public_data::public_data;
pub use stack::{PrivateStack, Stack, brokers, metastore};
pub use waiting::eventually;
