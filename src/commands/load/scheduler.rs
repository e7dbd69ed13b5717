//! Loads many topics, a few at a time. A turn is one bounded load, and keeps no client or buffer afterwards, so
//! connections, threads and memory do not grow with the number of topics.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use super::attempts::{LoadOutcome, load_table};
use super::report::TableLoad;
use crate::commands::common::locate::locate;
use crate::control::Control;
use crate::error::{Error, ErrorCode, Result};
use crate::events::{Event, Events, LoadStatus};
use crate::kafka::Membership;
use crate::memory::MemoryBudget;
use crate::options::{Job, LoadOptions, PipelineOptions};
use crate::pipeline::Counts;
use crate::report::counted;

const MOST_AT_ONCE: usize = 4;
/// New topics are looked for this often, or at each flush interval if that is shorter.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(30);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

/// A job's table and topic.
type Key = (String, Option<String>);

struct Scheduled {
    options: Job,
    /// All topics of its table.
    table_topics: Vec<String>,
    control: Control,
    report: TableLoad,
    counts: Counts,
    /// None during a turn, and when it gets no more.
    due: Option<Instant>,
    turn_began: Option<Instant>,
    is_wanted: bool,
}

struct Scheduler<'a> {
    run: &'a Job,
    control: &'a Control,
    membership: Option<&'a Membership>,
    jobs: BTreeMap<Key, Scheduled>,
    at_once: usize,
}

/// `run` has the options of the whole process. `discover` finds the jobs anew, as a continuous load does at intervals.
pub fn load(
    run: &Job,
    task_jobs: Option<Vec<Job>>,
    discover: &dyn Fn(&Events) -> Result<Vec<Job>>,
    control: &Control,
    membership: Option<&Membership>,
) -> Result<Vec<TableLoad>> {
    let events = control.events.without_repeats();
    let found = task_jobs.map_or_else(|| discover(&events), Ok)?;
    refuse_silent_metastore(&found)?;
    let most = if run.load.follow { MOST_AT_ONCE } else { found.len().clamp(1, MOST_AT_ONCE) };
    let at_once = run.pipeline.memory.room_for_loads().clamp(1, most);
    control.events.emit(Event::Started { table: counted(found.len() as u64, "topic"), total: None });
    let mut scheduler = Scheduler { run, control, membership, jobs: BTreeMap::new(), at_once };
    scheduler.take_in(found)?;
    let (sender, outcomes) = mpsc::channel();
    let mut discovered = Instant::now();
    thread::scope(|scope| {
        while scheduler.goes_on() {
            while scheduler.start_turn(scope, &sender) {}
            if let Ok((key, outcome)) = outcomes.recv_timeout(LOOK_INTERVAL) {
                scheduler.end_turn(&key, outcome);
            }
            let interval = run.load.flush_interval.min(DISCOVERY_INTERVAL);
            if run.load.follow && !control.is_stopped() && discovered.elapsed() >= interval {
                if let Err(error) = discover(&events).and_then(|found| scheduler.take_in(found)) {
                    events.warn(format!("{}; the known topics go on", error.message()));
                }
                discovered = Instant::now();
            }
        }
    });
    Ok(scheduler.reports())
}

/// A bounded load, with its part of the memory.
fn as_turn(job: Job, memory: MemoryBudget) -> Job {
    let is_turn = job.load.follow;
    // One topic's backlog must not keep the others waiting.
    let max_time = if is_turn { Some(job.load.flush_interval) } else { job.load.max_time };
    let load = LoadOptions { follow: false, is_turn, max_time, ..job.load };
    Job { load, pipeline: PipelineOptions { memory, ..job.pipeline }, ..job }
}

/// Every job would wait for it in turn.
fn refuse_silent_metastore(jobs: &[Job]) -> Result<()> {
    let first = jobs.first().filter(|first| jobs.iter().all(|job| job.table.metastore == first.table.metastore));
    match first.map(|job| locate(&job.table, &Default::default())) {
        Some(Err(error)) if error.is_transient() => Err(error),
        _ => Ok(()),
    }
}

fn is_not_let_in(error: &Error) -> bool {
    error.code() == Some(&ErrorCode::NotLetIn)
}

impl<'a> Scheduler<'a> {
    fn take_in(&mut self, found: Vec<Job>) -> Result<()> {
        let topics = found.iter().filter_map(|job| job.source.topic.clone()).collect();
        self.membership.map_or(Ok(()), |membership| membership.subscribe(topics))?;
        self.jobs.values_mut().for_each(|job| job.is_wanted = false);
        for job in found {
            let (table, topic) = (job.table.name()?.to_string(), job.source.topic.clone());
            let options = as_turn(job, self.run.pipeline.memory.divided(self.at_once));
            let events = self.control.events.labelled(topic.clone().unwrap_or_else(|| table.clone()));
            let job = self.jobs.entry((table.clone(), topic.clone())).or_insert_with(|| Scheduled {
                options,
                table_topics: Vec::new(),
                counts: Counts::default(),
                control: Control::new(events.without_repeats(), self.control.stop.clone()),
                report: TableLoad { table, topic, ..TableLoad::default() },
                due: Some(Instant::now()),
                turn_began: None,
                is_wanted: true,
            });
            job.is_wanted = true;
        }
        let mut by_table = BTreeMap::<_, Vec<_>>::new();
        for ((table, topic), _) in self.jobs.iter().filter(|(_, job)| job.is_wanted) {
            by_table.entry(table.clone()).or_default().extend(topic.clone());
        }
        for ((table, topic), job) in &mut self.jobs {
            if !job.is_wanted {
                let (table, topic) = (table.clone(), topic.clone());
                self.control.events.emit(Event::Observed { table, topic, condition: LoadStatus::Dropped });
            }
            job.table_topics = by_table.get(table).cloned().unwrap_or_default();
        }
        Ok(())
    }

