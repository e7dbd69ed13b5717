//! Settings, validated all at once.

mod decoding;
mod file;
mod given;
mod list;
mod task;
#[cfg(test)]
mod tests;
mod values;

use std::time::Duration;

use given::Given;
pub use list::Setting;
use task::{Repair, Task};
pub use values::{Place, Tolerance};
use values::{duration, number, size, switch, text};

use crate::error::{Error, Result};
use crate::memory::MemoryBudget;
use crate::model::{
    Column, FileFormat, Limits, Location, MAX_TYPE_DEPTH, OnMissingTime, PartitionKey, TableName, Zone,
    check_time_format,
};
use crate::model::{Compression, Decoding, TimestampStorage};
use crate::partition::parse_keys;
use crate::schemas::Access;

/// What a command is to do. It has no `Debug`, since it may hold passwords.
#[derive(Clone)]
pub struct Settings {
    pub(crate) source: SourceSettings,
    pub(crate) decoding: Decoding,
    pub(crate) registry_access: Access,
    pub(crate) table: Option<TableName>,
    pub(crate) metastore: Vec<String>,
    pub(crate) warehouse: Option<Location>,
    pub(crate) shape: Shape,
    pub(crate) span: Span,
    pub(crate) batches: Batches,
    pub(crate) memory: MemoryBudget,
    pub(crate) threads: Option<usize>,
    pub(crate) limits: Limits,
    pub(crate) statistics_columns: usize,
    pub(crate) task: Task,
    pub(crate) repair: Repair,
    given: Given,
}

#[derive(Clone)]
pub struct SourceSettings {
    pub brokers: Option<String>,
    pub topic: Option<String>,
    pub kafka_properties: Vec<(String, String)>,
    /// None stands for standard input.
    pub files: Vec<Option<Location>>,
    pub source_id: Option<String>,
}

/// What is None here is as the table remembers it.
#[derive(Clone)]
pub struct Shape {
    pub format: Option<FileFormat>,
    pub compression: Option<Compression>,
    pub timestamps: Option<TimestampStorage>,
    pub text_delimiter: Option<u8>,
    pub columns: Option<Vec<Column>>,
    pub evolve: Option<bool>,
    pub kafka_columns: bool,
    pub time_field: Option<String>,
    pub time_format: Option<String>,
    pub zone: Option<Zone>,
    pub keys: Option<Vec<PartitionKey>>,
    pub on_missing_time: Option<OnMissingTime>,
}

#[derive(Clone)]
pub struct Span {
    pub follow: bool,
    pub start: Option<Place>,
    pub until: Option<Place>,
    pub limit: Option<u64>,
    pub backfill: bool,
    pub allow_duplicates: bool,
    pub skip_expired: bool,
}

#[derive(Clone)]
pub struct Batches {
    pub stage_only: Option<Location>,
    pub flush_interval: Duration,
    pub file_size: u64,
    pub lateness: Duration,
    pub claim_timeout: Duration,
    pub max_rejects: Tolerance,
    pub max_defaulted: Tolerance,
}

