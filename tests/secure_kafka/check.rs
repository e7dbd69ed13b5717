//! The `check` command.

use std::time::Duration;

use rdkafka::consumer::Consumer;

use super::broker::{Secured, everything_in, port, superuser, with_password};
use crate::support::fixture::{DeadPort, Scratch, event};
use crate::support::secure::fact;
use crate::support::{HdfsFolder, Outcome, Stack, metastore, unique_name};

fn with_status(outcome: &Outcome, status: &str) -> Vec<String> {
    let report = outcome.report();
    let lines = report["checks"].as_array().unwrap().iter().filter(|line| line["status"] == status);
    let fixed = lines.inspect(|line| assert!(status != "failed" || line["next"].is_string(), "no fix: {line}"));
    fixed.map(|line| line["check"].as_str().unwrap().into()).collect()
}

/// What failed, in a report of `--json`.
pub fn failures(outcome: &Outcome) -> Vec<String> {
    with_status(outcome, "failed")
}

#[test]
#[ignore = "needs servers"]
fn all_that_a_load_needs_is_tried_and_nothing_is_left() {
    let (it, hdfs) = (Secured::new(), HdfsFolder::create());
    let (name, registry) = (&it.topic.name, Stack::shared().registry());
    let tables = [2, 3, 4].map(|version| (version, format!("{name}_{version}")));
    let section = |(version, table): &(u8, String)| {
        let warehouse = if *version == 4 { hdfs.join("not/yet") } else { "not/yet".into() };
        format!(
            "[tables.{table}]\ntopic = '{name}'\nmetastore = '{}'\nwarehouse = '{warehouse}'\n",
            metastore(*version)
        )
    };
    let top = format!(
        "schema-registry = '{registry}'\ninput = 'json'\nframing = 'plain'\nkafka-password-file = 'password'\n"
    );
    it.scratch.write("b.toml", top + &tables.each_ref().map(section).concat());
    let command = |words: &str| it.command(&format!("{words} --config b.toml {}", with_password("SCRAM-SHA-256")));
    let state = || {
        let on_hdfs = hdfs.client.list_status(&hdfs.path, true).unwrap().into_iter().map(|it| (it.path, it.length));
        let local = everything_in(&it.scratch.path("")).into_iter().map(|path| (std::fs::read(&path).ok(), path));
        let (kafka, patience) = (superuser(), Duration::from_secs(60));
        let groups = kafka.fetch_group_list(None, patience).unwrap();
        let topics = kafka.fetch_metadata(None, patience).unwrap();
        let names = groups.groups().iter().map(|it| it.name()).chain(topics.topics().iter().map(|it| it.name()));
        let mut ours = Vec::from_iter(names.filter(|it| it.contains(name.as_str()) || *it == "any").map(String::from));
        ours.sort();
        (Vec::from_iter(on_hdfs), Vec::from_iter(local), ours)
    };

    let before = state();
    assert_eq!(before.2, [name.as_str()]);
    let outcome = command(&format!("check --json --follow --group {name} --stage-only out/here")).run().succeeds();
    let passed = with_status(&outcome, "ok");
    let count = |check: &str| passed.iter().filter(|it| it.starts_with(check)).count();
    let expected = [("connect and log in", 1), ("describe", 1), ("mirror", 3), ("use group", 1), ("look up table", 3)];
    let in_storage = ["connect and list", "create if absent", "move", "delete"].map(|check| (check, 4));
    for (check, times) in expected.into_iter().chain(in_storage).chain([("connect and look up", 1), ("fit", 3)]) {
        assert_eq!(count(check), times, "{check}\n{outcome}");
    }
    assert_eq!(with_status(&outcome, "skipped").len(), 3, "{outcome}");
    assert!(state() == before);
    for (version, table) in &tables {
        it.scratch
            .run(&format!("ddl --table {table} --metastore {}", metastore(*version)))
            .exits(2)
            .says("there is no table");
    }

    command("load").run().succeeds();
    let before = state();
    let text = command("check").run().succeeds().stdout;
    assert_eq!(text.matches("alter partitions of").count(), 3, "{text}");
    assert!(text.ends_with("passed, 0 failed, 0 skipped\n") && state() == before, "{text}");
    tables.iter().for_each(|(_, table)| drop(command(&format!("verify --table {table}")).run().succeeds()));
}

#[test]
#[ignore = "needs servers"]
fn it_goes_on_after_a_failure_and_gives_each_its_fix() {
    let (it, dead) = (Secured::new(), DeadPort::refusing());
    it.scratch.write("file", "in the way");
    std::os::unix::fs::symlink("nowhere", it.scratch.path("link")).unwrap();
    let broken = format!(
        "check --brokers {} --metastore thrift://{} --warehouse file --stage-only link/below --schema absent.avsc",
        fact("/kafka/ssl"),
        dead.address
    );
    let before = everything_in(&it.scratch.path(""));
    let (as_json, as_text) = (it.on_topic(&broken).args(["--json"]).spawn(), it.on_topic(&broken).spawn());
    let expected = ["connect and log in", "connect, and read database default", "create", "read", "create"];
    assert_eq!(failures(&as_json.wait().exits(1)), expected);
    let text = as_text.wait().exits(1).stdout;
    assert!(text.contains("that port speaks TLS") && text.matches("next: ").count() == 5, "{text}");
    assert_eq!(everything_in(&it.scratch.path("")), before);

    let check = |flags: &str, status| {
        failures(&it.on_topic(&format!("check --json {} {flags}", port("ssl", "ssl"))).run().exits(status))
    };
    assert_eq!(check(&format!("--metastore thrift://{}", dead.address), 75).len(), 1);
    assert_eq!(check(&format!("--metastore {} --table {}.t", metastore(4), unique_name("absent")), 2).len(), 1);
    assert!(check("--time-field absent", 2)[0].starts_with("fit"));
    assert_eq!(check("--start group:absent", 2), ["find --start group:absent"]);
}

#[test]
fn a_program_can_check_a_load_of_files() {
    let scratch = Scratch::with([event(1)]);
    let failure = |file: &str| {
        let path = |name| scratch.path(name).to_str().unwrap().to_owned();
        let settings = beekeep::Settings::new([("file", path(file)), ("warehouse", path("warehouse"))]).unwrap();
        beekeep::check(&settings, &beekeep::Control::default()).unwrap().failure()
    };
    assert_eq!((failure("t.jsonl"), failure("absent.jsonl")), (None, Some(beekeep::ErrorKind::Usage)));
    assert!(!scratch.path("warehouse").exists());
    assert!(scratch.run("check").exits(2).stdout.contains("no source is named"));
}
