//! The `move` command.

mod check;
mod delivery;
mod new_table;
mod options;
mod outcome;
mod stager;
mod waiting;

use options::MoveOptions;
use outcome::Outcome;
use waiting::{by_table, waiting_files};

use super::command::{Command, MEMORY, NESTING, TABLE};
use crate::commands::common::change::Change;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::report::Report;

pub const COMMAND: Command = Command::new(
    "move",
    "Move finished files into the tables and partitions that their names give",
    &[TABLE, MEMORY, NESTING, "folder dry-run database statistics-columns oldest-hive columns claim-timeout"],
    |settings, control, _| move_files(settings, control).map(Some),
);

/// Moves each finished file in `folder` into the table and partition that its name gives, once. Any other file stays,
/// and is in the report.
pub fn move_files(settings: &Settings, control: &Control) -> Result<Report> {
    let (values, job) = (&settings.values, settings.job());
    let options = &MoveOptions {
        table: job.table,
        database: values.database.clone(),
        columns: job.definition.columns,
        oldest_hive: job.definition.oldest_hive,
        change: Change::of(&job.load),
        pipeline: job.pipeline,
    };
    let folder = values
        .folder
        .as_ref()
        .ok_or_else(|| Error::usage("move needs a folder").next("name it, as in `beekeep move DIR`"))?;
    let mut outcome = Outcome::new(options.change.dry_run);
    for (name, files) in by_table(waiting_files(folder, &mut outcome)?, options)? {
        delivery::deliver(name, folder, &files, options, control, &mut outcome)?;
    }
    // Another run may have taken some meanwhile, or their writer renamed them.
    let present = crate::storage::read_only().list(folder)?.unwrap_or_default();
    outcome.forget_all_but(&present.iter().map(|info| info.name.as_str()).collect());
    Ok(outcome.report(folder))
}
