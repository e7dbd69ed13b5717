use std::time::Duration;

use super::*;
use crate::error::Result;
use crate::options::{Job, PipelineOptions, Tolerance};

fn with_file(toml: &str, flags: &[(&str, &str)]) -> Result<Settings> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, toml).unwrap();
    Settings::new([("config", file.path().to_str().unwrap())].iter().chain(flags).copied())
}

#[test]
fn defaults_are_those_that_help_states() {
    let stated = Setting::all().iter().filter_map(|setting| Some((setting.name, setting.default?)));
    Settings::new(stated).unwrap();
    let Job { load, pipeline: PipelineOptions { file_size, limits, .. }, .. } =
        Settings::new([("topic", "t")]).unwrap().job();
    assert_eq!((load.flush_interval, file_size), (Duration::from_secs(300), 256 << 20));
    assert_eq!((load.max_rejects, load.max_defaulted), (Tolerance::Percent(1.0), Tolerance::Percent(50.0)));
    assert_eq!((limits.record_bytes, limits.depth, limits.columns), (64 << 20, 100, 10_000));
}

#[test]
fn every_setting_is_read() {
    for setting in Setting::all() {
        assert!(Settings::new([(setting.name, "")]).is_err(), "an empty {} is taken", setting.name);
    }
}

#[test]
fn flags_beat_the_file() {
    let toml = "\u{feff}topic = 'a'\r\nflush_interval = '1m'\nlimit = 5\nmetastore = ['thrift://a', 'thrift://b']\n\
                [kafka-property]\nfetch.max.bytes = 7\n'client.id' = 'x'\n";
    let job = with_file(toml, &[("limit", "-1"), ("topic", "b"), ("kafka-property", "client.id=y")]).unwrap().job();
    assert_eq!((job.source.topic, job.load.limit), (Some("b".into()), None));
    assert_eq!(job.load.flush_interval, Duration::from_secs(60));
    assert_eq!(job.table.metastore, ["thrift://a", "thrift://b"]);
    let properties: Vec<_> = job.source.kafka_properties.iter().map(|(key, it)| format!("{key}={it}")).collect();
    assert_eq!(properties, ["client.id=x", "fetch.max.bytes=7", "client.id=y"]);
}

#[test]
fn every_problem_is_named_at_once() {
    let error = with_file("topik = 'a'\nmemory = '1MiB'\nreplay = true", &[("timezone", "Mars")]).err().unwrap();
    for part in ["similar: `topic`", "`memory` in the configuration file", "`replay` is only a flag", "--timezone"] {
        assert!(error.message().contains(part), "{error}");
    }
}

#[test]
fn no_message_holds_a_secret() {
    let broken = with_file("topic = 'a'\nkafka-property = [sasl.password=hunter2]", &[("kafka-property", "hunter2")]);
    let message = broken.err().unwrap().to_string();
    assert!(message.contains("line 2") && !message.contains("hunter2"), "{message}");
    let settings = Settings::new([("kafka-property", "sasl.password=hunter2"), ("time-field", "it's $x")]).unwrap();
    assert_eq!(
        settings.job().load.command_with("max-rejects", "5%"),
        r"`beekeep load -X sasl.password=... --time-field 'it'\''s $x' --max-rejects 5%`"
    );
    let settings = Settings::new([("kafka-property", "security.protocol=ssl"), ("kafka-property", "ssl.key.pem=x")]);
    assert_eq!(
        settings.unwrap().job().load.command_with("limit", "1"),
        "`beekeep load -X security.protocol=ssl -X ssl.key.pem=... --limit 1`"
    );
}

#[test]
fn a_property_may_name_others_that_name_others() {
    let topic_of = |more: &str| {
        let file = tempfile::NamedTempFile::with_suffix(".properties").unwrap();
        std::fs::write(&file, format!("kafka.etl.topic=${{site}}_clicks\n{more}")).unwrap();
        Settings::new([("config", file.path().to_str().unwrap())]).map(|settings| settings.job().source.topic.unwrap())
    };
    assert_eq!(topic_of("site=${city}${zone}\ncity=oslo\nzone=1").unwrap(), "oslo1_clicks");
    let doubling = String::from_iter((10..70).map(|n| format!("v{n}=${{v{0}}}${{v{0}}}\n", n + 1)));
    for unfilled in ["", "site=${site}", &format!("site=${{v10}}\n{doubling}v70=x")] {
        assert!(topic_of(unfilled).unwrap_err().message().contains("kafka.etl.topic has a `${...}`"));
    }
}
