//! The `status` command.

mod facts;
mod overview;
mod tables;
mod text;

use serde_json::json;

use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::parallel::{self, WAITING_THREADS};
use crate::report::Report;
use facts::{SilentBrokers, Status};

/// Lag, freshness, rejects and partitions, as the log has them: in full for one table, or a line each for many.
/// Changes nothing.
pub fn status(settings: &Settings, control: &Control) -> Result<Report> {
    let silent = SilentBrokers::default();
    let Some(tables) = tables::several(settings, &control.events)? else {
        let status = Status::of(settings, control, &silent)?;
        return Ok(Report::about(&status.table, status.to_string(), json!(status)));
    };
    let control = &Control::new(control.events.without_repeats(), control.stop.clone());
    let statuses =
        parallel::each(&tables, WAITING_THREADS, |(name, job)| Ok((name.clone(), Status::of(job, control, &silent))))?;
    let as_json = statuses.iter().map(|(table, status)| match status {
        Ok(status) => json!(status),
        Err(error) => json!({ "table": table, "error": error.message(), "next": error.next_step() }),
    });
    let kinds = statuses.iter().filter_map(|(_, status)| status.as_ref().err()).map(Error::kind);
    let needs_a_person = kinds.map(|kind| kind != ErrorKind::Unavailable).max();
    let failure = needs_a_person.map(|needs| if needs { ErrorKind::Failed } else { ErrorKind::Unavailable });
    Ok(Report::new(overview::text(&statuses), json!({ "tables": Vec::from_iter(as_json) })).failing(failure))
}
