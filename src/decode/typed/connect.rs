//! Packs the payload of Kafka Connect's JSON envelope in the Hive types that its schema stands for.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::meaning::{Blob, Meaning, VARIABLE_DECIMAL, decimal_text};
use super::room::Room;
use super::strays::{Key, Path, Strays};
use super::{as_field, as_item, count_type, end_fields};
use crate::decode::context::Context;
use crate::decode::paths::search;
use crate::decode::scalar::{pack_scalar, pack_text};
use crate::decode::scanner::{Scanner, scalar_text, utf8};
use crate::model::row::END_OF_ITEMS;
use crate::model::{Column, HiveType, Limits, excerpt};

/// The schema and the payload of a record that has just those two.
pub fn connect_parts(record: &[u8], depth: usize) -> Option<(&str, &str)> {
    let (mut scanner, mut parts, mut has_others) = (Scanner::for_record(record, depth).ok()?, (None, None), false);
    let entries = scanner.entries(|key, value, _| match key.raw {
        "schema" if value == "null" || value.starts_with('{') => parts.0 = Some(value),
        "payload" => parts.1 = Some(value),
        _ => has_others = true,
    });
    parts.0.zip(parts.1).filter(|_| !has_others && entries.and(scanner.end()).is_ok())
}

pub fn is_connect_envelope(record: &[u8]) -> bool {
    connect_parts(record, usize::MAX).is_some_and(|(schema, _)| ConnectReader::new(schema).is_ok())
}

pub struct ConnectReader {
    step: Step,
    is_wrapped: bool,
}

enum Step {
    Plain(HiveType),
    Meant(Meaning),
    VariableDecimal,
    Array(Box<Step>),
    Map(Box<Step>, Box<Step>),
    Struct(HashMap<String, u16>, Vec<(String, Step)>),
}

fn plan(schema: &Value, types: &mut usize) -> Result<(Step, HiveType), String> {
    let (name, fields) =
        (schema["name"].as_str().unwrap_or_default(), schema["fields"].as_array().map_or(&[][..], Vec::as_slice));
    count_type(types, fields.len())?;
    if let Some(meaning) = Meaning::of_connect(name, &schema["parameters"]) {
        return Ok((Step::Meant(meaning.clone()), meaning.hive_type()));
    }
    let plain = match schema["type"].as_str().unwrap_or_default() {
        "boolean" => HiveType::Boolean,
        "int8" => HiveType::TinyInt,
        "int16" => HiveType::SmallInt,
        "int32" => HiveType::Int,
        "int64" => HiveType::BigInt,
        "float" | "float32" => HiveType::Float,
        "double" | "float64" => HiveType::Double,
        "bytes" => HiveType::Binary,
        "struct" if name == VARIABLE_DECIMAL => return Ok((Step::VariableDecimal, HiveType::String)),
        "string" => HiveType::String,
        "struct" if fields.is_empty() => HiveType::String,
        "array" => {
            return plan(&schema["items"], types)
                .map(|(step, item)| (Step::Array(step.into()), HiveType::Array(item.into())));
        }
        "map" => match (plan(&schema["keys"], types)?, plan(&schema["values"], types)?) {
            ((key, key_type), (value, value_type)) if key_type.is_primitive() => {
                return Ok((Step::Map(key.into(), value.into()), HiveType::Map(key_type.into(), value_type.into())));
            }
            _ => HiveType::String,
        },
        "struct" => {
            let (mut steps, mut columns) = (Vec::new(), Vec::new());
            for field in fields {
                let (name, (step, hive_type)) = (
                    field["field"].as_str().filter(|name| !name.is_empty()).ok_or("a field has no name")?,
                    plan(field, types)?,
                );
                steps.push((name.to_owned(), step));
                columns.push(Column::new(name, hive_type));
            }
            return Ok((
                Step::Struct(steps.iter().map(|(name, _)| name.clone()).zip(0..).collect(), steps),
                HiveType::Struct(columns),
            ));
        }
        other => return Err(format!("`{}` is not one of Connect's types", excerpt(other))),
    };
    Ok((Step::Plain(plain.clone()), plain))
}

impl ConnectReader {
    /// A schema that is not a struct has the one field `value`.
    pub fn new(schema: &str) -> Result<(Self, HiveType), String> {
        Ok(match plan(&serde_json::from_str(schema).map_err(|error| error.to_string())?, &mut 0)? {
            (step, record @ HiveType::Struct(_)) => (Self { step, is_wrapped: false }, record),
            (step, value) => (Self { step, is_wrapped: true }, HiveType::Struct(vec![Column::new("value", value)])),
        })
    }

    /// `payload` is valid JSON. False for null.
    pub fn read(
        &self,
        payload: &[u8],
        room: Room,
        context: &mut Context,
        strays: &mut Strays,
        out: &mut Vec<u8>,
    ) -> Result<bool, String> {
        let (payload, mut reading) = (utf8(payload)?, Reading { room, context, strays });
        let mut read = |out: &mut Vec<u8>| self.step.read(payload, &Path::Root, &mut reading, out);
        let outcome = if self.is_wrapped { as_field(0, out, read).map(|()| end_fields(out)) } else { read(out) };
        outcome.map_err(|reason| format!("in its `payload`, {reason}"))
    }
}

struct Reading<'a> {
    room: Room,
    context: &'a mut Context,
    strays: &'a mut Strays,
}

