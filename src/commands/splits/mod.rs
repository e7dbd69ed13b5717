//! The `splits` command.

mod groups;

use std::collections::BTreeMap;

use serde_json::json;

use self::groups::{balanced, gathered, numbered, packed, part_named};
use super::command::{Command, KAFKA, TABLE};
use crate::catalog::{CatalogPartition, Clustering};
use crate::commands::common::locate::locate_any;
use crate::commands::common::selection::selected;
use crate::config::{Settings, SplitBy};
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Column, Dialect, FileFormat, FileTask, HivePartitionName, PartitionFiles, bucket_named};
use crate::pipeline::parallel::{WAITING_THREADS, each};
use crate::report::Report;
use crate::table::{Listing, Table};

pub const COMMAND: Command = Command::new(
    "splits",
    "Cut a table's files into tasks for a cluster, one a line",
    &[KAFKA, TABLE, "partition tasks split-by task-size location"],
    |settings, control, _| splits(settings, control).map(Some),
);

/// What tasks need to know of a table.
struct Shape {
    columns: Vec<Column>,
    keys: Vec<Column>,
    clustering: Option<Clustering>,
    /// For a table that no metastore has.
    encoding: Option<(FileFormat, Dialect)>,
}

/// Cuts the files of any table into tasks for `cat`, one a line: by size, by bucket or by part number.
/// Changes nothing.
pub fn splits(settings: &Settings, control: &Control) -> Result<Report> {
    let table = Table::open(locate_any(&settings.table(), &control.events)?)?;
    let (shape, values) = (shape(&table)?, &settings.values);
    let by_bucket = (values.split_by == SplitBy::Bucket).then(|| buckets(&table, &shape)).transpose()?;
    let partitions = list(&table, &shape, &selected(&table, &shape.keys, values.partition.as_deref())?, by_bucket)?;
    let files =
        partitions.iter().enumerate().flat_map(|(at, it)| it.files.iter().map(move |(name, size)| (at, name, *size)));
    let groups = match (by_bucket, values.split_by, values.tasks) {
        (Some(Clustering { count, .. }), ..) => {
            let bucket = |name: &str| bucket_named(name).filter(|bucket| bucket < count).map(u64::from);
            numbered(
                files,
                (0..u64::from(*count)).map(|bucket| (bucket, Vec::new())).collect(),
                bucket,
                &partitions,
                "bucket",
            )?
        }
        (_, SplitBy::Part, _) => numbered(files, BTreeMap::new(), part_named, &partitions, "part number")?,
        (.., Some(count)) => (0..).zip(balanced(files.collect(), count)).collect(),
        (.., None) => (0..).zip(packed(files, values.task_size as u64)).collect(),
    };
    let (mut text, mut described) = (String::new(), Vec::new());
    for (number, files) in groups {
        let (columns, keys) = (shape.columns.clone(), shape.keys.clone());
        let task = FileTask {
            table: table.context.name.clone(),
            number,
            partitions: gathered(files, &partitions),
            columns,
            keys,
        };
        let line = serde_json::to_string(&task).map_err(Error::failed)?;
        text += &format!("{line}\n");
        described.push(json!({ "task": line, "number": number, "files": task.sizes().count(), "bytes": task.sizes().sum::<u64>() }));
    }
    Ok(Report::new(text, json!({ "tasks": described })))
}

/// One task with the files of all selected partitions.
pub fn whole_table(settings: &Settings) -> Result<FileTask> {
    let table = Table::open(locate_any(&settings.table(), &Default::default())?)?;
    let shape = shape(&table)?;
    let partitions = list(&table, &shape, &selected(&table, &shape.keys, settings.values.partition.as_deref())?, None)?;
    Ok(FileTask { table: table.context.name.clone(), number: 0, partitions, columns: shape.columns, keys: shape.keys })
}

fn shape(table: &Table) -> Result<Shape> {
    let name = &table.context.name;
    let Some(catalog) = &table.context.catalog else {
        if table.snapshot().is_in_metastore() {
            return Err(Error::usage(format!("{name} is in a metastore, which alone knows all its partitions"))
                .next("add --metastore"));
        }
        let known = table.definition()?;
        return Ok(Shape {
            columns: known.columns.clone(),
            keys: known.partitioning.key_columns(),
            clustering: known.buckets.as_ref().map(Clustering::from),
            encoding: Some((known.format, known.dialect.clone())),
        });
    };
    let layout = catalog
        .layout(name)?
        .ok_or_else(|| Error::usage(format!("the metastore has no table {name}")).next("check --table"))?;
    let columns = match catalog.table(name) {
        // It knows the columns of an Avro table that has a schema in their place.
        Ok(Some(writable)) => writable.columns,
        Err(error) if error.kind() != ErrorKind::Usage => return Err(error),
        _ => layout.pattern.typed_columns(),
    };
    if columns.len() < layout.pattern.columns.len() {
        return Err(
            Error::usage(format!("{name} has a column of a type that beekeep cannot read")).next("read it with Hive")
        );
    }
    Ok(Shape { columns, keys: layout.partition_keys, clustering: layout.pattern.clustering, encoding: None })
}

fn buckets<'a>(table: &Table, shape: &'a Shape) -> Result<&'a Clustering> {
    let unbucketed =
        || Error::usage(format!("{} has no buckets", table.context.name)).next("give --split-by size, or part");
    shape.clustering.as_ref().ok_or_else(unbucketed)
}

/// The files that a query would read now.
fn list(
    table: &Table,
    shape: &Shape,
    names: &[HivePartitionName],
    by_bucket: Option<&Clustering>,
) -> Result<Vec<PartitionFiles>> {
    let folders = table.hive().folders(names)?;
    let refusal = |name: &HivePartitionName, reason: &str| {
        Error::usage(format!("cannot split partition {name} of {}: {reason}", table.context.name))
            .next("leave it out with --partition")
    };
    let list = |name: &HivePartitionName| {
        let (folder, format, dialect) = match (folders.registered.get(name), &shape.encoding) {
            (Some(CatalogPartition { location, format, dialect, clustering, .. }), _) => {
                let is_alike = |wanted: &Clustering| {
                    clustering.as_ref().is_some_and(|own| (&own.columns, own.count) == (&wanted.columns, wanted.count))
                };
                if !by_bucket.is_none_or(is_alike) {
                    return Err(refusal(name, "it is not bucketed as its table is"));
                }
                (location.clone(), *format.as_ref().map_err(|reason| refusal(name, reason))?, dialect.clone())
            }
            (None, Some((format, dialect))) => (folders.of(name), *format, dialect.clone()),
            (None, None) => return Ok(None),
        };
        let Listing { files, subfolders, .. } = table.context.list(&folder)?;
        match subfolders.first() {
            Some(below) => Err(refusal(
                name,
                &format!("it holds the folder {below}, which some readers look into and some do not"),
            )),
            None if format == FileFormat::Program => Err(refusal(name, "it is in a program's own format")),
            None => Ok(Some(PartitionFiles { name: name.clone(), folder, format, dialect, files })),
        }
    };
    Ok(each(names, WAITING_THREADS, list)?.into_iter().flatten().collect())
}
