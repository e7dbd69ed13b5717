//! The `restore` command.

use indicatif::HumanBytes;
use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::change::Change;
use crate::commands::common::locate::open_table;
use crate::commands::common::selection::selection;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::TableName;
use crate::pipeline::holding_claim;
use crate::quoting::format_time;
use crate::report::{Report, counted, lines};
use crate::table::{ClaimScope, RestorePlan};

pub const COMMAND: Command = Command::new(
    "restore",
    "Bring back the partitions that expire took, within their grace",
    &[KAFKA, TABLE, "partition dry-run location"],
    |settings, control, _| restore(settings, control).map(Some),
);

/// Brings back the expired partitions that `partition` picks, or all, as long as their files have not been deleted.
pub fn restore(settings: &Settings, control: &Control) -> Result<Report> {
    let job = settings.job();
    let (mut table, change) = (open_table(&job.table, control)?, Change::of(&job.load));
    table.catalog_table()?;
    let (name, keys) = (table.context.name.clone(), table.definition()?.partitioning.key_columns());
    let selection = selection("--partition", settings.values.partition.as_deref(), &keys)?;
    change.recover(&mut table)?;
    let is_wanted = &|name: &_| selection.has(name);
    let mut plans = table.plan_restore(is_wanted)?;
    if !change.dry_run && plans.iter().any(|plan| plan.obstacle.is_none()) {
        let timeout = change.claim_timeout;
        plans = holding_claim(&mut table, ClaimScope::Shared, timeout, |table, claim| table.restore(claim, is_wanted))?;
    }
    // To find nothing is no failure if all is back already.
    if plans.is_empty()
        && let Some(last) = table.snapshot().expired_partitions().into_iter().rfind(|name| selection.has(name))
    {
        return Err(Error::failed(format!("{name} has nothing left to restore: the grace is over, as for {last}"))
            .next("load the records again, from their source or a backup"));
    }
    let (restored, left): (Vec<_>, Vec<_>) = plans.into_iter().partition(|plan| plan.obstacle.is_none());
    if restored.iter().any(|plan| plan.is_placed_otherwise) {
        let command = table.context.command("repair --repartition");
        control.events.warn(format!("the table was repartitioned after the expiry; {command} places these rows too"));
    }
    Ok(report(&name, &restored, &left, change))
}

fn report(name: &TableName, restored: &[RestorePlan], left: &[RestorePlan], change: Change) -> Report {
    let verb = change.verb("restored", "would restore");
    let described = |it: &RestorePlan| format!("{}: {}, {}", it.name, counted(it.files, "file"), HumanBytes(it.bytes));
    let refused = |RestorePlan { name, folder, until, obstacle, .. }: &RestorePlan| {
        let reason = obstacle.as_deref().unwrap_or_default();
        format!("{name}: {reason}; what is left of it stays in {folder} until {}", format_time(*until))
    };
    let (rows, partitions) = (counted(restored.iter().map(|it| it.rows).sum(), "row"), restored.len() as u64);
    let text = [
        lines(verb, restored.iter().map(described)),
        lines("cannot restore", left.iter().map(refused)),
        format!("{name}: {verb} {rows} in {}\n", counted(partitions, "partition")),
    ];
    let restored = restored.iter().map(|it| {
        json!({ "partition": it.name, "files": it.files, "bytes": it.bytes, "rows": it.rows, "kept_until": format_time(it.until) })
    });
    let refused = left.iter().map(|it| json!({ "partition": it.name, "location": it.folder, "reason": it.obstacle }));
    let fields = json!({ "restored": Vec::from_iter(restored), "left": Vec::from_iter(refused) });
    change.report(name, text.concat(), fields).needing_a_person(!left.is_empty())
}
