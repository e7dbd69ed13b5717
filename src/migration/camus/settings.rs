//! The settings that do what Camus's properties ask, with its defaults for those that are absent.

use std::collections::BTreeMap;

use super::date_pattern::strftime_of;
use crate::migration::properties::{Pairs, Properties, Translation, pairs};
use crate::options::USUAL_TIME_FIELD;

pub const DESTINATION: &str = "etl.destination.path";
const DECODER: &str = "camus.message.decoder.class";
const PARTITION_MINUTES: &str = "etl.output.file.time.partition.mins";
const BY_DAY: &str = "partitiondate=date";
const BY_HOUR: &str = "partitiondate=date,hr=hour";
/// Where its Avro decoders look, in this order.
const TIME_FIELDS: &[&str] = &["header.time", "timestamp"];

pub fn settings(file: &mut Properties) -> Translation {
    let to_last = file.take("kafka.move.to.last.offset.list").unwrap_or_default();
    let to_last = Vec::from_iter(to_last.split(',').map(str::trim).filter(|topic| !topic.is_empty()));
    let start = if to_last.contains(&"all") { Some("latest".into()) } else { stored_offsets(file) };
    let bad_share = ["other", "schemanotfound"].map(|kind| file.limit(&format!("etl.max.percent.skipped.{kind}")));
    let mut defaults = pairs([
        ("brokers", file.take("kafka.brokers").or_else(|| single_broker(file))),
        ("kafka-property", file.take("kafka.client.name").map(|name| format!("client.id={name}"))),
        ("topic", file.take("kafka.whitelist.topics").map(patterns).or(Some(".*".into()))),
        ("exclude-topic", file.take("kafka.blacklist.topics").map(patterns)),
        ("location", file.path(DESTINATION).map(|path| format!("{path}/{{topic}}"))),
        ("start", start),
        ("skip-expired", file.take("kafka.move.to.earliest.offset")),
        ("timezone", file.take("etl.default.timezone").or(Some("America/Los_Angeles".into()))),
        ("format", format(file)),
        ("on-missing-time", Some("now".into())),
        ("max-defaulted", Some("100%".into())),
        (
            "max-rejects",
            Some(format!("{}%", bad_share.into_iter().flatten().reduce(f64::max).unwrap_or(0.1).min(100.0))),
        ),
        ("max-span", file.limit("kafka.max.pull.hrs").filter(|hours| *hours > 0.0).map(|hours| format!("{hours}h"))),
        ("max-time", file.limit("kafka.max.pull.minutes.per.task").filter(|it| *it > 0.0).map(|it| format!("{it}m"))),
        ("tasks", file.take("mapred.map.tasks").or(Some("30".into()))),
    ]);
    defaults.extend(layout(file));
    let class = file.take(DECODER).unwrap_or_else(|| "KafkaAvroMessageDecoder".into());
    defaults.extend(decoder(file, &class));

    let mut by_topic = BTreeMap::<String, Pairs>::new();
    for (topic, class) in file.under(&format!("{DECODER}.")) {
        by_topic.insert(topic, decoder(file, &class));
    }
    for topic in to_last.into_iter().filter(|topic| *topic != "all") {
        by_topic.entry(topic.into()).or_default().extend(pairs([("start", Some("latest".into()))]));
    }
    Translation { defaults, by_topic, usual_time_fields: Some(TIME_FIELDS), ..Translation::default() }
}

fn single_broker(file: &mut Properties) -> Option<String> {
    Some(format!("{}:{}", file.take("kafka.host.url")?, file.take("kafka.host.port").unwrap_or_else(|| "10251".into())))
}

/// Each item is a regular expression, and a topic that does not exist is no fault.
fn patterns(list: String) -> String {
    let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
    Vec::from_iter(items.map(|item| format!("^{}", item.trim_start_matches('^')))).join(",")
}

fn stored_offsets(file: &mut Properties) -> Option<String> {
    let history = file.path("etl.execution.history.path")?;
    let base = file.path("etl.execution.base.path").map(|base| format!(",{base}")).unwrap_or_default();
    Some(format!("camus:{history}{base}"))
}

fn short_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or_default()
}

