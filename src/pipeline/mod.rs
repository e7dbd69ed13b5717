//! The engine. It hands records from stage to stage on all cores, within the memory budget, and knows no command.
//!
//! [`Loader`] takes one batch from a source into a table: `stage` runs the workers, in which `sorter` decodes records and
//! places their rows, and the staged files are then committed. `compaction` and `rewriting` send a table's own files
//! through the same workers.

mod claim;
pub mod compaction;
mod counts;
pub mod data_files;
mod destination;
mod evolution;
pub mod kept_rejects;
mod loader;
pub mod parallel;
pub mod readers;
pub mod replacing;
pub mod rewriting;
mod sample;
mod sorter;
mod stage;
mod supplied;

pub use claim::holding_claim;
pub use counts::Counts;
pub use loader::{Loader, Ready};
pub use sample::Sample;
pub use supplied::check_supplied;
