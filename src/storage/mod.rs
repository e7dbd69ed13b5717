//! File systems behind one narrow trait.

mod file_system;
mod hdfs;
mod interface;
mod list;
mod local;
mod ranges;
mod router;
mod s3;
mod shares;
#[cfg(test)]
mod tests;

pub use self::interface::{Download, FileInfo, Moved, Storage, Upload, from_io};
pub use self::router::{for_table, read_only};
