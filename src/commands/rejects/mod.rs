//! The `rejects` command.

mod replay;

use std::io::{BufWriter, ErrorKind, Write};
use std::time::Duration;

use replay::{ReplayOptions, is_outdated, replay};
use serde_json::json;

use super::command::{Command, FIELDS, KAFKA, MEMORY, NESTING, RECORDS, TABLE};
use crate::commands::common::locate::open_table;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Decoding, Definition, KeptBytes, Reject};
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

struct PrintOptions {
    decoding: Decoding,
    reveal: bool,
}

/// Writes the table's rejects to `out` as JSON Lines, and has no report. With `replay`, loads those that now fit
/// instead, once; with `purge`, deletes those that are `older-than`.
pub fn rejects(settings: &Settings, control: &Control, out: &mut dyn Write) -> Result<Option<Report>> {
    let mut table = open_table(&settings.table(), control)?;
    table.definition()?;
    let values = &settings.values;
    if values.replay {
        let options = ReplayOptions {
            loader: settings.loader(),
            pipeline: settings.pipeline(),
            definition: settings.definition(),
            claim_timeout: values.claim_timeout,
            dry_run: values.dry_run,
        };
        replay(&mut table, &options, control).map(Some)
    } else if values.purge {
        purge(&mut table, values.older_than.unwrap_or_default(), values.dry_run).map(Some)
    } else {
        let options = PrintOptions { decoding: settings.pipeline().decoding, reveal: values.reveal };
        print(&mut table, &options, out).map(|()| None)
    }
}

fn print(table: &mut Table, options: &PrintOptions, out: &mut dyn Write) -> Result<()> {
    let ledger = table.ledger()?;
    match write_all(table, &ledger, options, out) {
        Err(_) if is_outdated(&ledger, table) => {
            Err(Error::unavailable(Refusal::RejectsChanged).next("run the command again for those that are left"))
        }
        outcome => outcome,
    }
}

/// Whether it may hold a field that the table, or this run, excludes.
fn may_be_private(reject: &Reject, definition: &Definition, options: &PrintOptions) -> bool {
    let topic = reject.offset.map(|_| reject.source.as_str());
    definition
        .decodings
        .with(topic, &options.decoding)
        .private_paths()
        .iter()
        .any(|path| !reject.without.contains(path))
}

fn withheld(reject: Reject) -> Reject {
    let reason = if reject.withheld { reject.reason } else { "it was kept before a field was excluded".into() };
    let value = KeptBytes::Text(String::new());
    Reject { reason, value, key: None, headers: Vec::new(), layout: None, withheld: true, ..reject }
}

fn write_all(table: &Table, ledger: &Ledger, options: &PrintOptions, out: &mut dyn Write) -> Result<()> {
    let mut out = BufWriter::new(out);
    let (mut written, mut hidden) = (Ok(()), 0);
    for reject in read_all(table, ledger.rejects_files()) {
        let mut reject = reject?;
        if !options.reveal && may_be_private(&reject, table.definition()?, options) {
            (reject, hidden) = (withheld(reject), hidden + 1);
        }
        written = serde_json::to_writer(&mut out, &reject).map_err(Into::into).and_then(|()| out.write_all(b"\n"));
        if written.is_err() {
            break;
        }
    }
    if hidden > 0 {
        let count = counted(hidden, "reject");
        table.context.events.notice(format!("{count} may hold excluded fields, so only --reveal prints their values"));
    }
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write the rejects: {error}")))
        }
        _ => Ok(()),
    }
}

fn purge(table: &mut Table, older_than: Duration, dry_run: bool) -> Result<Report> {
    if !dry_run {
        table.recover()?;
    }
    // Listed first, so that the ledger has the commit of every file found.
    let mut forgotten = table.context.storage.list(&table.context.rejects_folder())?.unwrap_or_default();
    let ledger = table.ledger()?;
    let newest = table.context.ambient.now() - older_than.as_millis() as i64;
    let files: Vec<_> = ledger.rejects_files().into_iter().filter(|file| file.time <= newest).collect();
    let purged: u64 = files.iter().map(|file| file.records).sum();
    if !dry_run && purged > 0 {
        table.purge_rejects(Discard { files, as_of: ledger.snapshot().version() })?;
    }
    // A reset leaves files that the log does not name.
    forgotten.retain(|file| file.modified <= newest && !ledger.rejects.contains_key(&file.name));
    for file in forgotten.iter().filter(|_| !dry_run) {
        table.context.storage.delete(&table.context.rejects_folder().join(&file.name))?;
    }
    let (name, kept) = (&table.context.name, ledger.snapshot().rejects().saturating_sub(purged));
    let verb = if dry_run { "would delete" } else { "deleted" };
    let mut text = format!("{name}: {verb} {}, leaving {kept}\n", counted(purged, "reject"));
    if !forgotten.is_empty() {
        text += &format!("{name}: {verb} {} of rejects from before a reset\n", counted(forgotten.len() as u64, "file"));
    }
    Ok(Report::about(
        name,
        text,
        json!({ "purged": purged, "kept": kept, "forgotten_files": forgotten.len(), "dry_run": dry_run }),
    ))
}
