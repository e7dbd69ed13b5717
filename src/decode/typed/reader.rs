//! What an input format with a schema has to provide.

use super::size_limit::SizeLimit;
use crate::avro::binary::DatumError;
use crate::decode::row::Context;
use crate::model::HiveType;
use crate::model::row::END_OF_FIELDS;

/// A type that is used twice can make a short schema stand for any number of fields.
const MOST_TYPES: usize = 1 << 17;

pub const MISFIT: DatumError = DatumError::Has("a value that its type cannot have");

/// Reads the records of one schema.
pub trait SchemaReader: Send + Sync {
    /// Appends the record, packed in the type that its schema stands for. False for null. An error is the reason to
    /// reject it.
    fn read(&self, payload: &[u8], limit: SizeLimit, context: &mut Context, out: &mut Vec<u8>) -> Result<bool, String>;
}

/// A reader, and the type of its records. Any other type than a struct becomes the one field `value`.
pub type CompiledSchema = (Box<dyn SchemaReader>, HiveType);

/// Counts one more type of a schema.
pub fn count_type(types: &mut usize, fields: usize) -> Result<(), String> {
    *types += 1;
    if *types > MOST_TYPES || fields >= usize::from(END_OF_FIELDS) {
        Err("it has too many fields".into())
    } else {
        Ok(())
    }
}
