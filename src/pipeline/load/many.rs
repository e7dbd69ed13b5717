//! Loads many topics, a few at a time. A turn is one bounded load, and keeps no client or buffer afterwards, so
//! connections, threads and memory do not grow with the number of topics.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use super::{Ending, load_table};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::events::{Condition, Event};
use crate::kafka::Membership;
use crate::pipeline::jobs::find_jobs;
use crate::pipeline::report::{TableLoad, counted};
use crate::pipeline::site::{locate, table_name};

const MOST_AT_ONCE: usize = 4;
/// New topics are looked for this often, or at each flush interval if that is shorter.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(30);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

/// A job's table and topic.
type Key = (String, Option<String>);

struct Job {
    settings: Settings,
    control: Control,
    report: TableLoad,
    /// None during a turn, and when it gets no more.
    due: Option<Instant>,
    turn_began: Option<Instant>,
    is_wanted: bool,
}

struct Rota<'a> {
    settings: &'a Settings,
    control: &'a Control,
    membership: Option<&'a Membership>,
    jobs: BTreeMap<Key, Job>,
    at_once: usize,
}

pub fn load(
    settings: &Settings,
    task_jobs: Option<Vec<Settings>>,
    control: &Control,
    membership: Option<&Membership>,
) -> Result<Vec<TableLoad>> {
    let events = control.events.without_repeats();
    let found = task_jobs.map_or_else(|| find_jobs(settings, None, &events), Ok)?;
    refuse_silent_metastore(&found)?;
    let most = if settings.span.follow { MOST_AT_ONCE } else { found.len().clamp(1, MOST_AT_ONCE) };
    let at_once = settings.memory.room_for_loads().clamp(1, most);
    control.events.emit(Event::Started { table: counted(found.len() as u64, "topic"), total: None });
    let mut rota = Rota { settings, control, membership, jobs: BTreeMap::new(), at_once };
    rota.take_in(found)?;
    let (sender, endings) = mpsc::channel();
    let mut discovered = Instant::now();
    thread::scope(|scope| {
        while rota.goes_on() {
            while rota.start_turn(scope, &sender) {}
            if let Ok((key, ending)) = endings.recv_timeout(LOOK_INTERVAL) {
                rota.end_turn(&key, ending);
            }
            let interval = settings.batches.flush_interval.min(DISCOVERY_INTERVAL);
            if settings.span.follow && !control.is_stopped() && discovered.elapsed() >= interval {
                if let Err(error) = find_jobs(settings, None, &events).and_then(|found| rota.take_in(found)) {
                    events.warn(format!("{}; the known topics go on", error.message()));
                }
                discovered = Instant::now();
            }
        }
    });
    Ok(rota.reports())
}

/// Every job would wait for it in turn.
fn refuse_silent_metastore(jobs: &[Settings]) -> Result<()> {
    let first = jobs.first().filter(|first| jobs.iter().all(|job| job.metastore == first.metastore));
    match first.map(|job| locate(job, &Default::default())) {
        Some(Err(error)) if error.kind() == ErrorKind::Unavailable => Err(error),
        _ => Ok(()),
    }
}

fn is_not_let_in(error: &Error) -> bool {
    error.code() == Some(&ErrorCode::NotLetIn)
}

