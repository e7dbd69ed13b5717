//! Infers columns from sampled records, for a new table or one that grows.

mod growth;
mod inference;
mod shape;

pub use inference::{Inference, check_column_count};
pub use shape::{CellKind, MAX_NESTING};
