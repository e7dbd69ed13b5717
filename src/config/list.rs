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

const EVERY: &[&str] = &[
    "load", "plan", "cat", "status", "wait", "verify", "repair", "rejects", "seek", "reset", "ddl", "produce", "move",
    "compact", "expire", "restore", "archive", "splits",
];
const WITH_SOURCE: &[&str] = &[
    "load", "plan", "cat", "status", "wait", "verify", "repair", "rejects", "seek", "reset", "ddl", "produce",
    "compact", "expire", "restore", "archive", "splits",
];
const ON_TABLES: &[&str] = &[
    "load", "plan", "status", "wait", "verify", "repair", "rejects", "seek", "reset", "ddl", "move", "compact",
    "expire", "restore", "archive", "splits",
];
const READING: &[&str] =
    &["load", "plan", "cat", "rejects", "ddl", "verify", "produce", "repair", "move", "compact", "archive"];

const SOURCE: Group = Group("Source", WITH_SOURCE);
const DECODING: &[&str] = &["load", "plan", "cat", "ddl", "rejects", "repair", "produce"];
const RECORDS: Group = Group("Records; a table remembers these for each topic", DECODING);
const FIELDS: Group = Group(
    "Fields; a table remembers these for each topic, and for files",
    &["load", "plan", "ddl", "rejects", "repair"],
);
const TABLE: Group = Group("Table", ON_TABLES);
const SHAPE: Group = Group("Columns and partitions", &["load", "plan", "ddl"]);
const OFFSETS: Group = Group("What to load", &["load"]);
const SHARING: Group = Group("Sharing a topic between machines", &["load"]);
const PLANNED: &[&str] = &["load", "plan"];
const BATCHES: Group = Group("Batches", &["load"]);
const LIMITS: Group = Group("Limits", &["load", "plan", "rejects", "ddl", "repair", "move"]);
const REPAIR: Group = Group("What to repair", &["repair"]);
const REWRITING: Group = Group("Rewriting partitions", &["repair", "compact", "load"]);
const PLACING: &[&str] = &["load", "plan", "ddl", "repair"];
const KERBEROS: Group = Group("Kerberos; without these, the ticket that kinit got", EVERY);
const MONITORING: Group = Group("Monitoring", &["load"]);
const OWN: Group = Group("Options", EVERY);

