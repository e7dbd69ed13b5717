//! Seeded property tests of the promises about values and privacy. Each sends generated records through a real broker
//! and files, runs a random series of commands on the table, and then looks at all that is stored and was printed.
//!
//! `PROMISE_SEEDS=7..8` replays a seed, and a wider range searches further.

mod privacy;
mod records;
mod values;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

use crate::kafka::fixture::TestTopic;
use crate::model::FileFormat;
use crate::pipeline::data_files::{DataReader, StoredRows};
use crate::table::Table;
use crate::table::safeguards::{REMOVED, Safeguard};
use crate::{Control, Events, Result, Settings};

const STEPS: usize = 11;
/// So that no batch is held back, however odd.
const LENIENT: &str = "max-rejects=100% max-defaulted=100%";

/// One for each output format.
fn seeds() -> Range<u64> {
    let stated = std::env::var("PROMISE_SEEDS").ok();
    let (from, to) = stated.as_deref().unwrap_or("0..5").split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

/// Asserts that some seed breaks `promise` once `safeguard` is gone, with a complaint that has `words`.
#[track_caller]
fn assert_needs(safeguard: Safeguard, promise: fn(u64) -> Result<History, String>, words: &str) {
    REMOVED.set(Some(safeguard));
    let complaint = (0..10).find_map(|seed| promise(seed).err());
    REMOVED.set(None);
    assert!(complaint.as_ref().is_some_and(|it| it.contains(words)), "{complaint:?}");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    LoadTopic,
    LoadFile,
    Move,
    Replay,
    Compact,
    Repartition,
    Rebuild,
    Rewrite,
}

const ALL_STEPS: [Step; 8] = {
    use Step::*;
    [LoadTopic, LoadFile, Move, Replay, Compact, Repartition, Rebuild, Rewrite]
};

/// A table, and all that has been done to it.
struct History {
    random: Rng,
    format: FileFormat,
    folder: TempDir,
    topic: TestTopic,
    printed: Arc<Mutex<String>>,
    /// A command may refuse, as a rebuild does when no file came from Kafka.
    succeeded: BTreeSet<Step>,
}

impl History {
    fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            format: FileFormat::ALL[seed as usize % FileFormat::ALL.len()],
            folder: TempDir::new().unwrap(),
            topic: TestTopic::create("promises", 2),
            printed: Arc::default(),
            succeeded: BTreeSet::new(),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `flags` are `NAME=VALUE`, with spaces between them.
    fn settings(&self, flags: &str) -> Settings {
        let all =
            format!("table=t metastore=none in-place=true warehouse={} {flags}", self.path("warehouse").display());
        Settings::new(all.split_whitespace().map(|flag| flag.split_once('=').unwrap())).unwrap()
    }

    fn run<T: ToString>(&self, flags: &str, command: impl FnOnce(&Settings, &Control) -> Result<T>) -> Result<()> {
        let printed = self.printed.clone();
        let events = Events::new(move |event| printed.lock().push_str(&format!("{event:?}\n")));
        let outcome = command(&self.settings(flags), &Control::new(events, Arc::default()));
        self.printed.lock().push_str(&outcome.as_ref().map_or_else(ToString::to_string, ToString::to_string));
        outcome.map(drop)
    }

    /// Loads the first records with `first_flags`, and then takes each kind of step, and others, in a random order.
    fn unfold(
        &mut self,
        first_flags: &str,
        mut records: impl FnMut(&mut Rng, usize) -> Vec<String>,
    ) -> Result<(), String> {
        let first = records(&mut self.random, 0);
        self.topic.produce(first);
        self.load_topic(&format!("format={} {first_flags}", self.format.name())).map_err(|error| error.to_string())?;
        let mut steps = Vec::from(ALL_STEPS);
        steps.extend((ALL_STEPS.len()..STEPS).map(|_| ALL_STEPS[self.random.usize(..3)]));
        self.random.shuffle(&mut steps);
        for (number, step) in (1..).zip(steps) {
            let is_load = matches!(step, Step::LoadTopic | Step::LoadFile | Step::Move);
            let new = if is_load { records(&mut self.random, number) } else { Vec::new() };
            match self.take(step, number, new) {
                Ok(()) => _ = self.succeeded.insert(step),
                Err(error) if is_load => return Err(format!("step {number}, {step:?}, failed: {error}")),
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn load_topic(&self, flags: &str) -> Result<()> {
        self.run(&format!("brokers={} topic={} {LENIENT} {flags}", self.topic.brokers, self.topic.name), crate::load)
    }

    fn take(&mut self, step: Step, number: usize, records: Vec<String>) -> Result<()> {
        let (file, outbox) = (self.path(&format!("{number}.jsonl")), self.path("outbox"));
        match step {
            Step::LoadTopic => {
                self.topic.produce(records);
                self.load_topic("")
            }
            Step::LoadFile => {
                std::fs::write(&file, records.join("\n") + "\n").unwrap();
                self.run(&format!("file={} {LENIENT}", file.display()), crate::load)
            }
            Step::Move => {
                self.topic.produce(records);
                self.load_topic(&format!("stage-only={}", outbox.display()))?;
                self.run(&format!("folder={}", outbox.display()), crate::move_files)
            }
            Step::Replay => {
                let evolve = if self.random.bool() { "evolve=true" } else { "" };
                self.run(&format!("replay=true {evolve}"), |settings, control| {
                    crate::commands::rejects::rejects(settings, control, &mut std::io::sink()).map(Option::unwrap)
                })
            }
            Step::Compact => self.run("", crate::compact),
            Step::Repartition => {
                let change =
                    ["time-format=%d/%m/%Y_%H:%M", "partition-by=partitiondate=time(%Y-%m)"][self.random.usize(..2)];
                self.run(&format!("repartition=true max-defaulted=100% {change}"), crate::commands::repair::repair)
            }
            Step::Rebuild => self.run("rebuild=all", crate::commands::repair::repair),
            Step::Rewrite => self.run("rewrite=true", crate::commands::repair::repair),
        }
    }

    /// Every row in the table's directories, with the value of its partition key.
    fn rows(&self) -> Vec<Value> {
        let settings = self.settings("");
        let table =
            Table::open(crate::commands::common::locate::locate(&settings.table(), &Events::default()).unwrap())
                .unwrap();
        let (definition, ledger) = (table.definition().unwrap(), table.ledger().unwrap());
        let options = settings.pipeline();
        let reader = DataReader::new(table.context.storage.as_ref(), definition, &options);
        let files = ledger.data_files().map(|file| {
            let path = table.context.location.join(file.partition.as_str()).join(&file.name);
            (file.partition.clone(), path, file.size, reader)
        });
        let source = StoredRows::new(&definition.columns, &definition.partitioning.keys, files.collect());
        source.first_as_json(usize::MAX).unwrap().iter().map(|row| serde_json::from_str(row).unwrap()).collect()
    }

    /// What `beekeep rejects` prints.
    fn rejects(&self) -> Vec<Value> {
        let mut lines = Vec::new();
        self.run("", |settings, control| crate::commands::rejects::rejects(settings, control, &mut lines).map(|_| ""))
            .unwrap();
        serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect()
    }
}

/// Holds `promise` for each seed, and checks that every kind of step has had its chance to break it.
fn assert_holds(promise: fn(u64) -> Result<History, String>) {
    let mut succeeded = BTreeSet::new();
    for seed in seeds() {
        succeeded.extend(promise(seed).unwrap_or_else(|complaint| panic!("seed {seed}: {complaint}")).succeeded);
    }
    assert!(seeds().count() < FileFormat::ALL.len() || succeeded.len() == ALL_STEPS.len(), "only {succeeded:?} ran");
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}
