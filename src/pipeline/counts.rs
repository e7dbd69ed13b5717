//! What batches have added to a table.

use std::collections::{BTreeMap, BTreeSet};

/// The fields are those of [`TableLoad`](crate::TableLoad).
#[derive(Default)]
pub struct Counts {
    pub rows: u64,
    pub rejected: u64,
    pub defaulted_time: u64,
    pub cut_times: u64,
    pub future_time: u64,
    pub rescued: u64,
    pub tombstones: u64,
    pub files: u64,
    pub partitions: BTreeSet<String>,
    pub compacted: BTreeSet<String>,
    pub new_columns: Vec<String>,
    pub widened_columns: Vec<String>,
    pub ignored_fields: BTreeMap<String, u64>,
}

impl Counts {
    pub fn records(&self) -> u64 {
        self.rows + self.rejected + self.tombstones
    }

    pub fn add(&mut self, batch: Self) {
        self.rows += batch.rows;
        self.rejected += batch.rejected;
        self.defaulted_time += batch.defaulted_time;
        self.cut_times += batch.cut_times;
        self.future_time += batch.future_time;
        self.rescued += batch.rescued;
        self.tombstones += batch.tombstones;
        self.files += batch.files;
        self.partitions.extend(batch.partitions);
        self.compacted.extend(batch.compacted);
        self.new_columns.extend(batch.new_columns);
        self.widened_columns.extend(batch.widened_columns);
        for (path, rows) in batch.ignored_fields {
            *self.ignored_fields.entry(path).or_default() += rows;
        }
    }
}
