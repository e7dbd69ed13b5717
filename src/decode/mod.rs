//! Turns records of any input format into packed rows or reasons to reject them, and infers columns from them.

mod cell;
mod cleaning;
mod context;
mod csv;
mod decoder;
mod directories;
mod fields;
mod frames;
mod ignored;
mod infer;
mod json;
mod kafka_columns;
mod keys;
mod lenient;
mod mapping;
mod names;
mod novelty;
mod pack;
mod paths;
mod placing;
#[cfg(test)]
pub mod reference;
mod refiling;
mod rescue;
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

pub use context::Guards;
pub use decoder::{Decoder, Inputs, path_in_row};
pub use infer::check_column_count;
pub use paths::{text_at, time_like_paths};
pub use refiling::Refiling;
pub use typed::is_connect_envelope;