    fn goes_on(&self) -> bool {
        let is_shut_out =
            !self.jobs.is_empty() && self.jobs.values().all(|job| job.report.error.as_ref().is_some_and(is_not_let_in));
        let has_more =
            if self.run.load.follow { !is_shut_out } else { self.jobs.values().any(|job| job.due.is_some()) };
        (has_more && !self.control.is_stopped()) || self.jobs.values().any(|job| job.turn_began.is_some())
    }

    /// Says whether there was one to start.
    fn start_turn<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        outcomes: &Sender<(Key, Option<LoadOutcome>)>,
    ) -> bool
    where
        'a: 'scope,
    {
        let busy =
            Vec::from_iter(self.jobs.iter().filter(|(_, job)| job.turn_began.is_some()).map(|(key, _)| key.0.clone()));
        let now = Instant::now();
        // The topics of one table go one after the other, so that each sees what the last has made of it.
        let is_due = |(key, job): &(&Key, &mut Scheduled)| {
            job.is_wanted && job.due.is_some_and(|due| due <= now) && !busy.contains(&key.0)
        };
        let next = self.jobs.iter_mut().filter(is_due).min_by_key(|(_, job)| job.due);
        let Some((key, job)) = next.filter(|_| busy.len() < self.at_once && !self.control.is_stopped()) else {
            return false;
        };
        (job.due, job.turn_began) = (None, Some(now));
        let (options, topics) = (job.options.clone(), job.table_topics.clone());
        let (control, membership) = (job.control.clone(), self.membership);
        let turn = scope.spawn(move || load_table(&options, &topics, &control, membership));
        let (key, outcomes) = (key.clone(), outcomes.clone());
        scope.spawn(move || drop(outcomes.send((key, turn.join().ok()))));
        true
    }

    /// There is no `outcome` after a panic, as in a program's own decoder.
    fn end_turn(&mut self, key: &Key, outcome: Option<LoadOutcome>) {
        let Some(job) = self.jobs.get_mut(key) else { return };
        let panicked = || LoadOutcome::failed(Error::failed("its load panicked"));
        let LoadOutcome { mut report, counts, has_more } = outcome.unwrap_or_else(panicked);
        let (error, events) =
            (report.error.take(), self.control.events.labelled(key.1.as_ref().unwrap_or(&key.0).clone()));
        // A turn that was stopped before it read anything does not show that the fault is over.
        let error =
            error.or_else(|| job.report.error.clone().filter(|_| self.control.is_stopped() && counts.records() == 0));
        match (&job.report.error, &error) {
            (before, Some(error)) if before.as_ref().is_none_or(|before| before.message() != error.message()) => {
                events.emit(Event::Failed { table: key.0.clone(), topic: key.1.clone(), error: error.clone() });
            }
            (Some(_), None) => events.notice("it loads again"),
            _ => {}
        }
        let pause = match &error {
            Some(_) => job.options.load.flush_interval.min(DISCOVERY_INTERVAL),
            None if has_more => Duration::ZERO,
            None => job.options.load.flush_interval,
        };
        let due = job.turn_began.take().map(|began| (began + pause).max(Instant::now()));
        job.due = due.filter(|_| self.run.load.follow);
        if !report.location.is_empty() {
            job.report.location.clone_from(&report.location);
        }
        job.counts.add(counts);
        job.report.error = error.clone();
        // Each other topic of those brokers would take its turn to learn the same.
        let source = job.options.source.clone();
        let is_alike =
            |job: &&mut Scheduled| job.options.source.topic.is_some() && job.options.source.is_same_client(&source);
        for job in self.jobs.values_mut().filter(is_alike).filter(|_| error.as_ref().is_some_and(is_not_let_in)) {
            if job.due.is_some() {
                job.report.error = error.clone();
                job.due.take_if(|_| !self.run.load.follow);
            }
        }
    }

    fn reports(self) -> Vec<TableLoad> {
        let unreached = || Error::unavailable("the run was stopped before its turn").next("run the command again");
        let report = |mut job: Scheduled| {
            if job.due.is_some() && !self.run.load.follow {
                job.report.error = Some(unreached());
            }
            // A topic that has been deleted is no longer this run's to load.
            job.report.error.take_if(|_| !job.is_wanted);
            job.report.with_counts(job.counts)
        };
        self.jobs.into_values().map(report).collect()
    }
}
