//! Decides which partition and bucket a row belongs to, and which event times a partition holds.

mod bucket;
mod folder;
mod keys;
mod layout;
mod named;
mod partitioner;
mod period;
mod selection;
#[cfg(test)]
mod tests;
mod timeline;

pub use bucket::Bucketer;
pub use folder::{folder_value, name_of};
pub use keys::parse_keys;
pub use layout::{check_layout, values_at};
pub use named::{is_fallback, period_named, period_of_partition, period_to_complete};
pub use partitioner::Partitioner;
pub use period::period_at;
pub use selection::Selection;
pub use timeline::{Gap, Slot, timeline};
