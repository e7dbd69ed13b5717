//! Chooses columns for the top-level fields of sampled records.

use std::collections::HashSet;

use super::decoder::{reserved_names, time_reader};
use super::fields::describe_collision;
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
        let mut fields = Vec::new();
        let Ok(mut scanner) = Scanner::for_record(record, self.limits.depth) else { return Ok(None) };
        let _already_checked = scanner.entries(|key, written, value| {
            let key = key.text();
            let (name, lower_case) = (valid_name(&key), key.to_lowercase());
            if written != "null" && !self.taken.contains(&name) && !self.taken.contains(&lower_case) {
                fields.push((name, lower_case, key, value));
            }
        });
        let mut keys: Vec<_> = fields.iter().map(|(name, lower_case, key, _)| (name, lower_case, key)).collect();
        keys.sort_unstable();
        if let Some([one, other]) = keys.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1) {
            return Ok(Some(describe_collision(one.0, one.2, other.2)));
        }
        self.records += 1;
        let time_path = Some(self.partitioning.time_field.as_str());
        let sighting = Sighting { record: self.records, nesting: 0, time_path, times: &self.times };
        for (name, _, key, mut value) in fields {
            let _already_checked = self.members.entry(name, &key).shape.observe(&mut value, sighting.below(Some(&key)));
            check_count(self.members.list.len(), self.limits.columns.min(MAX_COLUMNS))?;
        }
        Ok(None)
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