#[rustfmt::skip]
const ALL: &[Setting] = &[
    OWN.option("config", "FILE", "TOML file with these settings, or the .properties of Camus or KafkaETL; flags beat BEEKEEP_* variables, which beat the file"),
    OWN.switch("deep", "Also read every file, and compare with Kafka").only(&["verify"]).flag_only(),
    OWN.option("folder", "DIR", "The folder that has the files").only(&["move", "archive"]).flag_only(),
    OWN.option("to", "PATH", "The new archive, a folder whose name ends in .har").only(&["archive"]).flag_only(),
    OWN.option("partition", "NAME", "Such as partitiondate=2014-01-10; or, but for wait, a range such as 2014-01-01..2014-01-31").only(&["wait", "repair", "compact", "expire", "restore", "archive", "splits"]).flag_only(),
    OWN.option("timeout", "DURATION", "Give up after this long, with exit status 75").only(&["wait"]),
    OWN.switch("allow-undated", "Do not wait for the rows with no readable time that may belong to the period").only(&["wait"]),
    OWN.switch("replay", "Load the rejects that now fit, once").only(&["rejects"]).flag_only(),
    OWN.switch("reveal", "Also print the rejects that may hold excluded fields").only(&["rejects"]).flag_only(),
    OWN.switch("purge", "Delete the rejects that are older than --older-than").only(&["rejects"]).flag_only(),
    OWN.option("older-than", "DURATION", "An age such as 30d").only(&["rejects", "expire"]),
    OWN.switch("dry-run", "Say what would be done, and change nothing").only(&["load", "repair", "rejects", "seek", "reset", "move", "compact", "expire", "restore", "archive"]).flag_only(),
    OWN.option("generate", "N", "Send N sample events").only(&["produce"]).flag_only(),
    OWN.option("seed", "N", "The same seed gives the same sample events").only(&["produce"]).or("1"),
    OWN.option("partitions", "N", "How many Kafka partitions a new topic gets").only(&["produce"]),
    OWN.option("key-field", "PATH", "The field whose value is each message's key, and picks its Kafka partition").only(&["produce"]),
    OWN.switch("stdout", "Print the records instead of sending them").only(&["produce"]).flag_only(),
    OWN.option("tasks", "N", "How many tasks to cut the work into, at most").only(&["plan", "splits"]),
    OWN.option("split-by", "KIND", "size; or bucket or part, for one task a bucket or part number across all partitions").only(&["splits"]).or("size"),
    OWN.option("task-size", "SIZE", "How much one task reads, unless --tasks is given").only(&["splits"]).or("256MiB"),
    OWN.switch("foreign", "Also take the files that beekeep did not write").only(&["compact", "expire"]).flag_only(),
    OWN.switch("assume-utc", "Merge others' Parquet and Avro that name no zone for their timestamps").only(&["compact"]),
    OWN.switch("fallback", "Also delete the partition of 1970-01-01, which holds the rows that have no time").only(&["expire"]).flag_only(),
    OWN.switch("envelope", "Print each record as JSON, with its position, timestamp, key and headers").only(&["cat"]).flag_only(),

    REPAIR.switch("drop-missing", "Unregister partitions whose folder is gone").flag_only(),
    REPAIR.switch("scan", "Read the files, for row counts of text and for column statistics").flag_only(),
    REPAIR.switch("adopt", "Take the files of others into the log").flag_only(),
    REPAIR.switch("forget-lost", "Strike from the log the files that are gone, and so give up their rows").flag_only(),
    REPAIR.option("rebuild", "NAME", "Write this partition, this range, or all anew from Kafka").flag_only(),
    REPAIR.switch("rewrite", "Write all files anew from themselves, in the table's types and without what is excluded").flag_only(),
    REPAIR.switch("repartition", "Move all rows to where --timezone, --time-field and --partition-by now put them").flag_only(),
    REPAIR.option("moved-from", "URI", "Carry the log and the files over from the table's former location; none for a copy of a table").flag_only(),
    REWRITING.switch("compact", "Merge the small files of each partition once it is complete").only(&["load"]),
    REWRITING.switch("in-place", "Rewrite partitions in their folders; a query meanwhile may miss rows"),
    REWRITING.option("grace", "DURATION", "How long replaced or expired files stay, for running queries and for restore").only(&["repair", "compact", "load", "expire"]).or("6h"),

    SOURCE.option("brokers", "HOST:PORT,...", "Kafka's brokers"),
    SOURCE.option("topic", "NAME,...", "The Kafka topic; load, plan and status also take several, and patterns such as 'logs-.*'"),
    SOURCE.option("exclude-topic", "NAME,...", "Topics and patterns to leave out").only(&["load", "plan", "status"]),
    SOURCE.option("kafka-property", "KEY=VALUE", "A librdkafka setting, such as security.protocol=sasl_ssl").repeated(),
    SOURCE.option("kafka-password-file", "FILE", "Holds the password for SASL PLAIN or SCRAM"),
    SOURCE.option("kafka-password", "TEXT", "Better given as BEEKEEP_KAFKA_PASSWORD, since other users can see a command line"),
    SOURCE.option("kafka-key-password-file", "FILE", "Holds the password of the client certificate's key"),
    SOURCE.option("kafka-key-password", "TEXT", "Better given as BEEKEEP_KAFKA_KEY_PASSWORD"),
    SOURCE.option("file", "PATH", "Files or folders, or - for standard input; .gz is unpacked").repeated().only(&["load", "status", "wait", "verify", "repair", "rejects", "seek", "reset", "ddl", "produce"]),
    SOURCE.option("source-id", "ID", "Names standard input, so that the same input is not loaded twice").only(&["load"]),

    RECORDS.option("input", "FORMAT", "json, csv, tsv, avro, protobuf, text, or whole-file for one row a file; by default as the file's extension or the schema says, else json"),
    RECORDS.option("schema-registry", "URL,...", "Where the schemas are whose ids the records carry"),
    RECORDS.option("registry-user", "NAME", "For the registry's basic authentication"),
    RECORDS.option("registry-password-file", "FILE", "Holds that user's password"),
    RECORDS.option("registry-password", "TEXT", "Better given as BEEKEEP_REGISTRY_PASSWORD, or in the --config file"),
    RECORDS.option("registry-ca", "FILE", "PEM certificates to trust for the registry, in place of the system's"),
    RECORDS.option("schema", "PATH", "An Avro schema or container file, a .proto file or a descriptor set; or a folder of them, named TOPIC.avsc or TOPIC/ID.avsc"),
    RECORDS.option("framing", "KIND", "plain, confluent (the default with a registry), camus, single-object or connect"),
    RECORDS.option("proto-message", "NAME", "The Protobuf message, where the schema has several"),
    RECORDS.option("csv-delimiter", "SIGN", "Such as ';' or tab; by default as a file shows, else a comma"),
    RECORDS.option("csv-header", "NAME,...", "The fields of messages, or of files with no header; for messages by default the table's columns"),
    RECORDS.option("csv-skip", "N", "How many lines of a file stand above its header; by default its titles"),
    RECORDS.option("csv-null", "TEXT", "What stands for null besides an empty field, such as NA or NA,n/a"),
    RECORDS.option("csv-escape", "KIND", "backslash as in the dumps of PostgreSQL and MySQL, quote as Spark writes, or none; by default as a file shows"),
    RECORDS.option("csv-decimal", "MARK", "point or comma; by default as each column's numbers show"),

    FIELDS.option("record-path", "PATH", "Where in its envelope the row is, such as `after` for Debezium; or none"),
    FIELDS.option("rename", "FIELD=NAME,...", "Give fields other names; a nested one becomes a column, and /PATH is in the envelope; or none").repeated(),
    FIELDS.option("include", "PATH,...", "Keep only these fields; or none").repeated(),
    FIELDS.option("exclude", "PATH,...", "Store these fields nowhere, from any source of the table; or none").repeated(),
    FIELDS.option("unexclude", "PATH,...", "Store again these fields that were excluded, or dropped in Hive").repeated(),

    TABLE.option("table", "[DB.]NAME", "The Hive table; by default named after the topic or file; {topic} stands for that name"),
    TABLE.option("metastore", "URI,...", "Such as thrift://localhost:9083; by default that of hive-site.xml; with none, the table's log is its only catalog"),
    TABLE.option("metastore-ca", "FILE", "PEM certificates to trust for the metastore, in place of the system's"),
    TABLE.option("warehouse", "URI", "Where new tables go: a path, or an hdfs: or s3a: URI; by default the database's location, else ./warehouse"),
    TABLE.option("location", "URI", "The folder of a new table, in place of one in the warehouse; {topic} stands for the topic's name").only(&["load", "plan", "status", "wait", "verify", "repair", "rejects", "seek", "reset", "ddl", "compact", "expire", "restore", "archive", "splits"]),
    TABLE.option("database", "NAME", "For move, where the tables are, if not in default; for status, the only one to look in").only(&["move", "status"]),
    TABLE.option("statistics-columns", "N", "Keep column statistics for the first N columns").only(&["load", "rejects", "repair", "move", "compact"]).or("100"),

    KERBEROS.option("keytab", "FILE", "Get tickets with these keys, for Kafka, HDFS and the metastore"),
    KERBEROS.option("principal", "NAME", "Such as beekeep@EXAMPLE.COM; by default the keytab's first"),

    SHAPE.option("format", "FORMAT", "parquet (the default), json (gzip), avro, orc or text (gzip); an existing table's format wins"),
    SHAPE.option("parquet-compression", "CODEC", "snappy for a new table; gzip; or zstd, which needs Hive 4"),
    SHAPE.option("parquet-timestamps", "TYPE", "int96 for a new table; or INT64 in millis, micros or nanos, which needs Hive 4"),
    SHAPE.option("oldest-hive", "N", "The oldest Hive that must be able to read new files: 2, 3 or 4; by default the metastore's release").only(&["load", "plan", "ddl", "move"]),
    SHAPE.option("text-delimiter", "SIGN", "What parts the fields of a new text table, such as tab; by default Ctrl-A"),
    SHAPE.option("columns", "DDL", "Such as 'id bigint, tags array<string>'; by default inferred; an existing table's columns win").only(&["load", "plan", "ddl", "move"]),
    SHAPE.switch("evolve", "Add new fields, and widen types; the default where beekeep inferred the table").only(&["load", "rejects"]),
    SHAPE.switch("kafka-columns", "Add each record's topic, partition, offset, timestamp, key and headers as columns"),
    SHAPE.option("time-field", "PATH", "Dotted path of the event time, or kafka:timestamp; EventDate for a new table").only(PLACING),
    SHAPE.option("time-format", "FORMAT", "An epoch such as seconds or millis, or a strftime pattern, with || between several; for a new table auto").only(&["load", "plan", "ddl", "rejects", "repair"]),
    SHAPE.option("timezone", "ZONE", "Partition by the date in this zone, or as-written; UTC for a new table").only(PLACING),
    SHAPE.option("partition-by", "KEY=EXPR,...", "EXPR is date, hour, time(STRFTIME) or field(PATH); or none; partitiondate=date for a new table").only(PLACING),
    SHAPE.option("folder-layout", "STRFTIME", "The folders of new partitions, such as hourly/%Y/%m/%d/%H, in place of KEY=VALUE; or none"),
    SHAPE.option("on-missing-time", "CHOICE", "For a record with no readable time: epoch (1970-01-01), kafka, now or reject; epoch for a load, reject for a replay").only(&["load", "rejects"]),

    SHAPE.option("valid-times", "FROM..TO", "Reject records with other times; each end is a time, a distance from now such as +1d, or empty").only(&["load", "rejects"]),
    SHAPE.switch("allow-expired", "Let records for an expired partition start it anew, instead of rejecting them").only(&["load", "rejects"]),
    OFFSETS.switch("follow", "Keep loading until SIGTERM or SIGINT"),
    OFFSETS.option("start", "PLACE", "earliest, latest, a time, PARTITION:OFFSET,..., group:NAME, camus:HISTORY or connect:TOPICS_DIR").only(&["load", "plan", "seek"]),
    OFFSETS.option("until", "PLACE", "Stop before this time or these offsets; by default the end as seen at the start").only(PLANNED),
    OFFSETS.option("limit", "N", "Read at most N records of each topic; -1 is no limit"),
    OFFSETS.option("partition-limit", "N", "Read at most N offsets of each Kafka partition; -1 is no limit").only(PLANNED),
    OFFSETS.option("max-span", "DURATION", "Read of each Kafka partition only so much time, by Kafka's timestamps").only(PLANNED),
    OFFSETS.option("max-time", "DURATION", "Stop reading a topic after this long, commit, and succeed"),
    OFFSETS.switch("backfill", "Load only what the span from --start to --until lacks").only(PLANNED),
    OFFSETS.switch("allow-duplicates", "Allow going back over what is loaded").only(&["load", "seek"]),
    OFFSETS.switch("skip-expired", "Warn and go on, instead of stopping, when Kafka has deleted offsets that were not loaded").only(PLANNED),

    SHARING.option("group", "NAME", "With --follow, share Kafka partitions with the other members of this consumer group"),
    SHARING.option("shard", "I/N", "Load only every Nth Kafka partition, beginning with I, which counts from 0"),
    SHARING.option("task", "LINE", "A line that `beekeep plan` printed, or for cat `beekeep splits`; with no value, or -, it is read from standard input").only(&["load", "cat"]).flag_only(),
    SHARING.option("offsets-in", "PATH", "KafkaETL's offset files, which name the Kafka partitions and where they start").only(&["load", "plan", "produce"]),
    SHARING.option("offsets-out", "DIR", "Where to leave offset files that say how far the load has got"),

    BATCHES.option("stage-only", "DIR", "Leave the finished files in this folder, for `beekeep move`"),
    BATCHES.option("flush-interval", "DURATION", "Commit at least this often").or("5m"),
    BATCHES.option("file-size", "SIZE", "End a file at this size; a load then commits").only(&["load", "status", "rejects", "repair", "compact"]).or("256MiB"),
    BATCHES.option("lateness", "DURATION", "How long after its end a period counts as complete").or("1h"),
    BATCHES.option("claim-timeout", "DURATION", "How long this run may be silent before another takes over").only(&["load", "rejects", "seek", "repair", "move", "compact", "expire"]).or("10s"),
    BATCHES.option("max-rejects", "N|N%", "Stop at a batch with more rejects; a share counts only past 100 records").or("1%"),
    BATCHES.option("max-defaulted", "N|N%", "Stop at a batch with more records that have no time; a share counts only past 100 records").only(&["load", "repair"]).or("50%"),

    MONITORING.option("metrics", "[HOST:]PORT", "With --follow, serve /metrics, /health and /ready; on loopback unless a host is given"),
    MONITORING.option("metrics-file", "FILE", "Keep the metrics in this file, for node_exporter's textfile collector"),
    MONITORING.option("log-format", "FORMAT", "text, or json for one object a line").only(EVERY).or("text"),

    LIMITS.option("memory", "SIZE", "Budget for the whole process").only(READING).or("512MiB"),
    LIMITS.option("threads", "N", "Worker threads; by default one a core").only(&["load", "rejects", "repair", "compact"]),
    LIMITS.option("max-record-size", "SIZE", "A longer record stops the run; by default 64MiB, and less with a --memory under 512MiB").only(READING),
    LIMITS.option("max-depth", "N", "A record nested deeper is rejected").or("100"),
    LIMITS.option("max-columns", "N", "More columns, counting the fields of structs, stop the run").or("10000"),
    LIMITS.option("max-new-partitions", "N", "More new Hive partitions in one run stop it").only(&["load", "rejects", "repair"]).or("10000"),
];
