//! A folder to work in, a table to drop afterwards, and short ways to say what they hold.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Beekeep, Hive, Outcome, Topic, beekeep, data_files, hive, metastore, table_rows, unique_name};

pub const SAMPLE: &str = include_str!("../../examples/events.jsonl");

/// The working directory of one test's commands.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With these lines in `t.jsonl`.
    pub fn with(lines: impl IntoIterator<Item: ToString>) -> Self {
        let scratch = Self::new();
        scratch.write_lines("t.jsonl", lines);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_lines(&self, name: &str, lines: impl IntoIterator<Item: ToString>) {
        self.write(name, lines.into_iter().map(|line| line.to_string() + "\n").collect::<String>());
    }

    /// `words` are split at spaces.
    pub fn command(&self, words: &str) -> Beekeep {
        beekeep(words.split_whitespace()).current_dir(self.0.path())
    }

    #[track_caller]
    pub fn run(&self, words: &str) -> Outcome {
        self.command(words).run()
    }

    /// The table's part of the report of a load that succeeds.
    #[track_caller]
    pub fn load(&self, flags: &str) -> Value {
        reported(self.command("load").args(flags.split_whitespace()))
    }

    /// The table's part of the report of a repair that succeeds.
    #[track_caller]
    pub fn repair(&self, table: &HiveTable, flags: &str) -> Value {
        reported(self.command(&format!("repair {} {flags}", table.flags())))
    }

    /// Gives a shell the first `beekeep` command that `outcome` suggests.
    #[track_caller]
    pub fn paste(&self, outcome: &Outcome) -> Outcome {
        let suggested = outcome.stderr.split("`beekeep ").nth(1).and_then(|rest| rest.split('`').next());
        let arguments = suggested.unwrap_or_else(|| panic!("no command is suggested\n{outcome}"));
        self.command("").through(&["sh", "-c", &format!("\"$0\" {arguments}")]).run()
    }

    /// The reason for each kept reject.
    #[track_caller]
    pub fn reasons(&self, table_flags: &str) -> Vec<String> {
        let rejects = self.run(&format!("rejects {table_flags}")).succeeds().json_lines();
        rejects.iter().map(|reject| reject["reason"].as_str().unwrap().into()).collect()
    }

    pub fn table(&self, name: &str) -> PathBuf {
        self.path("warehouse").join(name)
    }

    /// The `id` of each row, in order, by partition folder.
    pub fn ids(&self, table: &str) -> Value {
        ids_by_partition(self.table(table))
    }

    pub fn rows(&self, table: &str) -> Vec<Value> {
        let mut rows = table_rows(self.table(table));
        rows.sort_by_key(|row| row["id"].as_i64());
        rows
    }
}

#[track_caller]
pub fn reported(command: Beekeep) -> Value {
    command.args(["--json"]).run().succeeds().report()["tables"][0].clone()
}

pub fn ids_by_partition(table: impl AsRef<Path>) -> Value {
    let mut ids = BTreeMap::<String, Vec<i64>>::new();
    for file in data_files(table) {
        let list = ids.entry(file.partition.clone()).or_default();
        list.extend(file.rows().iter().map(|row| row["id"].as_i64().unwrap()));
        list.sort();
    }
    json!(ids)
}

/// A record of [`DAY`].
pub fn event(id: i64) -> String {
    json!({ "id": id, "EventDate": "2024-03-10T08:00:00Z" }).to_string()
}

pub const DAY: &str = "partitiondate=2024-03-10";

pub fn from_topic(topic: &Topic) -> String {
    format!("--brokers {} --topic {}", topic.brokers, topic.name)
}

/// A table name of the test's own in one metastore. The table is dropped with this.
pub struct HiveTable {
    pub name: String,
    version: u8,
}

impl HiveTable {
    pub fn named(version: u8, stem: &str) -> Self {
        Self { name: unique_name(stem), version }
    }

