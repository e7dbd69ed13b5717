//! Decodes the records of one schema, whatever their format.

use std::sync::Arc;

use super::projection::Projection;
use super::reader::{CompiledSchema, SchemaReader};
use super::size_limit::{SizeLimit, json_bytes};
use crate::decode::envelope::AddedToPacked;
use crate::decode::row::Context;
use crate::decode::target::Target;
use crate::model::row::{Cursor, as_field, end_fields};
use crate::model::{Column, HiveType, Limits};
use crate::spelling::JsonShape;

/// What is kept of the buffer for packed records, since many schemas may each have had one large record.
const KEPT_BYTES: usize = 16 << 10;

pub struct TypedDecoder {
    reader: Box<dyn SchemaReader>,
    /// Whether the reader gives a bare value, and not a struct.
    is_bare: bool,
    projection: Projection,
    directories: AddedToPacked,
    packed: Vec<u8>,
}

impl TypedDecoder {
    pub fn new((reader, own): CompiledSchema, target: &Target, context: &mut Context) -> Result<Self, String> {
        let is_bare = !matches!(own, HiveType::Struct(_));
        let mut record = if is_bare { HiveType::Struct(vec![Column::new("value", own)]) } else { own };
        let directories = target.directories.add_to_type(&mut record);
        let projection = Projection::new(record, target, context)?;
        Ok(Self { reader, is_bare, projection, directories, packed: Vec::new() })
    }

    /// The columns that would hold all of its records.
    pub fn seen(&self) -> &Arc<Vec<Column>> {
        &self.projection.seen
    }

    #[inline]
    pub fn decode(
        &mut self,
        payload: &[u8],
        target: &Target,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        context.begin(true);
        let outcome = self.read(payload, context).and_then(|()| {
            // What has no name cannot be among the fields that --include names.
            context.leftovers.is_unplaced |= context.unknown.bytes() > 0 && target.mapping.filter().is_included();
            let outcome = self.projection.project(&self.packed, target, context, out);
            (context.has_new_field, context.could_widen) = (self.projection.would_grow, self.projection.would_grow);
            outcome
        });
        self.forget();
        outcome
    }

    /// Whether at the record path it has a string, which then holds the row as JSON.
    #[inline]
    pub fn has_row_as_json(&self) -> bool {
        self.projection.is_of_text()
    }

    /// Like [`Self::as_json`], until the next record is read.
    pub fn json_of(&mut self, payload: &[u8], context: &mut Context) -> Result<&[u8], String> {
        self.packed = self.spell(payload, context)?;
        Ok(&self.packed)
    }

    /// None also if a value would not be the one that was sent.
    pub fn as_json(&mut self, payload: &[u8], context: &mut Context) -> Option<Vec<u8>> {
        let json = self.spell(payload, context).ok();
        self.forget();
        json
    }

    /// Whether these bytes are a record of its schema.
    pub fn can_read(&mut self, payload: &[u8], context: &mut Context) -> bool {
        let is_record = self.read(payload, context).is_ok();
        self.forget();
        is_record
    }

    fn spell(&mut self, payload: &[u8], context: &mut Context) -> Result<Vec<u8>, String> {
        self.read(payload, context)?;
        let (record, mut packed, mut json) = (&self.projection.record, Cursor(&self.packed), Vec::new());
        let bytes = json_bytes(record, &mut { packed }).ok_or("it has a time or a decimal that Hive cannot hold")?;
        if bytes > context.row_bytes {
            return Err(Limits::too_large(context.row_bytes));
        }
        JsonShape::new(record, true).write(&mut packed, &mut json);
        Ok(json)
    }

    #[inline]
    fn forget(&mut self) {
        self.packed.clear();
        self.packed.shrink_to(KEPT_BYTES);
    }

    #[inline]
    fn read(&mut self, payload: &[u8], context: &mut Context) -> Result<(), String> {
        self.forget();
        context.unknown.clear();
        let (out, limit) = (&mut self.packed, SizeLimit::new(payload, context.row_bytes));
        let mut read = |out: &mut Vec<u8>| self.reader.read(payload, limit, context, out);
        let has_value = if self.is_bare { as_field(0, out, read).map(|()| end_fields(out)) } else { read(out) }?;
        has_value.then(|| self.directories.add_to(out)).ok_or_else(|| "the whole record is null".into())
    }
}