fn no_equal(file: &mut Properties, class: &str, setting: &str) {
    if !file.is_set(setting) {
        file.problems.push(format!("beekeep has no equal of {class}; say what to do instead with --{setting}"));
    }
}

fn format(file: &mut Properties) -> Option<String> {
    let class = file.take("etl.record.writer.provider.class");
    match class.as_deref().map(short_name) {
        None | Some("AvroRecordWriterProvider") => Some("avro".into()),
        Some("StringRecordWriterProvider") => Some("json".into()),
        Some(other) => {
            no_equal(file, other, "format");
            None
        }
    }
}

/// Gives each setting that any decoder needs, since those of one topic must hide the defaults.
fn decoder(file: &mut Properties, class: &str) -> Pairs {
    let (input, framing, registry, time) = match short_name(class) {
        "JsonStringMessageDecoder" => ("json", "plain", None, Some(json_time(file))),
        "KafkaAvroMessageDecoder" => ("avro", "camus", file.take("etl.schema.registry.url"), None),
        "AvroMessageDecoder" => ("avro", "confluent", file.take("schema.registry.url"), None),
        "LatestSchemaKafkaAvroMessageDecoder" => ("avro", "plain", None, None),
        other => {
            no_equal(file, other, "input");
            return Vec::new();
        }
    };
    let (field, format) = time.unwrap_or_else(|| (USUAL_TIME_FIELD.into(), "millis".into()));
    pairs([
        ("input", Some(input.into())),
        ("framing", Some(framing.into())),
        ("schema-registry", registry.or(Some("none".into()))),
        ("time-field", Some(field)),
        ("time-format", Some(format)),
    ])
}

/// The field and its format.
fn json_time(file: &mut Properties) -> (String, String) {
    let key = "camus.message.timestamp.format";
    let format = match file.take(key).as_deref().unwrap_or("[dd/MMM/yyyy:HH:mm:ss Z]") {
        "unix" | "unix_seconds" => "seconds".into(),
        "unix_milliseconds" => "millis".into(),
        "ISO-8601" => "auto".into(),
        _ if file.is_set("time-format") => "auto".into(),
        // Only this spelling of an offset also takes `Z`.
        pattern => {
            strftime_of(pattern).map(|it| it.replace("%:z", "%z").replace("%z", "%#z")).unwrap_or_else(|cause| {
                file.problems.push(format!("{key}: {cause}; give --time-format"));
                "auto".into()
            })
        }
    };
    (file.take("camus.message.timestamp.field").unwrap_or_else(|| "timestamp".into()), format)
}

fn layout(file: &mut Properties) -> Pairs {
    let class = file.take("etl.partitioner.class").unwrap_or_else(|| "DefaultPartitioner".into());
    let mut below = |usual: &str, rest: &str| {
        let folder = file.take("etl.destination.path.topic.sub.dir").unwrap_or_else(|| usual.into());
        format!("{}/{rest}", folder.replace('%', "%%"))
    };
    let pattern = match short_name(&class) {
        "DailyPartitioner" => below("daily", "%Y/%m/%d"),
        "HourlyPartitioner" | "DefaultPartitioner" | "TopicGroupingPartitioner" => below("hourly", "%Y/%m/%d/%H"),
        "TimeBasedPartitioner" => {
            let key = "etl.destination.path.topic.sub.dirformat";
            let pattern = strftime_of(&file.take(key).unwrap_or_else(|| "'hourly'/YYYY/MM/dd/HH".into()));
            pattern.map_err(|cause| file.problems.push(format!("{key}: {cause}"))).unwrap_or_default()
        }
        other => {
            no_equal(file, other, "folder-layout");
            return Vec::new();
        }
    };
    let has_own_length = matches!(short_name(&class), "DailyPartitioner" | "HourlyPartitioner");
    let pattern = match file.take(PARTITION_MINUTES).filter(|_| !has_own_length).as_deref() {
        Some("1440") => pattern.replace("%H", "00"),
        Some("60") => pattern,
        _ => {
            file.give_back(PARTITION_MINUTES);
            pattern
        }
    };
    let keys = if pattern.contains("%H") { BY_HOUR } else { BY_DAY };
    pairs([("partition-by", Some(keys.into())), ("folder-layout", Some(pattern))])
}
