//! The `plan` command.

use std::collections::BTreeMap;

use serde_json::json;

use super::command::{Command, FIELDS, KAFKA, MEMORY, NESTING, PLACING, RECORDS, SHAPE, TABLE};
use crate::commands::common::input::open_topic;
use crate::commands::common::jobs::find_jobs;
use crate::commands::common::locate::locate;
use crate::commands::common::offsets::{Portion, Request, cut_at, limited_ends};
use crate::commands::load::prepare;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Offsets, Zone};
use crate::options::Job;
use crate::report::Report;
use crate::table::Table;
use crate::task::OffsetTask;

pub const COMMAND: Command = Command::new(
    "plan",
    "Cut a load into tasks for a cluster, one a line",
    &[
        KAFKA,
        TABLE,
        RECORDS,
        FIELDS,
        PLACING,
        SHAPE,
        MEMORY,
        NESTING,
        "tasks exclude-topic location start until partition-limit max-span backfill skip-expired offsets-in",
    ],
    |settings, control, _| plan(settings, control).map(Some),
);

/// Cuts what the tables lack into tasks, one a line, for [`load`](crate::load) and `cat`.
///
/// It makes the tables and logs where they start, so that tasks need not. Where no table exists and no setting speaks
/// of one, it changes nothing, and the tasks reach from `start` to `until`.
pub fn plan(settings: &Settings, control: &Control) -> Result<Report> {
    settings.tell_unused_keys(&control.events);
    let files = settings.values.offsets_in.as_ref().map(|files| files.tasks()).transpose()?;
    if files.is_none() && settings.values.tasks.is_none() {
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
        None => OffsetTask::balanced(&work, settings.values.tasks.unwrap_or(1)),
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

fn lacking(job: &Job, name: &str, control: &Control) -> Result<Offsets> {
    let (context, mut options) = (locate(&job.table, &control.events)?, job.offsets.clone());
    if job.table.is_mentioned() || Table::exists(&context)? {
        prepare(job, control)?;
    }
    let (table, connection) = (Table::open(context)?, &job.source.stated_connection()?);
    let topic = open_topic(connection, name, &table.context.name)?;
    let (state, known) = (topic.describe()?, table.snapshot().topic(name));
    options.start.take_if(|_| known.is_some() && !options.backfill);
    let zone = job.definition.zone.or(table.snapshot().definition().map(|definition| definition.partitioning.zone));
    let request = Request::new(&options, zone.unwrap_or(Zone::UTC), &connection.brokers, &topic, &state)?;
    let wanted = request.plan(known, &state, &|arguments| table.context.command(arguments))?.wanted;
    let wanted = Portion::of(&options.share, &state).narrow(wanted);
    let ends = limited_ends(&wanted, (connection, &topic, &state), job, control)?;
    Ok(cut_at(wanted, &ends))
}
