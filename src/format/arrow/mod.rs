//! Between Arrow's arrays and packed rows.

mod file_rows;
mod pack;
#[cfg(test)]
mod tests;
mod unpack;

pub use self::file_rows::FileRows;
pub use self::pack::{MOST_BATCH_ROWS, Packer, Shape, batch_bytes};
pub use self::unpack::record_batch;
