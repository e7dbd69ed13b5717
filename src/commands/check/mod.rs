//! The `check` command.

mod checklist;
mod folder;
mod source;
mod table;

use checklist::Checklist;

use crate::config::{Settings, TopicList};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kafka::Topic;
use crate::model::TableName;
use crate::pipeline::{brokers_of, connection, counted, table_name, task_of, task_text};
use crate::report::Report;

/// Stands in for the table's name where the settings give none, so that its database and warehouse can be tried.
const ANY_TABLE: &str = "beekeep_check";

/// Tries each connection and permission that a load with these settings needs, and goes on after a failure: see
/// [`Report::failure`]. It leaves nothing behind.
pub fn check(settings: &Settings, control: &Control) -> Result<Report> {
    let control = &Control::new(control.events.without_repeats(), control.stop.clone());
    settings.unused_keys().into_iter().for_each(|line| control.events.notice(line));
    let mut list = Checklist::default();
    let mut jobs = jobs_of(settings, control, &mut list);
    if jobs.is_empty() {
        jobs.push(settings.clone());
    }
    for job in &jobs {
        if control.is_stopped() {
            return Err(Error::unavailable("the check was stopped before its end").next("run it again"));
        }
        check_job(job, control, &mut list);
    }
    Ok(list.report())
}

/// Patterns stand for no topic where the brokers do not answer.
fn jobs_of(settings: &Settings, control: &Control, list: &mut Checklist) -> Vec<Settings> {
    let mut existing = |settings: &Settings, topics: &TopicList| {
        let mut names = Vec::new();
        if topics.has_patterns() && source::connect(settings, list) {
            let all = Topic::all_names(&connection(settings, brokers_of(settings)?));
            names = list.note("kafka", "list the topics", all).unwrap_or_default();
            topics.unmatched(&names).for_each(|pattern| control.events.warn(format!("no topic matches `{pattern}`")));
        }
        Ok(Vec::from_iter(topics.among(&names)))
    };
    let jobs = task_text(settings).and_then(|text| task_of(text, settings)).and_then(|task| {
        match task.is_some() || settings.is_many() {
            true => settings.jobs(task.as_ref(), &mut existing),
            false => Ok(vec![settings.clone()]),
        }
    });
    let source = &settings.source;
    let is_blank =
        source.brokers.is_none() && source.files.is_empty() && !settings.is_many() && !settings.mentions_a_table();
    let blank = || Error::usage("no source is named").next("give the settings of the load, as flags or in --config");
    let jobs = jobs.and_then(|jobs| if is_blank && source.topic.is_none() { Err(blank()) } else { Ok(jobs) });
    let what =
        jobs.as_ref().map_or("read them".into(), |jobs| format!("read them; {}", counted(jobs.len() as u64, "load")));
    list.note_first("settings", &what, jobs).unwrap_or_default()
}

fn check_job(job: &Settings, control: &Control, list: &mut Checklist) {
    let name = match table_name(job) {
        Err(_) if job.source.files.is_empty() => Some(TableName::for_source(ANY_TABLE)),
        named => list.note_failure("settings", "name the table", named),
    };
    let Some(name) = name else { return };
    let topic = source::check_topic(job, &name, list);
    let table = table::check(&name, job, control, list);
    let has_schemas = source::check_schemas(job, table.as_ref().map(|(table, _)| table), list);
    for (flag, location) in [("--stage-only", &job.batches.stage_only), ("--offsets-out", &job.span.offsets_out)] {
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
