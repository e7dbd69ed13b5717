//! The `restore` command.

use indicatif::HumanBytes;
use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::locate::open_table;
use crate::commands::common::selection::selection;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::format_time;
use crate::partition::Selection;
use crate::pipeline::holding_claim;
use crate::report::{Report, counted, lines};
use crate::table::{Restoring, Scope, Table};

pub const COMMAND: Command = Command::new(
    "restore",
    "Bring back the partitions that expire took, within their grace",
    &[KAFKA, TABLE, "partition dry-run location"],
    |settings, control, _| restore(settings, control).map(Some),
);

/// What can be restored, and what cannot.
type Plans = (Vec<Restoring>, Vec<Restoring>);

/// Brings back the expired partitions that `partition` picks, or all, as long as their files have not been deleted.
pub fn restore(settings: &Settings, control: &Control) -> Result<Report> {
    let (mut table, dry_run) = (open_table(&settings.table(), control)?, settings.values.dry_run);
    table.catalog_table()?;
    let text = settings.values.partition.as_deref().unwrap_or("all");
    let selection = selection("--partition", text, &table.definition()?.partitioning.key_columns())?;
    if !dry_run {
        table.recover()?;
    }
    let is_wanted = &|name: &_| selection.has(name);
    let mut plans = table.plan_restore(is_wanted)?;
    if !dry_run && plans.iter().any(|plan| plan.obstacle.is_none()) {
        let timeout = settings.values.claim_timeout;
        plans = holding_claim(&mut table, Scope::Shared, timeout, |table, claim| table.restore(claim, is_wanted))?;
    }
    if plans.is_empty() {
        refuse_deleted(&table, &selection)?;
    }
    let plans: Plans = plans.into_iter().partition(|plan| plan.obstacle.is_none());
    if plans.0.iter().any(|plan| plan.is_placed_otherwise) {
        let repartition = table.context.command("repair --repartition");
        control
            .events
            .warn(format!("the table was repartitioned after the expiry; {repartition} places these rows too"));
    }
    Ok(report(&table, &plans, dry_run))
}

/// For a run that has found nothing to restore. That is no failure if all is back already.
fn refuse_deleted(table: &Table, selection: &Selection) -> Result<()> {
    let Some(last) = table.snapshot().expired_partitions().into_iter().rfind(|name| selection.has(name)) else {
        return Ok(());
    };
    Err(Error::failed(format!("{} has nothing left to restore: the grace is over, as for {last}", table.context.name))
        .next("load the records again, from their source or a backup"))
}

fn report(table: &Table, (restored, left): &Plans, dry_run: bool) -> Report {
    let (name, verb) = (&table.context.name, if dry_run { "would restore" } else { "restored" });
    let described = |it: &Restoring| format!("{}: {}, {}", it.name, counted(it.files, "file"), HumanBytes(it.bytes));
    let reason = |it: &Restoring| it.obstacle.clone().unwrap_or_default();
    let refused = |it: &Restoring| {
        format!(
            "{}: {}; what is left of it stays in {} until {}",
            it.name,
            reason(it),
            it.folder,
            format_time(it.until)
        )
    };
    let (rows, partitions) = (counted(restored.iter().map(|it| it.rows).sum(), "row"), restored.len() as u64);
    let text = [
        lines(verb, &Vec::from_iter(restored.iter().map(described))),
        lines("cannot restore", &Vec::from_iter(left.iter().map(refused))),
        format!("{name}: {verb} {rows} in {}\n", counted(partitions, "partition")),
    ];
    let restored = restored.iter().map(|it| {
        json!({ "partition": it.name, "files": it.files, "bytes": it.bytes, "rows": it.rows, "kept_until": format_time(it.until) })
    });
    let refused = left.iter().map(|it| json!({ "partition": it.name, "location": it.folder, "reason": reason(it) }));
    let fields = json!({ "restored": Vec::from_iter(restored), "left": Vec::from_iter(refused), "dry_run": dry_run });
    Report::about(name, text.concat(), fields).needing_a_person(!left.is_empty())
}
