//! The `compact` command.

use indicatif::HumanBytes;
use serde_json::json;

use super::command::{Command, KAFKA, MEMORY, TABLE};
use super::repair::adopt_within;
use crate::commands::common::locate::open_table;
use crate::commands::common::selection::selected;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::pipeline::compaction::{Compacted, Compaction};
use crate::pipeline::holding_claim;
use crate::pipeline::replacing::grace;
use crate::report::{Report, counted, lines};
use crate::table::{Scope, Table};

pub const COMMAND: Command = Command::new(
    "compact",
    "Merge the small files of each partition",
    &[
        KAFKA,
        TABLE,
        MEMORY,
        "partition dry-run foreign assume-utc in-place grace location statistics-columns file-size claim-timeout",
        "threads",
    ],
    |settings, control, _| compact(settings, control).map(Some),
);

/// Merges the small files of each partition into ones of about `file-size`, or into one for each bucket. It may run
/// beside loads and queries. With `foreign` it first takes the files of others into the log.
pub fn compact(settings: &Settings, control: &Control) -> Result<Report> {
    let (values, pipeline, replace) = (&settings.values, settings.pipeline(), settings.loader().replace);
    let (mut table, dry_run) = (open_table(&settings.table(), control)?, values.dry_run);
    let found = table.catalog_table()?;
    let keys = match (found, table.definition()) {
        (_, Ok(definition)) => grace(&table, replace).map(|_| definition.partitioning.key_columns())?,
        (Some(found), _) if values.foreign => found.partition_keys,
        (Some(_), Err(error)) => return Err(error.next("add --foreign, to merge the files of others")),
        (None, Err(error)) => return Err(error),
    };
    if !dry_run {
        table.recover()?;
        table.clean()?;
    }
    let (names, mut compaction, mut adopted) =
        (selected(&table, &keys, values.partition.as_deref())?, Compaction::new(&pipeline, replace, control), 0);
    if values.foreign {
        let adoption = adopt_within(&mut table, &names, &pipeline, values.claim_timeout, dry_run)?;
        (adopted, compaction.left) = (adoption.taken, adoption.left);
    }
    let names = names.into_iter().collect();
    match table.snapshot().definition() {
        None => {}
        Some(_) if dry_run => compaction.run(&mut table, None, &names)?,
        Some(_) => holding_claim(&mut table, Scope::Shared, values.claim_timeout, |table, claim| {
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
    let (name, verb) = (&table.context.name, if dry_run { "would merge" } else { "merged" });
    let described = |done: &Compacted| {
        let into = done.files.map(|files| format!(" into {files}")).unwrap_or_default();
        let place = if done.partition.is_whole_table() { "the table".into() } else { done.partition.to_string() };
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
