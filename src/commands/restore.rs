//! The `restore` command.

use indicatif::HumanBytes;
use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::locate::open_table;
use crate::commands::common::selection::selection;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::log::{Refusal, Scope};
use crate::model::format_time;
use crate::partition::Selection;
use crate::pipeline::holding_claim;
use crate::report::{Report, counted, lines};
use crate::table::{HeldClaim, Restoring, Table};

pub const COMMAND: Command = Command::new(
    "restore",
    "Bring back the partitions that expire took, within their grace",
    &[KAFKA, TABLE, "partition dry-run location"],
    |settings, control, _| restore(settings, control).map(Some),
);

/// How often a load of late rows may get in first.
const TRIES: usize = 10;

/// What can be restored, and what cannot.
type Plans = (Vec<Restoring>, Vec<Restoring>);

/// Brings back the expired partitions that `partition` picks, or all, as long as their files have not been deleted.
pub fn restore(settings: &Settings, control: &Control) -> Result<Report> {
    let (mut table, dry_run) = (open_table(&settings.table(), control)?, settings.values.dry_run);
    table.catalog_table()?;
    let text = settings.values.partition.as_deref().unwrap_or("all");
    let selection = selection("--partition", text, &table.definition()?.partitioning.key_columns())?;
    if !dry_run {
        table.reconcile()?;
    }
    let mut plans = plan(&mut table, &selection)?;
    if plans.0.is_empty() && plans.1.is_empty() {
        refuse_deleted(&table, &selection)?;
    }
    if !dry_run && !plans.0.is_empty() {
        let timeout = settings.values.claim_timeout;
        plans = holding_claim(&mut table, Scope::Shared, timeout, |table, claim| commit(table, claim, &selection))?;
    }
    if plans.0.iter().any(|plan| plan.is_placed_otherwise) {
        let repartition = table.site.command("repair --repartition");
        control
            .events
            .warn(format!("the table was repartitioned after the expiry; {repartition} places these rows too"));
    }
    Ok(report(&table, &plans, dry_run))
}

fn plan(table: &mut Table, selection: &Selection) -> Result<Plans> {
    let definition = table.current_definition()?;
    let plans = table.plan_restoring(&table.ledger()?, &definition, |name| selection.has(name))?;
    Ok(plans.into_iter().partition(|plan| plan.obstacle.is_none()))
}

fn commit(table: &mut Table, claim: &HeldClaim, selection: &Selection) -> Result<Plans> {
    for _ in 0..TRIES {
        table.refresh()?;
        table.finish()?;
        let (version, plans) = (table.state().definition_version, plan(table, selection)?);
        if plans.0.is_empty() {
            return if plans.1.is_empty() { refuse_deleted(table, selection).map(|()| plans) } else { Ok(plans) };
        }
        match table.restore(claim, version, &plans.0)? {
            Err(Refusal::Outdated) => {}
            outcome => return outcome.map_err(Error::from).and_then(|_| table.finish()).map(|()| plans),
        }
    }
    Err(Error::unavailable(format!("rows keep arriving for expired partitions of {}", table.site.name))
        .next("run the command again"))
}

/// For a run that has found nothing to restore. That is no failure if all is back already.
fn refuse_deleted(table: &Table, selection: &Selection) -> Result<()> {
    let Some(last) = table.expired_partitions().into_iter().rfind(|name| selection.has(name)) else { return Ok(()) };
    Err(Error::failed(format!("{} has nothing left to restore: the grace is over, as for {last}", table.site.name))
        .next("load the records again, from their source or a backup"))
}

fn report(table: &Table, (restored, left): &Plans, dry_run: bool) -> Report {
    let (name, verb) = (&table.site.name, if dry_run { "would restore" } else { "restored" });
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
