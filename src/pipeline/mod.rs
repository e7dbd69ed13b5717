//! Hands values from stage to stage: threads, flushing and shutdown.

mod camus;
mod claim;
pub mod compaction;
pub mod data_files;
mod definition;
mod destination;
mod event_time;
mod evolution;
mod jobs;
pub mod kept_rejects;
mod load;
mod loader;
mod origin;
pub mod parallel;
mod preview;
pub mod readers;
pub mod replacing;
mod report;
pub mod rewriting;
mod sample;
mod site;
mod sorter;
mod stage;
mod supplied;
mod takeover;

pub use claim::holding_claim;
pub use definition::{partitioning as wanted_partitioning, remember_exclusions, wanted_definition};
pub use jobs::{brokers_of, find_jobs, task_of, task_text};
pub use load::{Backlog, inherits, load, plan, portion, prepare};
pub use loader::{Loader, Ready};
pub use origin::{Origin, Sampler, connection, file_inputs, open_topic, read_options, sample_topic};
pub use report::{LoadReport, TableLoad, counted};
pub use sample::{Sample, inputs};
pub use site::{catalog, locate, locate_any, locate_named, table_name, warehouse};
pub use takeover::{offset_files, write_offset_files};
