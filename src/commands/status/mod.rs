//! The `status` command.

mod facts;
mod overview;
mod tables;
mod text;

use std::collections::BTreeMap;

use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::jobs::find_jobs;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{ErrorKind, Result};
use crate::options::{Job, TableOptions};
use crate::pipeline::parallel::{self, WAITING_THREADS};
use crate::report::Report;
use facts::{SilentBrokers, Status};

pub const COMMAND: Command = Command::new(
    "status",
    "Show lag, freshness, rejects, small files and rows a partition, for one table or all",
    &[KAFKA, TABLE, "exclude-topic file location database file-size"],
    |settings, control, _| status(settings, control).map(Some),
);

/// Lag, freshness, rejects and partitions, as the log has them: in full for one table, or a line each for many.
/// Changes nothing.
pub fn status(settings: &Settings, control: &Control) -> Result<Report> {
    let (silent, run) = (SilentBrokers::default(), settings.job());
    let jobs = if settings.is_many() {
        find_jobs(settings, None, &control.events)?
    } else if run.table.name.is_none() && run.source.files.is_empty() {
        let job =
            |name| Job { table: TableOptions { name: Some(name), location: None, ..run.table.clone() }, ..run.clone() };
        tables::all(&run.table, settings.values.database.as_deref(), &control.events)?.into_iter().map(job).collect()
    } else {
        let status = Status::of(&run, control, &silent)?;
        return Ok(Report::about(&status.table, status.to_string(), json!(status)));
    };
    let named = jobs.into_iter().map(|job| Ok((job.table.name()?, job)));
    let tables = Vec::from_iter(named.collect::<Result<BTreeMap<_, _>>>()?);
    let control = &control.without_repeats();
    let statuses =
        parallel::each(&tables, WAITING_THREADS, |(name, job)| Ok((name.clone(), Status::of(job, control, &silent))))?;
    let as_json = statuses.iter().map(|(table, status)| match status {
        Ok(status) => json!(status),
        Err(error) => json!({ "table": table, "error": error.message(), "next": error.next_step() }),
    });
    let needs_a_person =
        statuses.iter().filter_map(|(_, it)| it.as_ref().err()).map(|error| !error.is_transient()).max();
    let failure = needs_a_person.map(|needs| if needs { ErrorKind::Failed } else { ErrorKind::Unavailable });
    Ok(Report::new(overview::text(&statuses), json!({ "tables": Vec::from_iter(as_json) })).failing(failure))
}