impl Reading<'_> {
    fn check_room(&self, out: &[u8]) -> Result<(), String> {
        let most = self.room.most;
        if out.len() + self.strays.bytes() > most { Err(Limits::too_large(most)) } else { Ok(()) }
    }

    fn keep_stray(&mut self, path: &Path, key: &str, json: &str, out: &[u8]) -> Result<(), String> {
        self.context.ignored.note_path(&excerpt(key));
        self.strays.keep(&Path::Field(path, key), json);
        self.check_room(out)
    }
}

/// Visits the items of an array, or the keys and values of an object, up to the first error. Keys keep their quotes.
fn each_part<'a>(
    json: &'a str,
    mut visit: impl FnMut(Option<&'a str>, &'a str) -> Result<(), String>,
) -> Result<(), String> {
    let (mut outcome, mut scanner) = (Ok(()), Scanner::new(json, usize::MAX));
    let mut visit = |key, value| {
        if outcome.is_ok() {
            outcome = visit(key, value);
        }
    };
    let _already_checked = match scanner.peek() {
        b'[' => scanner.items(|item, _| visit(None, item)),
        _ => scanner.entries(|key, value, _| {
            let start = key.raw.as_ptr().addr() - json.as_ptr().addr();
            visit(Some(&json[start - 1..=start + key.raw.len()]), value);
        }),
    };
    outcome
}

/// Where keys are not strings, each entry of a map is an array of two.
fn pair(json: &str) -> Option<(&str, &str)> {
    let (mut parts, mut count) = ([""; 2], 0);
    let note = |_, part| {
        count += 1;
        parts.get_mut(count - 1).map(|place| *place = part).ok_or_else(String::new)
    };
    (json.starts_with('[') && each_part(json, note).is_ok() && count == 2).then_some(parts.into())
}

impl Step {
    fn read(&self, json: &str, path: &Path, reading: &mut Reading, out: &mut Vec<u8>) -> Result<bool, String> {
        let misfit = || format!("{} does not fit its schema", excerpt(json));
        match (self, json.as_bytes()[0]) {
            (_, b'n') => return Ok(false),
            (Self::Array(element), b'[') => {
                let mut index = -1;
                each_part(json, |_, item| {
                    index += 1;
                    reading.check_room(out)?;
                    as_item(out, |out| element.read(item, &Path::Item(path, Key::Number(index)), reading, out))
                })?;
            }
            (Self::Map(key, value), b'{' | b'[') => each_part(json, |name, part| {
                let (key_json, value_json) = name.map(|name| (name, part)).or_else(|| pair(part)).ok_or_else(misfit)?;
                let path = &Path::Item(path, Key::Text(key_json.trim_matches('"').as_bytes()));
                reading.check_room(out)?;
                as_item(out, |out| match key.read(key_json, path, reading, out)? {
                    true => value.read(value_json, path, reading, out),
                    false => Err(misfit()),
                })
            })?,
            (Self::Struct(indexes, fields), b'{') => {
                let (mut values, mut outcome) = (vec!["null"; fields.len()], Ok(()));
                let _already_checked = Scanner::new(json, usize::MAX).entries(|key, value, _| {
                    let key = key.text();
                    match indexes.get(&*key).map(|index| &mut values[usize::from(*index)]) {
                        _ if value == "null" || outcome.is_err() => {}
                        Some(known) if ["null", value].contains(known) => *known = value,
                        Some(_) => outcome = Err(format!("`{}` has two values", excerpt(&key))),
                        None => outcome = reading.keep_stray(path, &key, value, out),
                    }
                });
                outcome?;
                for (((name, step), value), index) in fields.iter().zip(values).zip(0..) {
                    as_field(index, out, |out| step.read(value, &Path::Field(path, name), reading, out))
                        .map_err(|reason| format!("`{}`: {reason}", excerpt(name)))?;
                }
                return Ok(end_fields(out));
            }
            _ => return self.read_scalar(json, reading.context, out).map(|()| true).ok_or_else(misfit),
        }
        out.push(END_OF_ITEMS);
        Ok(true)
    }

    fn read_scalar(&self, json: &str, context: &mut Context, out: &mut Vec<u8>) -> Option<()> {
        let Context { text: buffer, times, .. } = context;
        if let Self::VariableDecimal = self {
            let part = |name| search(name, json, 0).map(|found| &json[found.start..found.end]);
            return pack_text(
                &decimal_text(
                    &BASE64_STANDARD.decode(scalar_text(part("value")?, buffer)?).ok()?,
                    part("scale")?.parse().ok()?,
                )?,
                out,
            );
        }
        let (text, is_string) = (scalar_text(json, buffer), json.starts_with('"'));
        match self {
            Self::Plain(HiveType::String) => pack_text(text.unwrap_or(json), out),
            Self::Plain(HiveType::Float) => text?.parse::<f32>().ok().map(|value| out.extend(value.to_le_bytes())),
            Self::Plain(HiveType::Double) => text?.parse::<f64>().ok().map(|value| out.extend(value.to_le_bytes())),
            Self::Plain(hive_type) => pack_scalar(hive_type, text?, times, out),
            Self::Meant(Meaning::Count(count)) => count.pack(text?.parse().ok()?, times, out),
            Self::Meant(Meaning::Spelled(spelled)) => text.map(|text| spelled.pack(text, times, out)),
            Self::Meant(Meaning::Blob(blob)) if is_string => blob.pack(&BASE64_STANDARD.decode(text?).ok()?, out),
            Self::Meant(meaning @ Meaning::Blob(Blob::Decimal { .. })) => {
                pack_scalar(&meaning.hive_type(), text?, times, out)
            }
            _ => None,
        }
    }
}
