//! The shares of work that a cluster hands to its tasks, as lines of text.

mod files;
mod offsets;

pub use files::{FileTask, PartitionFiles};
pub use offsets::OffsetTask;