    /// Creates it in Hive, in the scratch warehouse. `definition` stands between its name and its location.
    #[track_caller]
    pub fn create(version: u8, scratch: &Scratch, definition: &str) -> Self {
        let table = Self::named(version, "existing");
        let location = scratch.table(&table.name);
        table.ask(&format!("create external table $t {definition} location 'file:{}'", location.display()));
        table
    }

    /// The one that a [`Scene`](super::scene::Scene) with a metastore loads.
    pub fn of(scene: &super::scene::Scene) -> Self {
        Self { name: scene.name().into(), version: 4 }
    }

    /// `numRows`, `numFiles` and the like, of `partition` as HiveQL names one, or with "" of the table.
    #[track_caller]
    pub fn parameters(&self, partition: &str) -> BTreeMap<String, String> {
        self.hive().parameters(&self.target(partition))
    }

    /// The filled-in statistics of one column, by the names that Hive gives them.
    #[track_caller]
    pub fn column(&self, partition: &str, column: &str) -> BTreeMap<String, String> {
        let rows = self.hive().query(&format!("describe formatted {} {column}", self.target(partition)));
        let cells =
            Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().map(|cell| cell.trim().to_owned()))));
        // Hive 4 has a line for each statistic, and earlier versions a column.
        let pairs: Vec<_> = match cells.iter().find(|row| row[0] == column) {
            Some(values) => cells[0].iter().cloned().zip(values.iter().cloned()).collect(),
            None => cells.iter().filter(|row| row.len() > 1).map(|row| (row[0].clone(), row[1].clone())).collect(),
        };
        let names =
            ["min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len", "num_trues", "num_falses"];
        pairs
            .into_iter()
            .filter(|(name, value)| names.contains(&name.as_str()) && !matches!(value.as_str(), "" | "NULL"))
            .collect()
    }

    fn target(&self, partition: &str) -> String {
        if partition.is_empty() { self.name.clone() } else { format!("{} partition ({partition})", self.name) }
    }

    /// Its columns and partition keys, as `NAME TYPE, ...`.
    #[track_caller]
    pub fn columns(&self) -> String {
        let rows = self.hive().query(&format!("describe {}", self.name));
        let listed = rows.iter().map(|row| (row[0].trim(), row[1].trim())).take_while(|(name, _)| !name.is_empty());
        Vec::from_iter(listed.map(|(name, hive_type)| format!("{name} {hive_type}"))).join(", ")
    }

    /// The flags of a load that creates it in the scratch warehouse.
    pub fn new_flags(&self) -> String {
        format!("{} --warehouse warehouse", self.flags())
    }

    pub fn flags(&self) -> String {
        format!("--table {} --metastore {}", self.name, metastore(self.version))
    }

    pub fn hive(&self) -> &'static Hive {
        hive(self.version)
    }

    /// The sorted rows of `statement`, in which `$t` is this table, with `|` between cells. Sorting in Hive takes a job.
    #[track_caller]
    pub fn ask(&self, statement: &str) -> Vec<String> {
        let rows = self.hive().query(&statement.replace("$t", &self.name));
        let mut rows: Vec<_> = rows.iter().map(|row| row.join("|")).collect();
        rows.sort();
        rows
    }
}

impl Drop for HiveTable {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let _ = self.hive().try_query(&format!("drop table if exists {}", self.name));
        }
    }
}

/// A local port that the test holds, and where nothing answers.
pub struct DeadPort {
    pub address: String,
    _sockets: (TcpListener, Option<TcpStream>),
}

impl DeadPort {
    /// Takes connections and never speaks.
    pub fn silent() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self { address: listener.local_addr().unwrap().to_string(), _sockets: (listener, None) }
    }

    /// The client's end of a connection refuses others, and unlike a closed port cannot go to another server meanwhile.
    pub fn refusing() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        Self { address: client.local_addr().unwrap().to_string(), _sockets: (listener, Some(client)) }
    }
}

/// Asserts that each of `texts` contains the one of `parts` in its place.
#[track_caller]
pub fn assert_each_has(texts: &[String], parts: &[&str]) {
    assert!(
        texts.len() == parts.len() && texts.iter().zip(parts).all(|(text, part)| text.contains(part)),
        "{texts:#?}"
    );
}
