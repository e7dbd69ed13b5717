//! Turns records of any input format into packed rows or reasons to reject them, and infers columns from them.
//!
//! [`Decoder`] asks `route` for the format of each record, and that format's module packs the row. A new format
//! implements [`typed::SchemaReader`] in a module of its own, and gets an arm in `route`.

mod decoder;
mod inputs;
mod route;
mod target;

// The input formats.
mod avro;
mod connect;
mod csv;
mod json;
mod protobuf;
mod text;

// What is done to records of any format.
mod envelope;
mod hints;
mod infer;
mod redaction;
mod rescue;

// What the formats are built from.
mod json_text;
mod row;
mod typed;

#[cfg(test)]
pub mod reference;
#[cfg(test)]
mod tests;

pub use decoder::{Decoder, path_in_row};
pub use hints::time_like_paths;
pub use infer::check_column_count;
pub use inputs::Inputs;
pub use json_text::text_at;
pub use rescue::Refiling;
pub use row::Guards;
