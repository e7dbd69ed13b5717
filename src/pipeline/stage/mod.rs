//! One round of a load: reads records and turns them into staged files, on all cores and within the memory budget.

mod buffers;
mod crew;
mod files;
#[cfg(test)]
pub mod fixture;
mod flush;
mod intake;
mod large;
mod merge;
mod plan;
mod rejects;
mod spill;
#[cfg(test)]
mod tests;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use self::intake::Intake;
pub use self::merge::{Fault, Merge, Merged, Sources};
use self::plan::Plan;
use self::worker::{Shared, Worker};
use super::sorter::{Destination, Rescue, Tally};
use crate::decode::{Guards, Inputs};
use crate::error::Result;
use crate::events::Events;
use crate::memory::MemoryBudget;
use crate::model::{
    Column, Definition, Encoding, HivePartitionName, Limits, Location, Offsets, OnMissingTime, RejectsFile, StagedFile,
    Summaries,
};
use crate::options::{PipelineOptions, ValidTimes};
use crate::report::counted;
use crate::source::Source;
use crate::storage::Storage;

#[derive(Clone)]
pub struct StageOptions {
    /// What the table remembers comes from its definition.
    pub inputs: Inputs,
    pub memory: MemoryBudget,
    pub threads: usize,
    pub limits: Limits,
    pub on_missing_time: OnMissingTime,
    /// Whether columns grow to hold what records have.
    pub evolve: bool,
    pub rescue: Rescue,
    /// The dropped columns come from the definition.
    pub guards: Guards,
    pub valid_times: ValidTimes,
    /// A file is closed when it reaches this size; if that ends the round, it may first grow by an eighth.
    pub file_size: u64,
    /// A round ends this long after it began, or when a file reaches `file_size`. With None, only the end of the
    /// source ends it.
    pub flush_interval: Option<Duration>,
    /// How many of the first columns are summarized.
    pub statistics_columns: usize,
    /// Rows of any other Hive partition are passed over.
    pub only: Option<BTreeSet<HivePartitionName>>,
}

impl StageOptions {
    /// For a round that takes all of its source, and leaves the table's columns as they are.
    pub fn new(options: &PipelineOptions) -> Self {
        Self {
            inputs: options.inputs(),
            memory: options.memory,
            threads: options.threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get)),
            limits: options.limits,
            on_missing_time: OnMissingTime::Epoch,
            evolve: false,
            rescue: Rescue::default(),
            guards: Guards::default(),
            valid_times: ValidTimes::default(),
            file_size: options.file_size,
            flush_interval: None,
            statistics_columns: options.statistics_columns,
            only: None,
        }
    }
}

pub struct Round<'a> {
    pub definition: &'a Definition,
    pub options: &'a StageOptions,
    pub storage: &'a dyn Storage,
    /// Files are made here, named by 16 random hexadecimal digits.
    pub staging: &'a Location,
    pub destination: &'a dyn Destination,
    /// Once set, the round stops reading and stages what it has.
    pub stop: &'a AtomicBool,
    pub events: &'a Events,
}

/// Every record that a round read is a row in `files`, one of `rejects`, or one of `tombstones`.
#[derive(Debug, Default)]
pub struct Staged {
    pub files: Vec<StagedFile>,
    pub summaries: Summaries,
    pub rejects: Option<RejectsFile>,
    /// Of the rejects that came from Kafka.
    pub rejected_offsets: Offsets,
    /// Where the first reject came from, and why it is one.
    pub first_reject: Option<String>,
    pub tombstones: u64,
    pub tally: Tally,
    /// Rows that had a time with more digits than their file keeps.
    pub cut_times: u64,
    /// Those of the definition, as they have grown.
    pub columns: Vec<Column>,
    /// For the Hive partitions that are not written as the table is.
    pub encodings: BTreeMap<HivePartitionName, Encoding>,
    /// Whether the source has no more to give.
    pub source_ended: bool,
}

impl Staged {
    pub fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.rows).sum()
    }

    pub fn rejected(&self) -> u64 {
        self.rejects.as_ref().map_or(0, |file| file.records)
    }

    pub fn partitions(&self) -> BTreeSet<&HivePartitionName> {
        self.files.iter().map(|file| &file.partition).collect()
    }
}

impl Round<'_> {
    /// On an error, what was staged is left for the table's cleaning.
    pub fn run(&self, source: &mut dyn Source) -> Result<Staged> {
        self.run_with(Plan::new(self.options, self.staging), source)
    }

    fn run_with(&self, plan: Plan, source: &mut dyn Source) -> Result<Staged> {
        let shared = Shared::new(self, plan);
        let mut workers = (0..plan.threads).map(|number| Worker::new(&shared, number)).collect::<Result<Vec<_>>>()?;
        let intake = Mutex::new(Intake::new(source));
        thread::scope(|scope| workers.iter_mut().for_each(|worker| shared.crew.spawn(scope, || worker.read(&intake))));
        shared.crew.outcome()?;

        let Intake { tombstones, source_ended, .. } = *intake.lock();
        let (columns, encodings) = (shared.columns.current().1.to_vec(), shared.encodings.own());
        let mut staged = Staged { tombstones, source_ended, columns, encodings, ..Staged::default() };
        flush::flush(&shared, &mut workers, &mut staged)?;
        workers.into_iter().for_each(|worker| worker.report(&mut staged));
        if let (count, Some(first)) = shared.cut_times.lock().clone() {
            staged.cut_times = count;
            self.events.warn(format!(
                "a time is cut short in {} of {}, such as in {first}",
                counted(count, "row"),
                self.definition.name
            ));
        }
        if !staged.files.is_empty() || staged.rejects.is_some() {
            self.storage.sync_folders(std::slice::from_ref(self.staging))?;
        }
        Ok(staged)
    }
}
