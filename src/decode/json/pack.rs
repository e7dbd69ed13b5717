//! Walks a JSON value and its Hive type together, writing the packed form.
//!
//! A record is first packed in one pass. If a key comes twice or a value does not fit, it is packed again carefully:
//! each object is read through to learn which values count, and only those have to fit.

use std::collections::BTreeMap;

use super::fields::Fields;
use crate::decode::json_text::{RawString, Scanner, Syntax, compact, scalar_text, time_text};
use crate::decode::row::{Context, Guards, Reserved, as_plain_number, comes_back_the_same, pack_scalar};
use crate::model::row::{END_OF_ITEMS, NULL, VALUE, as_item, end_fields, pack_integer, pack_timestamp};
use crate::model::{HiveType, Limits, MAX_TYPE_DEPTH};
use crate::number::is_not_finite;
use crate::quoting::excerpt;
use crate::time_formats::TimeReader;

/// What telling a map's keys apart takes for each, in the first pass and in the careful one.
const KEY_BYTES: [usize; 2] = [16, 120];

#[derive(derive_more::From)]
pub enum Fault {
    #[from]
    Syntax(Syntax),
    /// The careful pass is needed, to choose among values or to say what is wrong.
    Unsure,
    Reject(Box<str>),
}

/// A place in the table's type.
pub struct Node {
    pub packer: Packer,
    pub path: String,
    /// The type's name, shortened.
    type_name: String,
}

#[repr(u8)]
pub enum Packer {
    String,
    Boolean,
    Double,
    Integer(HiveType),
    Scalar(HiveType),
    /// The time field's timestamp column, which may be left NULL.
    EventTime,
    Array(Box<Node>),
    Map(HiveType, Box<Node>),
    Struct(Box<Fields>),
}

impl Node {
    /// `time_paths` are what is left here of the time field's path; an empty one ends here.
    pub fn new(hive_type: &HiveType, path: String, time_paths: &[&str]) -> Self {
        let item = |item_type| Box::new(Self::new(item_type, format!("{path}[]"), &[]));
        let packer = match hive_type {
            HiveType::String => Packer::String,
            HiveType::Boolean => Packer::Boolean,
            HiveType::Double => Packer::Double,
            HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::BigInt => {
                Packer::Integer(hive_type.clone())
            }
            HiveType::Timestamp if time_paths.contains(&"") => Packer::EventTime,
            HiveType::Array(element) => Packer::Array(item(element)),
            HiveType::Map(key, value) => Packer::Map((**key).clone(), item(value)),
            HiveType::Struct(fields) => {
                Packer::Struct(Box::new(Fields::new(fields, format!("{path}."), Reserved::new(), time_paths)))
            }
            _ => Packer::Scalar(hive_type.clone()),
        };
        Self { packer, path, type_name: excerpt(&hive_type.to_string()) }
    }

    /// Packs the value, not null, before which the scanner stands. False if nothing is written, as for an unreadable
    /// event time.
    #[inline(always)]
    pub fn pack(&mut self, scanner: &mut Scanner, context: &mut Context, out: &mut Vec<u8>) -> Result<bool, Fault> {
        let (first, start) = (scanner.peek(), scanner.at);
        let packed = match &self.packer {
            Packer::String if first == b'"' => {
                let text_start = out.len() + size_of::<u32>();
                out.extend_from_slice(&0u32.to_le_bytes());
                scanner.copy_string(out)?;
                let length = u32::try_from(out.len() - text_start).ok().map(u32::to_le_bytes);
                length.map(|length| out[text_start - length.len()..text_start].copy_from_slice(&length))
            }
            Packer::Double if let Some(value) = scanner.short_decimal() => {
                out.extend_from_slice(&value.to_le_bytes());
                Some(())
            }
            Packer::Integer(hive_type) if let Some(value) = scanner.short_integer() => {
                pack_integer(hive_type, value, out)
            }
            Packer::Boolean if scanner.take_word("true") || scanner.take_word("false") => {
                out.push((first == b't').into());
                Some(())
            }
            _ => return self.pack_other(scanner, context, out),
        };
        packed.map_or_else(|| self.misfit(scanner.since(start), context), |()| Ok(true))
    }

