//! Decodes records that have a schema, in two steps. A reader packs the record in the types that its schema stands
//! for, and a projection makes a row of the table from that.

mod avro;
mod avro_json;
mod connect;
mod conversion;
mod infinity;
mod meaning;
mod place;
mod projection;
mod protobuf;
mod room;
mod strays;

use std::sync::Arc;

use self::avro::AvroReader;
use self::connect::ConnectReader;
pub use self::connect::{connect_parts, is_connect_envelope};
use self::conversion::is_possible;
pub use self::infinity::Infinity;
use self::projection::Projection;
use self::protobuf::ProtobufReader;
use self::room::{Room, fits_as_json};
use self::strays::Strays;
use super::context::Context;
use super::directories::AddedToPacked;
use super::placing::Placing;
use super::scalar::pack_bytes;
use super::target::Target;
use crate::avro::binary::Flaw;
use crate::model::row::{Cursor, END_OF_FIELDS};
use crate::model::spelling::JsonShape;
use crate::model::{Column, HiveType, Limits, SchemaKind, SchemaText};

/// A type that is used twice can make a short schema stand for any number of fields.
const MOST_TYPES: usize = 1 << 17;

/// What is kept of the buffer for packed records, since many schemas may each have had one large record.
const KEPT_BYTES: usize = 16 << 10;

const MISFIT: Flaw = Flaw::Has("a value that its type cannot have");
const UNFOLDS: Flaw = Flaw::Has("far more values than its bytes can hold");
const TOO_LARGE: Flaw = Flaw::Has("more values than the memory budget has room for");

pub struct Typed {
    reader: Reader,
    projection: Projection,
    directories: AddedToPacked,
    packed: Vec<u8>,
    strays: Strays,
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
                let (reader, hive_type) = ProtobufReader::new(&protobuf::find_message(text, indexes, message)?)?;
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

    fn new(reader: Reader, mut record: HiveType, target: &Target, context: &mut Context) -> Result<Self, String> {
        Ok(Self {
            reader,
            directories: target.directories.add_to_type(&mut record),
            projection: Projection::new(record, target, context)?,
            packed: Vec::new(),
            strays: Strays::default(),
        })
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
        let outcome = self.read(payload, context).and_then(|()| {
            // What has no name cannot be among the fields that --include names.
            if self.strays.bytes() > 0 && target.mapping.filter().is_included() {
                self.strays.rescue(context);
            }
            let outcome = self.projection.project(&self.packed, target, context, placing, out);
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

    fn spell(&mut self, payload: &[u8], context: &mut Context) -> Result<Vec<u8>, String> {
        self.read(payload, context)?;
        let (record, mut packed, mut json) = (&self.projection.record, Cursor(&self.packed), Vec::new());
        if !is_possible(record, packed) {
            return Err("it has a time or a decimal that Hive cannot hold".into());
        }
        if !fits_as_json(record, packed, context.row_bytes) {
            return Err(Limits::too_large(context.row_bytes));
        }
        JsonShape::new(record, true).write(&mut packed, &mut json);
        Ok(json)
    }

    #[inline]
    fn forget(&mut self) {
        self.packed.clear();
        self.packed.shrink_to(KEPT_BYTES);
        self.strays = Strays::default();
    }

    #[inline]
    fn read(&mut self, payload: &[u8], context: &mut Context) -> Result<(), String> {
        self.forget();
        let (out, strays, room) = (&mut self.packed, &mut self.strays, Room::new(payload, context.row_bytes));
        let reason = |format: &str, flaw| match flaw {
            TOO_LARGE => Limits::too_large(room.most),
            _ => format!("not {format} of its schema: {flaw}"),
        };
        let has_value = match &self.reader {
            Reader::Line => as_field(0, out, |out| pack_bytes(payload, out).map(|()| true).ok_or("it is too long"))
                .map(|()| end_fields(out))?,
            Reader::Avro(reader) => {
                reader.read(payload, room, &context.times, out).map_err(|flaw| reason("Avro", flaw))?
            }
            Reader::Protobuf(reader) => {
                reader.read(payload, room, context, strays, out).map_err(|flaw| reason("Protobuf", flaw))?
            }
            Reader::Connect(reader) => reader.read(payload, room, context, strays, out)?,
        };
        has_value.then(|| self.directories.add_to(out)).ok_or_else(|| "the whole record is null".into())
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
