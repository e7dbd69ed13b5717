//! The load of one table: attempts, and what follows each.

mod dry_run;
mod files;
mod outcome;
mod pipe;
mod topic;
mod upkeep;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::preview::Preview;
use super::report::TableLoad;
use super::watermark;
use crate::commands::common::definition::wanted_definition;
use crate::commands::common::foreign;
use crate::commands::common::input::Input;
use crate::commands::common::locate::locate;
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::events::{Condition, Event, Outage, Severity};
use crate::kafka::Membership;
use crate::model::{Batch, Consumed, HivePartitionName};
use crate::options::{Job, Places, Share};
use crate::pipeline::{Counts, Loader, Ready};
use crate::report::counted;
use crate::table::CommitOutcome::{self, Committed, Refused};
use crate::table::{HeldClaim, Refusal, Table, TableContext};

/// How often `--follow` looks at a source that it cannot wait on.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(10);

/// What one run did with one table.
#[derive(Default)]
pub struct Ending {
    /// All but the counts.
    pub report: TableLoad,
    /// What is committed, even if the run then failed.
    pub counts: Counts,
    /// Whether its time ran out before its records did.
    pub has_more: bool,
}

impl Ending {
    pub fn failed(error: Error) -> Self {
        Self { report: TableLoad { error: Some(error), ..TableLoad::default() }, ..Self::default() }
    }

    pub fn into_report(self) -> TableLoad {
        self.report.with_counts(self.counts)
    }
}

/// `table_topics` are all that the run loads into this table, if it has many.
pub fn load_table(job: &Job, table_topics: &[String], control: &Control, membership: Option<&Membership>) -> Ending {
    let mut ending = run(job, table_topics, control, membership);
    if let Ok(table) = job.table.name() {
        ending.report.table = table.to_string();
        let condition = if ending.report.error.is_some() { Condition::Failing } else { Condition::Working };
        control.events.emit(Event::Observed { table: table.to_string(), topic: job.source.topic.clone(), condition });
    }
    ending
}

fn run(job: &Job, table_topics: &[String], control: &Control, membership: Option<&Membership>) -> Ending {
    let quieter = Control::new(control.events.without_repeats(), control.stop.clone());
    let (input, context) =
        match Input::of(&job.source).and_then(|input| Ok((input, locate(&job.table, &quieter.events)?))) {
            Ok(found) => found,
            Err(error) => return Ending::failed(error),
        };
    let context = TableContext { stop: control.stop.clone(), ..context };
    let mut loader = Loader::new(&job.loader, &job.pipeline, quieter);
    loader.is_continuous = job.load.follow;
    let mut run = Run {
        job,
        table_topics,
        loader,
        preview: None,
        context,
        control,
        membership,
        deadline: job.load.max_time.filter(|_| !job.load.follow).map(|time| Instant::now() + time),
        has_more: false,
        is_under_way: false,
        is_failure_cleared: false,
        has_sought: false,
        reset_at: None,
        backfill_ends: None,
        limited_ends: None,
        unfinished_files: BTreeSet::new(),
        looked_at: BTreeMap::new(),
        outage: Outage::new(control.events.clone()),
        back_off: FIRST_BACK_OFF,
    };
    let checked = run.check_stage_only().and_then(|()| run.check_compact());
    let error = checked.and_then(|()| run.attempts(&input)).and_then(|()| run.leave_offsets(&input)).err();
    run.note_outcome(error.as_ref());
    let report = TableLoad { error, preview: run.preview, ..TableLoad::at(&run.context, &job.loader) };
    Ending { report, counts: run.loader.committed, has_more: run.has_more }
}

/// What follows an attempt.
enum Next {
    Done,
    /// Another attempt, which starts from the log, after this pause.
    Again(Duration),
}

struct Run<'a> {
    job: &'a Job,
    table_topics: &'a [String],
    loader: Loader<'a>,
    /// What a dry run has found.
    preview: Option<Preview>,
    context: TableContext,
    /// Unlike the loader's, its events may repeat.
    control: &'a Control,
    membership: Option<&'a Membership>,
    /// When reading ends, even if there is more.
    deadline: Option<Instant>,
    has_more: bool,
    /// Whether the services have answered and the work is ours. Until then `--follow` fails as any load does.
    is_under_way: bool,
    /// Whether `status` has been told that this load works.
    is_failure_cleared: bool,
    /// Whether `--start` has been applied.
    has_sought: bool,
    /// The log's last reset, as the first attempt saw it.
    reset_at: Option<u64>,
    /// Where the first attempt at a backfill was to end. Later ones would else chase a follower for ever.
    backfill_ends: Option<Places>,
    /// Likewise for the limits on each source partition.
    limited_ends: Option<Places>,
    /// Those that a follower found cut short, and leaves until it has loaded the others.
    unfinished_files: BTreeSet<String>,
    /// The Hive partitions that `--compact` is done with, each with the entry that had last changed it.
    looked_at: BTreeMap<HivePartitionName, u64>,
    outage: Outage,
    back_off: Duration,
}

