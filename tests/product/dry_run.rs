use std::path::Path;

use serde_json::json;

use crate::support::Topic;
use crate::support::fixture::{DAY, HiveTable, SAMPLE, Scratch, event, from_topic, reported};
use crate::support::scene::{Scene, events, paths_in};

/// Every path below `folder`, with the content of each file.
fn contents(folder: &Path) -> Vec<(std::path::PathBuf, Option<Vec<u8>>)> {
    let with_those_below =
        |path: std::path::PathBuf| [contents(&path), vec![(path.clone(), std::fs::read(path).ok())]].concat();
    paths_in(folder).into_iter().flat_map(with_those_below).collect()
}

#[test]
#[ignore = "needs servers"]
fn it_shows_the_table_that_a_load_then_makes_and_leaves_nothing() {
    let (scratch, table, topic) = (Scratch::new(), HiveTable::named(4, "dry"), Topic::create("dry", 1));
    topic.produce(SAMPLE.lines());
    let flags = format!("{} {} --metrics-file m.prom", from_topic(&topic), table.new_flags());
    let dry_run = format!("load {flags} --dry-run --follow --group {} --stage-only out --offsets-out o", topic.name);
    let shown = reported(scratch.command(&dry_run).env("TMPDIR", scratch.path("")));
    assert_eq!(contents(&scratch.path("")), []);
    assert!(table.ask("show tables like '$t'").is_empty());
    assert!(topic.group_offsets(&format!("beekeep.default.{}", table.name)).is_empty());

    let loaded = scratch.load(&flags);
    assert_eq!(json!([shown["rows"], shown["partitions"]]), json!([10, loaded["partitions"]]));
    assert_eq!(json!([shown["dry_run"], shown["new_table"], shown["read_all"]]), json!([true, true, true]));
    let columns = shown["columns"].as_array().unwrap().iter();
    let columns = columns.map(|it| format!("{} {}, ", it["name"].as_str().unwrap(), it["type"].as_str().unwrap()));
    assert_eq!(String::from_iter(columns) + "partitiondate string", table.columns());
    let counts = shown["partition_rows"].as_object().unwrap().iter();
    let counts = counts.map(|(name, rows)| format!("{}|{rows}", name.trim_start_matches("partitiondate=")));
    assert_eq!(Vec::from_iter(counts), table.ask("select partitiondate, count(*) from $t group by partitiondate"));
}

#[test]
fn its_rows_are_read_back_from_every_format() {
    let scratch = Scratch::with((1..=7).map(event).chain(["broken".into()]));
    for format in ["parquet", "json", "avro", "orc", "text"] {
        let shown = scratch.load(&format!("--file t.jsonl --dry-run --threads 1 --format {format}"));
        assert_eq!(
            json!([shown["sample"][4]["id"], shown["sample"][4]["partitiondate"]]),
            json!([5, "2024-03-10"]),
            "{shown}"
        );
        assert_eq!(json!([shown["sample"][5], shown["rows"], shown["rejected"]]), json!([null, 7, 1]));
    }
    let outcome =
        scratch.run("load --file t.jsonl --dry-run --max-rejects 0").succeeds().says("a load would stop here");
    for part in
        ["would create default.t", "  id         bigint\n", DAY, "\"id\":1,", "first reject", "nothing was written"]
    {
        assert!(outcome.stdout.contains(part), "{part}\n{outcome}");
    }
    assert_eq!(scratch.load("--file t.jsonl --dry-run --limit 2")["read_all"], false);
    scratch.run("load --file t.jsonl --dry-run --time-field when").exits(2).says("these look like times: EventDate");
    assert!(!scratch.path("warehouse").exists());
}

#[test]
#[ignore = "needs servers"]
fn of_a_loaded_table_it_shows_only_what_is_new() {
    let scene = Scene::with_metastore().loaded(0..5);
    scene.topic.produce(events(5..7).chain([r#"{"id":7,"EventDate":"2014-01-11","added":true}"#.into()]));
    let before = contents(scene.folder.path());
    let shown = reported(scene.load("--dry-run"));
    assert_eq!(json!([shown["rows"], shown["new_columns"], shown["new_table"]]), json!([3, ["added"], false]));
    assert_eq!(reported(scene.load("--dry-run --start latest"))["rows"], 0);
    assert_eq!(contents(scene.folder.path()), before);
    assert!(!HiveTable::of(&scene).columns().contains("added"));
}

#[test]
#[ignore = "needs servers"]
fn each_of_many_topics_is_shown_or_fails_alone() {
    let (scratch, topics) =
        (Scratch::new(), [Topic::create("dry_a", 1), Topic::create("dry_b", 1), Topic::create("dry_c", 1)]);
    topics[0].produce([event(1)]);
    topics[1].produce([r#"{"id":1}"#]);
    let names = topics.each_ref().map(|topic| topic.name.clone()).join(",");
    let outcome =
        scratch.run(&format!("load --brokers {} --topic {names} --dry-run --json", topics[0].brokers)).exits(1);
    let tables = &outcome.report()["tables"];
    assert!(tables[0]["rows"] == 1 && tables[1]["error"].is_string() && tables[2]["columns"] == json!([]), "{outcome}");
    assert_eq!(contents(&scratch.path("")), []);
}
