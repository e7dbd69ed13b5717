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
    let mut table = open_table(&settings.table(), control)?;
    table.definition()?;
    let (source, pipeline, deep) = (settings.source(), settings.pipeline(), settings.values.deep);
    loop {
        let mut findings = Findings::default();
        let survey = Survey::take(&mut table, &pipeline, &mut findings)?;
        layout::check(&table, &survey, &mut findings)?;
        statistics::check(&table, &survey, &mut findings)?;
        if deep {
            let contents = contents::read(&table, &survey, &mut findings)?;
            records::compare(&table, &survey, &contents, &source, control, &mut findings)?;
        }
        let report = findings.report(&table, &survey, deep);
        table.refresh()?;
        // A replay, a purge or a replacement deletes files, which this look may then have missed.
        let is_outdated = || -> Result<bool> {
            let was_replaced = table.ledger()?.last_replace > survey.before().version();
            Ok(was_replaced || table.snapshot().has_discarded_rejects_since(survey.ledger.snapshot().version()))
        };
        if !report.has_differences() || !is_outdated()? {
            return Ok(report);
        }
    }
}