impl Run<'_> {
    /// Makes the folder, and finds out before anything is committed whether it can be written to.
    fn check_stage_only(&self) -> Result<()> {
        let Some(folder) = &self.job.loader.stage_only else { return Ok(()) };
        self.context.refuse_inside(folder)?;
        let probe = folder.join(".beekeep-probe");
        self.context.storage.put(&probe, &[]).and_then(|()| self.context.storage.delete(&probe))
    }

    fn attempts(&mut self, input: &Input) -> Result<()> {
        loop {
            match self.attempt(input) {
                Ok(Next::Done) => return Ok(()),
                Ok(Next::Again(pause)) if self.control.sleep(pause) => {}
                Ok(Next::Again(_)) => return self.stopped().map(drop),
                Err(error) => self.wait_out(error)?,
            }
        }
    }

    /// Writes the files of `--offsets-out`.
    fn leave_offsets(&self, input: &Input) -> Result<()> {
        let (Some(files), Input::Topic { connection, name }) = (&self.job.load.offsets_out, input) else {
            return Ok(());
        };
        let table = Table::open(self.context.clone())?;
        let Some(known) = table.snapshot().topic(name) else { return Ok(()) };
        let mut offsets = known.next_offsets();
        if let Share::Offsets(task) = &self.job.offsets.share {
            offsets.retain(|id, _| task.spans_of(name).any(|(own, _)| own == *id));
        }
        files.write(&connection.brokers, name, &offsets)
    }

    fn attempt(&mut self, input: &Input) -> Result<Next> {
        let mut table = Table::open(self.context.clone())?;
        if *self.reset_at.get_or_insert(table.snapshot().reset_at()) != table.snapshot().reset_at() {
            // This run's --start was meant for the table as it was before.
            return Err(Error::failed(format!("{} was reset during this run", self.context.name))
                .next("load again, with --start"));
        }
        let owner = table.snapshot().definition().map(|definition| &definition.name);
        if let Some(owner) = owner.filter(|owner| **owner != self.context.name)
            && self.job.table.location.as_ref() == Some(&self.context.location)
            && self.context.registered_table()?.is_none()
        {
            return Err(Error::usage(format!("{} is the folder of {owner}", self.context.location))
                .next("check --table and --location"));
        }
        if self.job.load.dry_run {
            return self.dry_run(&mut table, input).map(|()| Next::Done);
        }
        table.recover()?;
        table.correct_catalog()?;
        table.clean()?;
        let next = match input {
            Input::Topic { connection, name } => self.load_topic(&mut table, connection, name)?,
            Input::Files(inputs) => self.load_files(&mut table, inputs)?,
        };
        self.compact(&mut table, None).map(|()| next)
    }

    /// Pauses before another attempt, or gives `error` back if there is to be none.
    fn wait_out(&mut self, error: Error) -> Result<()> {
        if !self.job.load.follow || !self.is_under_way || error.kind() != ErrorKind::Unavailable {
            return Err(error);
        }
        self.tell(Condition::Failing);
        self.outage.begin(Severity::Interruption, format!("{}; trying again until it works", error.message()));
        let pause = self.back_off.mul_f64(0.75 + fastrand::f64() / 4.0);
        self.back_off = (self.back_off * 2).min(LONGEST_BACK_OFF);
        if self.control.sleep(pause) { Ok(()) } else { Err(error) }
    }

    /// Notes that every service has answered and the work is ours.
    fn got_under_way(&mut self) {
        self.is_under_way = true;
        // A turn that fails at each commit would else seem to mend in between.
        if self.job.load.follow {
            self.tell(Condition::Working);
        }
        self.outage.end(Severity::Interruption, format_args!("loading {} again", self.context.name));
    }

    /// Notes that a whole batch went well.
    fn went_well(&mut self) {
        self.got_under_way();
        self.tell(Condition::Working);
        self.back_off = FIRST_BACK_OFF;
        self.note_outcome(None);
    }

    fn tell(&self, condition: Condition) {
        let (table, topic) = (self.context.name.to_string(), self.job.source.topic.clone());
        self.control.events.emit(Event::Observed { table, topic, condition });
    }

    /// The end of a run that was told to stop: the only one that `--follow` has, and an early one for any other.
    fn stopped(&self) -> Result<Next> {
        if self.job.load.is_endless() {
            return Ok(Next::Done);
        }
        let rows = counted(self.loader.committed.rows, "row");
        Err(Error::unavailable(format!(
            "the load of {} was stopped before its end, with {rows} committed",
            self.context.name
        ))
        .next("run the command again: it goes on from what is committed"))
    }

    /// Rows that wait for `move` are not yet in the table, and the log cannot wait for a topic that it does not know.
    fn completes_periods(&self, table: &Table) -> bool {
        let (job, known) = (self.job, table.snapshot().topics());
        job.loader.stage_only.is_none() && self.table_topics.iter().all(|topic| known.contains_key(topic))
    }

    fn records_left(&self) -> Option<u64> {
        self.job.load.limit.map(|limit| limit.saturating_sub(self.loader.committed.records()))
    }

    /// Brings the log and the metastore to the definition that this run needs. False if there is none yet.
    fn define(&self, table: &mut Table, mut sample: impl FnMut() -> Result<Vec<Batch>>) -> Result<bool> {
        let mut taken = None;
        // If another run logs a definition first, the settings are held against that one.
        loop {
            let found = table.catalog_table()?;
            let sample_once = || match &taken {
                Some(batches) => Ok(Vec::clone(batches)),
                None => Ok(taken.insert(sample()?).clone()),
            };
            let Some(wanted) =
                wanted_definition(table, found.as_ref(), &self.job.definition, &self.job.pipeline, sample_once)?
            else {
                return Ok(false);
            };
            if found.is_none() {
                foreign::refuse_mixing(table, &wanted)?;
            }
            if table.snapshot().definition() == Some(&wanted) {
                return Ok(true);
            }
            let is_defined = table.define(wanted)?;
            table.publish()?;
            if is_defined {
                return Ok(true);
            }
        }
    }

    /// Commits a batch, if anything was read. False if it has to be read again, for another definition or because a
    /// backfill and another load have met.
    fn commit(&mut self, table: &mut Table, claim: &HeldClaim, batch: Ready) -> Result<bool> {
        if self.loader.adapt(table, claim, &batch)? {
            return Ok(false);
        }
        let is_from_kafka = matches!(batch.contribution.consumed, Consumed::Kafka { .. });
        match self.commit_as_read(table, claim, batch)? {
            Refused(Refusal::Overlap(_)) if is_from_kafka => Ok(false),
            Refused(Refusal::DefinitionChanged) => Ok(false),
            outcome => outcome.or_fail().map(|()| true),
        }
    }

    fn commit_as_read(&mut self, table: &mut Table, claim: &HeldClaim, mut batch: Ready) -> Result<CommitOutcome<()>> {
        batch.contribution.progress.take_if(|_| !self.completes_periods(table));
        if batch.counts.records() == 0 && batch.contribution.consumed.is_empty() {
            return watermark::note(table, batch.contribution.progress).map(Committed);
        }
        self.check_stop_limits(&batch)?;
        batch.contribution.awaits_undated = self.job.loader.on_missing_time.is_none();
        self.loader.commit(table, claim, batch)
    }

    /// Refuses a batch that looks as if its producer has changed.
    fn check_stop_limits(&self, batch: &Ready) -> Result<()> {
        let (limits, counts) = (&self.job.load, &batch.counts);
        let records = counts.rows + counts.rejected;
        let checks = [
            (limits.max_rejects, counts.rejected, "are rejects", &batch.first_reject, "max-rejects"),
            (limits.max_defaulted, counts.defaulted_time, "have no time", &batch.first_defaulted, "max-defaulted"),
        ];
        for (tolerance, bad, what, first, name) in checks {
            if !tolerance.allows(bad, records) {
                let share = format!("{}%", (bad * 100).div_ceil(records));
                return Err(Error::failed(format!(
                    "{bad} of {records} records for {} {what}, past --{name}, so the batch is not committed; the first is {}",
                    self.context.name,
                    first.as_deref().unwrap_or_default()
                ))
                .next(format!("mend the table or the settings, or accept them: {}", limits.command_with(name, &share))));
            }
        }
        Ok(())
    }

    /// The end of an attempt that has read all there is.
    fn idle(&mut self) -> Next {
        self.went_well();
        if self.job.load.follow && self.records_left() != Some(0) { Next::Again(LOOK_INTERVAL) } else { Next::Done }
    }
}
