//! The stated limits, and a load of very many partitions within small means.

use std::collections::BTreeSet;

use chrono::{Days, NaiveDate};
use serde_json::{Value, json};

use crate::support::fixture::{DAY, Scratch, event};
use crate::support::{Outcome, data_files, memory, public_data};

/// With its peak memory in MiB.
fn measured(scratch: &Scratch, words: &str) -> (Outcome, u64) {
    let (outcome, peak) = memory::measured(scratch.command(words));
    (outcome, peak >> 20)
}

fn ones(count: usize) -> String {
    format!(r#"{{"id":1,"v":[{}1]}}"#, "1,".repeat(count - 1))
}

#[test]
fn the_largest_records_that_are_let_in_load_within_the_budget() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = String::from_iter((0..100_000).map(|_| random.alphanumeric())).repeat(83);
    let scratch = Scratch::with((0..2).map(|id| format!(r#"{{"id":{id},"v":"{noise}"}}"#)));
    scratch.write_lines("ones.jsonl", [ones(1_380_000)]);
    let formats = ["parquet", "json", "avro", "orc", "text"].map(|format| ("t.jsonl", format, 2));
    for (number, (file, format, rows)) in formats.into_iter().chain([("ones.jsonl", "parquet", 1)]).enumerate() {
        let load = format!(
            "load --file {file} --format {format} --table t{number} --partition-by none --memory 128MiB --json"
        );
        let (outcome, peak) = measured(&scratch, &load);
        assert_eq!(outcome.succeeds().report()["tables"][0]["rows"], rows);
        assert!(peak <= 128, "{peak} MiB for {load}");
    }
    assert!(scratch.rows("t0").iter().all(|row| row["v"] == noise));
    let (outcome, peak) = measured(&scratch, "ddl --file ones.jsonl --partition-by none --memory 128MiB");
    assert!(outcome.succeeds().stdout.contains("array<bigint>") && peak <= 128, "{peak} MiB for ddl");
}

#[test]
fn what_would_not_fit_the_budget_is_refused_within_it() {
    let scratch = Scratch::with([ones(10_000_000)]);
    let (outcome, peak) = measured(&scratch, "load --file t.jsonl --partition-by none --memory 128MiB");
    outcome.exits(1).says("--max-record-size").says("--memory");
    assert!(peak <= 128, "{peak} MiB");

    // The first unpacks to too much, and the second has a level for each item in each of 1,000 Parquet columns.
    let sparse = format!(r#"{{"id":2,"items":[{}null]}}"#, "{},null,".repeat(5000));
    scratch.write_lines("t.jsonl", ["{".into(), ones(4_000_000), sparse, r#"{"id":3}"#.into()]);
    let fields = Vec::from_iter((0..1000).map(|number| format!("f{number}:int"))).join(",");
    let columns = format!("id int, v array<bigint>, items array<struct<{fields}>>");
    let load = scratch.command("load --file t.jsonl --partition-by none --memory 128MiB --max-rejects 100%");
    let (outcome, peak) = memory::measured(load.flag("--columns", columns));
    assert!(peak <= 128 << 20, "{peak} bytes");
    outcome.succeeds();
    let rejects = scratch.run("rejects --table t").succeeds().json_lines();
    let too_large = rejects.iter().filter(|reject| reject["reason"].as_str().unwrap().contains("raise --memory"));
    assert_eq!(BTreeSet::from_iter(too_large.map(|reject| reject["line"].as_u64().unwrap())), [2, 3].into());
    assert_eq!(scratch.ids("t"), json!({ "": [3] }));
}

fn on_day(id: u64, day: u64) -> Value {
    let date = NaiveDate::from_ymd_opt(1990, 1, 8).unwrap() + Days::new(day);
    json!({ "id": id, "EventDate": date.to_string() })
}

#[test]
fn a_record_past_the_size_limit_stops_the_load_until_that_is_raised() {
    let scratch = Scratch::with([event(1), event(2).replace('}', &" ".repeat(64 << 20)) + "}"]);
    scratch.run("load --file t.jsonl").exits(1).says("line 2").says("--max-record-size");
    assert_eq!(scratch.ids("t"), json!({}));
    scratch.write_lines("t.jsonl", [event(1), event(2).replace('}', &" ".repeat(8 << 20)) + "}"]);
    scratch.run("load --file t.jsonl --memory 128MiB").exits(1).says("line 2").says("--max-record-size");
    scratch.load("--file t.jsonl --memory 128MiB --max-record-size 9MiB");
    assert_eq!(scratch.ids("t"), json!({ DAY: [1, 2] }));
}

#[test]
fn nesting_past_100_is_rejected_until_the_limit_is_raised() {
    let nested = |depth: usize| format!(r#"{{"id":{depth},"v":{}1{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
    let scratch = Scratch::with([100, 101, 100_000].map(nested));
    scratch.run("load --file t.jsonl --partition-by none").succeeds().says("--max-depth");
    assert_eq!(scratch.ids("t"), json!({ "": [100] }));
    scratch.load("--file t.jsonl --partition-by none --table deeper --max-depth 101");
    assert_eq!(scratch.ids("deeper"), json!({ "": [100, 101] }));
}

#[test]
fn more_than_10_000_columns_stop_the_load_until_the_limit_is_raised() {
    let record: Value = (0..10_001).map(|number| (format!("k{number}"), json!(number))).collect();
    let scratch = Scratch::with([&record]);
    scratch.run("load --file t.jsonl --partition-by none").exits(1).says("--max-columns");
    scratch.load("--file t.jsonl --partition-by none --max-columns 10001");
    assert!(scratch.rows("t") == [record]);
}

#[test]
fn more_than_10_000_new_partitions_stop_the_load() {
    let scratch = Scratch::with((0..10_001).map(|id| on_day(id, id)));
    scratch.run("load --file t.jsonl").exits(1).says("10,000 new partitions").says("--max-new-partitions");
    assert_eq!(scratch.ids("t"), json!({}));
    scratch.run("load --file t.jsonl --limit 3 --max-new-partitions 2").exits(1);
    assert_eq!(scratch.load("--file t.jsonl --limit 3 --max-new-partitions 3")["rows"], 3);
}

fn load_within_small_means(mut records: Vec<Value>) {
    fastrand::Rng::with_seed(1).shuffle(&mut records);
    let scratch = Scratch::with(&records);
    let (outcome, peak) = memory::measured(scratch.command("load --file t.jsonl --memory 256MB"));
    outcome.succeeds();
    assert!(peak < 256_000_000, "{peak} bytes");
    let (files, mut ids) = (data_files(scratch.table("t")), Vec::new());
    assert_eq!(files.iter().map(|file| &file.partition).collect::<BTreeSet<_>>().len(), 3625);
    for file in &files {
        for row in file.rows() {
            assert!(file.partition.ends_with(&row["eventdate"].as_str().unwrap()[..10]), "{row} is in {file:?}");
            ids.push(row["id"].as_u64().unwrap());
        }
    }
    ids.sort();
    assert!(ids.into_iter().eq(0..10_000));
}

#[test]
fn thousands_of_shuffled_dates_fit_in_256_mb_and_256_descriptors() {
    load_within_small_means((0..10_000).map(|id| on_day(id, id % 3625)).collect());
}

#[test]
#[ignore = "needs public data"]
fn public_data_shuffled_bird_strikes_fit_in_256_mb_and_256_descriptors() {
    let path = public_data("birdstrikes.csv");
    let text = std::fs::read_to_string(path).unwrap();
    let mut lines = text.lines().map(|line| line.split(','));
    let names: Vec<_> = lines.next().unwrap().map(|name| name.replace("Flight Date", "EventDate")).collect();
    let records = lines.zip(0..).map(|(cells, id)| {
        names.iter().cloned().zip(cells.map(Value::from)).chain([("id".into(), json!(id))]).collect()
    });
    load_within_small_means(records.collect());
}
