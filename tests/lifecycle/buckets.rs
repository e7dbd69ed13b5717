//! Loading into bucketed tables, with Hive's own insert as the judge.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::files_in;
use crate::support::fixture::{HiveTable, Scratch, event, from_topic};
use crate::support::scene::Scene;
use crate::support::{Topic, data_files};

const COLUMNS: &str = "id int, yes boolean, tiny tinyint, small smallint, number int, big bigint, single float, \
    wide double, name string, short varchar(9), day date, list array<string>, pairs map<string,int>";
const KEYS: &str = "yes, tiny, small, number, big, single, wide, name, short, day, list, pairs";

/// Rows with a value for one key each, so that a wrong hash names its type, and one row with them all.
fn rows() -> Vec<Value> {
    let texts = json!(["", "a", "é", "ab☃", "Zürich", "日本語のテキスト", "😀", "four", "x\u{80}"]);
    let values = json!({
        "yes": [true, false], "tiny": [-128, -1, 7], "small": [-32768, -129, 200, 32767],
        "number": [i32::MIN, -1, 0, 128, i32::MAX], "big": [i64::MIN, -1, 1u64 << 40, i64::MAX],
        "single": [0.0, -0.0, 1.5, -3.25e20], "wide": [0.0, -0.0, 0.1, -1.0e300],
        "name": texts, "short": texts, "day": ["1969-12-31", "2024-02-29", "9999-12-31"],
        "list": [["é", "b"], ["a", null, "c"]], "pairs": [{ "é": 1, "b": -70000 }, { "a": null, "b": 2 }],
    });
    let values = values.as_object().unwrap();
    let single = values.iter().flat_map(|(key, all)| all.as_array().unwrap().iter().map(move |it| json!({ key: it })));
    let whole = Value::from_iter(values.iter().map(|(key, all)| (key.clone(), all[1].clone())));
    let mut rows = Vec::from_iter(single.chain([whole, json!({})]));
    rows.iter_mut().enumerate().for_each(|(id, row)| row["id"] = json!(id));
    rows
}

/// The bucket of each id, by the name of its file.
fn buckets(scratch: &Scratch, table: &HiveTable) -> BTreeMap<i64, String> {
    let files = data_files(scratch.table(&table.name));
    let ids = files.iter().filter(|file| !file.bytes.is_empty()).flat_map(|file| {
        let file = crate::support::DataFile { name: format!("{}.parquet", file.name), ..file.clone() };
        file.rows().into_iter().map(move |row| (row["id"].as_i64().unwrap(), file.name[..6].to_owned()))
    });
    ids.collect()
}

fn create(version: u8, scratch: &Scratch, shape: &str, hashing: Option<u8>) -> HiveTable {
    let table = HiveTable::named(version, "bucketed");
    let location = scratch.table(&table.name);
    let properties = hashing.map(|it| format!("tblproperties ('bucketing_version'='{it}')")).unwrap_or_default();
    table.ask(&format!("create external table $t {shape} location 'file:{}' {properties}", location.display()));
    table
}

#[test]
#[ignore = "needs servers"]
fn every_row_lands_in_the_bucket_that_hive_picks() {
    let (topic, rows) = (Topic::create("bucketed", 1), rows());
    topic.produce(rows.iter().map(Value::to_string));
    for (version, hashing) in [(4, Some(2)), (4, Some(1)), (3, None), (2, None)] {
        let (scratch, shape) =
            (Scratch::new(), format!("({COLUMNS}) clustered by ({KEYS}) into 7 buckets stored as parquet"));
        let [ours, hives] = [(); 2].map(|()| create(version, &scratch, &shape, hashing));
        assert_eq!(scratch.load(&format!("{} {}", from_topic(&topic), ours.flags()))["rows"], rows.len());

        // The vectorized reader misreads nulls in collections.
        let copy = format!("insert into {} select * from {}", hives.name, ours.name);
        ours.hive().query_with("hive.vectorized.execution.enabled=false", &copy);
        let (found, expected) = (buckets(&scratch, &ours), buckets(&scratch, &hives));
        let misplaced =
            rows.iter().zip(0..).filter(|(_, id)| found[id] != expected[id]).map(|(row, _)| row.to_string());
        assert_eq!(Vec::from_iter(misplaced), [""; 0], "Hive {version}, hashing {hashing:?}");
    }
}

#[test]
#[ignore = "needs servers"]
fn compaction_leaves_one_file_a_bucket_in_every_format() {
    for format in ["parquet", "orc", "avro", "textfile", "jsonfile"] {
        let (scratch, scene) = (Scratch::new(), Scene::with_metastore());
        let shape = "(id int) partitioned by (partitiondate string) clustered by (id) into 4 buckets";
        let table = create(4, &scratch, &format!("{shape} stored as {format}"), Some(1));
        for ids in [[0, 1], [4, 5], [8, 3]] {
            scene.topic.produce(ids.map(event));
            scratch.load(&format!("{} {}", from_topic(&scene.topic), table.flags()));
        }
        scratch.run(&format!("compact --grace 0s {}", table.flags())).succeeds();

        let files = files_in(scratch.table(&table.name));
        let prefixes = Vec::from_iter(files.iter().map(|file| &file.file_name().unwrap().to_str().unwrap()[..8]));
        assert_eq!(prefixes, ["000000_0", "000001_0", "000002_0", "000003_0"], "{format}");
        assert_eq!(table.ask("select id from $t"), ["0", "1", "3", "4", "5", "8"], "{format}");
        assert_eq!(table.ask("select id from $t tablesample (bucket 2 out of 4 on id)"), ["1", "5"], "{format}");
        assert!(scratch.run(&format!("compact {}", table.flags())).succeeds().stdout.contains("nothing to merge"));

        scratch.run(&format!("repair --rebuild all --grace 0s {}", table.flags())).succeeds();
        assert_eq!(files_in(scratch.table(&table.name)).len(), 3, "{format}");
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    }
}

#[test]
#[ignore = "needs servers"]
fn what_cannot_be_bucketed_as_hive_would_is_refused() {
    let scratch = Scratch::with([event(1)]);
    for (shape, cause) in [
        ("(id decimal(5,2)) clustered by (id) into 2 buckets", "decimal(5,2)"),
        ("(id timestamp) clustered by (id) into 2 buckets", "timestamp"),
        ("(id array<char(2)>) clustered by (id) into 2 buckets", "char(2)"),
        ("(id int) clustered by (id) sorted by (id) into 2 buckets", "SORTED BY"),
    ] {
        let table = create(4, &scratch, &format!("{shape} stored as parquet"), None);
        scratch.run(&format!("load --file t.jsonl {}", table.flags())).exits(2).says(cause);
        assert!(data_files(scratch.table(&table.name)).is_empty());
    }
}

#[test]
#[ignore = "needs servers"]
fn a_partition_with_other_buckets_than_its_table_gets_no_misplaced_row() {
    let scratch = Scratch::new();
    let shape = "(id int) partitioned by (partitiondate string) clustered by (id) into 4 buckets stored as parquet";
    let table = create(4, &scratch, shape, Some(1));
    let load = |id| scratch.command(&format!("load --file - {}", table.flags())).stdin(event(id)).run();
    load(5).succeeds();
    table.ask("alter table $t clustered by (id) into 8 buckets");
    assert_ne!(load(13).says("bucket").status, Some(0));
    assert_eq!(buckets(&scratch, &table), BTreeMap::from([(5, "000001".into())]));
}
