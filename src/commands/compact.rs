//! The `compact` command.

use indicatif::HumanBytes;
use serde_json::json;

use super::repair::adopt_within;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::log::Scope;
use crate::pipeline::compaction::{Compacted, Compaction};
use crate::pipeline::replacing::grace;
use crate::pipeline::{counted, holding_claim};
use crate::report::{Report, lines};
use crate::table::Table;

/// Merges the small files of each partition into ones of about `file-size`, or into one for each bucket. It may run
/// beside loads and queries. With `foreign` it first takes the files of others into the log.
pub fn compact(settings: &Settings, control: &Control) -> Result<Report> {
    let (mut table, dry_run) = (super::open(settings, control)?, settings.task.dry_run);
    let found = table.catalog_table()?;
    let keys = match (found, table.definition()) {
        (_, Ok(definition)) => grace(&table, settings).map(|_| definition.partitioning.key_columns())?,
        (Some(found), _) if settings.upkeep.foreign => found.partition_keys,
        (Some(_), Err(error)) => return Err(error.next("add --foreign, to merge the files of others")),
        (None, Err(error)) => return Err(error),
    };
    if !dry_run {
        table.reconcile()?;
        table.clean()?;
    }
    let (names, mut compaction, mut adopted) =
        (super::selected(&table, &keys, settings)?, Compaction::new(settings, control), 0);
    if settings.upkeep.foreign {
        let adoption = adopt_within(&mut table, &names, settings)?;
        (adopted, compaction.left) = (adoption.taken, adoption.left);
    }
    let names = names.into_iter().collect();
    match table.state().definition {
        None => {}
        Some(_) if dry_run => compaction.run(&mut table, None, &names)?,
        Some(_) => holding_claim(&mut table, Scope::Shared, settings.batches.claim_timeout, |table, claim| {
            compaction.run(table, Some(claim), &names)
        })?,
    }
    if let Some(refusal) = compaction.refusal {
        let done = counted(compaction.compacted.len() as u64, "partition");
        return Err(
            Error::unavailable(format!("{refusal}, so only {done} could be compacted")).next("run the command again")
        );
    }
    Ok(report(&table, &compaction, adopted, dry_run))
}

fn report(table: &Table, Compaction { compacted, left, .. }: &Compaction, adopted: u64, dry_run: bool) -> Report {
    let (name, verb) = (&table.site.name, if dry_run { "would merge" } else { "merged" });
    let described = |done: &Compacted| {
        let into = done.files.map(|files| format!(" into {files}")).unwrap_or_default();
        let place = if done.partition.as_str().is_empty() { "the table" } else { done.partition.as_str() };
        format!(
            "{} of {place}{into}: {}, {}",
            counted(done.merged, "file"),
            counted(done.rows, "row"),
            HumanBytes(done.bytes)
        )
    };
    let mut text = lines(verb, &Vec::from_iter(compacted.iter().map(described))) + &lines("left", left);
    if adopted > 0 {
        let verb = if dry_run { "would adopt, and merge if small," } else { "adopted" };
        text += &format!("{name}: {verb} {} of others\n", counted(adopted, "file"));
    }
    text += &match compacted.iter().map(|done| done.merged).sum() {
        0 => format!("{name}: nothing to merge\n"),
        files => {
            format!("{name}: {verb} {} in {}\n", counted(files, "file"), counted(compacted.len() as u64, "partition"))
        }
    };
    let fields = json!({ "compacted": compacted, "adopted": adopted, "left": left, "dry_run": dry_run });
    Report::about(name, text, fields).needing_a_person(!left.is_empty())
}
