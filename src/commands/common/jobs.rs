//! Finds the work that settings ask for: one job for each topic and its table.

use std::collections::BTreeMap;
use std::io::Read;

use crate::config::Settings;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::kafka::Topic;
use crate::options::Job;
use crate::task::OffsetTask;

const LONGEST_TASK: u64 = 16 << 20;

/// The text of `--task`. Standard input can be read only once.
pub fn task_text(settings: &Settings) -> Result<Option<String>> {
    let text = match settings.values.task.as_deref() {
        Some("-") => std::io::read_to_string(std::io::stdin().take(LONGEST_TASK + 1)).map_err(bad_task)?,
        Some(line) => line.into(),
        None => return Ok(None),
    };
    if text.len() as u64 > LONGEST_TASK { Err(bad_task("it is over 16 MiB")) } else { Ok(Some(text)) }
}

/// That of `text`, or else all that the offset files name.
pub fn task_of(text: Option<String>, settings: &Settings) -> Result<Option<OffsetTask>> {
    match (text, &settings.values.offsets_in) {
        (Some(text), _) => text.parse::<OffsetTask>().map(Some).map_err(bad_task),
        (None, files) => files.as_ref().map(|files| Ok(OffsetTask::joined(&files.tasks()?))).transpose(),
    }
}

fn bad_task(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::usage("--task").because(cause).next("give it a line that `beekeep plan` printed")
}

/// Asks the brokers afresh which topics the patterns match.
pub fn find_jobs(settings: &Settings, task: Option<&OffsetTask>, events: &Events) -> Result<Vec<Job>> {
    let mut clusters = BTreeMap::new();
    settings.jobs(task, events, &mut |source| {
        let connection = source.stated_connection()?;
        if !clusters.contains_key(&connection.brokers) {
            clusters.insert(connection.brokers.clone(), Topic::all_names(&connection)?);
        }
        Ok(clusters.get(&connection.brokers).cloned())
    })
}
