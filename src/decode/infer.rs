//! Chooses columns for the top-level fields of sampled records.

use std::collections::{HashMap, HashSet};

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
        Ok(Self { partitioning, limits, times, taken, members: Members::default(), records: 0 })
    }

    /// Takes note of a record that a decoder has accepted, unless there is a reason to reject it: two of its new keys
    /// would share a column.
    pub fn observe(&mut self, record: &[u8]) -> Result<Option<String>> {
        let Ok(start) = Scanner::for_record(record, self.limits.depth) else { return Ok(None) };
        let limit = self.limits.columns.min(MAX_COLUMNS);
        let new_name = |key: &str, written: &str| {
            let name = (written != "null").then(|| valid_name(key))?;
            (!self.taken.contains(&name) && !self.taken.contains(&key.to_lowercase())).then_some(name)
        };

        let (mut first_keys, mut collision) = (HashMap::new(), None);
        let _already_checked = { start }.entries(|key, written, _| {
            let key = key.text();
            if first_keys.len() <= limit
                && let Some(name) = new_name(&key, written)
            {
                let first = first_keys.entry(name).or_insert_with(|| key.clone());
                if collision.is_none() && !same_but_for_case(first, &key) {
                    collision = Some(describe_collision(&valid_name(&key), first, &key));
                }
            }
        });
        if collision.is_some() {
            return Ok(collision);
        }
        check_count(first_keys.len(), limit)?;

        self.records += 1;
        let time_path = Some(self.partitioning.time_field.as_str());
        let sighting = Sighting { record: self.records, nesting: 0, time_path, times: &self.times };
        let _already_checked = { start }.entries(|key, written, mut value| {
            let key = key.text();
            if let Some(name) = new_name(&key, written) {
                let shape = &mut self.members.entry(name, &key).shape;
                let _already_checked = shape.observe(&mut value, sighting.below(Some(&key)));
            }
        });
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
