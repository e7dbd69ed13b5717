//! Reads Avro datums.

mod json;
mod reader;

pub use reader::reader;