impl<'a> Rota<'a> {
    fn take_in(&mut self, found: Vec<Settings>) -> Result<()> {
        let topics = found.iter().filter_map(|job| job.source.topic.clone()).collect();
        self.membership.map_or(Ok(()), |membership| membership.subscribe(topics))?;
        self.jobs.values_mut().for_each(|job| job.is_wanted = false);
        for mut settings in found {
            let (table, topic) = (table_name(&settings)?.to_string(), settings.source.topic.clone());
            settings.memory = self.settings.memory.divided(self.at_once);
            if std::mem::take(&mut settings.span.follow) {
                // One topic's backlog must not keep the others waiting.
                (settings.span.is_turn, settings.span.max_time) = (true, Some(settings.batches.flush_interval));
            }
            let events = self.control.events.labelled(topic.clone().unwrap_or_else(|| table.clone()));
            let job = self.jobs.entry((table.clone(), topic.clone())).or_insert_with(|| Job {
                settings,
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
                self.control.events.emit(Event::Observed { table, topic, condition: Condition::Dropped });
            }
            job.settings.span.table_topics = by_table.get(table).cloned().unwrap_or_default();
        }
        Ok(())
    }

    fn goes_on(&self) -> bool {
        let is_shut_out =
            !self.jobs.is_empty() && self.jobs.values().all(|job| job.report.error.as_ref().is_some_and(is_not_let_in));
        let has_more =
            if self.settings.span.follow { !is_shut_out } else { self.jobs.values().any(|job| job.due.is_some()) };
        (has_more && !self.control.is_stopped()) || self.jobs.values().any(|job| job.turn_began.is_some())
    }

    /// Says whether there was one to start.
    fn start_turn<'scope>(&mut self, scope: &'scope Scope<'scope, '_>, endings: &Sender<(Key, Option<Ending>)>) -> bool
    where
        'a: 'scope,
    {
        let busy =
            Vec::from_iter(self.jobs.iter().filter(|(_, job)| job.turn_began.is_some()).map(|(key, _)| key.0.clone()));
        let now = Instant::now();
        // The topics of one table go one after the other, so that each sees what the last has made of it.
        let is_due = |(key, job): &(&Key, &mut Job)| {
            job.is_wanted && job.due.is_some_and(|due| due <= now) && !busy.contains(&key.0)
        };
        let next = self.jobs.iter_mut().filter(is_due).min_by_key(|(_, job)| job.due);
        let Some((key, job)) = next.filter(|_| busy.len() < self.at_once && !self.control.is_stopped()) else {
            return false;
        };
        (job.due, job.turn_began) = (None, Some(now));
        let (settings, control, membership) = (job.settings.clone(), job.control.clone(), self.membership);
        let turn = scope.spawn(move || load_table(&settings, &control, membership));
        let (key, endings) = (key.clone(), endings.clone());
        scope.spawn(move || drop(endings.send((key, turn.join().ok()))));
        true
    }

    /// There is no `ending` after a panic, as in a program's own decoder.
    fn end_turn(&mut self, key: &Key, ending: Option<Ending>) {
        let Some(job) = self.jobs.get_mut(key) else { return };
        let panicked = || TableLoad { error: Some(Error::failed("its load panicked")), ..TableLoad::default() };
        let Ending { mut report, has_more } = ending.unwrap_or_else(|| Ending { report: panicked(), has_more: false });
        let (error, events) =
            (report.error.take(), self.control.events.labelled(key.1.as_ref().unwrap_or(&key.0).clone()));
        // A turn that was stopped before it read anything does not show that the fault is over.
        let error =
            error.or_else(|| job.report.error.clone().filter(|_| self.control.is_stopped() && report.records() == 0));
        match (&job.report.error, &error) {
            (before, Some(error)) if before.as_ref().is_none_or(|before| before.message() != error.message()) => {
                events.emit(Event::Failed { table: key.0.clone(), topic: key.1.clone(), error: error.clone() });
            }
            (Some(_), None) => events.notice("it loads again"),
            _ => {}
        }
        let pause = match &error {
            Some(_) => job.settings.batches.flush_interval.min(DISCOVERY_INTERVAL),
            None if has_more => Duration::ZERO,
            None => job.settings.batches.flush_interval,
        };
        let due = job.turn_began.take().map(|began| (began + pause).max(Instant::now()));
        job.due = due.filter(|_| self.settings.span.follow);
        if !report.location.is_empty() {
            job.report.location.clone_from(&report.location);
        }
        job.report.add(report);
        job.report.error = error.clone();
        // Each other topic of those brokers would take its turn to learn the same.
        let source = job.settings.source.clone();
        let is_alike =
            |job: &&mut Job| job.settings.source.topic.is_some() && job.settings.source.is_same_client(&source);
        for job in self.jobs.values_mut().filter(is_alike).filter(|_| error.as_ref().is_some_and(is_not_let_in)) {
            if job.due.is_some() {
                job.report.error = error.clone();
                job.due.take_if(|_| !self.settings.span.follow);
            }
        }
    }

    fn reports(self) -> Vec<TableLoad> {
        let unreached = || Error::unavailable("the run was stopped before its turn").next("run the command again");
        let report = |mut job: Job| {
            if job.due.is_some() && !self.settings.span.follow {
                job.report.error = Some(unreached());
            }
            // A topic that has been deleted is no longer this run's to load.
            job.report.error.take_if(|_| !job.is_wanted);
            job.report
        };
        self.jobs.into_values().map(report).collect()
    }
}
