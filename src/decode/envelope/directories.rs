//! Adds the `KEY=VALUE` directories above a file to each of its records, so that all later steps take them for fields.

use serde_json::Value;

use super::mapping::{Lift, Mapping};
use crate::decode::json_text::{Scanner, made_strict, scalar_text};
use crate::model::row::{Cursor, END_OF_FIELDS, append_text_field};
use crate::model::{Column, DirectoryFields, HiveType, valid_name};
use crate::spelling::plain_text;

#[derive(Default)]
pub struct Directories {
    pub as_listed: DirectoryFields,
    fields: Vec<Field>,
    /// Whether the row is below the record's top, from where the second names are lifted into it.
    are_lifted: bool,
}

struct Field {
    key: String,
    value: String,
    /// Its name where a record has another value under `key`. None if the user leaves `key` out.
    second_name: Option<String>,
}

/// A field that a record gains.
pub struct Added {
    pub name: String,
    pub value: String,
    /// The place of the record's own field that makes it needless, if that has the same value.
    pub unless_in: Option<usize>,
}

impl Directories {
    pub fn new(listed: &DirectoryFields, mapping: &mut Mapping) -> Self {
        let (mut fields, are_lifted) = (Vec::new(), !mapping.record_path.is_empty());
        for (key, value) in listed {
            let kept = mapping.filter().field(key).map(|(name, _)| name.unwrap_or(key).to_owned());
            let second_name = kept.as_ref().map(|_| format!("directory_{}", valid_name(key)));
            if are_lifted && let Some((name, path)) = kept.zip(second_name.clone()) {
                mapping.lifts.push(Lift { path, is_in_envelope: true, name });
            }
            fields.push(Field { key: key.clone(), value: value.clone(), second_name });
        }
        Self { as_listed: listed.clone(), fields, are_lifted }
    }

    /// What is added to a record whose own fields have these names.
    pub fn beside(&self, names: &[impl AsRef<str>]) -> Vec<Added> {
        let place = |key: &str| names.iter().position(|name| share_a_column(name.as_ref(), key));
        let mut added = Vec::new();
        for Field { key, value, second_name } in &self.fields {
            let own = place(key);
            let mut add = |name: &String, unless_in| {
                added.push(Added { name: name.clone(), value: value.clone(), unless_in });
            };
            if own.is_none() {
                add(key, None);
            }
            // A reject that was kept as JSON has the second name already.
            match second_name {
                Some(name) if self.are_lifted => add(name, place(name)),
                Some(name) if own.is_some() => add(name, place(name).or(own)),
                _ => {}
            }
        }
        added
    }

    /// `buffer` is for the longer text.
    #[inline(always)]
    pub fn add_to_json<'a>(&self, json: &'a [u8], depth: usize, buffer: &'a mut String) -> &'a [u8] {
        if !self.fields.is_empty() && self.write_json(json, depth, buffer).is_some() { buffer.as_bytes() } else { json }
    }

    /// None for what is no object, and so a reject.
    #[inline(never)]
    fn write_json(&self, json: &[u8], depth: usize, out: &mut String) -> Option<()> {
        let (mut scanner, mut names, mut values) = (Scanner::for_record(json, depth).ok()?, Vec::new(), Vec::new());
        let mut has_fields = false;
        let scanned = scanner.entries(|key, value, _| {
            let name = key.text();
            has_fields = true;
            let is_rival = |it: &Field| share_a_column(&name, &it.key) || it.second_name.as_deref() == Some(&name);
            if self.fields.iter().any(is_rival) {
                names.push(name);
                values.push(value);
            }
        });
        if scanned.and_then(|()| scanner.end()).is_err() {
            return self.write_json(made_strict(json, depth)?.as_bytes(), depth, out);
        }
        out.clear();
        out.push_str(scanner.since(0).trim_ascii_end().strip_suffix('}')?);
        for Added { name, value, unless_in } in self.beside(&names) {
            if unless_in.is_none_or(|own| scalar_text(values[own], &mut String::new()) != Some(&value)) {
                let comma = if std::mem::replace(&mut has_fields, true) { "," } else { "" };
                out.extend([comma, &Value::from(name).to_string(), ":", &Value::from(value).to_string()]);
            }
        }
        out.push('}');
        Some(())
    }

    /// Adds the fields to the type of a schema's records.
    pub fn add_to_type(&self, record: &mut HiveType) -> AddedToPacked {
        let Some(HiveType::Struct(fields)) = Some(record).filter(|_| !self.fields.is_empty()) else {
            return AddedToPacked::default();
        };
        let (own, added) = (fields.clone(), self.beside(&Vec::from_iter(fields.iter().map(|field| &field.name))));
        fields.extend(added.iter().map(|field| Column::new(&field.name, HiveType::String)));
        AddedToPacked { own, added }
    }
}

#[inline]
fn share_a_column(one: &str, other: &str) -> bool {
    let folded = |byte: u8| if byte.is_ascii_alphanumeric() { byte.to_ascii_lowercase() } else { b'_' };
    match one.is_ascii() && other.is_ascii() {
        true => one.len() == other.len() && one.bytes().map(folded).eq(other.bytes().map(folded)),
        false => valid_name(one) == valid_name(other),
    }
}

#[derive(Default)]
pub struct AddedToPacked {
    own: Vec<Column>,
    added: Vec<Added>,
}

impl AddedToPacked {
    /// Adds the values to a record that is packed in its schema's own types.
    #[inline]
    pub fn add_to(&self, packed: &mut Vec<u8>) {
        for (field, index) in self.added.iter().zip(self.own.len() as u16..END_OF_FIELDS) {
            if field.unless_in.is_none_or(|own| self.text_at(own, packed).as_ref() != Some(&field.value)) {
                append_text_field(index, &field.value, packed);
            }
        }
    }

    /// None unless the field is a string or an integer.
    fn text_at(&self, place: usize, packed: &[u8]) -> Option<String> {
        let mut cursor = Cursor(packed);
        loop {
            let index = cursor.field()?;
            match &self.own.get(index)?.hive_type {
                other if index != place => cursor.skip(other),
                own if *own == HiveType::String || own.integer_bits().is_some() => return plain_text(own, cursor),
                _ => return None,
            }
        }
    }
}
