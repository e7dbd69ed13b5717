//! Packs the payload of Kafka Connect's JSON envelope in the Hive types that its schema stands for.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::json_text::{Scanner, items, members, scalar_text, utf8, value_at};
use super::row::{Context, Key, Path, pack_scalar};
use super::typed::{
    Blob, CompiledSchema, LogicalType, SchemaReader, SizeLimit, VARIABLE_DECIMAL, count_type, decimal_text,
};
use crate::model::row::{END_OF_ITEMS, as_field, as_item, end_fields, pack_text};
use crate::model::{Column, HiveType, Limits};
use crate::quoting::excerpt;

/// The schema and the payload of a record that has just those two.
pub fn parts(record: &[u8], depth: usize) -> Option<(&str, &str)> {
    let (mut scanner, mut found, mut has_others) = (Scanner::for_record(record, depth).ok()?, (None, None), false);
    let entries = scanner.entries(|key, value, _| match key.raw {
        "schema" if value == "null" || value.starts_with('{') => found.0 = Some(value),
        "payload" => found.1 = Some(value),
        _ => has_others = true,
    });
    found.0.zip(found.1).filter(|_| !has_others && entries.and(scanner.end()).is_ok())
}

pub fn reader(schema: &str) -> Result<CompiledSchema, String> {
    let planned = serde_json::from_str(schema).map_err(|error| error.to_string()).and_then(|it| plan(&it, &mut 0));
    let (root, hive_type) = planned.map_err(|reason| format!("in its `schema`, {reason}"))?;
    Ok((Box::new(root), hive_type))
}

enum Step {
    Plain(HiveType),
    Logical(LogicalType),
    VariableDecimal,
    Array(Box<Step>),
    Map(Box<Step>, Box<Step>),
    Struct(HashMap<String, u16>, Vec<(String, Step)>),
}

fn plan(schema: &Value, types: &mut usize) -> Result<(Step, HiveType), String> {
    let (name, fields) =
        (schema["name"].as_str().unwrap_or_default(), schema["fields"].as_array().map_or(&[][..], Vec::as_slice));
    count_type(types, fields.len())?;
    if let Some(logical) = LogicalType::of_connect(name, &schema["parameters"]) {
        return Ok((Step::Logical(logical.clone()), logical.hive_type()));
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
                let name = field["field"].as_str().filter(|name| !name.is_empty()).ok_or("a field has no name")?;
                let (step, hive_type) = plan(field, types)?;
                steps.push((name.to_owned(), step));
                columns.push(Column::new(name, hive_type));
            }
            let indexes = steps.iter().map(|(name, _)| name.clone()).zip(0..).collect();
            return Ok((Step::Struct(indexes, steps), HiveType::Struct(columns)));
        }
        other => return Err(format!("`{}` is not one of Connect's types", excerpt(other))),
    };
    Ok((Step::Plain(plain.clone()), plain))
}

impl SchemaReader for Step {
    /// `payload` is valid JSON.
    fn read(&self, payload: &[u8], limit: SizeLimit, context: &mut Context, out: &mut Vec<u8>) -> Result<bool, String> {
        let outcome = self.pack(utf8(payload)?, &Path::Root, limit, context, out);
        outcome.map_err(|reason| format!("in its `payload`, {reason}"))
    }
}

fn check_size(limit: SizeLimit, context: &Context, out: &[u8]) -> Result<(), String> {
    if out.len() + context.unknown.bytes() > limit.most { Err(Limits::too_large(limit.most)) } else { Ok(()) }
}

/// The key, with any quotes, and the value of each entry of a map. Where keys are not strings, it is an array of pairs.
fn entries(json: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    let quoted = |raw: &str| {
        let start = raw.as_ptr().addr() - json.as_ptr().addr();
        &json[start - 1..=start + raw.len()]
    };
    let pair = |entry| <[_; 2]>::try_from(Vec::from_iter(items(entry).take(3))).ok().map(Into::into);
    members(json).map(move |(key, value, _)| Some((quoted(key.raw), value))).chain(items(json).map(pair))
}

