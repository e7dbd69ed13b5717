//! The `load` command.

mod foreign;
mod many;
pub mod plan;
pub mod portion;
mod run;
mod watermark;

use std::time::Instant;

pub use foreign::inherits;
use run::{Ending, load_table};
pub use watermark::Backlog;

use super::jobs::{brokers_of, find_jobs, task_of, task_text};
use super::origin::connection;
use super::report::{LoadReport, TableLoad};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kafka::Membership;
use crate::metrics;

/// Loads what the table lacks, up to the end seen at the start or, with `follow`, until it is told to stop.
/// When this returns `Ok`, every record that it read is in the table once, or is a kept reject.
///
/// Where the settings name many topics or tables, each succeeds or fails alone: see [`LoadReport::failure`].
pub fn load(settings: &Settings, control: &Control) -> Result<LoadReport> {
    let began = Instant::now();
    settings.unused_keys().into_iter().for_each(|line| control.events.notice(line));
    let report = |tables| LoadReport { tables, seconds: began.elapsed().as_millis() as f64 / 1000.0 };
    if settings.task.dry_run {
        return preview_tables(settings, control).map(report);
    }
    let options = metrics::Options {
        // Scheduled runs may share a follower's configuration file.
        address: settings.monitoring.address.as_deref().filter(|_| settings.span.follow),
        file: settings.monitoring.file.as_deref(),
        flush_interval: settings.batches.flush_interval,
        memory_budget: settings.memory.bytes(),
    };
    let load = |events| load_tables(settings, &Control::new(events, control.stop.clone())).map(report);
    metrics::measuring(&options, &control.events, load, |report| report.failure().is_some())
}

fn load_tables(settings: &Settings, control: &Control) -> Result<Vec<TableLoad>> {
    let membership = match &settings.span.group {
        None => None,
        Some(_) if !settings.span.follow => {
            return Err(
                Error::usage("--group is for runs that go on").next("add --follow, or share a topic with --shard")
            );
        }
        Some(name) => Some(Membership::new(&connection(settings, brokers_of(settings)?), name)?),
    };
    let task_jobs = task_jobs(settings, control)?;
    let Some(job) = only_job(settings, task_jobs.as_deref()) else {
        return many::load(settings, task_jobs, control, membership.as_ref());
    };
    membership.as_ref().map_or(Ok(()), |it| it.subscribe(job.source.topic.iter().cloned().collect()))?;
    alone(load_table(job, control, membership.as_ref()).report)
}

fn preview_tables(settings: &Settings, control: &Control) -> Result<Vec<TableLoad>> {
    const RECORDS: u64 = 100_000;
    let preview = |job: &Settings| {
        let mut job = job.clone();
        (job.span.follow, job.span.offsets_out, job.batches.stage_only) = (false, None, None);
        job.span.limit.get_or_insert(RECORDS);
        load_table(&job, control, None).report
    };
    let task_jobs = task_jobs(settings, control)?;
    if let Some(job) = only_job(settings, task_jobs.as_deref()) {
        return alone(preview(job));
    }
    let jobs = task_jobs.map_or_else(|| find_jobs(settings, None, &control.events), Ok)?;
    Ok(jobs.iter().map(|job| TableLoad { topic: job.source.topic.clone(), ..preview(job) }).collect())
}

fn task_jobs(settings: &Settings, control: &Control) -> Result<Option<Vec<Settings>>> {
    task_of(task_text(settings)?, settings)?.map(|task| find_jobs(settings, Some(&task), &control.events)).transpose()
}

fn only_job<'a>(settings: &'a Settings, task_jobs: Option<&'a [Settings]>) -> Option<&'a Settings> {
    match task_jobs {
        Some([job]) => Some(job),
        None if !settings.is_many() => Some(settings),
        _ => None,
    }
}

/// The error of a run's only table is the run's.
fn alone(mut report: TableLoad) -> Result<Vec<TableLoad>> {
    report.error.take().map_or(Ok(vec![report]), Err)
}

/// Gives a job's table its definition and its start, and reads no record into it.
pub fn prepare(job: &Settings, control: &Control) -> Result<()> {
    let mut job = job.clone();
    (job.span.limit, job.span.follow, job.span.offsets_out) = (Some(0), false, None);
    job.upkeep.compact = false;
    load_table(&job, control, None).report.error.map_or(Ok(()), Err)
}
