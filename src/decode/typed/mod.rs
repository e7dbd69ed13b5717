//! Decodes records that have a schema, in two steps. A format's [`SchemaReader`] packs the record in the types that
//! its schema stands for, and a projection makes a row of the table from that.

mod conversion;
mod decoder;
mod field_path;
mod logical_types;
mod projection;
mod reader;
mod size_limit;

pub use decoder::TypedDecoder;
pub use logical_types::{Blob, Count, LogicalType, VARIABLE_DECIMAL, decimal_text, pack_date, pack_time};
pub use reader::{CompiledSchema, MISFIT, SchemaReader, count_type};
pub use size_limit::{SizeLimit, TOO_LARGE, UNFOLDS};