impl Step {
    fn pack(
        &self,
        json: &str,
        path: &Path,
        limit: SizeLimit,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) -> Result<bool, String> {
        let misfit = || format!("{} does not fit its schema", excerpt(json));
        match (self, json.as_bytes()[0]) {
            (_, b'n') => return Ok(false),
            (Self::Array(element), b'[') => {
                for (item, index) in items(json).zip(0..) {
                    check_size(limit, context, out)?;
                    as_item(out, |out| element.pack(item, &Path::Item(path, Key::Number(index)), limit, context, out))?;
                }
            }
            (Self::Map(key, value), b'{' | b'[') => {
                for entry in entries(json) {
                    let (key_json, value_json) = entry.ok_or_else(misfit)?;
                    let path = &Path::Item(path, Key::Text(key_json.trim_matches('"').as_bytes()));
                    check_size(limit, context, out)?;
                    as_item(out, |out| match key.pack(key_json, path, limit, context, out)? {
                        true => value.pack(value_json, path, limit, context, out),
                        false => Err(misfit()),
                    })?;
                }
            }
            (Self::Struct(indexes, fields), b'{') => {
                let mut values = vec!["null"; fields.len()];
                for (key, value, _) in members(json).filter(|(_, value, _)| *value != "null") {
                    let key = key.text();
                    match indexes.get(&*key).map(|index| &mut values[usize::from(*index)]) {
                        Some(known) if ["null", value].contains(known) => *known = value,
                        Some(_) => return Err(format!("`{}` has two values", excerpt(&key))),
                        None => {
                            context.ignored.note_path(&excerpt(&key));
                            context.unknown.keep(&Path::Field(path, &key), value);
                            check_size(limit, context, out)?;
                        }
                    }
                }
                for (((name, step), value), index) in fields.iter().zip(values).zip(0..) {
                    as_field(index, out, |out| step.pack(value, &Path::Field(path, name), limit, context, out))
                        .map_err(|reason| format!("`{}`: {reason}", excerpt(name)))?;
                }
                return Ok(end_fields(out));
            }
            _ => return self.pack_scalar(json, context, out).map(|()| true).ok_or_else(misfit),
        }
        out.push(END_OF_ITEMS);
        Ok(true)
    }

    fn pack_scalar(&self, json: &str, context: &mut Context, out: &mut Vec<u8>) -> Option<()> {
        let Context { text: buffer, times, .. } = context;
        if let Self::VariableDecimal = self {
            let digits = BASE64_STANDARD.decode(scalar_text(value_at(json, "value")?, buffer)?).ok()?;
            return pack_text(&decimal_text(&digits, value_at(json, "scale")?.parse().ok()?)?, out);
        }
        let (text, is_string) = (scalar_text(json, buffer), json.starts_with('"'));
        match self {
            Self::Plain(HiveType::String) => pack_text(text.unwrap_or(json), out),
            Self::Plain(HiveType::Float) => text?.parse::<f32>().ok().map(|value| out.extend(value.to_le_bytes())),
            Self::Plain(HiveType::Double) => text?.parse::<f64>().ok().map(|value| out.extend(value.to_le_bytes())),
            Self::Plain(hive_type) => pack_scalar(hive_type, text?, times, out),
            Self::Logical(LogicalType::Count(count)) => count.pack(text?.parse().ok()?, times, out),
            Self::Logical(LogicalType::Spelled(spelled)) => text.map(|text| spelled.pack(text, times, out)),
            Self::Logical(LogicalType::Blob(blob)) if is_string => blob.pack(&BASE64_STANDARD.decode(text?).ok()?, out),
            Self::Logical(logical @ LogicalType::Blob(Blob::Decimal { .. })) => {
                pack_scalar(&logical.hive_type(), text?, times, out)
            }
            _ => None,
        }
    }
}
