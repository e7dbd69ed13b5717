//! Settings, validated all at once.

mod camus;
mod cluster;
mod conflicts;
mod decoding;
mod file;
mod given;
mod jobs;
mod kafka_etl;
mod list;
mod monitoring;
mod program;
mod properties;
mod secrets;
mod span;
mod task;
#[cfg(test)]
mod tests;
mod topics;
mod upkeep;
mod valid_times;
mod values;

use std::collections::BTreeSet;
use std::time::Duration;

use given::Given;
pub use list::Setting;
use monitoring::Monitoring;
pub use span::{Share, Span};
use task::{Repair, Task};
pub use topics::TopicList;
pub use upkeep::SplitBy;
use upkeep::{Splitting, Upkeep};
pub use valid_times::ValidTimes;
pub use values::{Place, Predecessor, Tolerance};
use values::{duration, number, size, switch, text};

use crate::auth::Identity;
use crate::error::{Error, Result};
use crate::memory::MemoryBudget;
use crate::model::program::Program;
use crate::model::{
    Column, FileFormat, Limits, Location, MAX_TYPE_DEPTH, OnMissingTime, PartitionKey, TableName, Zone,
    check_time_format, shell_word,
};
use crate::model::{Compression, Decoding, TimestampStorage};
use crate::partition::parse_keys;
use crate::schemas::Access;

/// Stands in `--table` and `--location` for each topic's name.
const TOPIC_MARK: &str = "{topic}";
/// As a time field: whichever of the fields that Camus's Avro decoders look at the records have.
const CAMUS_TIME_FIELD: &str = "camus:timestamp";

/// What a command is to do. It has no `Debug`, since it may hold passwords.
#[derive(Clone)]
pub struct Settings {
    pub(crate) source: SourceSettings,
    pub(crate) decoding: Decoding,
    pub(crate) registry_access: Access,
    pub(crate) table: Option<TableName>,
    pub(crate) is_named_after_topic: bool,
    /// The folder of a new table.
    pub(crate) location: Option<Location>,
    pub(crate) metastore: Vec<String>,
    /// Whether `metastore` is left to `hive-site.xml`.
    pub(crate) takes_site_metastore: bool,
    pub(crate) metastore_ca: Option<std::path::PathBuf>,
    pub(crate) warehouse: Option<Location>,
    identity: Identity,
    pub(crate) shape: Shape,
    pub(crate) span: Span,
    pub(crate) batches: Batches,
    pub(crate) memory: MemoryBudget,
    pub(crate) threads: Option<usize>,
    pub(crate) limits: Limits,
    pub(crate) statistics_columns: usize,
    pub(crate) task: Task,
    pub(crate) repair: Repair,
    pub(crate) upkeep: Upkeep,
    pub(crate) splitting: Splitting,
    pub(crate) monitoring: Monitoring,
    pub(crate) program: Program,
    /// False where the configuration file has more tables to load.
    is_one_job: bool,
    given: Given,
}

