//! Reads a line of text as a record with the one field `line`.

use super::row::Context;
use super::typed::{CompiledSchema, SchemaReader, SizeLimit};
use crate::model::row::{as_field, end_fields, pack_bytes};
use crate::model::{Column, HiveType};

struct LineReader;

pub fn reader() -> CompiledSchema {
    (Box::new(LineReader), HiveType::Struct(vec![Column::new("line", HiveType::String)]))
}

impl SchemaReader for LineReader {
    fn read(&self, line: &[u8], _: SizeLimit, _: &mut Context, out: &mut Vec<u8>) -> Result<bool, String> {
        as_field(0, out, |out| pack_bytes(line, out).map(|()| true).ok_or("it is too long"))?;
        Ok(end_fields(out))
    }
}
