//! The `plan` command.

use std::collections::BTreeMap;

use serde_json::json;

use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{OffsetTask, Offsets, Zone};
use crate::pipeline::plan::Request;
use crate::pipeline::portion::{Portion, cut_at, limited_ends};
use crate::pipeline::{brokers_of, connection, find_jobs, locate, offset_files, open_topic, prepare};
use crate::report::Report;
use crate::table::Table;

/// Cuts what the tables lack into tasks, one a line, for [`load`](crate::load) and [`cat`](crate::cat).
///
/// It makes the tables and logs where they start, so that tasks need not. Where no table exists and no setting speaks
/// of one, it changes nothing, and the tasks reach from `start` to `until`.
pub fn plan(settings: &Settings, control: &Control) -> Result<Report> {
    settings.unused_keys().into_iter().for_each(|line| control.events.notice(line));
    let files = settings.span.offsets_in.as_ref().map(offset_files).transpose()?;
    if files.is_none() && settings.task.tasks.is_none() {
        return Err(
            Error::usage("plan needs --tasks").next("say how many tasks the cluster should get, as in --tasks 8")
        );
    }
    let in_files = files.as_deref().map(OffsetTask::joined);
    let jobs = find_jobs(settings, in_files.as_ref(), &control.events)?;
    if jobs.is_empty() && !settings.is_many() {
        return Err(Error::usage("no topic is named").next("give --brokers HOST:PORT --topic NAME"));
    }
    let (mut work, mut failed) = (BTreeMap::<String, Offsets>::new(), Vec::new());
    for (job, topic) in jobs.iter().filter_map(|job| Some((job, job.source.topic.as_ref()?))) {
        match lacking(job, topic, control) {
            Ok(offsets) => {
                let all = work.entry(topic.clone()).or_default();
                offsets.into_iter().for_each(|(id, spans)| all.entry(id).or_default().add(&spans));
            }
            Err(error) if !settings.is_many() => return Err(error),
            Err(error) => {
                control.events.warn(format!("{topic}: {error}"));
                failed.push(json!({ "topic": topic, "error": error.message(), "next": error.next_step() }));
            }
        }
    }
    let tasks = match files {
        Some(files) => files.into_iter().map(|task| up_to_ends(task, &work)).collect(),
        None => OffsetTask::balanced(&work, settings.task.tasks.unwrap_or(1)),
    };
    let described =
        Vec::from_iter(tasks.iter().map(|task| json!({ "task": task.to_string(), "offsets": task.count() })));
    let text = tasks.iter().map(|task| format!("{task}\n")).collect();
    Ok(Report::new(text, json!({ "tasks": described, "failed": failed })).needing_a_person(!failed.is_empty()))
}

/// A source partition with nothing to read stays in its task, which then still leaves an offset file for it.
fn up_to_ends(mut task: OffsetTask, work: &BTreeMap<String, Offsets>) -> OffsetTask {
    for (topic, id, span) in &mut task.0 {
        let lacking = work.get(topic).and_then(|offsets| offsets.get(id));
        *span = lacking.and_then(|spans| Some(spans.first()?..spans.end()?)).unwrap_or(span.start..span.start);
    }
    task
}

fn lacking(job: &Settings, name: &str, control: &Control) -> Result<Offsets> {
    let (site, mut span) = (locate(job, &control.events)?, job.span.clone());
    if job.mentions_a_table() || Table::exists(&site)? {
        prepare(job, control)?;
    }
    let (table, connection) = (Table::open(site)?, &connection(job, brokers_of(job)?));
    let topic = open_topic(connection, name, &table.site.name)?;
    let (state, known) = (topic.describe()?, table.state().positions.topics.get(name));
    span.start.take_if(|_| known.is_some() && !span.backfill);
    let zone = job.shape.zone.or(table.state().definition.as_ref().map(|definition| definition.partitioning.zone));
    let request = Request::new(&span, zone.unwrap_or(Zone::UTC), &connection.brokers, &topic, &state)?;
    let wanted = request.plan(known, &state, &|arguments| table.site.command(arguments))?.wanted;
    let wanted = Portion::of(&span.share, &state).narrow(wanted);
    let ends = limited_ends(&wanted, (connection, &topic, &state), job, control)?;
    Ok(cut_at(wanted, &ends))
}