    /// Packs a value that is all of `json`, which came from a record of another format. False for null.
    pub fn pack_json(&mut self, json: &str, context: &mut Context, out: &mut Vec<u8>) -> Result<bool, String> {
        let mut scanner = Scanner::new(json, MAX_TYPE_DEPTH);
        (context.careful, context.time_column) = (true, None);
        let packed = if scanner.take_null() { Ok(false) } else { self.pack(&mut scanner, context, out) };
        match packed {
            Ok(has_value) if scanner.end().is_ok() => Ok(has_value),
            Err(Fault::Reject(reason)) => Err(reason.into()),
            _ => Err(self.explain(json)),
        }
    }

    pub fn explain(&self, value: &str) -> String {
        format!("column `{}`: {} does not fit {}", self.path, excerpt(value), self.type_name)
    }

    fn pack_other(&mut self, scanner: &mut Scanner, context: &mut Context, out: &mut Vec<u8>) -> Result<bool, Fault> {
        let (first, start) = (scanner.peek(), scanner.at);
        match (&mut self.packer, first) {
            (Packer::Array(element), b'[') => element.pack_array(scanner, context, out)?,
            (Packer::Map(key, value), b'{') if context.careful => {
                value.pack_map_carefully(key, scanner, context, out)?
            }
            (Packer::Map(key, value), b'{') => value.pack_map(key, scanner, context, out)?,
            (Packer::Struct(fields), b'{') => {
                fields.pack(scanner, context, out)?;
                end_fields(out);
            }
            (Packer::EventTime, _) => {
                let text = match first {
                    b'"' => Some(scanner.string()?.text_in(&mut context.text)),
                    _ => time_text(scanner.skip()?, &mut context.text),
                };
                let time = text.and_then(|text| context.times.event_time(text));
                // Of two columns that the path could mean, only the last is checked against the record's time.
                if let Some((_, None)) = context.time_column.replace((start, time)) {
                    return self.misfit(scanner.since(start), context);
                }
                return Ok(time.map(|time| pack_timestamp(time, out)).is_some());
            }
            _ => {
                let length = out.len();
                if self.pack_converted(scanner, context, out)?.is_none() {
                    out.truncate(length);
                    return self.misfit(scanner.since(start), context);
                }
            }
        }
        Ok(true)
    }

