//! The `verify` command.

mod contents;
mod findings;
mod layout;
mod offset_bits;
mod records;
mod remedies;
mod statistics;
mod survey;

use findings::Findings;
use survey::Survey;

use super::command::{Command, KAFKA, MEMORY, TABLE};
use crate::commands::common::locate::open_table;
use crate::config::Settings;
use crate::control::Control;
use crate::error::Result;
use crate::report::Report;

pub const COMMAND: Command = Command::new(
    "verify",
    "Compare the log with the files and the metastore",
    &[KAFKA, TABLE, MEMORY, "deep file location"],
    |settings, control, _| verify(settings, control).map(Some),
);

/// Compares the log with the files and the metastore. With `deep`, also reads every file and compares with Kafka.
/// Changes nothing, and may run beside a load.
pub fn verify(settings: &Settings, control: &Control) -> Result<Report> {
    let (job, deep) = (settings.job(), settings.values.deep);
    let mut table = open_table(&job.table, control)?;
    table.definition()?;
    loop {
        let mut findings = Findings::default();
        let is_registered = layout::check_registered(&mut table, &mut findings)?;
        let survey = Survey::take(&mut table, &job.pipeline, is_registered)?;
        layout::check(&survey, &mut findings)?;
        statistics::check(&survey, &mut findings)?;
        if deep {
            let contents = contents::read(&survey, &mut findings)?;
            records::compare(&survey, &contents, &job.source, control, &mut findings)?;
        }
        let report = findings.report(&survey.table.context.name, survey.settled_files(), deep);
        let (before, after) = (survey.before().version(), survey.ledger.snapshot().version());
        table.refresh()?;
        // A replay, a purge or a replacement deletes files, which this look may then have missed.
        let is_outdated = report.has_differences()
            && (table.ledger()?.last_replace > before || table.snapshot().has_discarded_rejects_since(after));
        if !is_outdated {
            return Ok(report);
        }
    }
}
