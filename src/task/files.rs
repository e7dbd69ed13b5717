//! Some data files of a table, as the one line of JSON that a cluster hands to a task. The line says all that reading
//! them takes, so a task needs no metastore.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::offsets::task_lines;
use crate::model::{Column, Dialect, FileFormat, Location, PartitionName, TableName, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileTask {
    pub table: TableName,
    /// Its bucket or part number, or else its place among the tasks.
    pub number: u64,
    pub partitions: Vec<PartitionFiles>,
    pub columns: Vec<Column>,
    pub keys: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionFiles {
    pub name: PartitionName,
    #[serde(deserialize_with = "Location::deserialize_given")]
    pub folder: Location,
    pub format: FileFormat,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dialect: Dialect,
    /// Sizes by name.
    pub files: BTreeMap<String, u64>,
}

impl FileTask {
    /// One for each line. None if the text is not of this kind.
    pub fn parse_all(text: &str) -> Option<Result<Vec<Self>, String>> {
        let lines = || task_lines(text).filter(|line| !line.trim().is_empty());
        let task = |line| {
            serde_json::from_str(line).map_err(|error| format!("it is not as `beekeep splits` prints it: {error}"))
        };
        lines().next()?.trim_start().starts_with('{').then(|| lines().map(task).collect())
    }

    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        self.partitions.iter().flat_map(|partition| partition.files.values().copied())
    }
}
