//! The `reset` command.

use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::change::Change;
use crate::commands::common::locate::locate;
use crate::config::Settings;
use crate::control::Control;
use crate::error::Result;
use crate::report::Report;
use crate::table::Table;

pub const COMMAND: Command = Command::new(
    "reset",
    "Start a table's history afresh",
    &[KAFKA, TABLE, "dry-run file location"],
    |settings, control, _| reset(settings, control).map(Some),
);

/// Starts the table's history afresh: its positions, rejects and settings are forgotten, and running loads are
/// fenced. Its data files stay, as files of others. It works on a damaged log too.
pub fn reset(settings: &Settings, control: &Control) -> Result<Report> {
    let job = settings.job();
    let (context, change) = (locate(&job.table, &control.events)?, Change::of(&job.load));
    Table::reset(&context, change.dry_run)?;
    let (name, verb) = (&context.name, change.verb("forgot", "would forget"));
    let what = "its positions, rejects and settings; its data files stay, and its next load needs --start";
    Ok(change.report(name, format!("{name}: {verb} {what}\n"), json!({})))
}
