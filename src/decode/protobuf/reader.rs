//! Packs a Protobuf message in the Hive types that its descriptor stands for. It goes straight from the wire, since a
//! tree of values takes up to some hundred times the message's size.

use std::collections::BTreeMap;
use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::NaiveDate;
use prost_reflect::{Kind, MessageDescriptor};

use super::json::as_json;
use super::plan::{Field, Form, Message, Planner, Step};
use super::schema::find_message;
use super::wire::{WRONG_WIRE_TYPE, Wire, fields, numbered, read_field, values_of};
use crate::avro::binary::DatumError;
use crate::decode::row::{Context, Key, Path};
use crate::decode::typed::{
    CompiledSchema, Count, MISFIT, SchemaReader, SizeLimit, decimal_text, pack_date, pack_time,
};
use crate::model::row::{END_OF_ITEMS, VALUE, end_fields, pack_bytes, pack_text};
use crate::model::{SchemaText, Timestamp};

/// The most that a field which is absent takes once it is packed, but for an enum.
const DEFAULT_BYTES: usize = 18;
/// What an entry of a map takes while the map is sorted.
const ENTRY_BYTES: usize = 96;

/// `indexes` or else `name` picks the message.
pub fn reader(text: &SchemaText, indexes: &[usize], name: Option<&str>) -> Result<CompiledSchema, String> {
    let mut planner = Planner::default();
    let (root, hive_type) = planner.message(&find_message(text, indexes, name)?)?;
    Ok((Box::new(ProtobufReader { root, room_for_defaults: planner.types * DEFAULT_BYTES }), hive_type))
}

struct ProtobufReader {
    root: Message,
    /// For having each field of the schema once.
    room_for_defaults: usize,
}

impl SchemaReader for ProtobufReader {
    fn read(&self, payload: &[u8], limit: SizeLimit, context: &mut Context, out: &mut Vec<u8>) -> Result<bool, String> {
        // Most bytes pass for some message, so this is all that shows the wrong one.
        let is_known = |field: Result<(u32, _), _>| field.map_or(true, |it| self.root.places.contains_key(&it.0));
        if !payload.is_empty() && !fields(payload).any(is_known) {
            return Err(limit.explain("Protobuf", DatumError::Has("none of the fields of its message")));
        }
        let mut packing = Packing { limit: limit.and(self.room_for_defaults), context, spans: Vec::new(), out };
        let outcome = packing.message(&self.root, payload, &Path::Root).and_then(|()| packing.check_size(0));
        outcome.map(|()| true).map_err(|flaw| limit.explain("Protobuf", flaw))
    }
}

struct Packing<'a> {
    limit: SizeLimit,
    context: &'a mut Context,
    /// For each field of each open message, the bytes of that message from its first value to its last.
    spans: Vec<Range<usize>>,
    out: &'a mut Vec<u8>,
}

