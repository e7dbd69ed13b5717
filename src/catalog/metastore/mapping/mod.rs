//! What the metastore's structs say about tables, partitions and statistics, and the reverse. It makes no calls.

pub mod column_statistics;
pub mod conversion;
pub mod dialect;
pub mod spark_schema;
pub mod statistics;
pub mod writable;
