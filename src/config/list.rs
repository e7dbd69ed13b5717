//! Every setting: one list, which gives the flags, the `BEEKEEP_*` variables and the keys of a configuration file.

/// A setting, as help and flags present it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Setting {
    /// The flag without its dashes, which is also the key in a configuration file.
    pub name: &'static str,
    /// What help calls its value. None for a switch, whose value is `true` or `false`.
    pub value: Option<&'static str>,
    /// What it means.
    pub help: &'static str,
    /// The value that it has when none is given.
    pub default: Option<&'static str>,
    /// The heading under which help lists it.
    pub group: &'static str,
    /// The commands that take it.
    pub commands: &'static [&'static str],
    /// Whether it may be given several times.
    pub repeats: bool,
    /// Whether it picks what one run does, and so has no variable and no key in a file.
    pub is_flag_only: bool,
}

struct Group(&'static str, &'static [&'static str]);

impl Group {
    const fn switch(&self, name: &'static str, help: &'static str) -> Setting {
        let Self(group, commands) = *self;
        Setting { name, value: None, help, default: None, group, commands, repeats: false, is_flag_only: false }
    }

    const fn option(&self, name: &'static str, value: &'static str, help: &'static str) -> Setting {
        Setting { value: Some(value), ..self.switch(name, help) }
    }
}

impl Setting {
    /// All of them, in the order of help.
    pub fn all() -> &'static [Self] {
        ALL
    }

    pub(super) fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|setting| setting.name == name)
    }

    const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn only(self, commands: &'static [&'static str]) -> Self {
        Self { commands, ..self }
    }

    const fn repeated(self) -> Self {
        Self { repeats: true, ..self }
    }

    const fn flag_only(self) -> Self {
        Self { is_flag_only: true, ..self }
    }
}

const EVERY: &[&str] = &["load", "status", "wait", "verify", "repair", "rejects", "seek", "reset", "ddl", "produce"];
const ON_TABLES: &[&str] = &["load", "status", "wait", "verify", "repair", "rejects", "seek", "reset", "ddl"];
const READING: &[&str] = &["load", "rejects", "ddl", "verify", "produce"];

const SOURCE: Group = Group("Source", EVERY);
const TABLE: Group = Group("Table", ON_TABLES);
const SHAPE: Group = Group("Columns and partitions", &["load", "ddl"]);
const OFFSETS: Group = Group("What to load", &["load"]);
const BATCHES: Group = Group("Batches", &["load"]);
const LIMITS: Group = Group("Limits", &["load", "rejects", "ddl"]);
const OWN: Group = Group("Options", EVERY);

