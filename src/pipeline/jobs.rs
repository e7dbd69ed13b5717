//! Finds the work that settings ask for: one job for each topic and its table.

use std::collections::BTreeMap;
use std::io::Read;

use super::origin::connection;
use super::takeover::offset_files;
use crate::config::{Settings, TopicList};
use crate::error::{Error, Result};
use crate::events::Events;
use crate::kafka::Topic;
use crate::model::OffsetTask;

const LONGEST_TASK: u64 = 16 << 20;

/// That of `--task`, or else all that the offset files name.
pub fn task_of(settings: &Settings) -> Result<Option<OffsetTask>> {
    let text = match (settings.span.task.as_deref(), &settings.span.offsets_in) {
        (None, None) => return Ok(None),
        (None, Some(files)) => {
            return Ok(Some(OffsetTask::joined(&offset_files(files)?)));
        }
        (Some("-"), _) => {
            std::io::read_to_string(std::io::stdin().take(LONGEST_TASK + 1)).map_err(|error| error.to_string())
        }
        (Some(line), _) => Ok(line.into()),
    };
    let task = text
        .and_then(|text| if text.len() as u64 > LONGEST_TASK { Err("it is over 16 MiB".into()) } else { text.parse() });
    task.map(Some)
        .map_err(|cause| Error::usage(format!("--task: {cause}")).next("give it a line that `beekeep plan` printed"))
}

/// Asks the brokers afresh which topics the patterns match.
pub fn find_jobs(settings: &Settings, task: Option<&OffsetTask>, events: &Events) -> Result<Vec<Settings>> {
    let mut clusters = BTreeMap::new();
    settings.jobs(task, &mut |settings: &Settings, topics: &TopicList| {
        if !topics.has_patterns() {
            return Ok(Vec::from_iter(topics.among(&[])));
        }
        let brokers = brokers_of(settings)?;
        if !clusters.contains_key(brokers) {
            clusters.insert(brokers.to_owned(), Topic::all_names(&connection(settings, brokers))?);
        }
        topics.unmatched(&clusters[brokers]).for_each(|pattern| events.warn(format!("no topic matches `{pattern}`")));
        Ok(Vec::from_iter(topics.among(&clusters[brokers])))
    })
}

pub fn brokers_of(settings: &Settings) -> Result<&str> {
    settings
        .source
        .brokers
        .as_deref()
        .ok_or_else(|| Error::usage("a topic needs --brokers").next("add --brokers HOST:PORT"))
}
