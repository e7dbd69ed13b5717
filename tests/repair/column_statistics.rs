//! Column statistics, held against Hive's own.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::remedy;
use crate::support::Topic;
use crate::support::fixture::{HiveTable, Scratch, event, from_topic};
use crate::support::gate::gate;

const COLUMNS: &str = "id bigint, flag boolean, tiny tinyint, small smallint, number int, single float, wide double, \
    money decimal(12,2), huge decimal(38,10), word string, brief varchar(9), born date, seen timestamp, nothing int, \
    tags array<string>";
const DAY: &str = "partitiondate='2024-03-10'";

fn record(id: i64) -> Value {
    let mut record = json!({
        "id": id - 50, "flag": id % 3 == 0, "tiny": id % 100 - 50, "small": id % 7, "number": id % 2500,
        "single": (id % 40) as f64 / 4.0, "wide": id as f64 * -1.5, "money": format!("{}.50", id % 900 - 400),
        "huge": format!("1234567890123456789012345{:03}.0000000001", id % 11), "word": "é€x".repeat(id as usize % 9),
        "brief": format!("b{}", id % 300), "born": format!("{}-02-03", 1950 + id % 60), "tags": ["a"],
        "seen": format!("2014-01-10T23:{:02}:22.84Z", id % 60), "bytes": "AAEC".repeat(1 + id as usize % 3),
        "EventDate": "2024-03-10T08:00:00Z",
    });
    record.as_object_mut().unwrap().retain(|name, _| name == "EventDate" || (id + name.len() as i64) % 5 != 0);
    record
}

fn all_statistics(table: &HiveTable, names: &[&str]) -> Vec<BTreeMap<String, String>> {
    names.iter().map(|name| table.column(DAY, name)).collect()
}

fn agree_with_analyze(version: u8, format: &str) {
    let (scratch, topic, table) =
        (Scratch::new(), Topic::create("statistics", 2), HiveTable::named(version, "statistics"));
    let columns = if format == "parquet" { format!("{COLUMNS}, bytes binary") } else { COLUMNS.into() };
    let names = columns.split(", ").filter(|it| !it.contains("array")).map(|column| column.split(' ').next().unwrap());
    let names: Vec<_> = names.collect();
    for ids in [0..3000, 3000..3010, 3010..7000] {
        topic.produce(ids.map(|id| record(id).to_string()));
        let load = format!("load {} {} --warehouse warehouse --format {format}", from_topic(&topic), table.flags());
        scratch.command(&load).flag("--columns", &columns).run().succeeds();
    }
    let flags: Value = serde_json::from_str(&table.parameters(DAY)["COLUMN_STATS_ACCURATE"]).unwrap();
    assert_eq!(flags["COLUMN_STATS"].as_object().unwrap().len(), names.len(), "{flags}");
    let ours = all_statistics(&table, &names);
    assert_eq!(table.ask("select min(id), max(id), count(number), count(*) from $t"), ["-50|6949|5600|7000"]);

    table.ask(&format!("analyze table $t partition ({DAY}) compute statistics for columns {}", names.join(",")));
    for ((name, mut ours), mut hives) in names.iter().zip(ours).zip(all_statistics(&table, &names)) {
        let distinct = (0..7000).map(|id| record(id)[name].to_string()).filter(|value| value != "null");
        let distinct = std::collections::BTreeSet::from_iter(distinct).len() as f64;
        if let Some(estimate) = ours.remove("distinct_count") {
            assert!(
                (estimate.parse::<f64>().unwrap() - distinct).abs() <= distinct * 0.03,
                "{name}: {estimate} for {distinct}"
            );
        }
        hives.remove("distinct_count");
        // Hive gives a column of nulls the bounds 0, or none.
        hives.retain(|statistic, _| *name != "nothing" || statistic == "num_nulls");
        ours.retain(|statistic, _| *name != "nothing" || statistic == "num_nulls");
        assert!(ours.contains_key("num_nulls"), "{name}: {ours:?}");
        assert_eq!(ours, hives, "{name} in Hive {version}");
    }
    scratch.run(&format!("verify {}", table.flags())).succeeds();
    assert_eq!(scratch.repair(&table, "")["corrected"], json!([]));
}

#[test]
#[ignore = "needs servers"]
fn agree_with_analyze_in_hive_2() {
    agree_with_analyze(2, "parquet");
}

#[test]
#[ignore = "needs servers"]
fn agree_with_analyze_in_hive_3() {
    agree_with_analyze(3, "parquet");
}

#[test]
#[ignore = "needs servers"]
fn agree_with_analyze_in_hive_4() {
    agree_with_analyze(4, "parquet");
}

#[test]
#[ignore = "needs servers"]
fn agree_with_analyze_for_json() {
    agree_with_analyze(4, "json");
}

