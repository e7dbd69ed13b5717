//! What records have inside a column that its type lacks: fields of structs, and room for larger integers.

use std::collections::BTreeMap;

use super::shape::{MAX_NESTING, MAX_STRUCT_FIELDS, Members, Position};
use crate::decode::json_text::{Scanner, items, members};
use crate::model::{Column, HiveType, valid_name};

#[derive(Default)]
pub struct InnerGrowth {
    /// The most that an integer here has needed.
    bits: u32,
    new: Members,
    /// By the index of a struct's field; the items of an array or a map are at 0.
    inner: BTreeMap<usize, InnerGrowth>,
}

impl InnerGrowth {
    pub fn observe_number(&mut self, text: &str) {
        let bits = |number: i64| 65 - number.leading_zeros().max(number.leading_ones());
        self.bits = self.bits.max(text.parse().map_or(0, bits));
    }

    /// `json` is valid.
    pub fn observe(&mut self, hive_type: &HiveType, json: &str, position: Position) {
        let mut item =
            |item_type, json| self.inner.entry(0).or_default().observe(item_type, json, position.below(None));
        match hive_type {
            HiveType::Array(element) => items(json).for_each(|value| item(element, value)),
            HiveType::Map(_, item_type) => members(json).for_each(|(_, value, _)| item(item_type, value)),
            HiveType::Struct(fields) => {
                members(json).for_each(|(key, value, _)| self.observe_field(fields, &key.text(), value, position))
            }
            _ => self.observe_number(json),
        }
    }

    fn observe_field(&mut self, fields: &[Column], key: &str, json: &str, position: Position) {
        let (name, lower, position) = (valid_name(key), key.to_lowercase(), position.below(Some(key)));
        match fields.iter().position(|field| field.name == name || field.name == lower) {
            Some(index) => self.inner.entry(index).or_default().observe(&fields[index].hive_type, json, position),
            None if json == "null" || position.nesting > MAX_NESTING => {}
            // Past so many, the keys are likely data.
            None if fields.len() + self.new.list.len() >= MAX_STRUCT_FIELDS && !self.new.has(&name) => {}
            None => _ = self.new.entry(name, key).shape.observe(&mut Scanner::new(json, usize::MAX), position),
        }
    }

    pub fn grow(self, hive_type: &mut HiveType, records: u64, time_may_default: bool) {
        match hive_type {
            HiveType::Array(item) | HiveType::Map(_, item) => {
                self.inner.into_values().for_each(|inner| inner.grow(item, records, time_may_default))
            }
            HiveType::Struct(fields) => {
                self.inner
                    .into_iter()
                    .for_each(|(index, inner)| inner.grow(&mut fields[index].hive_type, records, time_may_default));
                fields.extend(self.new.into_columns(records, time_may_default));
            }
            _ if hive_type.integer_bits().is_some_and(|bits| bits < self.bits) => {
                *hive_type = if self.bits <= 32 { HiveType::Int } else { HiveType::BigInt };
            }
            _ => {}
        }
    }
}
