//! The `check` command.

mod checklist;
mod folder;
mod source;
mod table;

use checklist::Checklist;

use super::command::Command;
use crate::commands::common::jobs::{task_of, task_text};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kafka::Topic;
use crate::model::TableName;
use crate::options::{Job, SourceOptions};
use crate::report::{Report, counted};

pub const COMMAND: Command = Command::new(
    "check",
    "Try the settings, connections and permissions of a load, and change nothing",
    super::load::COMMAND.takes,
    |settings, control, _| check(settings, control).map(Some),
);

/// Tries each connection and permission that a load with these settings needs, and goes on after a failure: see
/// [`Report::failure`]. It leaves nothing behind.
pub fn check(settings: &Settings, control: &Control) -> Result<Report> {
    let control = &control.without_repeats();
    settings.tell_unused_keys(&control.events);
    let (mut list, run) = (Checklist::default(), settings.job());
    let jobs = task_text(settings).and_then(|text| task_of(text, settings)).and_then(|task| {
        match task.is_some() || settings.is_many() {
            true => settings.jobs(task.as_ref(), &control.events, &mut |source| list_topics(source, &mut list)),
            false => Ok(vec![run.clone()]),
        }
    });
    let jobs = jobs.and_then(|jobs| if settings.is_many() { Ok(jobs) } else { refuse_blank(&run).map(|()| jobs) });
    let what =
        jobs.as_ref().map_or("read them".into(), |jobs| format!("read them; {}", counted(jobs.len() as u64, "load")));
    let jobs = list.note_first("settings", &what, jobs).filter(|jobs| !jobs.is_empty()).unwrap_or_else(|| vec![run]);
    for job in &jobs {
        if control.is_stopped() {
            return Err(Error::unavailable("the check was stopped before its end").next("run it again"));
        }
        check_job(job, control, &mut list);
    }
    Ok(list.report())
}

/// Patterns stand for no topic where the brokers do not answer.
fn list_topics(options: &SourceOptions, list: &mut Checklist) -> Result<Option<Vec<String>>> {
    if !source::connect(options, list) {
        return Ok(None);
    }
    Ok(list.note("kafka", "list the topics", Topic::all_names(&options.stated_connection()?)))
}

fn refuse_blank(Job { source, table, .. }: &Job) -> Result<()> {
    if source.brokers.is_none() && source.topic.is_none() && source.files.is_empty() && !table.is_mentioned() {
        return Err(Error::usage("no source is named").next("give the settings of the load, as flags or in --config"));
    }
    Ok(())
}

fn check_job(job: &Job, control: &Control, list: &mut Checklist) {
    let name = match job.table.name() {
        Err(_) if job.source.files.is_empty() => Some(TableName::for_source(source::ANY_TABLE)),
        named => list.note_failure("settings", "name the table", named),
    };
    let Some(name) = name else { return };
    let topic = source::check_topic(job, &name, list);
    let table = table::check(&name, job, control, list);
    let has_schemas = source::check_schemas(job, table.as_ref().map(|(table, _)| table), list);
    let offsets_out = job.load.offsets_out.as_ref().map(|files| files.location());
    for (flag, location) in [("--stage-only", job.loader.stage_only.as_ref()), ("--offsets-out", offsets_out)] {
        if let Some(location) = location {
            folder::check(location, &format!("storage {location} ({flag})"), list);
        }
    }
    let has_files = source::check_files(job, control, list);
    let subject = format!("table {name}");
    match table {
        Some((table, found)) if has_schemas && (topic.is_some() || has_files) => {
            if let Some(topic) = &topic {
                source::check_start(job, topic, &table, list);
            }
            list.note(&subject, table::FIT, table::check_fit(table, found, job, control));
        }
        _ => list.skip(&subject, table::FIT, "it needs the table, and a topic or files that can be read"),
    }
}
