//! Chooses columns for the top-level fields of sampled records.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::decoder::{reserved_names, time_reader};
use super::fields::describe_collision;
use super::paths::same_but_for_case;
use super::scanner::Scanner;
use super::shape::{Members, Sighting};
use crate::error::{Error, Result};
use crate::model::{Column, HiveType, Limits, Partitioning, TimeReader, valid_name};

/// A packed row numbers its fields in 16 bits, and keeps one number for its end.
const MAX_COLUMNS: usize = u16::MAX as usize;

pub struct Inference<'a> {
    partitioning: &'a Partitioning,
    limits: Limits,
    times: TimeReader,
    /// Names that need no column, or cannot have one.
    taken: HashSet<String>,
    members: Members,
    records: u64,
    /// How many new fields the last record had.
    width: usize,
}

impl<'a> Inference<'a> {
    /// Looks for columns to put after `existing`.
    pub fn new(
        existing: &[Column],
        partitioning: &'a Partitioning,
        kafka_columns: bool,
        limits: Limits,
    ) -> Result<Self> {
        let names = existing.iter().map(|column| column.name.clone());
        let taken = names.chain(reserved_names(partitioning, kafka_columns).into_keys()).collect();
        let times = time_reader(partitioning)?;
        Ok(Self { partitioning, limits, times, taken, members: Members::default(), records: 0, width: 0 })
    }

    /// Takes note of a record that a decoder has accepted, unless there is a reason to reject it: two of its new keys
    /// would share a column.
    pub fn observe(&mut self, record: &[u8]) -> Result<Option<String>> {
        let Ok(start) = Scanner::for_record(record, self.limits.depth) else { return Ok(None) };
        let limit = self.limits.columns.min(MAX_COLUMNS);
        let is_taken = |name: &str| self.taken.contains(name);
        let (mut fields, mut first_keys, mut collision) = (Vec::new(), HashMap::with_capacity(self.width), None);
        let _already_checked = { start }.entries(|key, written, value| {
            if written == "null" || first_keys.len() > limit {
                return;
            }
            let key = key.text();
            let name = valid_name(&key);
            // Someone else's table may have names that we would not have made.
            if is_taken(&name) || (!name.eq_ignore_ascii_case(&key) && is_taken(&key.to_lowercase())) {
                return;
            }
            let first = first_keys.entry(name.clone()).or_insert_with(|| key.clone());
            if collision.is_none() && !same_but_for_case(first, &key) {
                collision = Some(describe_collision(&name, first, &key));
            }
            fields.push((name, key, value));
        });
        if collision.is_some() {
            return Ok(collision);
        }
        check_count(first_keys.len(), limit)?;

        (self.records, self.width) = (self.records + 1, first_keys.len());
        let time_path = Some(self.partitioning.time_field.as_str());
        let sighting = Sighting { record: self.records, nesting: 0, time_path, times: &self.times };
        for (name, key, mut value) in fields {
            let _already_checked = self.members.entry(name, &key).shape.observe(&mut value, sighting.below(Some(&key)));
        }
        check_count(self.members.list.len(), limit).map(|()| None)
    }

    pub fn columns(self) -> Vec<Column> {
        let members = self.members.list.into_iter();
        let uses_time = self.partitioning.uses_time();
        members.map(|member| Column::new(member.name, member.shape.into_type(self.records, uses_time))).collect()
    }
}

fn nested_fields(hive_type: &HiveType) -> usize {
    match hive_type {
        HiveType::Array(item) | HiveType::Map(_, item) => nested_fields(item),
        HiveType::Struct(fields) => count_columns(fields),
        _ => 0,
    }
}

fn count_columns(columns: &[Column]) -> usize {
    columns.iter().map(|column| 1 + nested_fields(&column.hive_type)).sum()
}

fn check_count(count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let advice = "name the columns to keep with --columns";
    Err(Error::failed(format!(
        "the table would have more than {limit} columns, counting the fields of structs (--max-columns)"
    ))
    .next(match limit {
        MAX_COLUMNS => format!("{advice}: --max-columns cannot go higher"),
        _ => format!("raise --max-columns, or {advice}"),
    }))
}

/// Refuses more than `limit` columns, counting the fields of structs, or more than a packed row can number.
pub fn check_column_count(columns: &[Column], limit: usize) -> Result<()> {
    check_count(count_columns(columns), limit.min(MAX_COLUMNS))
}
