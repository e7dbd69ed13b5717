//! Turns JSON records into packed rows or reasons to reject them, and infers columns from them.

mod decoder;
mod fields;
mod ignored;
mod infer;
mod kafka_columns;
mod keys;
mod pack;
mod paths;
#[cfg(test)]
pub mod reference;
mod scalar;
mod scanner;
mod shape;
mod strings;
#[cfg(test)]
mod tests;

pub use decoder::Decoder;
pub use infer::{Inference, check_column_count};
pub use paths::time_like_paths;
