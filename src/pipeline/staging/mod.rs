//! One round of a load: reads records and turns them into staged files, on all cores and within the memory budget.
//!
//! In `run`, each `worker` takes batches from the `source` and puts their rows in `buffers`. From there they go into
//! `files`, by way of the `spill` if memory is short.

mod buffers;
mod files;
#[cfg(test)]
pub mod fixture;
mod large_rows;
mod memory_plan;
mod rejects;
mod round;
mod run;
mod source;
mod spill;
#[cfg(test)]
mod tests;
mod worker;

pub use files::{Files, PartitionFile};
pub use memory_plan::MemoryPlan;
pub use round::StagingRound;
