//! A topic of numbered events, and the table that it is loaded into.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::support::s3::{S3Folder, s3_variables};
use crate::support::{
    Beekeep, DataFile, Outcome, Record, Running, Topic, beekeep, data_files, data_files_on, eventually, metastore,
};

pub const DAY: &str = "partitiondate=2014-01-10";

pub fn event_at(id: i64, time: &str) -> Record {
    format!(r#"{{"id":{id},"EventDate":"{time}"}}"#).into()
}

/// Events of [`DAY`].
pub fn events(ids: Range<i64>) -> impl Iterator<Item = Record> {
    ids.map(|id| event_at(id, "2014-01-10T12:00:00Z"))
}

/// In order, and with their repeats.
pub fn ids_in(table: impl AsRef<Path>) -> Vec<i64> {
    ids_of(&data_files(table))
}

pub fn ids_of(files: &[DataFile]) -> Vec<i64> {
    let mut ids: Vec<_> = files.iter().flat_map(DataFile::rows).map(|row| row["id"].as_i64().unwrap()).collect();
    ids.sort_unstable();
    ids
}

/// The paths in a local folder, which may be missing.
pub fn paths_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

/// The command that an error names as the next step.
#[track_caller]
pub fn advised(outcome: &Outcome) -> Beekeep {
    let command = outcome.stderr.split_once("next:").and_then(|(_, step)| step.split_once("`beekeep "));
    let (_, command) = command.unwrap_or_else(|| panic!("no command is named\n{outcome}"));
    beekeep(command.split('`').next().unwrap().split(' ').map(|word| word.trim_matches('\'')))
}

#[track_caller]
pub fn await_line(running: &mut Running, text: &str) {
    eventually(text, || running.has_ended() || running.stderr().contains(text));
    assert!(running.stderr().contains(text), "it ended without saying {text:?}\n{}", running.stderr());
}

#[track_caller]
pub fn terminate(mut running: Running) -> Outcome {
    running.signal(Signal::TERM);
    running.wait().succeeds()
}

pub struct Scene {
    pub topic: Topic,
    pub warehouse: String,
    pub metastore: Option<String>,
    pub folder: TempDir,
    /// The warehouse, if that is on S3.
    pub s3: Option<Arc<S3Folder>>,
}

impl Scene {
    /// With a local table and no metastore.
    pub fn new(partitions: i32) -> Self {
        Self::of(Topic::create("guarantee", partitions))
    }

    pub fn of(topic: Topic) -> Self {
        let folder = TempDir::new().unwrap();
        Self { topic, warehouse: folder.path().to_str().unwrap().into(), metastore: None, folder, s3: None }
    }

    pub fn with_metastore() -> Self {
        Self { metastore: Some(metastore(4)), ..Self::new(1) }
    }

    pub fn on_s3(self, s3: Arc<S3Folder>) -> Self {
        Self { warehouse: s3.uri.clone(), s3: Some(s3), ..self }
    }

    /// Sends the events and loads them.
    #[track_caller]
    pub fn loaded(self, ids: Range<i64>) -> Self {
        self.topic.produce(events(ids));
        self.load("").run().succeeds();
        self
    }

    pub fn name(&self) -> &str {
        &self.topic.name
    }

    pub fn path(&self, below: &str) -> PathBuf {
        Path::new(&self.warehouse).join(self.name()).join(below)
    }

    /// A command about the table. `words` are split at spaces.
    pub fn command(&self, words: &str) -> Beekeep {
        self.command_through(self.metastore.as_deref(), words)
    }

    pub fn command_through(&self, metastore: Option<&str>, words: &str) -> Beekeep {
        let variables = Vec::from_iter(self.s3.iter().flat_map(|s3| s3_variables(&s3.endpoint)));
        let command = beekeep(words.split_whitespace()).flag("--table", self.name()).envs(&variables);
        command.flag("--warehouse", &self.warehouse).args(metastore.into_iter().flat_map(|uri| ["--metastore", uri]))
    }

    pub fn load(&self, flags: &str) -> Beekeep {
        self.load_through(self.metastore.as_deref(), flags)
    }

    pub fn load_through(&self, metastore: Option<&str>, flags: &str) -> Beekeep {
        let source = format!("--brokers {} --topic {}", self.topic.brokers, self.name());
        self.command_through(metastore, &format!("load {source} {flags}"))
    }

    pub fn follow(&self, flags: &str) -> Running {
        self.load(&format!("--follow --flush-interval 200ms {flags}")).spawn()
    }

    pub fn ids(&self) -> Vec<i64> {
        self.s3.as_ref().map_or_else(|| ids_in(self.path("")), |s3| ids_of(&data_files_on(s3, self.name())))
    }

    #[track_caller]
    pub fn assert_holds(&self, ids: impl IntoIterator<Item = i64>) {
        assert_eq!(self.ids(), Vec::from_iter(ids));
    }

    /// Waits for as many rows as `ids` has, which must then be those.
    #[track_caller]
    pub fn await_rows(&self, loader: &mut Running, ids: impl IntoIterator<Item = i64>) {
        let ids = Vec::from_iter(ids);
        eventually("the rows", || loader.has_ended() || self.ids().len() >= ids.len());
        assert_eq!(self.ids(), ids, "{}", loader.stderr());
    }

    #[track_caller]
    pub fn assert_verifies(&self) {
        self.command("verify --deep").run().succeeds();
    }

    /// The files in a local table's staging, without heartbeats.
    pub fn staged(&self) -> Vec<PathBuf> {
        let files = paths_in(self.path(".beekeep/staging")).into_iter().flat_map(paths_in);
        files.filter(|file| !file.ends_with("alive")).collect()
    }
}

/// With this, a few thousand [`padded_events`] open a file and do not fill it.
pub const SMALL_FILES: &str = "--format json --file-size 1MiB";

pub fn padded_events(ids: Range<i64>) -> impl Iterator<Item = Record> {
    ids.map(|id| format!(r#"{{"id":{id},"EventDate":"2014-01-10","pad":"{}"}}"#, "x".repeat(1000)).into())
}
