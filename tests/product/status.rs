use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch, event, reported};
use crate::support::scene::{Scene, event_at};
use crate::support::{metastore, unique_name};

fn on_day(day: u8, rows: usize) -> Vec<Value> {
    vec![json!({ "id": 1, "EventDate": format!("2024-03-{day:02}T08:00:00Z") }); rows]
}

fn names(report: &Value) -> Vec<&str> {
    report["tables"].as_array().unwrap().iter().map(|it| it["table"].as_str().unwrap()).collect()
}

#[test]
fn a_missing_day_stands_out_and_small_files_are_counted() {
    let scratch = Scratch::with([on_day(1, 2), on_day(2, 1), on_day(4, 4), vec![json!("broken")]].concat());
    scratch.load("--file t.jsonl");
    scratch.write_lines("more.jsonl", on_day(1, 2));
    scratch.load("--file more.jsonl --table t");

    let shown = reported(scratch.command("status --table t"));
    assert_eq!(shown["missing"], json!([{ "from": "2024-03-03", "to": "2024-03-03", "periods": 1 }]));
    assert_eq!(
        json!([shown["small_files"], shown["rejects"], shown["fresh_until"]]),
        json!([2, 1, "2024-03-04T08:00:00Z"])
    );
    let text = scratch.run("status --table t").succeeds().stdout;
    let chart = Vec::from_iter(text.lines().rev().take(4).map(|line| line.matches('█').count()));
    assert_eq!(chart, [24, 0, 6, 24], "{text}");
    assert!(text.contains("\n-- nothing loaded for 2024-03-03 --\n"), "{text}");
    assert!(scratch.run("status").succeeds().stdout.ends_with("  █▂·█\n"));

    scratch.run("compact --table t --in-place").succeeds();
    assert_eq!(reported(scratch.command("status --table t"))["small_files"], 0);
}

#[test]
#[ignore = "needs servers"]
fn a_table_is_fresh_as_far_as_it_has_read() {
    let scene = Scene::new(1);
    scene.topic.produce([event_at(1, "2014-01-10T12:00:00Z"), event_at(2, "2014-01-11T12:00:00Z")]);
    scene.load("--limit 1").run().succeeds();
    let shown = reported(scene.command("status"));
    assert_eq!(json!([shown["lag"], shown["fresh_until"], shown["missing"]]), json!([1, "2014-01-10T12:00:00Z", []]));

    scene.load("").run().succeeds();
    let shown = reported(scene.command("status"));
    assert!(shown["lag"] == 0 && shown["fresh_until"].as_str() >= shown["last_commit"].as_str(), "{shown}");
    assert_eq!(shown["missing"][0]["from"], "2014-01-12");
}

#[test]
fn all_tables_of_a_warehouse_are_listed_and_a_damaged_one_fails_alone() {
    let scratch = Scratch::with([event(1)]);
    scratch.run("status").exits(2).says("has loaded no table in");
    for table in ["b", "web.a", "a"] {
        scratch.load(&format!("--file t.jsonl --table {table}"));
    }
    scratch.write("warehouse/others/part-0", "x");
    assert_eq!(names(&scratch.run("status --json").succeeds().report()), ["default.a", "default.b", "web.a"]);
    assert_eq!(names(&scratch.run("status --json --database web").succeeds().report()), ["web.a"]);

    for file in
        crate::support::scene::paths_in(scratch.table("a").join(".beekeep/log")).iter().filter(|it| it.is_file())
    {
        std::fs::write(file, "damaged").unwrap();
    }
    let tables = &scratch.run("status --json").exits(1).report()["tables"];
    assert!(tables[0]["error"].is_string() && tables[1]["rows"] == 1, "{tables}");
}

#[test]
fn a_configuration_file_names_the_tables() {
    let scratch = Scratch::with([event(1)]);
    scratch.write(
        "beekeep.toml",
        "[tables.one]\nfile = 't.jsonl'\n[tables.two]\nfile = 't.jsonl'\nwarehouse = 'elsewhere'",
    );
    scratch.run("load --config beekeep.toml").succeeds();
    scratch.load("--file t.jsonl --table three");
    let report = scratch.run("status --config beekeep.toml --json").succeeds().report();
    assert_eq!(names(&report), ["default.one", "default.two"]);
}

#[test]
#[ignore = "needs servers"]
fn each_metastore_lists_the_tables_that_beekeep_loads() {
    for version in [2, 3, 4] {
        let (scratch, database) = (Scratch::with([event(1)]), unique_name("listed"));
        let hive = HiveTable::named(version, "unused").hive();
        hive.query(&format!("create database {database} location 'file:{}'", scratch.path("db").display()));
        hive.query(&format!("create table {database}.theirs (id int)"));
        hive.query(&format!("create view {database}.seen as select id from {database}.theirs"));
        let server = format!("--metastore {}", metastore(version));
        scratch.load(&format!("--file t.jsonl --table {database}.ours --warehouse warehouse {server}"));

        let ours = format!("{database}.ours");
        let report = scratch.run(&format!("status {server} --database {database} --json")).succeeds().report();
        assert_eq!(names(&report), [&ours], "Hive {version}");
        // Other tests' tables may have lost their folders.
        assert!(names(&scratch.run(&format!("status {server} --json")).report()).contains(&ours.as_str()));
        scratch.run(&format!("status {server} --database absent")).exits(2).says("no database `absent`");
        // The database stays, since this Hive 4 lacks the classes that dropping one needs.
        hive.query(&format!("drop table {ours}"));
    }
}

#[test]
#[ignore = "needs servers"]
fn a_stuck_topic_shows_in_status_and_in_the_log_until_it_loads_again() {
    let (good, stuck) = (Scene::new(1), Scene::new(1));
    good.topic.produce([event_at(1, "2014-01-10")]);
    stuck.topic.produce([event_at(1, "2014-01-10"), "broken".into()]);
    let (scratch, table) = (Scratch::new(), format!("default.{}", stuck.name()));
    let load = |topics: &str, flags| {
        scratch.run(&format!("load --brokers {} --topic {topics} --log-format json {flags}", good.topic.brokers))
    };
    let both = format!("{},{}", good.name(), stuck.name());
    for topics in [&both, stuck.name()] {
        let outcome = load(topics, "--max-rejects 0").exits(1);
        let mut lines = outcome.stderr.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let error = lines.find(|line| line["level"] == "error").unwrap();
        assert_eq!(json!([error["table"], error["topic"]]), json!([table, stuck.name()]));
        assert!(error["next"].as_str().unwrap().contains("--max-rejects"), "{error}");
    }
    let failing = &reported(scratch.command(&format!("status --table {table}")))["failing"][0];
    assert!(
        failing["topic"] == stuck.name() && failing["next"].as_str().unwrap().contains("--max-rejects"),
        "{failing}"
    );
    assert_eq!(scratch.run("status").succeeds().stdout.matches("FAILING").count(), 1);

    load(&both, "").succeeds();
    assert!(!scratch.run("status").succeeds().stdout.contains("FAILING"));
}
