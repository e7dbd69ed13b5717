//! Decides which partition and bucket a row belongs to, and which event times a partition holds.

mod bucket;
mod keys;
mod named;
mod partitioner;
mod period;
mod selection;
#[cfg(test)]
pub mod tests;
mod timeline;

pub use bucket::Bucketer;
pub use keys::{name_of, parse_keys, spelled, unescaped};
pub use named::{first_moment_of, is_fallback, period_named, period_of_partition, period_to_complete};
pub use partitioner::Partitioner;
pub use period::{TimeParts, period_at, wall_clock};
pub use selection::Selection;
pub use timeline::{Gap, TimelineSlot, timeline};
