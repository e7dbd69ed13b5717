//! Writes a JSON record anew as its mapping has it.

use std::borrow::Cow;

use serde_json::Value;

use super::mapping::{Filter, Mapping, OPERATION, check_new_names, in_payload};
use crate::decode::json_text::{Scanner, is_json, items, members, nested_json, same_but_for_case, value_at};
use crate::decode::row::describe_collision;
use crate::model::{Decoding, MAX_TYPE_DEPTH};
use crate::quoting::excerpt;

/// A record as sent, which is valid JSON.
pub struct Envelope<'a> {
    text: &'a str,
    mapping: &'a Mapping,
    row: Option<Cow<'a, str>>,
    /// That of a change which Debezium has captured.
    operation: Option<&'a str>,
}

fn at<'a>(object: &'a str, path: &str) -> Option<&'a str> {
    if path.is_empty() {
        return Some(object);
    }
    value_at(object, path).filter(|json| *json != "null")
}

/// A schema's payload has lost the envelope that a path may still begin with.
fn in_envelope<'a>(text: &'a str, path: &str) -> Option<&'a str> {
    at(text, path).or_else(|| at(text, Some(in_payload(path)).filter(|inner| !inner.is_empty() && *inner != path)?))
}

impl<'a> Envelope<'a> {
    pub fn new(record: &'a [u8], mapping: &'a Mapping, depth: usize) -> Result<Self, String> {
        let mut scanner = Scanner::for_record(record, depth)?;
        let text = scanner
            .skip()
            .and_then(|text| scanner.end().map(|()| text))
            .map_err(|syntax| scanner.explain(syntax, depth))?;
        let beside = |name| in_envelope(text, &mapping.beside_after(name)?);
        let operation = beside("op");
        let row = in_envelope(text, &mapping.record_path).or_else(|| beside("before").filter(|_| operation.is_some()));
        // Debezium's connector for MongoDB sends the document as a string.
        let unquoted = |row| nested_json(row).filter(|json| is_json(json, depth)).map_or(Cow::from(row), Cow::from);
        Ok(Self { text, mapping, operation, row: row.map(unquoted) })
    }

    /// Whether it has a row, or is a change that has none.
    pub fn has_row(&self) -> bool {
        self.row.as_ref().map_or(self.operation.is_some(), |row| row.starts_with('{'))
    }

    /// The value, if not null, at a path in the record as sent. A deleted row stands in for the row after the change.
    pub fn at(&self, path: &str) -> Option<&str> {
        match self.mapping.in_row(path) {
            inner if inner != path => at(self.row.as_ref()?, inner),
            _ => in_envelope(self.text, path),
        }
    }
}

/// A JSON object without the value at `path`. None if nothing is left.
pub fn without_path(json: &str, path: &str) -> Option<String> {
    let mapping = Mapping::new(&Decoding { exclude: Some(vec![path.into()]), ..Decoding::default() });
    reshaped(json.as_bytes(), &mapping, usize::MAX).ok().filter(|out| out != "{}")
}

/// The row that `mapping` makes of a record.
pub fn reshaped(record: &[u8], mapping: &Mapping, depth: usize) -> Result<String, String> {
    let mut row = String::new();
    reshape(&Envelope::new(record, mapping, depth)?, &mut row).map(|()| row)
}

/// Likewise, into a buffer that is used again.
pub fn reshape(envelope: &Envelope, out: &mut String) -> Result<(), String> {
    let (mapping, path) = (envelope.mapping, &envelope.mapping.record_path);
    let row = envelope
        .row
        .as_deref()
        .or(envelope.operation.map(|_| "{}"))
        .ok_or_else(|| format!("it has nothing at --record-path `{path}`"))?;
    if !row.starts_with('{') {
        return Err(format!("at --record-path `{path}` it has {}, which is not an object", excerpt(row)));
    }
    out.clear();
    out.push('{');
    let lifted = Vec::from_iter(mapping.lifts.iter().filter_map(|lift| {
        Some((lift, if lift.is_in_envelope { in_envelope(envelope.text, &lift.path) } else { at(row, &lift.path) }?))
    }));
    let moved = lifted.iter().map(|(lift, _)| (lift.path.as_str().into(), lift.name.as_str()));
    write_fields(row, &mapping.filter(), moved.collect(), out)?;
    for (lift, value) in lifted {
        write_field(&[&Value::from(&*lift.name).to_string()], value, &mapping.filter_in(lift), out)?;
    }
    if let Some(operation) = envelope.operation {
        out.extend(["\"", OPERATION, "\":", operation]);
    }
    close('}', out);
    Ok(())
}

fn close(bracket: char, out: &mut String) {
    out.truncate(out.len() - usize::from(out.ends_with(',')));
    out.push(bracket);
}

/// Ends each field with a comma. `moved` has the old and the new name of each value that is lifted to this object.
fn write_fields<'a>(
    object: &'a str,
    filter: &Filter<'a>,
    mut moved: Vec<(Cow<'a, str>, &'a str)>,
    out: &mut String,
) -> Result<(), String> {
    if filter.renames() {
        for (key, ..) in members(object).filter(|(_, value, _)| *value != "null") {
            moved.extend(filter.field(&key.text()).and_then(|(name, _)| Some((key.text(), name?))));
        }
    }
    check_new_names(moved.iter().map(|(key, name)| (&**key, *name)))?;
    for (key, value, _) in members(object) {
        let text = key.text();
        let Some((name, inner)) = filter.field(&text) else { continue };
        match (name, moved.iter().find(|(_, new)| same_but_for_case(new, name.unwrap_or(&text)))) {
            (Some(_), _) | (_, Some(_)) if value == "null" => {}
            (Some(name), _) => write_field(&[&Value::from(name).to_string()], value, &inner, out)?,
            (None, Some((rival, name))) => return Err(describe_collision(name, rival, &text)),
            (None, None) => write_field(&["\"", key.raw, "\""], value, &inner, out)?,
        }
    }
    Ok(())
}

/// `name` is the pieces of a JSON string. It is taken back if nothing of the value is kept.
fn write_field(name: &[&str], value: &str, filter: &Filter, out: &mut String) -> Result<(), String> {
    let start = out.len();
    out.extend(name.iter().copied().chain([":"]));
    write_value(value, filter, out).map(|is_kept| if is_kept { out.push(',') } else { out.truncate(start) })
}

/// False if nothing of it is kept.
fn write_value(value: &str, filter: &Filter, out: &mut String) -> Result<bool, String> {
    let start = out.len();
    match value.as_bytes()[0] {
        b'{' if !filter.is_plain() => {
            out.push('{');
            write_fields(value, filter, Vec::new(), out)?;
            close('}', out);
            Ok(out.len() > start + 2)
        }
        b'[' if !filter.is_plain() => {
            out.push('[');
            for item in items(value) {
                let start = out.len();
                if !write_value(item, filter, out)? {
                    out.replace_range(start.., "null");
                }
                out.push(',');
            }
            close(']', out);
            Ok(true)
        }
        // An excluded field must not get through inside a string.
        b'"' if let Some((path, json)) = filter.changed_path().and_then(|path| Some((path, nested_json(value)?))) => {
            if !is_json(&json, MAX_TYPE_DEPTH) {
                return Err(format!("`{path}` cannot be looked for in a string that holds broken JSON"));
            }
            let mut inner = String::new();
            let is_kept = write_value(&json, filter, &mut inner)?;
            out.push_str(&Value::from(inner).to_string());
            Ok(is_kept)
        }
        _ => {
            out.push_str(value);
            Ok(filter.is_included())
        }
    }
}
