//! Finds the folders of Hive partitions under a table's folder, or under one of its generations.

use std::collections::BTreeMap;

use super::outcome::Outcome;
use crate::error::Result;
use crate::model::{Column, Definition, Location, PartitionName};
use crate::partition::{Selection, name_of};
use crate::pipeline::parallel::{WAITING_THREADS, each};
use crate::table::Table;
use crate::table::hive::{folder_value, values_at};

/// Each selected Hive partition with the folders that stand for it. Those that are `is_taken` are passed over.
pub fn discover(
    table: &Table,
    root: Location,
    keys: &[Column],
    selection: &Selection,
    is_taken: &dyn Fn(&Location) -> bool,
    outcome: &mut Outcome,
) -> Result<BTreeMap<PartitionName, Vec<Location>>> {
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    if let Some(Definition { partitioning, folders: Some(pattern), .. }) = table.snapshot().definition()
        && root == table.context.location
    {
        let folders = folders_at_depth(table, root.clone(), pattern.split('/').count())?;
        for folder in folders.into_iter().filter(|it| !is_taken(it)) {
            let values = folder.below(&root).and_then(|path| values_at(partitioning, pattern, path));
            match values.map(|values| name_of(keys, &values)) {
                Some(name) if selection.has(&name) => found.entry(name).or_default().push(folder),
                Some(_) => {}
                None => outcome.skip(folder, format!("its path is not `{pattern}`")),
            }
        }
        return Ok(found);
    }
    let mut level = vec![(root, Vec::new())];
    for key in keys {
        let (folders, list) = (std::mem::take(&mut level), |(folder, _): &(Location, _)| table.context.list(folder));
        for ((folder, values), listing) in outcome.each_or_skip(folders, WAITING_THREADS, |it| &it.0, list)? {
            // Tools for object stores leave these to stand for folders.
            for name in listing.files.keys().filter(|name| !name.ends_with("_$folder$")) {
                outcome.skip(folder.join(name), "it is a file outside any partition");
            }
            for (name, below) in listing.subfolders.iter().map(|name| (name, folder.join(name))) {
                match folder_value(key, name).map(|value| [values.as_slice(), &[value]].concat()) {
                    _ if is_taken(&below) => {}
                    Ok(values) => level.extend(selection.may_have(&values).then_some((below, values))),
                    Err(reason) => outcome.skip(below, reason),
                }
            }
        }
    }
    level.into_iter().for_each(|(folder, values)| found.entry(name_of(keys, &values)).or_default().push(folder));
    Ok(found)
}

fn folders_at_depth(table: &Table, root: Location, depth: usize) -> Result<Vec<Location>> {
    let below = |folder: &Location| {
        let names = table.context.list(folder)?.subfolders;
        Ok(Vec::from_iter(names.iter().map(|name| folder.join(name))))
    };
    (0..depth).try_fold(vec![root], |level, _| Ok(each(&level, WAITING_THREADS, below)?.concat()))
}
