//! The `repair` command.

use serde_json::json;

use crate::config::Settings;
use crate::control::Control;
use crate::error::Result;
use crate::model::HivePartitionName;
use crate::pipeline::counted;
use crate::report::Report;
use crate::table::{KnownFiles, Listing, Table};

/// Finishes what earlier runs left, and gives the metastore the table and the partitions in its log, with true
/// statistics. Complete partitions get back a `_SUCCESS` that has gone.
pub fn repair(settings: &Settings, control: &Control) -> Result<Report> {
    let mut table = super::open(settings, control)?;
    table.definition()?;
    let dry_run = settings.task.dry_run;
    if !dry_run {
        table.register_again()?;
        table.reconcile()?;
        table.clean()?;
    }
    let (added, corrected) = out_of_step(&table)?;
    if !dry_run {
        let names = [added.as_slice(), &corrected].concat();
        let folders = table.folders(&names)?;
        table.register(&names, &folders)?;
        table.register_emptied(&folders)?;
        table.mark(&table.unmarked()?)?;
    }
    let text = format!(
        "{}: {} {} and the statistics of {} more\n",
        table.site.name,
        if dry_run { "would register" } else { "registered" },
        counted(added.len() as u64, "partition"),
        corrected.len()
    );
    Ok(Report::about(&table.site.name, text, json!({ "added": added, "corrected": corrected, "dry_run": dry_run })))
}

/// The Hive partitions that the metastore lacks, and those whose statistics it has wrong.
fn out_of_step(table: &Table) -> Result<(Vec<HivePartitionName>, Vec<HivePartitionName>)> {
    let (mut added, mut corrected) = (Vec::new(), Vec::new());
    let Some(catalog) = &table.site.catalog else { return Ok((added, corrected)) };
    let names: Vec<_> = table.state().partitions.keys().cloned().collect();
    let folders = table.folders(if catalog.table(&table.site.name)?.is_some() { &names } else { &[] })?;
    let mut known = KnownFiles::default();
    for name in names {
        let listing = Listing::of(table.site.storage.as_ref(), &folders.of(&name))?;
        let Some(partition) = folders.registered.get(&name) else {
            added.extend(listing.exists.then_some(name));
            continue;
        };
        let totals = table.count(&name, &listing, &mut known)?;
        let may_stand = totals.is_none() && listing.is_described_by(&partition.statistics);
        if !may_stand && listing.statistics(totals) != partition.statistics {
            corrected.push(name);
        }
    }
    Ok((added, corrected))
}
