//! Wrong settings and absent servers: each ends soon, says what to do, and commits nothing.

use std::time::Duration;

use serde_json::json;

use super::files::gzip;
use crate::support::fixture::{DAY, DeadPort, Scratch, event};
use crate::support::{HdfsFolder, brokers, data_files, metastore, unique_name};

const SOON: Duration = Duration::from_secs(30);

#[test]
fn a_server_that_refuses_or_is_silent_is_named_and_worth_another_try() {
    let (scratch, ports) = (Scratch::with([event(1)]), [DeadPort::refusing(), DeadPort::silent()]);
    let mut runs = Vec::new();
    for address in ports.iter().map(|port| &port.address) {
        for flags in [
            format!("--brokers {address} --topic t"),
            format!("--file t.jsonl --warehouse warehouse --metastore thrift://{address}"),
            format!("--file t.jsonl --warehouse hdfs://{address}/warehouse"),
        ] {
            runs.push((address, scratch.command(&format!("load {flags}")).spawn()));
        }
    }
    for (address, run) in runs {
        let outcome = run.wait().exits(75).says(address).says("next:");
        assert!(outcome.elapsed < SOON, "after {:?}, {outcome}", outcome.elapsed);
    }
    assert!(!scratch.table("t").exists());
}

#[test]
#[ignore = "needs servers"]
fn wrong_settings_are_named_and_nothing_is_made() {
    let (scratch, absent) = (Scratch::with([event(1)]), unique_name("absent"));
    scratch.write("table.json", "a,b\n1,2\n");
    for (flags, thing, step) in [
        (format!("--brokers {} --topic {absent}", brokers()), absent.as_str(), "--topic"),
        (format!("--file t.jsonl --table {absent}.t --metastore {}", metastore(4)), &absent, "CREATE DATABASE"),
        ("--file t.jsonl --formt json".into(), "--formt", "--format"),
        ("--file t.jsonl --timezone Mars --limit many".into(), "`Mars`", "`many`"),
        ("--file t.jsonl --table a-b".into(), "`a-b`", "letters, digits"),
        ("--file t.jsonl --partition-by day".into(), "`day`", "KEY=date"),
        ("--file t.jsonl --warehouse ~/tables".into(), "`~/tables`", "whole path"),
        ("--file absent.jsonl".into(), "absent.jsonl", "--file"),
        ("--file table.json".into(), "table.json line 1", "--input"),
        ("--topic t".into(), "--topic", "add --brokers"),
        (String::new(), "no source", "--file PATH"),
    ] {
        let outcome = scratch.run(&format!("load {flags}")).exits(2).says(thing).says(step);
        assert!(outcome.stdout.is_empty() && outcome.elapsed < SOON, "{outcome}");
    }
    let load = scratch.command("load --file t.jsonl --format json").flag("--columns", "id int, raw array<binary>");
    load.run().exits(2).says("`raw`").says("--format parquet");
    scratch.run("status --table t").exits(2).says("default.t");
    assert!(!scratch.path("warehouse").exists());
}

#[test]
fn an_error_is_also_a_json_report() {
    let report = Scratch::new().run("load --file absent.jsonl --json").exits(2).says("absent.jsonl").report();
    assert!(report["error"].as_str().unwrap().contains("absent.jsonl") && report["next"].is_string(), "{report}");
}

#[test]
#[ignore = "needs servers"]
fn a_folder_that_cannot_be_written_is_named() {
    let (scratch, folder) = (Scratch::with([event(1)]), HdfsFolder::create());
    scratch.run("load --file t.jsonl --warehouse t.jsonl/below").exits(1).says("t.jsonl/below").says("next:");
    let load = scratch.command("load --file t.jsonl").flag("--warehouse", &folder.uri).env("HADOOP_USER_NAME", "guest");
    load.run().exits(1).says(&folder.path).says("guest").says("next:");
    assert_eq!(data_files(&folder.uri), []);
}

#[test]
fn a_packed_file_that_is_cut_short_commits_nothing_and_loads_once_whole() {
    let (scratch, whole) = (Scratch::new(), gzip(&Vec::from_iter((0..1000).map(event)).join("\n")));
    scratch.write("t.jsonl.gz", &whole[..whole.len() / 2]);
    scratch.run("load --file t.jsonl.gz").exits(1).says("t.jsonl.gz is cut short");
    assert_eq!(scratch.ids("t"), json!({}));
    scratch.write("t.jsonl.gz", whole);
    scratch.load("--file t.jsonl.gz");
    assert_eq!(scratch.ids("t"), json!({ DAY: Vec::from_iter(0..1000) }));
}
