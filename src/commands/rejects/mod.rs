//! The `rejects` command.

mod replay;

use std::io::Write;
use std::time::Duration;

use replay::{ReplayOptions, is_outdated, replay};
use serde_json::json;

use super::command::{Command, FIELDS, KAFKA, MEMORY, NESTING, RECORDS, TABLE};
use crate::commands::common::change::Change;
use crate::commands::common::locate::open_table;
use crate::commands::common::output::print;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Decoding, KeptBytes, Reject};
use crate::pipeline::kept_rejects::read_all;
use crate::report::{Report, counted};
use crate::table::{Discard, Ledger, Refusal, Table};

pub const COMMAND: Command = Command::new(
    "rejects",
    "Print rejected records as JSON Lines, or replay or purge them",
    &[
        KAFKA,
        TABLE,
        RECORDS,
        FIELDS,
        MEMORY,
        NESTING,
        "replay reveal purge older-than dry-run file location statistics-columns evolve time-format on-missing-time",
        "valid-times allow-expired file-size claim-timeout threads max-new-partitions",
    ],
    rejects,
);

const PRINTED_AT_A_TIME: usize = 64 << 10;

/// Writes the table's rejects to `out` as JSON Lines, and has no report. With `replay`, loads those that now fit
/// instead, once; with `purge`, deletes those that are `older-than`.
pub fn rejects(settings: &Settings, control: &Control, out: &mut dyn Write) -> Result<Option<Report>> {
    let (values, job) = (&settings.values, settings.job());
    let (mut table, change) = (open_table(&job.table, control)?, Change::of(&job.load));
    table.definition()?;
    if values.replay {
        let options = ReplayOptions { loader: job.loader, pipeline: job.pipeline, definition: job.definition, change };
        return replay(&mut table, &options, control).map(Some);
    }
    if values.purge {
        return purge(&mut table, values.older_than.unwrap_or_default(), change).map(Some);
    }
    let ledger = table.ledger()?;
    match print_all(&table, &ledger, &job.pipeline.decoding, values.reveal, out) {
        Err(_) if is_outdated(&ledger, &mut table) => {
            Err(Error::unavailable(Refusal::RejectsChanged).next("run the command again for those that are left"))
        }
        outcome => outcome.map(|()| None),
    }
}

fn withheld(reject: Reject) -> Reject {
    let reason = if reject.withheld { reject.reason } else { "it was kept before a field was excluded".into() };
    let value = KeptBytes::Text(String::new());
    Reject { reason, value, key: None, headers: Vec::new(), layout: None, withheld: true, ..reject }
}

fn print_all(table: &Table, ledger: &Ledger, decoding: &Decoding, reveal: bool, out: &mut dyn Write) -> Result<()> {
    let (decodings, mut lines, mut hidden) = (&table.definition()?.decodings, Vec::new(), 0);
    // Whether it may hold a field that the table, or this run, excludes.
    let may_be_private = |reject: &Reject| {
        let topic = reject.offset.map(|_| reject.source.as_str());
        decodings.with(topic, decoding).private_paths().iter().any(|path| !reject.without.contains(path))
    };
    for reject in read_all(table, ledger.rejects_files()) {
        // Those before a damaged one are still worth having.
        let mut reject = reject.inspect_err(|_| drop(print(&mut lines, out)))?;
        if !reveal && may_be_private(&reject) {
            (reject, hidden) = (withheld(reject), hidden + 1);
        }
        serde_json::to_writer(&mut lines, &reject).map_err(Error::failed)?;
        lines.push(b'\n');
        if lines.len() >= PRINTED_AT_A_TIME && !print(&mut lines, out)? {
            break;
        }
    }
    if hidden > 0 {
        let count = counted(hidden, "reject");
        table.context.events.notice(format!("{count} may hold excluded fields, so only --reveal prints their values"));
    }
    print(&mut lines, out).map(drop)
}

fn purge(table: &mut Table, older_than: Duration, change: Change) -> Result<Report> {
    change.recover(table)?;
    // Listed first, so that the ledger has the commit of every file found.
    let mut forgotten = table.context.storage.list(&table.context.rejects_folder())?.unwrap_or_default();
    let ledger = table.ledger()?;
    let newest = table.context.ambient.now() - older_than.as_millis() as i64;
    let files: Vec<_> = ledger.rejects_files().into_iter().filter(|file| file.time <= newest).collect();
    let purged: u64 = files.iter().map(|file| file.records).sum();
    if !change.dry_run && purged > 0 {
        table.purge_rejects(Discard { files, as_of: ledger.snapshot().version() })?;
    }
    // A reset leaves files that the log does not name.
    forgotten.retain(|file| file.modified <= newest && !ledger.rejects.contains_key(&file.name));
    for file in forgotten.iter().filter(|_| !change.dry_run) {
        table.context.storage.delete(&table.context.rejects_folder().join(&file.name))?;
    }
    let (name, kept) = (&table.context.name, ledger.snapshot().rejects().saturating_sub(purged));
    let verb = change.verb("deleted", "would delete");
    let mut text = format!("{name}: {verb} {}, leaving {kept}\n", counted(purged, "reject"));
    if !forgotten.is_empty() {
        text += &format!("{name}: {verb} {} of rejects from before a reset\n", counted(forgotten.len() as u64, "file"));
    }
    Ok(change.report(name, text, json!({ "purged": purged, "kept": kept, "forgotten_files": forgotten.len() })))
}
