//! Why a Hive partition cannot be compacted as it stands.

use crate::catalog::{CatalogPartition, CatalogTable};
use crate::model::{Definition, FileFormat, bucket_named};
use crate::table::hive::misreading;
use crate::table::{DataFile, Listing};

const BY_POSITION: &str = "parquet.column.index.access";

pub fn table_obstacle(table: &CatalogTable) -> Option<String> {
    let is_by_position = table.properties.get(BY_POSITION).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    is_by_position.then(|| format!("by {BY_POSITION} Hive reads its columns by position, and a merge goes by name"))
}

/// `logged` are the files of its finished commits.
pub fn obstacle(
    definition: &Definition,
    partition: Option<&CatalogPartition>,
    listing: &Listing,
    logged: &[&DataFile],
) -> Option<String> {
    if definition.format == FileFormat::Program {
        return Some("it is in a program's own format, which beekeep cannot read".into());
    }
    if let Some(file) = logged.iter().find(|file| !listing.has(file)) {
        return Some(format!("{} is missing or changed; `beekeep verify` says what to do", file.name));
    }
    if let Some(folder) = listing.subfolders.first() {
        return Some(format!("it holds the folder {folder}; move that one's files up"));
    }
    // A compacted Hive partition takes its table's format and buckets.
    let unlike = partition.and_then(|partition| match misreading(partition, definition, &definition.encoding()) {
        None if !partition.is_bucketed_as(definition) => Some("it is not bucketed".into()),
        reason => reason,
    });
    if let Some(reason) = unlike {
        return Some(format!("it is not like its table: {reason}"));
    }
    let count = definition.buckets.as_ref()?.count;
    let stray = listing.files.keys().find(|name| bucket_named(name).is_none_or(|bucket| bucket >= count))?;
    Some(format!("the name of {stray} gives none of its {count} buckets"))
}
