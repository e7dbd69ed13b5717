//! Flags, variables and the configuration file.

use std::path::Path;

use crate::support::Topic;
use crate::support::fixture::{Scratch, event, from_topic, reported};

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let scratch = Scratch::with([event(1)]);
    scratch.write("b.toml", "file = ['t.jsonl']\ntable = 'from_file'\nformat = 'json'\n");
    let table = |flags: &str, variable| {
        let load = scratch.command(&format!("load {flags}")).env("BEEKEEP_CONFIG", "b.toml");
        reported(load.env("BEEKEEP_TABLE", variable))["table"].clone()
    };
    assert_eq!(table("", ""), "default.from_file");
    assert_eq!(table("", "from_variable"), "default.from_variable");
    assert_eq!(table("--table from_flag", "from_variable"), "default.from_flag");
    assert_eq!(reported(scratch.command("status --config b.toml"))["format"], "json");
}

#[test]
fn every_mistake_in_the_file_is_named_at_once() {
    let scratch = Scratch::with([event(1)]);
    scratch.write("b.toml", "file = 't.jsonl'\ntime_feld = 'ts'\nmemory = 'lots'\ntable = 1.10\n");
    scratch.run("load --config b.toml").exits(2).says("similar: `time-field`").says("`lots`").says("`table`");
    scratch.run("load --config absent.toml").exits(2).says("absent.toml");
    assert!(!scratch.path("warehouse").exists());
}

#[test]
fn help_has_each_heading_once_and_switches_without_values() {
    let scratch = Scratch::new();
    for words in ["load --help", "help load", "load --evolve=false -h"] {
        let help = scratch.run(words).succeeds().stdout;
        assert_eq!(help.matches("Options:").count(), 1, "{help}");
        assert!(help.contains("--evolve ") && !help.contains("[="), "{help}");
    }
    assert!(scratch.run("--help").succeeds().stdout.contains("Exit status"));
}

fn all_bytes(path: &Path) -> Vec<u8> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| all_bytes(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read(path).unwrap(),
    }
}

#[test]
#[ignore = "needs servers"]
fn a_secret_reaches_no_output_and_no_log_entry() {
    let (scratch, topic) = (Scratch::new(), Topic::create("secrets", 1));
    topic.produce([event(1), "broken".into()]);
    scratch.write("b.toml", "[kafka-property]\nsasl.password = 'hunter2'\n");
    scratch.write("broken.toml", "kafka-property = [sasl.password=hunter2]\n");
    let load = format!("load {} --table t --config b.toml -X sasl.password=hunter2", from_topic(&topic));
    for (words, status) in [
        (format!("{load} --max-rejects 0 --json"), 1),
        (load.clone(), 0),
        (format!("{load} -X sasl.pasword=hunter2"), 2),
        (format!("{load} -X sasl.password hunter2"), 2),
        (format!("{load} -X hunter2"), 2),
        (format!("{load} --config broken.toml"), 2),
        (format!("{load} --metastore thrift://me:hunter2@{}", topic.brokers), 2),
        (format!("{load} --warehouse hdfs://me:hunter2@{}/w", topic.brokers), 2),
        ("status --table t --config b.toml --json".into(), 0),
        ("load --help".into(), 0),
    ] {
        let command = scratch.command(&words).env("BEEKEEP_KAFKA_PROPERTY", "sasl.password=hunter2");
        let outcome = command.run().exits(status);
        assert!(!outcome.stdout.contains("hunter2") && !outcome.stderr.contains("hunter2"), "{outcome}");
    }
    let stored = String::from_utf8_lossy(&all_bytes(&scratch.table("t"))).into_owned();
    assert!(stored.contains(&topic.brokers) && !stored.contains("hunter2"));
}
