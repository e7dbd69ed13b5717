//! The `splits` command.

mod files;
mod groups;

use serde_json::json;

use self::files::TableFiles;
use self::groups::{balanced, gathered, numbered, packed, part_named};
use super::command::{Command, KAFKA, TABLE};
use crate::config::{Settings, SplitBy};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::bucket_named;
use crate::report::Report;
use crate::task::FileTask;

pub const COMMAND: Command = Command::new(
    "splits",
    "Cut a table's files into tasks for a cluster, one a line",
    &[KAFKA, TABLE, "partition tasks split-by task-size location"],
    |settings, control, _| splits(settings, control).map(Some),
);

/// Cuts the files of any table into tasks for `cat`, one a line: by size, by bucket or by part number.
/// Changes nothing.
pub fn splits(settings: &Settings, control: &Control) -> Result<Report> {
    let (table, values) = (TableFiles::open(&settings.table(), &control.events)?, &settings.values);
    let by_bucket = (values.split_by == SplitBy::Bucket).then(|| table.buckets()).transpose()?;
    let partitions = table.list(values.partition.as_deref(), by_bucket)?;
    let files =
        partitions.iter().enumerate().flat_map(|(at, it)| it.files.iter().map(move |(name, size)| (at, name, *size)));
    let groups = match (by_bucket, values.split_by, values.tasks) {
        (Some(buckets), ..) => {
            let bucket = |name: &str| bucket_named(name).filter(|bucket| *bucket < buckets.count).map(u64::from);
            numbered(files, buckets.count.into(), bucket, &partitions, "bucket")?
        }
        (_, SplitBy::Part, _) => numbered(files, 0, part_named, &partitions, "part number")?,
        (.., Some(count)) => (0..).zip(balanced(files.collect(), count)).collect(),
        (.., None) => (0..).zip(packed(files, values.task_size)).collect(),
    };
    let (mut text, mut described) = (String::new(), Vec::new());
    for (number, files) in groups {
        let task = table.task(number, gathered(files, &partitions));
        let line = serde_json::to_string(&task).map_err(Error::failed)?;
        text += &format!("{line}\n");
        described.push(json!({ "task": line, "number": number, "files": task.sizes().count(), "bytes": task.sizes().sum::<u64>() }));
    }
    Ok(Report::new(text, json!({ "tasks": described })))
}

/// One task with the files of all selected partitions.
pub fn whole_table(settings: &Settings) -> Result<FileTask> {
    let table = TableFiles::open(&settings.table(), &Default::default())?;
    Ok(table.task(0, table.list(settings.values.partition.as_deref(), None)?))
}
