//! Writes a JSON record anew as its mapping has it.

use std::borrow::Cow;

use super::mapping::{Filter, Mapping, OPERATION, check_new_names};
use super::names::describe_collision;
use super::paths::{same_but_for_case, search};
use super::scanner::Scanner;
use crate::model::excerpt;

/// A record as sent, which is valid JSON.
pub struct Envelope<'a> {
    text: &'a str,
    mapping: &'a Mapping,
    row: Option<&'a str>,
    /// That of a change which Debezium has captured.
    operation: Option<&'a str>,
}

fn at<'a>(object: &'a str, path: &str) -> Option<&'a str> {
    if path.is_empty() {
        return Some(object);
    }
    search(path, object, 0).map(|found| &object[found.start..found.end]).filter(|json| *json != "null")
}

impl<'a> Envelope<'a> {
    pub fn new(record: &'a [u8], mapping: &'a Mapping, depth: usize) -> Result<Self, String> {
        let mut scanner = Scanner::for_record(record, depth)?;
        let text = scanner
            .skip()
            .and_then(|text| scanner.end().map(|()| text))
            .map_err(|syntax| scanner.explain(syntax, depth))?;
        let beside = |name| at(text, &mapping.beside_after(name)?);
        let operation = beside("op");
        Ok(Self {
            text,
            mapping,
            operation,
            row: at(text, &mapping.record_path).or_else(|| beside("before").filter(|_| operation.is_some())),
        })
    }

    /// The value, if not null, at a path in the record as sent. A deleted row stands in for the row after the change.
    pub fn at(&self, path: &str) -> Option<&'a str> {
        match self.mapping.in_row(path) {
            inner if inner != path => at(self.row?, inner),
            _ => at(self.text, path),
        }
    }
}

pub fn reshape(envelope: &Envelope, mapping: &Mapping, out: &mut String) -> Result<(), String> {
    let path = &mapping.record_path;
    let row = envelope
        .row
        .or(envelope.operation.map(|_| "{}"))
        .ok_or_else(|| format!("it has nothing at --record-path `{path}`"))?;
    if !row.starts_with('{') {
        return Err(format!("at --record-path `{path}` it has {}, which is not an object", excerpt(row)));
    }
    out.clear();
    out.push('{');
    let lifted = Vec::from_iter(
        mapping
            .lifts
            .iter()
            .filter_map(|lift| Some((lift, at(if lift.is_in_envelope { envelope.text } else { row }, &lift.path)?))),
    );
    let moved = lifted.iter().map(|(lift, _)| (lift.path.as_str().into(), lift.name.as_str()));
    write_fields(row, &mapping.filter(), moved.collect(), out)?;
    for (lift, value) in lifted {
        write_field(&serde_json::Value::from(&*lift.name).to_string(), value, &mapping.filter_in(lift), out)?;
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
        let _already_checked = Scanner::new(object, usize::MAX).entries(|key, value, _| {
            let name = filter.field(&key.text()).and_then(|(name, _)| name).filter(|_| value != "null");
            moved.extend(name.map(|name| (key.text(), name)));
        });
    }
    let mut outcome = check_new_names(moved.iter().map(|(key, name)| (&**key, *name)));
    let _already_checked = Scanner::new(object, usize::MAX).entries(|key, value, _| {
        let text = key.text();
        let Some((name, inner)) = filter.field(&text).filter(|_| outcome.is_ok()) else { return };
        outcome = match (name, moved.iter().find(|(_, new)| same_but_for_case(new, name.unwrap_or(&text)))) {
            (Some(_), _) | (_, Some(_)) if value == "null" => Ok(()),
            (Some(name), _) => write_field(&serde_json::Value::from(name).to_string(), value, &inner, out),
            (None, Some((rival, name))) => Err(describe_collision(name, rival, &text)),
            (None, None) => {
                let start = out.len();
                out.extend(["\"", key.raw, "\":"]);
                end_field(start, value, &inner, out)
            }
        };
    });
    outcome
}

fn write_field(quoted_name: &str, value: &str, filter: &Filter, out: &mut String) -> Result<(), String> {
    let start = out.len();
    out.extend([quoted_name, ":"]);
    end_field(start, value, filter, out)
}

/// Takes back the name at `start` if nothing of the value is kept.
fn end_field(start: usize, value: &str, filter: &Filter, out: &mut String) -> Result<(), String> {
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
            let mut outcome = Ok(true);
            out.push('[');
            let _already_checked = Scanner::new(value, usize::MAX).items(|item, _| {
                let start = out.len();
                match write_value(item, filter, out) {
                    Ok(true) => {}
                    Ok(false) => out.replace_range(start.., "null"),
                    collision => outcome = collision,
                }
                out.push(',');
            });
            close(']', out);
            outcome
        }
        _ => {
            out.push_str(value);
            Ok(filter.is_included())
        }
    }
}
