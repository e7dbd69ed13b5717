//! Schema evolution: how a table's columns may grow, change their types, or be dropped.

mod dropped;
mod growth;
mod retyping;

pub use dropped::{dropped_since, remove_dropped};
pub use growth::{Growth, grow, has_grown_from};
pub use retyping::{Misfits, Retype, type_at};
