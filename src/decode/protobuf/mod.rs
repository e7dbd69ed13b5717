//! Reads Protobuf messages.

mod editions;
mod imports;
mod json;
mod plan;
mod reader;
mod schema;
#[cfg(test)]
mod tests;
mod wire;

pub use reader::reader;
