//! Makes records rows of their partitions, by way of `decode` and `partition`. Each worker has a builder of its own.

mod builder;
mod columns;
mod destination;
mod options;
mod record;
mod slots;
mod stats;
mod supplied_keys;
#[cfg(test)]
mod tests;

pub use builder::{FileTarget, RowBatch, RowBuilder};
pub use columns::{ColumnsVersion, SharedColumns};
pub use destination::{Destination, PartitionRules};
pub use options::{Rescue, RowOptions, WithoutRoom};
pub use record::describe_origin;
pub use slots::Slot;
pub use stats::{Occurrences, RowStats};
