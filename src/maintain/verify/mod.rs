//! The `verify` command.

mod contents;
mod findings;
mod layout;
mod records;
mod survey;

use findings::Findings;
use survey::Survey;

use crate::config::Settings;
use crate::control::Control;
use crate::error::Result;
use crate::report::Report;

/// Compares the log with the files and the metastore. With `deep`, also reads every file and compares with Kafka.
/// Changes nothing, and may run beside a load.
pub fn verify(settings: &Settings, control: &Control) -> Result<Report> {
    let mut table = super::open(settings, control)?;
    table.definition()?;
    loop {
        let mut findings = Findings::default();
        let survey = Survey::take(&mut table, &mut findings)?;
        layout::check(&table, &survey, &mut findings)?;
        if settings.task.deep {
            let contents = contents::read(&table, &survey, &mut findings)?;
            records::compare(&table, &survey, &contents, settings, control, &mut findings)?;
        }
        let report = findings.report(&table, &survey, settings.task.deep);
        table.refresh()?;
        // A replay or a purge deletes files of rejects, which this look may then have missed.
        if !report.has_differences() || table.state().rejects_discarded_at <= survey.ledger.state.number {
            return Ok(report);
        }
    }
}
