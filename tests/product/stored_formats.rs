//! Tables that earlier releases stored open whole.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use serde_json::json;

use crate::support::{Stack, Topic, beekeep, data_files, hive, metastore, table_rows, unique_name};

/// With old modification times, by which `verify` knows the files from before a reset.
fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir(to).unwrap();
        fs::read_dir(from).unwrap().flatten().for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())));
    } else {
        fs::copy(from, to).unwrap();
        fs::File::open(to).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
}

fn events(ids: impl IntoIterator<Item = u32>) -> String {
    let event =
        |id| format!(r#"{{"id":{id},"EventDate":"2014-01-12T12:00:00.5Z","price":1.25,"tags":{{"a":[{id}]}}}}"#);
    ids.into_iter().map(|id| event(id) + "\n").collect()
}

#[test]
#[ignore = "needs servers"]
fn format_1_is_read_and_written_on() {
    let (warehouse, name) = (tempfile::tempdir().unwrap(), unique_name("format_1"));
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let topic = Topic::create_on(Stack::shared(), "format_1", 1, &[]);
    let command = |words: &str| {
        let command = beekeep(words.split(' ')).flag("--table", &name).flag("--warehouse", warehouse.path());
        command.flag("--metastore", metastore(4)).flag("--brokers", &topic.brokers).current_dir(warehouse.path())
    };
    copy(&fixture, &warehouse.path().join(&name));
    let status = command("status --json").run().succeeds().report();
    let table = &status["tables"][0];
    assert_eq!(json!([table["rows"], table["rejects"], table["unfinished_commits"]]), json!([13, 1, 1]));
    assert_eq!(table["topics"][0]["partitions"][0]["loaded"], json!([[2, 9], [10, 15]]));

    fs::remove_dir_all(warehouse.path().join(&name).join(".beekeep/checkpoints")).unwrap();
    assert_eq!(command("status --json").run().succeeds().report(), status, "the history gives the same state");
    copy(&fixture.join(".beekeep/checkpoints"), &warehouse.path().join(&name).join(".beekeep/checkpoints"));
    let history = warehouse.path().join(&name).join(".beekeep/history");
    fs::rename(&history, warehouse.path().join("history")).unwrap();
    assert_eq!(command("status --json").run().succeeds().report(), status, "the checkpoint alone gives it too");
    fs::rename(warehouse.path().join("history"), &history).unwrap();

    let rejects = command("rejects").run().succeeds().json_lines();
    assert_eq!(json!([rejects[0]["offset"], rejects[0]["value"]]), json!([10, {"base64": "bm90IP8gSlNPTg=="}]));
    command("repair").run().succeeds();
    command("load --topic format_1").run().exits(1).says("from 0:15 on");
    fs::write(warehouse.path().join("moved.jsonl"), events([8, 9, 15])).unwrap();
    command("load --file moved.jsonl").run().succeeds();
    command("load --file - --source-id nightly").stdin(events([10, 16])).run().succeeds();
    command("verify --deep").run().succeeds();

    let ids = hive(4).query(&format!("select id from {name} where price = 1.25 or id = 7 order by id")).concat();
    assert_eq!(ids, Vec::from_iter((0..=16).map(|id| id.to_string())));
    assert_eq!(hive(4).parameters(&format!("{name} partition (partitiondate='2014-01-10')"))["numRows"], "6");
    hive(4).query(&format!("drop table {name}"));
}

#[test]
#[ignore = "needs servers"]
fn format_1_with_rewritten_and_adopted_files_is_read_and_written_on() {
    let (warehouse, name) = (tempfile::tempdir().unwrap(), unique_name("format_1_mended"));
    let (fixture, table) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1-mended"), warehouse.path().join(&name));
    let command = |words: &str| {
        let command = beekeep(words.split(' ')).flag("--table", &name).flag("--warehouse", warehouse.path());
        command.flag("--metastore", metastore(4))
    };
    copy(&fixture, &table);
    command("repair").run().succeeds();
    assert_eq!(data_files(&table).len(), 3, "its files have come home");
    command("load --file -").stdin(events([1999, 2000, 2004])).run().succeeds();
    command("verify").run().succeeds();

    let day = "partition (partitiondate='2014-01-12')";
    let counts = hive(4).query(&format!("select count(*), count(distinct id) from {name}"));
    assert_eq!(
        (counts.concat(), &*hive(4).parameters(&format!("{name} {day}"))["numRows"]),
        (vec!["2007".into(), "2005".into()], "2007")
    );
    let described = hive(4).query(&format!("describe formatted {name} {day} id"));
    let statistic =
        |name: &str| described.iter().find(|row| row[0].trim() == name).unwrap()[1].trim().parse::<i64>().unwrap();
    assert_eq!((statistic("min"), statistic("max")), (0, 2004));
    assert!(statistic("distinct_count").abs_diff(2005) < 60);
    hive(4).query(&format!("drop table {name}"));
}

#[test]
#[ignore = "needs servers"]
fn format_2_is_read_and_written_on() {
    let (warehouse, name) = (tempfile::tempdir().unwrap(), unique_name("format_2"));
    let table = warehouse.path().join(&name);
    let command = |words: &str| {
        let command = beekeep(words.split(' ')).flag("--table", &name).flag("--warehouse", warehouse.path());
        command.flag("--metastore", metastore(4))
    };
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-2"), &table);
    command("repair").run().succeeds();
    command("rejects --replay --evolve").run().succeeds();
    command("load --file - --input csv").stdin("number,price,EventDate\n3,1.5,2014-01-12\n").run().succeeds();
    command("verify --deep").run().succeeds();

    let rows = hive(4).query(&format!("select id from {name} where price = 1.5 order by id")).concat();
    assert_eq!(rows, ["1", "2", "3", "3000000000"]);
    assert!(table.join("daily/2014/01/12").is_dir());
    hive(4).query(&format!("drop table {name}"));
}

#[test]
#[ignore = "needs servers"]
fn format_3_is_read_and_written_on() {
    let (warehouse, name) = (tempfile::tempdir().unwrap(), unique_name("format_3"));
    let command = |words: &str| {
        let command = beekeep(words.split(' ')).flag("--table", &name).flag("--warehouse", warehouse.path());
        command.flag("--metastore", metastore(4))
    };
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-3"), &warehouse.path().join(&name));

    command("repair").run().succeeds();
    command("load --file -").stdin(events(6..9)).run().succeeds();
    command("compact --grace 0s").run().succeeds();
    let table = warehouse.path().join(&name);
    assert_eq!((table_rows(&table).len(), data_files(table.join(".beekeep/data"))), (9, vec![]));
    command("verify --deep").run().succeeds();
    let ids = |from: &str| BTreeSet::from_iter(hive(4).query(&format!("select id from {from}")).concat());
    assert_eq!(hive(4).query(&format!("select id from {name}")).len(), 9);
    assert_eq!(ids(&name), BTreeSet::from_iter((0..9).map(|id| id.to_string())));
    // Hive reads the first from one file, and works the second out for each row.
    let by_hash = format!("{name} where (murmur_hash(id) & 2147483647) % 2 = 0");
    assert_eq!(ids(&format!("{name} tablesample (bucket 1 out of 2 on id)")), ids(&by_hash));
    hive(4).query(&format!("drop table {name}"));
}

#[test]
#[ignore = "needs servers"]
fn format_4_is_read_and_written_on() {
    let (warehouse, name) = (tempfile::tempdir().unwrap(), unique_name("format_4"));
    let command = |words: &str| {
        let command = beekeep(words.split(' ')).flag("--table", &name).flag("--warehouse", warehouse.path());
        command.flag("--metastore", metastore(4))
    };
    let table = warehouse.path().join(&name);
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-4"), &table);

    command("repair --moved-from none").run().succeeds();
    let ids = || hive(4).query(&format!("select id from {name} order by id")).concat().join(" ");
    assert_eq!(ids(), "0 1 2 3 4 6");
    command("restore").run().succeeds();
    command("load --file -").stdin(r#"{"id":7,"EventDate":"2014-01-11","card":"4111"}"#).run().succeeds();
    command("compact --grace 0s").run().succeeds();
    command("verify --deep").run().succeeds();
    assert_eq!(ids(), "0 1 2 3 4 5 6 7");
    assert_eq!((table_rows(&table).len(), data_files(table.join(".beekeep/data"))), (8, vec![]));
    assert!(table_rows(&table).iter().all(|row| row.get("card").is_none()));
    let rescued = hive(4).query(&format!("select beekeep_rescued from {name} where id = 6"));
    assert_eq!(rescued, [[r#"{"EventDate":"teatime"}"#]]);
    hive(4).query(&format!("drop table {name}"));
}
