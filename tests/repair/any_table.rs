//! `repair` on tables that beekeep never loaded.

use std::fs;

use serde_json::json;

use super::field_of_each;
use crate::support::fixture::{HiveTable, Scratch};
use crate::support::{HdfsFolder, data_files, gzip, metastore};

/// A Parquet file with these values in `id`.
pub fn parquet(ids: std::ops::Range<i64>) -> Vec<u8> {
    let scratch = Scratch::with(ids.map(|id| json!({ "id": id })));
    scratch.load("--file t.jsonl --partition-by none");
    data_files(scratch.table("t")).remove(0).bytes.into()
}

fn put(scratch: &Scratch, table: &HiveTable, path: &str, content: impl AsRef<[u8]>) {
    scratch.write(&format!("warehouse/{}/{path}", table.name), content);
}

fn adds_counts_and_drops(version: u8) {
    let scratch = Scratch::new();
    let table =
        HiveTable::create(version, &scratch, "(id bigint) partitioned by (site string, hour int) stored as parquet");
    for (path, ids) in [("site=a/hour=7/x", 0..2), ("site=a/hour=7/y", 2..5), ("SITE=10%3a30/Hour=08/x", 5..6)] {
        put(&scratch, &table, path, parquet(ids));
    }
    put(&scratch, &table, "site=__HIVE_DEFAULT_PARTITION__/hour=1/x", parquet(6..7));
    for stray in ["notes.txt", "site=a/hour=late/x", "site=a/readme", "backup/x", "site=b/hour=1/x", "site=b/hour=01/x"]
    {
        put(&scratch, &table, stray, "stray");
    }
    put(&scratch, &table, "_temporary/0/x", "hidden");
    let expected = json!(["site=10%3A30/hour=8", "site=__HIVE_DEFAULT_PARTITION__/hour=1", "site=a/hour=7"]);

    let planned = scratch.run(&format!("repair {} --dry-run", table.flags())).succeeds();
    assert!(
        planned.stdout.contains("would add site=a/hour=7\n") && planned.stdout.contains("`late` is not int"),
        "{planned}"
    );
    assert_eq!(table.ask("show partitions $t"), [""; 0]);

    let report = scratch.repair(&table, "");
    assert_eq!(report["added"], expected);
    let skipped = ["backup", "notes.txt", "site=a/hour=late", "site=a/readme", "site=b/hour=01", "site=b/hour=1"];
    assert_eq!(field_of_each(&report["skipped"], "path", &table.name), skipped);
    assert_eq!(table.ask("select site, hour, id from $t where id in (4, 5)"), ["10:30|8|5", "a|7|4"]);
    let before = table.parameters("site='a', hour=7");
    assert_eq!(
        [&before["numRows"], &before["numFiles"], &before["COLUMN_STATS_ACCURATE"]],
        ["5", "2", r#"{"BASIC_STATS":"true"}"#]
    );

    let again = scratch.repair(&table, "");
    assert_eq!(json!([again["added"], again["corrected"]]), json!([[], []]));
    assert_eq!(table.parameters("site='a', hour=7"), before);
    assert!(!scratch.table(&table.name).join(".beekeep").exists());

    fs::remove_file(scratch.table(&table.name).join("site=a/hour=7/y")).unwrap();
    fs::remove_dir_all(scratch.table(&table.name).join("SITE=10%3a30")).unwrap();
    let report = scratch.repair(&table, "");
    assert_eq!(json!([report["missing"], report["dropped"]]), json!([[expected[0]], []]));
    assert_eq!(table.parameters("site='a', hour=7")["numRows"], "2");
    assert_eq!(scratch.repair(&table, "--drop-missing")["dropped"], json!([expected[0]]));
    assert_eq!(table.ask("show partitions $t").len(), 2);
    assert_eq!(table.ask("select id from $t"), ["0", "1", "6"]);
}

#[test]
#[ignore = "needs servers"]
fn adds_counts_and_drops_in_hive_2() {
    adds_counts_and_drops(2);
}

#[test]
#[ignore = "needs servers"]
fn adds_counts_and_drops_in_hive_3() {
    adds_counts_and_drops(3);
}

#[test]
#[ignore = "needs servers"]
fn adds_counts_and_drops_in_hive_4() {
    adds_counts_and_drops(4);
}

#[test]
#[ignore = "needs servers"]
fn takes_a_filter_and_respects_custom_locations() {
    let scratch = Scratch::new();
    let table = HiveTable::create(4, &scratch, "(id bigint) partitioned by (dt date) stored as parquet");
    (1..=5).for_each(|day| put(&scratch, &table, &format!("dt=2014-01-0{day}/x"), parquet(day..day + 1)));
    scratch.write("elsewhere/x", parquet(20..23));
    let (elsewhere, third) = (scratch.path("elsewhere"), scratch.table(&table.name).join("dt=2014-01-03"));
    table.ask(&format!("alter table $t add partition (dt='2014-01-02') location 'file:{}'", elsewhere.display()));
    table.ask(&format!("alter table $t add partition (dt='2020-01-01') location 'file:{}'", third.display()));

    let report = scratch.repair(&table, "--partition 2014-01-02..2014-01-04 --drop-missing");
    assert_eq!(json!([report["added"], report["corrected"]]), json!([["dt=2014-01-04"], ["dt=2014-01-02"]]));
    assert!(report["skipped"][0]["reason"].as_str().unwrap().contains("elsewhere"), "{report}");
    assert_eq!(table.parameters("dt='2014-01-02'")["numRows"], "3");
    assert_eq!(table.ask("select id from $t"), ["20", "21", "22", "3", "4"]);
    scratch.run(&format!("repair {} --partition day=1", table.flags())).exits(2).says("which are dt");
}

#[test]
#[ignore = "needs servers"]
fn text_is_counted_only_by_a_scan() {
    let scratch = Scratch::new();
    let table = HiveTable::create(2, &scratch, "(line string) partitioned by (p string) stored as textfile");
    put(&scratch, &table, "p=1/plain", "a\r\nb\n\nc");
    put(&scratch, &table, "p=1/packed.gz", gzip("d\ne\n"));
    put(&scratch, &table, "p=2/other.bz2", "BZh");
    let report = scratch.repair(&table, "");
    assert!(report["uncounted"][0]["reason"].as_str().unwrap().contains("--scan"), "{report}");
    assert_eq!((table.parameters("p='1'").get("numRows"), &*table.parameters("p='1'")["numFiles"]), (None, "2"));

    let report = scratch.repair(&table, "--scan");
    assert_eq!(
        json!([report["corrected"], field_of_each(&report["uncounted"], "path", &table.name)]),
        json!([["p=1"], ["p=2"]])
    );
    assert_eq!(table.parameters("p='1'")["numRows"], table.ask("select line from $t where p='1'").len().to_string());
    assert_eq!(scratch.repair(&table, "")["corrected"], json!([]), "a count stands while the files are the same");
    put(&scratch, &table, "p=1/more", "f\n");
    scratch.repair(&table, "");
    assert_eq!(table.parameters("p='1'").get("numRows"), None);
}

#[test]
#[ignore = "needs servers"]
fn a_scan_gives_column_statistics_to_files_that_hive_wrote() {
    let scratch = Scratch::new();
    let columns = "(id int, price decimal(9,2), seen timestamp, tags array<struct<a:string>>, word string)";
    let table = HiveTable::create(4, &scratch, &format!("{columns} stored as parquet"));
    table.ask("alter table $t set tblproperties ('parquet.compression'='GZIP')");
    let values = "id, id + 0.25, timestamp '2014-01-10 01:00:00', array(named_struct('a', 'x')), concat('w', id)";
    table.ask(&format!("insert into $t select {values} from (select explode(array(1, 7)) as id) ids"));
    let file = data_files(scratch.table(&table.name)).remove(0);
    put(&scratch, &table, "copy", &file.bytes);

    assert_eq!(scratch.repair(&table, "--scan")["corrected"], json!([""]));
    assert_eq!(table.parameters("")["numRows"], table.ask("select id from $t").len().to_string());
    let price = table.column("", "price");
    assert_eq!([&price["min"], &price["max"], &price["distinct_count"]], ["1.25", "7.25", "2"]);
    assert_eq!(table.column("", "word")["max_col_len"], "2");
}

#[test]
#[ignore = "needs servers"]
fn any_format_gets_its_partitions_and_a_bad_file_only_loses_its_count() {
    let scratch = Scratch::new();
    let orc = HiveTable::create(
        4,
        &scratch,
        "(id int) partitioned by (p string) clustered by (id) into 2 buckets stored as orc",
    );
    put(&scratch, &orc, "p=1/000000_0", "ORC");
    assert_eq!(scratch.repair(&orc, "")["added"], json!(["p=1"]));
    assert_eq!(orc.parameters("p='1'")["totalSize"], "3");

    let table = HiveTable::create(4, &scratch, "(id bigint) partitioned by (p string) stored as parquet");
    put(&scratch, &table, "p=1/broken", "PAR1 and no more");
    put(&scratch, &table, "p=2/whole", parquet(0..2));
    put(&scratch, &table, "p=3/below/whole", parquet(0..2));
    let report = scratch.repair(&table, "");
    assert_eq!(field_of_each(&report["uncounted"], "path", &table.name), ["p=1", "p=3"]);
    let rows = ["p='1'", "p='2'", "p='3'"].map(|partition| table.parameters(partition).remove("numRows"));
    assert_eq!(rows, [None, Some("2".into()), None]);
    assert_eq!(table.parameters("p='3'")["numFiles"], "1");
}

#[test]
#[ignore = "needs servers"]
fn works_on_hdfs() {
    let (scratch, hdfs, table) = (Scratch::new(), HdfsFolder::create(), HiveTable::named(4, "on_hdfs"));
    table.ask(&format!(
        "create external table $t (id bigint) partitioned by (p int) stored as parquet location '{}'",
        hdfs.uri
    ));
    for partition in 0..3 {
        let mut file = hdfs
            .client
            .create(&format!("{}/p={partition}/x", hdfs.path), hdfs_native::WriteOptions::default())
            .unwrap();
        std::io::Write::write_all(&mut file, &parquet(0..partition + 1)).unwrap();
        file.close().unwrap();
    }
    assert_eq!(scratch.repair(&table, "--scan")["added"], json!(["p=0", "p=1", "p=2"]));
    assert_eq!([&table.parameters("p=2")["numRows"], &table.column("p=2", "id")["max"]], ["3", "2"]);
}

#[test]
#[ignore = "needs servers"]
fn refuses_what_its_files_do_not_describe() {
    let scratch = Scratch::new();
    let view = HiveTable::named(4, "a_view");
    view.ask("create view $t as select 1 as one");
    scratch.run(&format!("repair {}", view.flags())).exits(2).says("it is a view");
    view.ask("drop view $t");
    scratch.run(&format!("repair --table {} --metastore {}", view.name, metastore(4))).exits(2).says("has no table");

    let table = HiveTable::create(4, &scratch, "(id bigint) partitioned by (p string) stored as parquet");
    table.ask("alter table $t add partition (p='1')");
    fs::remove_dir_all(scratch.table(&table.name)).unwrap();
    scratch.run(&format!("repair {}", table.flags())).exits(1).says("not on this machine");
}
