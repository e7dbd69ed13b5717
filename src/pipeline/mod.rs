//! Hands values from stage to stage: threads, flushing and shutdown.

mod claim;
mod definition;
mod destination;
mod load;
mod loader;
mod origin;
mod report;
mod sample;
mod site;
mod sorter;
mod stage;

pub use claim::holding_claim;
pub use definition::{partitioning as wanted_partitioning, wanted_definition};
pub use load::{load, plan};
pub use loader::{Loader, Ready};
pub use origin::{Origin, Sampler, connection, file_inputs, open_topic, read_options, sample_topic};
pub use report::{LoadReport, TableLoad, counted};
pub use sample::{Sample, inputs};
pub use site::{locate, locate_any, locate_named};