    fn pack_converted(
        &self,
        scanner: &mut Scanner,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<Option<()>, Syntax> {
        let Some(hive_type) = self.primitive_type() else { return scanner.skip().map(|_| None) };
        let (first, start, is_exact) = (scanner.peek(), out.len(), context.is_exact());
        let text = match (first, hive_type) {
            (b'"', _) => scanner.string()?.text_in(&mut context.text),
            (b'{' | b'[', HiveType::String | HiveType::Varchar(_) | HiveType::Char(_)) => {
                context.text.clear();
                compact(scanner.skip()?, &mut context.text);
                &context.text
            }
            (b'[', HiveType::Date | HiveType::Timestamp) => scanner.skip()?,
            (b'{' | b'[', _) | (_, HiveType::Binary) => return scanner.skip().map(|_| None),
            _ => scanner.bare_value()?,
        };
        context.has_non_finite |= is_not_finite(text);
        let packed = pack_scalar(hive_type, text, &context.times, out);
        if packed.is_none() {
            return Ok(self.pack_counted_time(text, context.guards.as_ref(), &context.times, out));
        }
        Ok(packed.filter(|()| !is_exact || comes_back_the_same(hive_type, text, first == b'"', &out[start..])))
    }

    fn primitive_type(&self) -> Option<&HiveType> {
        match &self.packer {
            Packer::String => Some(&HiveType::String),
            Packer::Boolean => Some(&HiveType::Boolean),
            Packer::Double => Some(&HiveType::Double),
            Packer::Integer(hive_type) | Packer::Scalar(hive_type) => Some(hive_type),
            _ => None,
        }
    }

    /// Notes what this place would need for a value that does not fit it, and which is `number` if it is one.
    pub fn note_misfit(&self, number: Option<&str>, context: &mut Context) {
        context.could_widen |=
            matches!(self.packer, Packer::Integer(_)) && number.is_some_and(|it| it.parse::<i64>().is_ok());
        let needed = self.primitive_type().and_then(|own| own.widened_for(number));
        context.misfits.extend(needed.map(|needed| (self.path.clone(), needed)));
    }

    #[cold]
    fn misfit(&self, value: &str, context: &mut Context) -> Result<bool, Fault> {
        if !context.careful {
            return Err(Fault::Unsure);
        }
        if context.overflows(&self.path) {
            context.leftovers.is_displaced = true;
            return Ok(false);
        }
        let mut buffer = String::new();
        let text = scalar_text(value, &mut buffer);
        self.note_misfit(if value.starts_with('"') { text.and_then(as_plain_number) } else { text }, context);
        Err(Fault::Reject(self.explain(value).into()))
    }

    /// Packs an array of this node's values.
    fn pack_array(&mut self, scanner: &mut Scanner, context: &mut Context, out: &mut Vec<u8>) -> Result<(), Fault> {
        let mut more = scanner.open(b']')?;
        while more {
            if scanner.take_null() {
                out.push(NULL);
            } else {
                out.push(VALUE);
                if !self.pack(scanner, context, out)? {
                    out.pop();
                    out.push(NULL);
                }
            }
            check_size(out.len(), context)?;
            more = scanner.more(b']')?;
        }
        out.push(END_OF_ITEMS);
        Ok(())
    }

    /// Packs a map to this node's values.
    fn pack_map(
        &mut self,
        key_type: &HiveType,
        scanner: &mut Scanner,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        let outer_keys = context.map_keys.len();
        let mut more = scanner.open(b'}')?;
        while more {
            let key = scanner.key()?;
            let is_null = scanner.take_null();
            out.push(if is_null { NULL } else { VALUE });
            let key_start = out.len();
            self.pack_key(key_type, key, context, out)?;
            context.map_keys.push(key_start..out.len());
            if !is_null {
                self.pack(scanner, context, out)?;
            }
            check_size(out.len() + context.map_keys.len() * KEY_BYTES[0], context)?;
            more = scanner.more(b'}')?;
        }
        let keys = &mut context.map_keys[outer_keys..];
        keys.sort_unstable_by_key(|key| &out[key.clone()]);
        if keys.windows(2).any(|pair| out[pair[0].clone()] == out[pair[1].clone()]) {
            return Err(Fault::Unsure);
        }
        context.map_keys.truncate(outer_keys);
        out.push(END_OF_ITEMS);
        Ok(())
    }

    fn pack_map_carefully(
        &mut self,
        key_type: &HiveType,
        scanner: &mut Scanner,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        let (mut last_values, mut misfit) = (BTreeMap::new(), None);
        scanner.entries(|key, written, value| {
            let mut packed = Vec::new();
            if misfit.is_none() {
                let room = check_size(out.len() + last_values.len() * KEY_BYTES[1], context);
                misfit = room.and_then(|()| self.pack_key(key_type, key, context, &mut packed)).err();
                let earlier = last_values.insert(packed, value).and_then(|mut earlier| earlier.skip().ok());
                context.leftovers.is_displaced |=
                    earlier.is_some_and(|earlier| earlier != "null" && earlier != written);
            }
        })?;
        misfit.map_or(Ok(()), Err)?;
        let mut entries = Vec::from_iter(last_values);
        entries.sort_unstable_by_key(|(_, value)| value.at);
        for (key, mut value) in entries {
            as_item(out, |out| {
                out.extend_from_slice(&key);
                if value.take_null() { Ok(false) } else { self.pack(&mut value, context, out) }
            })?;
            check_size(out.len(), context)?;
        }
        out.push(END_OF_ITEMS);
        Ok(())
    }

    fn pack_key(
        &self,
        key_type: &HiveType,
        key: RawString,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        pack_scalar(key_type, key.text_in(&mut context.text), &context.times, out).ok_or_else(|| {
            if !context.careful {
                return Fault::Unsure;
            }
            let map = self.path.strip_suffix("[]").unwrap_or_default();
            Fault::Reject(format!("column `{map}`: the key \"{}\" does not fit {key_type}", excerpt(key.raw)).into())
        })
    }

    /// A time as a whole count of its column's unit, where the column is a `bigint` that has one.
    pub fn pack_counted_time(
        &self,
        text: &str,
        guards: Option<&Guards>,
        times: &TimeReader,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let unit = i128::from(*guards?.time_units.get(&self.path)?);
        let time = times.other_time(text).filter(|_| text.parse::<f64>().is_err())?;
        let nanos = i128::from(time.seconds) * 1_000_000_000 + i128::from(time.nanos);
        pack_integer(&HiveType::BigInt, (nanos % unit == 0).then(|| i64::try_from(nanos / unit).ok())??, out)
    }
}

#[inline(always)]
fn check_size(end: usize, context: &Context) -> Result<(), Fault> {
    match end > context.row_end {
        false => Ok(()),
        // Only the careful pass reads on to the record's end, so that the rest is not taken for bad JSON.
        true if !context.careful => Err(Fault::Unsure),
        true => Err(Fault::Reject(Limits::too_large(context.row_bytes).into())),
    }
}
