//! The `move` command.

mod check;
mod delivery;
mod new_table;
mod options;
mod outcome;
mod stager;
mod waiting;

use std::collections::BTreeMap;

use options::MoveOptions;
use outcome::{Outcome, Stay};
use waiting::Waiting;

use super::command::{Command, MEMORY, NESTING, TABLE};
use crate::commands::common::change::Change;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Location, TableName};
use crate::report::Report;
use crate::table::FileLabel;

pub const COMMAND: Command = Command::new(
    "move",
    "Move finished files into the tables and partitions that their names give",
    &[TABLE, MEMORY, NESTING, "folder dry-run database statistics-columns oldest-hive columns claim-timeout"],
    |settings, control, _| move_files(settings, control).map(Some),
);

/// What tools add to the name of a file while they write it.
const UNFINISHED_ENDINGS: [&str; 7] = [".tmp", ".temp", ".part", ".partial", ".filepart", ".inprogress", "._copying_"];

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

fn waiting_files(folder: &Location, outcome: &mut Outcome) -> Result<Vec<Waiting>> {
    let listed = crate::storage::read_only().list(folder)?;
    let mut listed =
        listed.ok_or_else(|| Error::usage(format!("there is no folder {folder}")).next("check its path"))?;
    listed.sort_by(|one, other| one.name.cmp(&other.name));
    let mut waiting = Vec::new();
    // Hadoop leaves these beside finished files.
    for info in listed.into_iter().filter(|info| info.name != "_SUCCESS" && !info.name.ends_with(".crc")) {
        let (location, lower) = (folder.join(&info.name), info.name.to_lowercase());
        let is_unfinished = lower.starts_with(['.', '_']) || UNFINISHED_ENDINGS.iter().any(|it| lower.ends_with(it));
        match FileLabel::read(&info.name) {
            _ if is_unfinished => outcome.leave(&location, Stay::Unfinished, "its name says so"),
            _ if info.is_folder => outcome.leave(&location, Stay::Misnamed, "it is a folder"),
            Ok(label) => waiting.push(Waiting { location, info, label }),
            Err(reason) => outcome.leave(&location, Stay::Misnamed, reason),
        }
    }
    Ok(waiting)
}

fn by_table(files: Vec<Waiting>, options: &MoveOptions) -> Result<BTreeMap<TableName, Vec<Waiting>>> {
    let mut tables: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        let database = options.database.as_deref().unwrap_or(TableName::DEFAULT_DATABASE).into();
        let name = TableName { database, ..TableName::for_source(&file.label.source) };
        tables.entry(name).or_default().push(file);
    }
    match options.table.name.as_ref().filter(|_| !options.table.is_named_after_topic) {
        Some(table) if tables.len() > 1 => {
            let names = Vec::from_iter(tables.keys().map(|name| name.table.as_str())).join(", ");
            Err(Error::usage(format!("--table would mix in {table} the files of {names}"))
                .next("drop --table, and name the tables' database with --database"))
        }
        Some(table) => Ok(tables.into_values().map(|files| (table.clone(), files)).collect()),
        None => Ok(tables),
    }
}
