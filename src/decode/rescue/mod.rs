//! Rescues the values that no column has room for, and moves a rescued time back to its column.

mod refiling;
mod remainder;

pub use refiling::Refiling;
pub use remainder::{Wanted, remainder};
