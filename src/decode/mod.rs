//! Turns records of any input format into packed rows or reasons to reject them, and infers columns from them.

mod context;
mod csv;
mod decoder;
mod fields;
mod frames;
mod ignored;
mod infer;
mod json;
mod kafka_columns;
mod keys;
mod mapping;
mod names;
mod novelty;
mod pack;
mod paths;
mod placing;
#[cfg(test)]
pub mod reference;
mod reshape;
mod route;
mod scalar;
mod scanner;
mod shape;
mod strings;
mod target;
#[cfg(test)]
mod tests;
mod typed;

pub use decoder::{Decoder, Inputs};
pub use infer::check_column_count;
pub use paths::time_like_paths;
pub use typed::is_connect_envelope;
