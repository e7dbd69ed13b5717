//! `repair --adopt` and `--forget-lost`.

use serde_json::json;

use super::any_table::parquet;
use super::{field_of_each, remedy};
use crate::support::fixture::{DAY, HiveTable, Scratch, event};
use crate::support::scene::paths_in;

#[test]
#[ignore = "needs servers"]
fn an_adopted_file_is_counted_checked_and_summarized_like_our_own() {
    let (scratch, table) = (Scratch::with((0..2).map(event)), HiveTable::named(4, "adopted"));
    let verify = || scratch.command(&format!("verify --deep {}", table.flags()));
    scratch.load(&format!("--file t.jsonl {} --warehouse warehouse", table.flags()));
    for (day, ids) in [(DAY, 10..13), ("partitiondate=2001-01-01", 13..14)] {
        scratch.write(&format!("warehouse/{}/{day}/000000_0", table.name), parquet(ids));
    }
    assert_eq!(scratch.repair(&table, "--adopt --dry-run")["adopted"].as_array().unwrap().len(), 2);
    remedy(verify(), "extra_file").succeeds();
    verify().run().succeeds();
    assert_eq!(scratch.repair(&table, "--adopt")["adopted"], json!([]));

    scratch.write_lines("more.jsonl", [event(5)]);
    scratch.load(&format!("--file more.jsonl {}", table.flags()));
    let day = "partitiondate='2024-03-10'";
    assert_eq!([&table.parameters(day)["numRows"], &table.column(day, "id")["max"]], ["6", "12"]);

    std::fs::remove_file(scratch.table(&table.name).join(DAY).join("000000_0")).unwrap();
    remedy(verify(), "missing_file").succeeds();
    verify().run().succeeds();
    assert_eq!(table.ask("select id from $t"), ["0", "1", "13", "5"]);
    assert_eq!(table.parameters(day)["numRows"], "3");
}

#[test]
#[ignore = "needs servers"]
fn a_table_that_was_never_loaded_is_adopted_and_its_first_load_still_needs_a_start() {
    let scratch = Scratch::with([json!({ "id": 3, "at": "2014-01-10T10:00:00Z" })]);
    let serde = "row format serde 'org.apache.hive.hcatalog.data.JsonSerDe'";
    let table = HiveTable::create(4, &scratch, &format!("(id int) partitioned by (dt string) {serde}"));
    scratch.write_lines(&format!("warehouse/{}/dt=2014-01-10/000000_0", table.name), [r#"{"ID":1}"#, r#"{"id":2}"#]);
    scratch.write_lines(&format!("warehouse/{}/dt=2014-01-11/broken", table.name), [r#"{"id":"x"}"#]);
    let report = scratch.repair(&table, "--adopt");
    assert_eq!(field_of_each(&report["skipped"], "path", &table.name), ["dt=2014-01-11/broken"]);
    assert_eq!(table.parameters("dt='2014-01-10'")["numRows"], "2");
    assert_eq!(paths_in(scratch.table(&table.name).join("dt=2014-01-11")).len(), 1, "nothing is deleted");
    std::fs::remove_file(scratch.table(&table.name).join("dt=2014-01-11/broken")).unwrap();
    scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    scratch.run(&format!("ddl {}", table.flags())).succeeds();

    let load = format!("load --file t.jsonl {} --time-field at", table.flags());
    scratch.run(&format!("{load} --partition-by dt=date")).exits(2).says("--start");
    scratch.run(&format!("{load} --start earliest")).exits(2).says("--partition-by");
    scratch.run(&format!("{load} --start earliest --partition-by dt=date")).succeeds();
    assert_eq!(table.column("dt='2014-01-10'", "id")["distinct_count"], "3");
}

#[test]
#[ignore = "needs servers"]
fn a_file_that_is_overwritten_under_its_name_and_size_is_not_taken_for_the_old_one() {
    let scratch = Scratch::new();
    let table = HiveTable::create(4, &scratch, "(id bigint) partitioned by (p string) stored as parquet");
    let (file, [old, new]) = (format!("warehouse/{}/p=a/000000_0", table.name), [1..3, 7..9].map(parquet));
    assert_eq!(old.len(), new.len());
    scratch.write(&file, old);
    scratch.repair(&table, "--adopt");
    scratch.write(&file, new);
    assert_eq!(scratch.repair(&table, "--scan")["corrected"], json!(["p=a"]));
    assert_eq!(scratch.repair(&table, "")["corrected"], json!([]));
    assert_eq!(table.column("p='a'", "id")["max"], "8");
}