impl Settings {
    /// Takes the names of [`Setting::all`] with values as the command line has them. The file that `config` names
    /// gives the settings that are not among them. The error lists every problem.
    pub fn new(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Result<Self> {
        let settings = Self::read(Given::new(pairs.into_iter().map(|(name, value)| (name.into(), value.into()))));
        let mut problems = settings.given.problems.clone();
        if problems.is_empty() {
            problems.extend(settings.conflicts().map(String::from));
        }
        let message = match problems.as_slice() {
            [] => return Ok(settings),
            [problem] => problem.clone(),
            _ => format!("{} settings are wrong:\n  {}", problems.len(), problems.join("\n  ")),
        };
        Err(Error::usage(message).next("see the command's --help"))
    }

    /// Whether a load with these settings goes on until it is stopped.
    pub fn follows(&self) -> bool {
        self.span.follow
    }

    fn read(mut given: Given) -> Self {
        let (decoding, registry_access) = decoding::read(&mut given);
        let metastore = given.optional("metastore", text).unwrap_or_default();
        Self {
            source: SourceSettings::read(&mut given),
            decoding,
            registry_access,
            table: given.optional("table", str::parse),
            metastore: metastore.split_terminator(',').map(|uri| uri.trim().into()).collect(),
            warehouse: given.optional("warehouse", values::location),
            shape: Shape::read(&mut given),
            span: Span::read(&mut given),
            batches: Batches::read(&mut given),
            memory: MemoryBudget::new(given.value("memory", |value| size(value, MemoryBudget::MINIMUM))),
            threads: given.optional("threads", |value| number(value, 1..=1024)),
            limits: Limits {
                record_bytes: given.value("max-record-size", |value| size(value, 1)),
                depth: given.value("max-depth", |value| number(value, 1..=MAX_TYPE_DEPTH)),
                columns: given.value("max-columns", |value| number(value, 1..=usize::from(u16::MAX - 1))),
                new_partitions: given.value("max-new-partitions", |value| number(value, 0..=u32::MAX as usize)),
            },
            statistics_columns: given.value("statistics-columns", |value| number(value, 0..=1000)),
            task: Task::read(&mut given),
            repair: Repair::read(&mut given),
            given,
        }
    }

    fn conflicts(&self) -> impl Iterator<Item = &'static str> {
        let Self { source, shape, span, task, repair, .. } = self;
        let surveys =
            repair.drop_missing || repair.scan || repair.adopt || repair.forget_lost || task.partition.is_some();
        let has_files = !source.files.is_empty();
        let starts_in_kafka = span.start.as_ref().is_some_and(|start| !start.as_str().eq_ignore_ascii_case("earliest"));
        let needs_kafka = shape.kafka_columns || shape.on_missing_time == Some(OnMissingTime::Kafka);
        [
            (
                has_files && (starts_in_kafka || span.until.is_some()),
                "--start and --until are places in a topic, not in --file",
            ),
            (has_files && needs_kafka, "--kafka-columns and --on-missing-time kafka need a topic, not --file"),
            (has_files && span.backfill, "--backfill needs a topic, not --file"),
            (span.backfill && span.start.is_none(), "--backfill needs --start"),
            (span.backfill && span.allow_duplicates, "--backfill loads only what is lacking: drop --allow-duplicates"),
            (
                span.follow && (span.backfill || span.until.is_some()),
                "--follow has no end: drop --until and --backfill",
            ),
            (
                source.source_id.is_some() && !source.files.contains(&None),
                "--source-id names standard input: add --file -",
            ),
            (task.replay && task.purge, "--replay and --purge are separate runs"),
            (task.purge && task.older_than.is_none(), "--purge needs --older-than, such as 30d, or 0s for all"),
            (task.generate.is_some() && has_files, "give --generate or --file, not both"),
            (repair.rebuild.is_some() && repair.repartition, "--rebuild and --repartition are separate runs"),
            (
                surveys && (repair.rebuild.is_some() || repair.repartition),
                "--rebuild and --repartition take no --partition, --drop-missing, --scan, --adopt or --forget-lost",
            ),
        ]
        .into_iter()
        .filter_map(|(is_broken, problem)| is_broken.then_some(problem))
    }

    /// The flags that lead another command to `table`.
    pub(crate) fn table_flags(&self, table: &TableName) -> String {
        let others = self.given.flags(|name| matches!(name, "config" | "metastore" | "warehouse" | "kafka-property"));
        [vec![format!("--table {table}")], others].concat().join(" ")
    }

    /// This run's command line with another value for one setting, for a message.
    pub(crate) fn command_with(&self, command: &str, name: &str, value: &str) -> String {
        let others = self.given.flags(|other| other != name).join(" ");
        format!("`beekeep {command} {others} --{name} {value}`")
    }
}

impl SourceSettings {
    fn read(given: &mut Given) -> Self {
        Self {
            brokers: given.optional("brokers", text),
            topic: given.optional("topic", text),
            kafka_properties: given.all("kafka-property", values::property),
            files: given.all("file", |path| (path != "-").then(|| values::location(path)).transpose()),
            source_id: given.optional("source-id", text),
        }
    }
}

impl Shape {
    fn read(given: &mut Given) -> Self {
        Self {
            format: given.optional("format", values::format),
            compression: given.optional("parquet-compression", values::compression),
            timestamps: given.optional("parquet-timestamps", values::timestamps),
            text_delimiter: given.optional("text-delimiter", values::character),
            columns: given.optional("columns", Column::parse_list),
            evolve: given.optional("evolve", switch),
            kafka_columns: given.value("kafka-columns", switch),
            time_field: given.optional("time-field", text),
            time_format: given.optional("time-format", |format| check_time_format(format).map(|()| format.into())),
            zone: given.optional("timezone", str::parse),
            keys: given.optional("partition-by", parse_keys),
            on_missing_time: given.optional("on-missing-time", values::on_missing_time),
        }
    }
}

impl Span {
    fn read(given: &mut Given) -> Self {
        Self {
            follow: given.value("follow", switch),
            start: given.optional("start", str::parse),
            until: given.optional("until", str::parse),
            limit: given.optional("limit", |value| number(value, -1..=i64::MAX)).and_then(|it| it.try_into().ok()),
            backfill: given.value("backfill", switch),
            allow_duplicates: given.value("allow-duplicates", switch),
            skip_expired: given.value("skip-expired", switch),
        }
    }
}

impl Batches {
    fn read(given: &mut Given) -> Self {
        Self {
            stage_only: given.optional("stage-only", values::location),
            flush_interval: given.value("flush-interval", |value| duration(value, Duration::from_millis(10))),
            file_size: given.value("file-size", |value| size(value, 1)) as u64,
            lateness: given.value("lateness", |value| duration(value, Duration::ZERO)),
            claim_timeout: given.value("claim-timeout", |value| duration(value, Duration::from_millis(500))),
            max_rejects: given.value("max-rejects", str::parse),
            max_defaulted: given.value("max-defaulted", str::parse),
        }
    }
}