impl Packing<'_> {
    #[inline]
    fn check_size(&self, more: usize) -> Result<(), DatumError> {
        self.limit.check(self.out.len() + self.context.unknown.bytes() + more)
    }

    fn message(&mut self, message: &Message, body: &[u8], path: &Path) -> Result<(), DatumError> {
        let first = self.spans.len();
        self.find_fields(message, body, path)?;
        for (field, index) in message.fields.iter().zip(0u16..) {
            let (span, path) = (&body[self.spans[first + usize::from(index)].clone()], &Path::Field(path, &field.name));
            if span.is_empty() && matches!(field.form, Form::Optional) {
                continue;
            }
            self.out.extend(index.to_le_bytes());
            match &field.form {
                Form::Optional | Form::Defaulted => self.single(&field.step, field.number, span, path)?,
                Form::Repeated => self.list(field, span, path)?,
                Form::Map(key) => self.map(field, key, span, path)?,
            }
        }
        self.spans.truncate(first);
        end_fields(self.out);
        Ok(())
    }

    /// Adds a span for each field, and keeps the fields that the schema lacks.
    fn find_fields(&mut self, message: &Message, body: &[u8], path: &Path) -> Result<(), DatumError> {
        let (first, mut rest, mut unknown, mut noted) = (self.spans.len(), body, Vec::new(), None);
        self.spans.resize(first + message.fields.len(), 0..0);
        while !rest.is_empty() {
            let start = body.len() - rest.len();
            let (number, end) = (read_field(&mut rest)?.0, body.len() - rest.len());
            let Some(&place) = message.places.get(&number) else {
                if noted.replace(number) != Some(number) {
                    self.note_unknown(&message.descriptor, number);
                }
                unknown.extend_from_slice(&body[start..end]);
                continue;
            };
            let spans = &mut self.spans[first..];
            let start = if spans[place].is_empty() { start } else { spans[place].start };
            // Of the members of a oneof, the last that was sent counts.
            for member in message.fields[place].oneof.map_or(&[][..], |oneof| &message.oneofs[oneof]) {
                spans[*member] = 0..0;
            }
            spans[place] = start..end;
        }
        if unknown.is_empty() { Ok(()) } else { self.keep_unknown(path, &unknown) }
    }

    fn note_unknown(&mut self, message: &MessageDescriptor, number: u32) {
        self.context.ignored.note_path(&format!("{} #{number}", message.name()));
    }

    fn keep_unknown(&mut self, path: &Path, sent: &[u8]) -> Result<(), DatumError> {
        self.check_size(sent.len())?;
        self.context.unknown.keep(path, &format!("\"{}\"", BASE64_STANDARD.encode(sent)));
        Ok(())
    }

    /// Of a scalar that was sent twice the last counts, and the parts of a message are merged.
    #[inline]
    fn single(&mut self, step: &Step, number: u32, span: &[u8], path: &Path) -> Result<(), DatumError> {
        let (mut last, mut merged) = (None, Vec::new());
        for value in values_of(number, span) {
            if let Some(earlier) = last.replace(value?).filter(|_| !matches!(step, Step::Plain(_))) {
                merged.extend_from_slice(earlier.body()?);
            }
        }
        match (last, step) {
            (None, Step::Plain(kind)) => self.plain(kind, Wire::default_of(kind)),
            (None, _) => self.value(step, Wire::Bytes(&[]), path),
            (Some(last), _) if merged.is_empty() => self.value(step, last, path),
            (Some(last), _) => {
                merged.extend_from_slice(last.body()?);
                self.check_size(merged.len())?;
                self.value(step, Wire::Bytes(&merged), path)
            }
        }
    }

    fn list(&mut self, field: &Field, span: &[u8], path: &Path) -> Result<(), DatumError> {
        for (value, index) in values_of(field.number, span).zip(0..) {
            match (&field.step, value?) {
                (Step::Plain(kind), Wire::Bytes(mut packed)) if !matches!(kind, Kind::String | Kind::Bytes) => {
                    let like = Wire::default_of(kind);
                    while !packed.is_empty() {
                        self.begin_item()?;
                        self.plain(kind, like.read_alike(&mut packed)?)?;
                    }
                }
                (step, value) => {
                    self.begin_item()?;
                    self.value(step, value, &Path::Item(path, Key::Number(index)))?;
                }
            }
        }
        self.out.push(END_OF_ITEMS);
        Ok(())
    }

    /// In the order of its keys, each with its last value.
    fn map(&mut self, field: &Field, kind: &Kind, span: &[u8], path: &Path) -> Result<(), DatumError> {
        let key_in = |entry| numbered(entry).map(|[key, _value]| key.unwrap_or_else(|| Wire::default_of(kind)));
        let mut entries = BTreeMap::new();
        for entry in values_of(field.number, span) {
            let entry = entry?.body()?;
            let key = match key_in(entry)? {
                Wire::Bytes(text) => Key::Text(text),
                number => Key::Number(number.integer(kind)?),
            };
            entries.insert(key, entry);
            self.check_size(entries.len() * ENTRY_BYTES)?;
        }
        for (key, entry) in entries {
            self.begin_item()?;
            self.plain(kind, key_in(entry)?)?;
            self.single(&field.step, 2, entry, &Path::Item(path, key))?;
        }
        self.out.push(END_OF_ITEMS);
        Ok(())
    }

    #[inline]
    fn begin_item(&mut self) -> Result<(), DatumError> {
        self.out.push(VALUE);
        self.check_size(0)
    }

    #[inline]
    fn plain(&mut self, kind: &Kind, value: Wire) -> Result<(), DatumError> {
        let out = &mut *self.out;
        match (kind, value) {
            (Kind::String | Kind::Bytes, Wire::Bytes(bytes)) => pack_bytes(bytes, out).ok_or(MISFIT)?,
            (Kind::Float, Wire::Fixed32(bits)) => out.extend(bits.to_le_bytes()),
            (Kind::Double, Wire::Fixed64(bits)) => out.extend(bits.to_le_bytes()),
            (Kind::Bool, _) => out.push(value.integer(kind)? as u8),
            (Kind::Int32 | Kind::Sint32 | Kind::Sfixed32, _) => out.extend((value.integer(kind)? as i32).to_le_bytes()),
            (Kind::Uint64 | Kind::Fixed64, _) => out.extend(value.integer(kind)?.to_le_bytes()),
            (Kind::Enum(symbols), _) => {
                let number = value.integer(kind)? as i32;
                let packed = match symbols.get_value(number) {
                    Some(symbol) => pack_text(symbol.name(), out),
                    None => pack_text(&number.to_string(), out),
                };
                packed.ok_or(MISFIT)?;
            }
            _ => out.extend((value.integer(kind)? as i64).to_le_bytes()),
        }
        Ok(())
    }

    fn value(&mut self, step: &Step, value: Wire, path: &Path) -> Result<(), DatumError> {
        let integer = |value: Option<Wire>, kind| value.map_or(Ok(0), |it| it.integer(&kind).map(|it| it as i64));
        let int = |value| integer(value, Kind::Int32);
        match step {
            Step::Plain(kind) => self.plain(kind, value)?,
            Step::Message(message) => self.message(message, value.body()?, path)?,
            Step::Wrapper(kind) => {
                let [inner] = numbered(value.body()?)?;
                self.plain(kind, inner.unwrap_or_else(|| Wire::default_of(kind)))?;
            }
            Step::Instant => {
                let [seconds, nanos] = numbered(value.body()?)?;
                let nanos = u32::try_from(int(nanos)?).ok().filter(|nanos| *nanos < 1_000_000_000).ok_or(MISFIT)?;
                pack_time(Timestamp::new(integer(seconds, Kind::Int64)?, nanos, 0), self.out);
            }
            Step::Date => {
                let [year, month, day] = numbered(value.body()?)?.map(int);
                let date = NaiveDate::from_ymd_opt(year? as i32, month? as u32, day? as u32);
                pack_date(date.map(|date| date.to_epoch_days()), self.out);
            }
            Step::TimeOfDay => {
                let [hours, minutes, seconds, nanos] = numbered(value.body()?)?.map(int);
                let (seconds, nanos) = ((hours? * 60 + minutes?) * 60 + seconds?, nanos?);
                let count = seconds.checked_mul(1_000_000_000).and_then(|whole| whole.checked_add(nanos));
                let unit = Count::TimeOfDay(1_000_000_000);
                count.and_then(|count| unit.pack(count, &self.context.times, self.out)).ok_or(MISFIT)?;
            }
            Step::Decimal => {
                let [digits, _precision, scale] = numbered(value.body()?)?;
                let Wire::Bytes(digits) = digits.unwrap_or(Wire::Bytes(&[])) else { return Err(WRONG_WIRE_TYPE) };
                decimal_text(digits, int(scale)? as i32).and_then(|text| pack_text(&text, self.out)).ok_or(MISFIT)?;
            }
            Step::Json(descriptor) => {
                let json = as_json(descriptor, value.body()?, self.limit.most)?;
                pack_text(&json.text, self.out).ok_or(MISFIT)?;
                if let Some((message, number)) = json.unknown {
                    self.note_unknown(&message, number);
                    self.keep_unknown(path, value.body()?)?;
                }
            }
        }
        Ok(())
    }
}
