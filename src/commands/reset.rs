//! The `reset` command.

use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::locate::locate;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{ErrorCode, ErrorKind, Result};
use crate::report::Report;
use crate::table::{TABLE_ID_PROPERTY, Table};

pub const COMMAND: Command = Command::new(
    "reset",
    "Start a table's history afresh",
    &[KAFKA, TABLE, "dry-run file location"],
    |settings, control, _| reset(settings, control).map(Some),
);

/// Starts the table's history afresh: its positions, rejects and settings are forgotten, and running loads are
/// fenced. Its data files stay, as files of others. It works on a damaged log too.
pub fn reset(settings: &Settings, control: &Control) -> Result<Report> {
    let site = locate(&settings.table(), &control.events)?;
    let found = site.catalog.as_ref().map(|catalog| catalog.table(&site.name)).transpose()?.flatten();
    if !Table::exists(&site)? && !found.as_ref().is_some_and(|table| table.properties.contains_key(TABLE_ID_PROPERTY)) {
        return Err(site.never_loaded());
    }
    let dry_run = settings.values.dry_run;
    let mut table = match Table::open(site.clone()) {
        Err(error) if error.code() == Some(&ErrorCode::DamagedLog) => None,
        table => Some(table?),
    };
    if let Some(table) = &mut table {
        if found.as_ref().and_then(|found| found.properties.get(TABLE_ID_PROPERTY)) != table.state().table_id.as_ref() {
            table.refuse_second_table()?;
        }
        settle(table, dry_run)?;
    }
    if !dry_run {
        Table::unmark_all(&site, table.as_ref())?;
        site.clear_failures()?;
        Table::reset(&site)?;
    }
    let text = format!(
        "{}: {} its positions, rejects and settings; its data files stay, and its next load needs --start\n",
        site.name,
        if dry_run { "would forget" } else { "forgot" }
    );
    Ok(Report::about(&site.name, text, json!({ "dry_run": dry_run })))
}

/// Rows that are committed and still staged would otherwise go with the staging folders.
fn settle(table: &mut Table, dry_run: bool) -> Result<()> {
    if table.site.catalog.is_none() {
        table.catalog_table()?;
    }
    if dry_run {
        return Ok(());
    }
    match table.finish() {
        Err(error) if error.kind() != ErrorKind::Unavailable => table.publish_unregistered()?,
        outcome => outcome?,
    }
    table.wind_up()
}
