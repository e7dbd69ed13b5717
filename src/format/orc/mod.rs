//! ORC with flat columns. Files are written in the simplest encodings, and read in all that Hive uses.

mod column;
mod compression;
mod file;
mod footer;
mod messages;
mod reader;
mod stripe;
#[cfg(test)]
mod tests;
mod time;
mod types;
mod write_runs;

use std::sync::Arc;

pub use self::file::{count_rows, novelty};
pub use self::footer::Footer;
pub use self::reader::OrcRows;
pub use self::stripe::StripeEncoder;
pub use self::time::cannot_carry;
use crate::model::Column;

/// The stripe in the bytes of a chunk.
pub struct Layout {
    pub rows: u64,
    /// The length of the packed values, and at least `rows`.
    pub raw_size: u64,
    columns: Arc<Vec<Column>>,
    /// For each column, how many rows are not null.
    value_counts: Vec<u64>,
    /// Where the streams end and the stripe's footer starts.
    data_length: u64,
}