#[derive(Clone)]
pub struct SourceSettings {
    pub brokers: Option<String>,
    /// Set where `topics` is just one name.
    pub topic: Option<String>,
    pub topics: TopicList,
    pub excluded: TopicList,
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
    pub valid_times: ValidTimes,
    pub allow_expired: bool,
    /// Paths that are no longer to be excluded, or to stay dropped.
    pub unexclude: Vec<String>,
    pub folders: Option<Option<String>>,
    /// Whether new files may lie beside those of Camus.
    pub is_like_camus: bool,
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
    /// Takes the flags of `beekeep load`, without their dashes, with values as the command line has them and `true` for
    /// a switch. The file that `config` names
    /// gives the settings that are not among them. The error lists every problem.
    ///
    /// `keytab` and `principal` hold for the whole process. The first `keytab` sets Kerberos's environment variables,
    /// so give it before other threads start.
    pub fn new(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Result<Self> {
        let settings = Self::read(Given::new(pairs.into_iter().map(|(name, value)| (name.into(), value.into()))));
        let sections = settings.sections();
        let settings = settings.in_own_section(&sections);
        let mut problems = Vec::new();
        for problem in sections.iter().chain([&settings]).flat_map(|each| &each.given.problems) {
            problems.extend((!problems.contains(problem)).then(|| problem.clone()));
        }
        if problems.is_empty() {
            let is_narrowed = settings.span.task.is_some() || settings.given.is_flag("topic");
            let is_loaded = |section: &&Self| settings.is_many() && (!is_narrowed || section.source.files.is_empty());
            let loaded = sections.iter().filter(is_loaded).chain([&settings]);
            problems.extend(BTreeSet::from_iter(loaded.flat_map(Self::conflicts)).into_iter().map(String::from));
        }
        let message = match problems.as_slice() {
            [] => {
                for it in sections.iter().chain([&settings]) {
                    it.identity.adopt()?;
                }
                return Ok(settings);
            }
            [problem] => problem.clone(),
            _ => format!("{} settings are wrong:\n  {}", problems.len(), problems.join("\n  ")),
        };
        Err(Error::usage(message).next("see the command's --help"))
    }

    /// Whether a load with these settings goes on until it is stopped.
    #[doc(hidden)]
    pub fn follows(&self) -> bool {
        self.span.follow && !self.task.dry_run
    }

    #[doc(hidden)]
    pub fn logs_json(&self) -> bool {
        self.monitoring.logs_json
    }

    fn read(mut given: Given) -> Self {
        let (decoding, registry_access) = decoding::read(&mut given);
        let (metastore, takes_site_metastore) = cluster::metastore(&mut given);
        let source = SourceSettings::read(&mut given);
        let topic = source.topic.as_deref();
        let table = given.optional("table", |name| table_for(name, topic));
        let is_named_after_topic = table.as_ref().is_none_or(|(_, is_after_topic)| *is_after_topic);
        let table = table.map_or_else(|| topic.map(TableName::for_source), |(name, _)| name);
        // Camus's folders have `_` for a topic's dots. A name with a slash is refused later, and must lead nowhere.
        let folder = topic.map(|topic| topic.replace(['.', '/'], "_")).or_else(|| Some(table.as_ref()?.table.clone()));
        let location = given.optional("location", |path| {
            cluster::table_folder(&text(path)?.replace(TOPIC_MARK, folder.as_deref().unwrap_or(TOPIC_MARK)))
        });
        let memory = MemoryBudget::new(given.value("memory", |value| size(value, MemoryBudget::MINIMUM)));
        let record_bytes = given.optional("max-record-size", |value| size(value, 1));
        Self {
            source,
            table,
            is_named_after_topic,
            location,
            program: Program::default(),
            is_one_job: true,
            decoding,
            registry_access,
            metastore,
            takes_site_metastore,
            metastore_ca: given.optional("metastore-ca", cluster::file),
            warehouse: given.optional("warehouse", cluster::table_folder),
            identity: cluster::identity(&mut given),
            shape: Shape::read(&mut given),
            span: Span::read(&mut given),
            batches: Batches::read(&mut given),
            memory,
            threads: given.optional("threads", |value| number(value, 1..=1024)),
            limits: Limits {
                record_bytes: record_bytes.unwrap_or(memory.longest_record()),
                depth: given.value("max-depth", |value| number(value, 1..=MAX_TYPE_DEPTH)),
                columns: given.value("max-columns", |value| number(value, 1..=usize::from(u16::MAX - 1))),
                new_partitions: given.value("max-new-partitions", |value| number(value, 0..=u32::MAX as usize)),
            },
            statistics_columns: given.value("statistics-columns", |value| number(value, 0..=1000)),
            task: Task::read(&mut given),
            repair: Repair::read(&mut given),
            upkeep: Upkeep::read(&mut given),
            splitting: Splitting::read(&mut given),
            monitoring: Monitoring::read(&mut given),
            given,
        }
    }

    /// A line that names the keys of another loader's file which have no effect, if there are any.
    pub(crate) fn unused_keys(&self) -> Option<String> {
        let unused = &self.given.file.unused;
        (!unused.is_empty())
            .then(|| format!("these keys of the configuration file have no effect: {}", unused.join(", ")))
    }

    /// Whether any setting says which table is meant, or where tables are.
    pub(crate) fn mentions_a_table(&self) -> bool {
        !self.is_named_after_topic || !self.metastore.is_empty() || self.warehouse.is_some() || self.location.is_some()
    }

    /// The flags that lead another command to `table`.
    pub(crate) fn table_flags(&self, table: &TableName) -> String {
        let mut others =
            self.given.flags(|name| matches!(name, "config" | "metastore" | "warehouse" | "kafka-property"));
        others.extend(self.given.flags(|name| matches!(name, "keytab" | "principal" | "metastore-ca")));
        others.extend(self.given.flags(|name| name.ends_with("-password-file") && name.starts_with("kafka-")));
        // A login goes only to brokers that the operator names.
        others.extend(self.given.flags(|name| name == "brokers" && !self.source.kafka_properties.is_empty()));
        let location = self.location.as_ref().filter(|_| self.metastore.is_empty());
        others.extend(location.map(|folder| format!("--location {}", shell_word(&folder.to_string()))));
        [vec![format!("--table {table}")], others].concat().join(" ")
    }

    /// This run's command line with another value for one setting, for a message.
    pub(crate) fn command_with(&self, command: &str, name: &str, value: &str) -> String {
        let others = self.given.flags(|other| other != name).join(" ");
        format!("`beekeep {command} {others} --{name} {value}`")
    }
}

/// The table that `name` means, if that is known yet, and whether it is named after its topic.
fn table_for(name: &str, topic: Option<&str>) -> Result<(Option<TableName>, bool), String> {
    let filled = |topic: &str| name.replace(TOPIC_MARK, &TableName::for_source(topic).table).parse::<TableName>();
    let (table, has_mark) = (filled(topic.unwrap_or("topic"))?, name.contains(TOPIC_MARK));
    Ok(((!has_mark || topic.is_some()).then_some(table), has_mark))
}

impl SourceSettings {
    /// Whether both reach the same brokers in the same way.
    pub fn is_same_client(&self, other: &Self) -> bool {
        (&self.brokers, &self.kafka_properties) == (&other.brokers, &other.kafka_properties)
    }

    fn read(given: &mut Given) -> Self {
        let topics: TopicList = given.value("topic", str::parse);
        Self {
            brokers: given.optional("brokers", secrets::brokers),
            topic: topics.single().cloned(),
            topics,
            excluded: given.value("exclude-topic", str::parse),
            kafka_properties: secrets::kafka_properties(given),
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
            folders: given.optional("folder-layout", |pattern| Ok(Some(text(pattern)?).filter(|it| it != "none"))),
            is_like_camus: given.file.is_camus,
            time_field: given.optional("time-field", text).filter(|field| field != CAMUS_TIME_FIELD),
            time_format: given.optional("time-format", |format| check_time_format(format).map(|()| format.into())),
            zone: given.optional("timezone", str::parse),
            keys: given.optional("partition-by", parse_keys),
            on_missing_time: given.optional("on-missing-time", values::on_missing_time),
            valid_times: given.value("valid-times", str::parse),
            allow_expired: given.value("allow-expired", switch),
            unexclude: given
                .all("unexclude", |list| list.split(',').map(|it| text(it.trim())).collect::<Result<Vec<_>, _>>())
                .concat(),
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
