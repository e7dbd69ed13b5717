//! Avro's schemas, binary encoding and container files, which sources, decoders and writers share.

pub mod binary;
mod container;
mod fingerprint;
mod from_arrow;
mod schema;
mod table;
#[cfg(test)]
mod tests;

pub use container::{Block, ContainerError, Header, MAGIC, SYNC_LENGTH, write_header};
pub use fingerprint::{SINGLE_OBJECT_MARK, fingerprint};
pub use from_arrow::ArrowRows;
pub use schema::{AvroType, Node, NodeId, Schema};
pub use table::{columns_in_hive, schema_for};
