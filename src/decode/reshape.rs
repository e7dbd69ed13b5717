//! Writes a JSON record anew as its mapping has it.

use super::mapping::{Filter, Mapping, OPERATION};
use super::paths::search;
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
    write_fields(row, &mapping.filter(), out);
    let lifted = mapping
        .lifts
        .iter()
        .map(|lift| (&*lift.name, at(if lift.is_in_envelope { envelope.text } else { row }, &lift.path)));
    for (name, value) in lifted.chain([(OPERATION, envelope.operation)]) {
        if let Some(value) = value {
            out.extend([&serde_json::Value::from(name).to_string(), ":", value, ","]);
        }
    }
    close('}', out);
    Ok(())
}

fn close(bracket: char, out: &mut String) {
    out.truncate(out.len() - usize::from(out.ends_with(',')));
    out.push(bracket);
}

/// Ends each field with a comma.
fn write_fields(object: &str, filter: &Filter, out: &mut String) {
    let _already_checked = Scanner::new(object, usize::MAX).entries(|key, value, _| {
        let (start, Some((name, inner))) = (out.len(), filter.field(&key.text())) else { return };
        match name {
            Some(name) => out.extend([&serde_json::Value::from(name).to_string(), ":"]),
            None => out.extend(["\"", key.raw, "\":"]),
        }
        if write_value(value, &inner, out) { out.push(',') } else { out.truncate(start) }
    });
}

/// False if nothing of it is kept.
fn write_value(value: &str, filter: &Filter, out: &mut String) -> bool {
    let start = out.len();
    match value.as_bytes()[0] {
        b'{' if !filter.is_plain() => {
            out.push('{');
            write_fields(value, filter, out);
            close('}', out);
            out.len() > start + 2
        }
        b'[' if !filter.is_plain() => {
            out.push('[');
            let _already_checked = Scanner::new(value, usize::MAX).items(|item, _| {
                let start = out.len();
                if !write_value(item, filter, out) {
                    out.replace_range(start.., "null");
                }
                out.push(',');
            });
            close(']', out);
            true
        }
        _ => {
            out.push_str(value);
            filter.is_included()
        }
    }
}
