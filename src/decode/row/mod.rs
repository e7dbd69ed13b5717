//! What all formats share when they pack a row: matching names with columns, packing values, and noting the rest.

mod context;
mod ignored;
mod infinity;
mod names;
mod placing;
mod scalar;
mod unknown_fields;

pub use context::{Context, Guards};
pub use infinity::Infinity;
pub use names::{FieldUse, Names, NoColumnReason, Owner, Reserved, describe_collision, note_unused, paths_below};
pub use placing::PartitionValues;
pub use scalar::{as_plain_number, bytes_as_text, comes_back_the_same, pack_scalar};
pub use unknown_fields::{Key, Path};
