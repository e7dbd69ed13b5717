//! Decodes records that have a schema, in two steps. A reader packs the record in the types that its schema stands
//! for, and a projection makes a row of the table from that.

mod avro;
mod avro_json;
mod connect;
mod conversion;
mod meaning;
mod place;
mod projection;
mod protobuf;
mod protobuf_schema;

use std::sync::Arc;

use self::avro::AvroReader;
use self::connect::ConnectReader;
pub use self::connect::{connect_parts, is_connect_envelope};
use self::projection::Projection;
use self::protobuf::ProtobufReader;
use super::context::Context;
use super::placing::Placing;
use super::scalar::pack_bytes;
use super::target::Target;
use crate::model::row::{Cursor, END_OF_FIELDS};
use crate::model::spelling::JsonShape;
use crate::model::{Column, HiveType, SchemaKind, SchemaText};

/// A type that is used twice can make a short schema stand for any number of fields.
const MOST_TYPES: usize = 1 << 17;

/// One byte may stand for a long symbol or a wide message. This bounds what a record, and so a batch, may unfold to.
#[inline]
fn room_for(record: &[u8]) -> usize {
    1024 + 64 * record.len()
}

pub struct Typed {
    reader: Reader,
    projection: Projection,
    packed: Vec<u8>,
}

enum Reader {
    Line,
    Avro(AvroReader),
    Protobuf(ProtobufReader),
    Connect(ConnectReader),
}

impl Typed {
    /// `indexes` or else `message` picks the message of a Protobuf schema.
    pub fn of_schema(
        text: &SchemaText,
        indexes: &[usize],
        message: Option<&str>,
        target: &Target,
        context: &mut Context,
    ) -> Result<Self, String> {
        match text.kind {
            SchemaKind::Avro => Self::of_avro(&text.content, &text.references, target, context),
            SchemaKind::Json => Err("a JSON Schema is not needed to read JSON".into()),
            SchemaKind::Protobuf | SchemaKind::DescriptorSet => {
                let (reader, hive_type) = ProtobufReader::new(protobuf_schema::message(text, indexes, message)?)?;
                Self::new(Reader::Protobuf(reader), hive_type, target, context)
            }
        }
    }

    pub fn of_avro(
        schema: &[u8],
        references: &[(String, Vec<u8>)],
        target: &Target,
        context: &mut Context,
    ) -> Result<Self, String> {
        let (reader, hive_type) =
            AvroReader::new(crate::avro::Schema::parse(schema, references.iter().map(|(_, text)| &text[..]))?)?;
        Self::new(Reader::Avro(reader), hive_type, target, context)
    }

    pub fn of_connect(schema: &str, target: &Target, context: &mut Context) -> Result<Self, String> {
        let (reader, hive_type) = ConnectReader::new(schema).map_err(|reason| format!("in its `schema`, {reason}"))?;
        Self::new(Reader::Connect(reader), hive_type, target, context)
    }

    pub fn of_line(target: &Target, context: &mut Context) -> Result<Self, String> {
        Self::new(Reader::Line, HiveType::Struct(vec![Column::new("line", HiveType::String)]), target, context)
    }

    fn new(reader: Reader, record: HiveType, target: &Target, context: &mut Context) -> Result<Self, String> {
        Ok(Self { reader, projection: Projection::new(record, target, context)?, packed: Vec::new() })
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
        placing: &mut Placing,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        context.begin(true);
        self.read(payload, context)?;
        let outcome = self.projection.project(&self.packed, target, context, placing, out);
        (context.has_new_field, context.could_widen) = (self.projection.would_grow, self.projection.would_grow);
        outcome
    }

    pub fn as_json(&mut self, payload: &[u8], context: &mut Context) -> Option<Vec<u8>> {
        let mut json = Vec::new();
        self.read(payload, context).ok()?;
        JsonShape::new(&self.projection.record, true).write(&mut Cursor(&self.packed), &mut json);
        Some(json)
    }

    #[inline]
    fn read(&mut self, payload: &[u8], context: &mut Context) -> Result<(), String> {
        let out = &mut self.packed;
        out.clear();
        // Many schemas may each have had one large record.
        out.shrink_to(16 << 10);
        let has_value = match &self.reader {
            Reader::Line => as_field(0, out, |out| pack_bytes(payload, out).map(|()| true).ok_or("it is too long"))
                .map(|()| end_fields(out))?,
            Reader::Avro(reader) => {
                reader.read(payload, &context.times, out).map_err(|flaw| format!("not Avro of its schema: {flaw}"))?
            }
            Reader::Protobuf(reader) => {
                reader.read(payload, context, out).map_err(|cause| format!("not Protobuf of its schema: {cause}"))?
            }
            Reader::Connect(reader) => reader.read(payload, context, out)?,
        };
        if has_value { Ok(()) } else { Err("the whole record is null".into()) }
    }
}

/// Packs a field of a struct. `value` says whether it wrote one, as it does not for null.
#[inline(always)]
fn as_field<E>(index: u16, out: &mut Vec<u8>, value: impl FnOnce(&mut Vec<u8>) -> Result<bool, E>) -> Result<(), E> {
    out.extend_from_slice(&index.to_le_bytes());
    if !value(out)? {
        out.truncate(out.len() - size_of_val(&index));
    }
    Ok(())
}

/// Likewise for an item of an array or, with its key, of a map.
#[inline(always)]
fn as_item<E>(out: &mut Vec<u8>, item: impl FnOnce(&mut Vec<u8>) -> Result<bool, E>) -> Result<(), E> {
    let marker = out.len();
    out.push(crate::model::row::VALUE);
    if !item(out)? {
        out[marker] = crate::model::row::NULL;
    }
    Ok(())
}

/// True, since a struct that has ended is a value.
#[inline(always)]
fn end_fields(out: &mut Vec<u8>) -> bool {
    out.extend_from_slice(&END_OF_FIELDS.to_le_bytes());
    true
}

/// Counts one more type of a schema.
fn count_type(types: &mut usize, fields: usize) -> Result<(), String> {
    *types += 1;
    if *types > MOST_TYPES || fields >= usize::from(END_OF_FIELDS) {
        Err("it has too many fields".into())
    } else {
        Ok(())
    }
}
