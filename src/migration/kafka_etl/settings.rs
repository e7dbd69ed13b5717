//! The settings that do what KafkaETL's properties ask.

use crate::migration::properties::{Properties, Translation, pairs};

pub const TOPIC: &str = "kafka.etl.topic";

pub fn settings(file: &mut Properties) -> Translation {
    let broker = |uri: String| uri.rsplit("://").next().unwrap_or_default().trim_end_matches('/').to_owned();
    let (output, count) = (file.path("output"), file.take("event.count"));
    let has_format = ["schema", "schema-registry", "framing"].iter().any(|setting| file.is_set(setting));
    let defaults = pairs([
        ("topic", file.take(TOPIC)),
        ("brokers", file.take("kafka.server.uri").map(broker)),
        ("offsets-in", file.path("input")),
        ("offsets-out", output.clone()),
        ("warehouse", output),
        ("partition-limit", file.limit("kafka.request.limit").map(|limit| limit.to_string())),
        ("generate", count.filter(|_| !file.is_set("file"))),
        // Its own mapper takes each message for text.
        ("input", (!has_format).then(|| "text".into())),
    ]);
    Translation { defaults, ..Translation::default() }
}