#[test]
#[ignore = "needs servers"]
fn a_table_without_partitions_has_them_itself_and_a_new_column_is_null_in_old_rows() {
    for version in [2, 3, 4] {
        let (scratch, table) = (Scratch::with([r#"{"id":5}"#, r#"{"id":-2}"#]), HiveTable::named(version, "flat"));
        scratch.write_lines("more.jsonl", [r#"{"id":9,"late":1.5}"#]);
        for file in ["t.jsonl", "more.jsonl"] {
            scratch.load(&format!("--file {file} {} --warehouse warehouse --partition-by none", table.flags()));
        }
        let (id, late) = (table.column("", "id"), table.column("", "late"));
        assert_eq!([&id["min"], &id["max"], &id["distinct_count"], &late["num_nulls"]], ["-2", "9", "3", "2"]);
        assert_eq!(scratch.repair(&table, "")["corrected"], json!([]));
    }
}

fn loaded(ids: std::ops::Range<i64>, scratch: &Scratch, table: &HiveTable, flags: &str) {
    scratch.write_lines(&format!("{}.jsonl", ids.start), ids.clone().map(event));
    scratch.load(&format!("--file {}.jsonl {} --warehouse warehouse {flags}", ids.start, table.flags()));
}

#[test]
#[ignore = "needs servers"]
fn rows_that_were_not_summarized_end_the_accuracy_until_a_scan() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(2, "unsummarized"));
    loaded(0..3, &scratch, &table, "");
    loaded(3..5, &scratch, &table, "--statistics-columns 0");
    loaded(5..6, &scratch, &table, "");
    assert_eq!(table.parameters(DAY)["COLUMN_STATS_ACCURATE"], r#"{"BASIC_STATS":"true"}"#);
    assert_eq!(scratch.repair(&table, "--scan")["corrected"], json!(["partitiondate=2024-03-10"]));
    assert_eq!(scratch.repair(&table, "--scan")["corrected"], json!([]));
    loaded(6..8, &scratch, &table, "");
    assert!(table.parameters(DAY)["COLUMN_STATS_ACCURATE"].contains(r#""id""#));
    assert_eq!([&table.column(DAY, "id")["max"], &table.column(DAY, "id")["distinct_count"]], ["7", "8"]);
    assert_eq!(std::fs::read_dir(scratch.table(&table.name).join(".beekeep/summaries")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs servers"]
fn a_lost_summary_costs_only_column_statistics() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "lost_summary"));
    loaded(0..3, &scratch, &table, "");
    std::fs::remove_dir_all(scratch.table(&table.name).join(".beekeep/summaries")).unwrap();
    loaded(3..5, &scratch, &table, "");
    let parameters = table.parameters(DAY);
    assert_eq!([&parameters["numRows"], &parameters["COLUMN_STATS_ACCURATE"]], ["5", r#"{"BASIC_STATS":"true"}"#]);
}

#[test]
#[ignore = "needs servers"]
fn a_run_that_dies_before_sending_them_is_finished_by_the_next() {
    let (scratch, table) = (Scratch::with((0..4).map(event)), HiveTable::named(4, "unsent"));
    let uri = gate(|request| !request.contains("set_aggr_stats_for"));
    scratch
        .run(&format!("load --file t.jsonl --table {} --warehouse warehouse --metastore {uri}", table.name))
        .exits(75);
    assert_eq!(scratch.load(&format!("--file t.jsonl {}", table.flags()))["rows"], 0);
    assert_eq!(table.column(DAY, "id")["max"], "3");
}

#[test]
#[ignore = "needs servers"]
fn verify_finds_a_false_bound_and_its_remedy_mends_it() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "false_bound"));
    loaded(0..3, &scratch, &table, "");
    let set = "set ('numDVs'='3', 'numNulls'='0', 'lowValue'='0', 'highValue'='99')";
    table.ask(&format!("alter table $t partition ({DAY}) update statistics for column id {set}"));
    remedy(scratch.command(&format!("verify {}", table.flags())), "false_statistics").succeeds();
    assert_eq!(table.column(DAY, "id")["max"], "2");
}

#[test]
#[ignore = "needs servers"]
fn sparks_statistics_go_when_they_are_stale() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "spark"));
    let spoil = || {
        table.ask("alter table $t set tblproperties ('spark.sql.statistics.totalSize'='1', 'spark.sql.statistics.numRows'='1')")
    };
    let has_sparks = || table.parameters("").keys().any(|key| key.starts_with("spark."));
    loaded(0..3, &scratch, &table, "");
    spoil();
    assert!(has_sparks());
    loaded(3..4, &scratch, &table, "");
    assert!(!has_sparks());
    spoil();
    scratch.repair(&table, "");
    assert!(!has_sparks());
}
