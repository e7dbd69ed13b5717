//! The `rejects` command.

mod source;

use std::io::{BufWriter, ErrorKind, Write};

use serde_json::json;
use source::{RejectsSource, read_all};

use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::log::{Action, Discard, Ledger, Refusal, Scope};
use crate::model::{Definition, Partitioning};
use crate::pipeline::{Loader, TableLoad, counted, holding_claim};
use crate::report::Report;
use crate::table::{HeldClaim, Table};

/// Writes the table's rejects to `out` as JSON Lines, and has no report. With `replay`, loads those that now fit
/// instead, once; with `purge`, deletes those that are `older-than`.
pub fn rejects(settings: &Settings, control: &Control, out: &mut dyn Write) -> Result<Option<Report>> {
    let mut table = super::open(settings, control)?;
    table.definition()?;
    if settings.task.replay {
        replay(&mut table, settings, control).map(Some)
    } else if settings.task.purge {
        purge(&mut table, settings).map(Some)
    } else {
        print(&mut table, out).map(|()| None)
    }
}

/// Whether another run has replayed or purged rejects since `ledger` was read, and so may have deleted their files.
fn is_outdated(ledger: &Ledger, table: &mut Table) -> bool {
    table.refresh().is_ok() && table.state().rejects_discarded_at > ledger.state.number
}

fn print(table: &mut Table, out: &mut dyn Write) -> Result<()> {
    let ledger = table.ledger()?;
    match write_all(table, &ledger, out) {
        Err(_) if is_outdated(&ledger, table) => {
            Err(Error::unavailable(Refusal::RejectsChanged).next("run the command again for those that are left"))
        }
        outcome => outcome,
    }
}

fn write_all(table: &Table, ledger: &Ledger, out: &mut dyn Write) -> Result<()> {
    let mut out = BufWriter::new(out);
    let mut written = Ok(());
    for reject in read_all(table, ledger.rejects_files()) {
        written = serde_json::to_writer(&mut out, &reject?).map_err(Into::into).and_then(|()| out.write_all(b"\n"));
        if written.is_err() {
            break;
        }
    }
    match written.and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write the rejects: {error}")))
        }
        _ => Ok(()),
    }
}

fn purge(table: &mut Table, settings: &Settings) -> Result<Report> {
    let dry_run = settings.task.dry_run;
    if !dry_run {
        table.reconcile()?;
    }
    let ledger = table.ledger()?;
    let newest = table.site.ambient.now() - settings.task.older_than.unwrap_or_default().as_millis() as i64;
    let files: Vec<_> = ledger.rejects_files().into_iter().filter(|file| file.time <= newest).collect();
    let purged: u64 = files.iter().map(|file| file.records).sum();
    if !dry_run && purged > 0 {
        table.record(None, vec![Action::Purge(Discard { files, as_of: ledger.state.number })])?;
        table.finish()?;
    }
    let (name, kept) = (&table.site.name, ledger.state.rejects.saturating_sub(purged));
    let verb = if dry_run { "would delete" } else { "deleted" };
    let text = format!("{name}: {verb} {}, leaving {kept}\n", counted(purged, "reject"));
    Ok(Report::about(name, text, json!({ "purged": purged, "kept": kept, "dry_run": dry_run })))
}

fn replay(table: &mut Table, settings: &Settings, control: &Control) -> Result<Report> {
    let dry_run = settings.task.dry_run;
    table.reconcile()?;
    let known = table.definition()?;
    if let Some(format) =
        settings.shape.time_format.as_ref().filter(|it| known.partitioning.time_format.as_ref() != Some(it))
    {
        if dry_run {
            return Err(
                Error::usage("another --time-format changes the table's definition").next("drop it, or --dry-run")
            );
        }
        let partitioning = Partitioning { time_format: Some(format.clone()), ..known.partitioning.clone() };
        table.define(Definition { partitioning, ..known.clone() })?;
    }
    let mut loader = Loader::new(settings, control.clone(), &table.site);
    if table.state().rejects > 0 {
        let timeout = settings.batches.claim_timeout;
        holding_claim(table, Scope::Shared, timeout, |table, claim| replay_all(table, claim, &mut loader))?;
    }
    let TableLoad { table: name, rows, rejected, .. } = &loader.report;
    let verb = if dry_run { "would load" } else { "loaded" };
    let text = format!("{name}: {verb} {} from rejects, leaving {rejected}\n", counted(*rows, "row"));
    let mut fields = json!(loader.report);
    fields["dry_run"] = dry_run.into();
    Ok(Report::about(&table.site.name, text, fields))
}

fn replay_all(table: &mut Table, claim: &HeldClaim, loader: &mut Loader) -> Result<()> {
    loop {
        let (ledger, loaded) = (table.ledger()?, loader.report.rows);
        match replay_once(table, &ledger, claim, loader) {
            Err(_) if loader.report.rows == loaded && is_outdated(&ledger, table) => {}
            outcome => return outcome,
        }
    }
}

fn replay_once(table: &mut Table, ledger: &Ledger, claim: &HeldClaim, loader: &mut Loader) -> Result<()> {
    let files = ledger.rejects_files();
    let mut batch = loader.stage(table, claim, &mut RejectsSource::new(table, files.clone()), None)?;
    if !batch.source_ended {
        return Err(Error::unavailable("the replay was stopped; nothing of it is committed"));
    }
    if batch.counts.rows == 0 || loader.settings.task.dry_run {
        loader.report.add(batch.counts);
        return Ok(());
    }
    if let Some(still_rejected) = &mut batch.contribution.rejects {
        // A replay neither makes rejects younger than the youngest, nor lets one be purged early.
        still_rejected.time = files.iter().map(|file| file.time).max().unwrap_or(still_rejected.time);
    }
    batch.contribution.replayed = Some(Discard { files, as_of: ledger.state.number });
    Ok(loader.commit(table, claim, batch)??)
}
