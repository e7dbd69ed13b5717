//! The Hive partitions that a flag picks.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::model::{Column, PartitionName};
use crate::partition::Selection;
use crate::table::Table;

/// What `flag` picks. With no `text`, that is all.
pub fn selection(flag: &str, text: Option<&str>, keys: &[Column]) -> Result<Selection> {
    let step = "write it like dt=2014-01-10, dt=2014-01-01..2014-01-31 or all";
    Selection::parse(text.unwrap_or("all"), keys).map_err(|problem| Error::usage(flag).because(problem).next(step))
}

/// The Hive partitions of the log and of the metastore that `--partition` picks.
pub fn selected(table: &Table, keys: &[Column], partition: Option<&str>) -> Result<Vec<PartitionName>> {
    let selection = selection("--partition", partition, keys)?;
    let registered = table.context.registered_names()?;
    let mut names = BTreeSet::from_iter(registered.into_iter().chain(table.snapshot().partition_names().cloned()));
    names.retain(|name| selection.has(name));
    if names.is_empty() && !selection.is_all() {
        table.context.events.warn(format!("--partition picks no partition of {}", table.context.name));
    }
    Ok(Vec::from_iter(names))
}

/// Each of `names` once, in order.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a PartitionName>) -> Vec<PartitionName> {
    BTreeSet::from_iter(names).into_iter().cloned().collect()
}