#[rustfmt::skip]
const ALL: &[Setting] = &[
    OWN.option("config", "FILE", "TOML file with these settings; flags beat BEEKEEP_* variables, which beat the file"),
    OWN.switch("deep", "Also read every file, and compare with Kafka").only(&["verify"]).flag_only(),
    OWN.option("partition", "NAME", "The period to wait for, such as partitiondate=2014-01-10").only(&["wait"]).flag_only(),
    OWN.option("timeout", "DURATION", "Give up after this long, with exit status 75").only(&["wait"]),
    OWN.switch("replay", "Load the rejects that now fit, once").only(&["rejects"]).flag_only(),
    OWN.switch("purge", "Delete the rejects that are older than --older-than").only(&["rejects"]).flag_only(),
    OWN.option("older-than", "DURATION", "An age such as 30d").only(&["rejects"]),
    OWN.switch("dry-run", "Say what would be done, and change nothing").only(&["repair", "rejects", "seek", "reset"]).flag_only(),
    OWN.option("generate", "N", "Send N sample events").only(&["produce"]).flag_only(),
    OWN.option("seed", "N", "The same seed gives the same sample events").only(&["produce"]).or("1"),
    OWN.option("partitions", "N", "How many Kafka partitions a new topic gets").only(&["produce"]),
    OWN.switch("stdout", "Print the records instead of sending them").only(&["produce"]).flag_only(),

    SOURCE.option("brokers", "HOST:PORT,...", "Kafka's brokers"),
    SOURCE.option("topic", "NAME", "The Kafka topic"),
    SOURCE.option("kafka-property", "KEY=VALUE", "A librdkafka setting").repeated(),
    SOURCE.option("file", "PATH", "JSON Lines files or folders, or - for standard input; .gz is unpacked").repeated(),
    SOURCE.option("source-id", "ID", "Names standard input, so that the same input is not loaded twice").only(&["load"]),
    SOURCE.option("input", "FORMAT", "The format of records").only(&["load", "ddl"]).or("json"),

    TABLE.option("table", "[DB.]NAME", "The Hive table; by default named after the topic or file"),
    TABLE.option("metastore", "URI,...", "Such as thrift://localhost:9083; without it, the table's log is its only catalog"),
    TABLE.option("warehouse", "URI", "Where new tables go: a path or hdfs: URI; by default the database's location, else ./warehouse"),

    SHAPE.option("format", "FORMAT", "parquet (the default) or json (gzip); an existing table's format wins"),
    SHAPE.option("columns", "DDL", "Such as 'id bigint, tags array<string>'; by default inferred; an existing table's columns win"),
    SHAPE.switch("evolve", "Add new fields as columns; the default where beekeep inferred the table").only(&["load", "rejects"]),
    SHAPE.switch("kafka-columns", "Add each record's topic, partition, offset, timestamp, key and headers as columns"),
    SHAPE.option("time-field", "PATH", "Dotted path of the event time, or kafka:timestamp; EventDate for a new table"),
    SHAPE.option("time-format", "FORMAT", "seconds, millis, micros, nanos or a strftime pattern; for a new table auto, which takes ISO 8601 or an epoch").only(&["load", "ddl", "rejects"]),
    SHAPE.option("timezone", "ZONE", "Partition by the date in this zone, or as-written; UTC for a new table"),
    SHAPE.option("partition-by", "KEY=EXPR,...", "EXPR is date, hour, time(STRFTIME) or field(PATH); or none; partitiondate=date for a new table"),
    SHAPE.option("on-missing-time", "CHOICE", "For a record with no readable time: epoch (1970-01-01), kafka, now or reject; epoch for a load, reject for a replay").only(&["load", "rejects"]),

    OFFSETS.switch("follow", "Keep loading until SIGTERM or SIGINT"),
    OFFSETS.option("start", "PLACE", "earliest, latest, a time, PARTITION:OFFSET,... or group:NAME").only(&["load", "seek"]),
    OFFSETS.option("until", "PLACE", "Stop before this time or these offsets; by default the end as seen at the start"),
    OFFSETS.option("limit", "N", "Read at most N records; -1 is no limit"),
    OFFSETS.switch("backfill", "Load only what the span from --start to --until lacks"),
    OFFSETS.switch("allow-duplicates", "Allow going back over what is loaded").only(&["load", "seek"]),
    OFFSETS.switch("skip-expired", "Warn and go on, instead of stopping, when Kafka has deleted offsets that were not loaded"),

    BATCHES.option("flush-interval", "DURATION", "Commit at least this often").or("5m"),
    BATCHES.option("file-size", "SIZE", "Commit when a file reaches this size").only(&["load", "rejects"]).or("256MiB"),
    BATCHES.option("lateness", "DURATION", "How long after its end a period counts as complete").or("1h"),
    BATCHES.option("claim-timeout", "DURATION", "How long this run may be silent before another takes over").only(&["load", "rejects", "seek"]).or("10s"),
    BATCHES.option("max-rejects", "N|N%", "Stop at a batch with more rejects; a share counts only past 100 records").or("1%"),
    BATCHES.option("max-defaulted", "N|N%", "Stop at a batch with more records that have no time; a share counts only past 100 records").or("50%"),

    LIMITS.option("memory", "SIZE", "Budget for the whole process").only(READING).or("512MiB"),
    LIMITS.option("threads", "N", "Worker threads; by default one a core").only(&["load", "rejects"]),
    LIMITS.option("max-record-size", "SIZE", "A longer record stops the run").only(READING).or("64MiB"),
    LIMITS.option("max-depth", "N", "A record nested deeper is rejected").or("100"),
    LIMITS.option("max-columns", "N", "More columns, counting the fields of structs, stop the run").or("10000"),
    LIMITS.option("max-new-partitions", "N", "More new Hive partitions in one run stop it").only(&["load", "rejects"]).or("10000"),
];
