//! Avro's schemas, binary encoding and container files, which sources, decoders and writers share.

pub mod binary;
mod container;
mod fingerprint;
mod from_arrow;
mod schema;
mod table;
#[cfg(test)]
mod tests;

pub use container::{Block, Header, MAGIC, SYNC_LENGTH, Unread, write_header};
pub use fingerprint::{SINGLE_OBJECT_MARK, fingerprint};
pub use from_arrow::ArrowRows;
pub use schema::{Kind, Node, NodeId, Schema};
pub use table::{columns_in_hive, schema_for};
