//! Writes gzip.

mod deflate;
mod huffman;
mod lines;
mod matches;
mod members;
#[cfg(test)]
mod tests;

pub use self::lines::{LineEncoder, LineWriter};
pub use self::members::Members;
