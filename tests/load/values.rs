//! JSON values in Hive's columns.

use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch, from_topic, reported};
use crate::support::{Topic, public_data};

const FORMATS: [&str; 2] = ["parquet", "json"];

fn each_hive_and_format() -> impl Iterator<Item = (u8, &'static str)> {
    [2, 3, 4].into_iter().flat_map(|version| FORMATS.map(|format| (version, format)))
}

#[test]
#[ignore = "needs servers"]
fn stated_columns_hold_exact_values_in_every_hive() {
    let columns = "id int, item struct<skuid:int>, tags map<string,string>, price decimal(19,2), big bigint, \
                   tiny tinyint, ts timestamp, note string";
    let scratch = Scratch::with([
        r#"{"id":1,"Item":{"skuId":7},"tags":{"Env":"x"},"price":12345678901234567.89,"big":9007199254740993,"ts":"2024-03-10T08:15:30.125Z","note":"a\nb"}"#,
        r#"{"id":2,"tiny":-128,"ts":"2014-01-10T23:06:22.8428489Z"}"#,
        r#"{"id":3,"tiny":300,"ts":"2024-03-10"}"#,
        r#"{"id":2.5,"ts":"2024-03-10"}"#,
    ]);
    for (version, format) in each_hive_and_format() {
        let table = HiveTable::named(version, "values");
        let flags = format!("load --file t.jsonl --warehouse warehouse --time-field ts {}", table.flags());
        assert_eq!(
            reported(scratch.command(&flags).flag("--format", format).flag("--columns", columns))["rejected"],
            2
        );
        assert_eq!(
            table.ask("select id, item.skuid, tags['Env'], price, big, tiny, ts, note, partitiondate from $t"),
            [
                "1|7|x|12345678901234567.89|9007199254740993|NULL|2024-03-10 08:15:30.125|a\nb|2024-03-10",
                "2|NULL|NULL|NULL|NULL|-128|2014-01-10 23:06:22.8428489|NULL|2014-01-10"
            ],
            "{format} in Hive {version}"
        );
    }
}

#[test]
#[ignore = "needs servers"]
fn hive_sees_a_new_column_in_old_and_new_partitions() {
    for (version, format) in each_hive_and_format() {
        let scratch = Scratch::with([
            json!({ "id": 1, "EventDate": "2024-03-09" }),
            json!({ "id": 2, "EventDate": "2024-03-10" }),
        ]);
        let table = HiveTable::named(version, "growing");
        scratch.load(&format!("--file t.jsonl --warehouse warehouse --format {format} {}", table.flags()));
        let later = |id, date| json!({ "id": id, "EventDate": date, "Queen Age": id });
        scratch.write_lines("later.jsonl", [later(3, "2024-03-10"), later(4, "2024-03-11")]);
        assert_eq!(scratch.load(&format!("--file later.jsonl {}", table.flags()))["new_columns"], json!(["queen_age"]));
        assert_eq!(
            table.ask("select id, queen_age from $t"),
            ["1|NULL", "2|NULL", "3|3", "4|4"],
            "{format} in Hive {version}"
        );
        let untouched = table.hive().parameters(&format!("{} partition (partitiondate='2024-03-09')", table.name));
        assert_eq!(untouched["numRows"], "1");
        assert!(untouched.contains_key("COLUMN_STATS_ACCURATE"), "{untouched:?}");
    }
}

#[test]
fn other_fields_are_counted_where_columns_were_stated_unless_evolve_adds_them() {
    let scratch = Scratch::with([json!({ "id": 1, "extra": "a" })]);
    let load = |flags: &str| {
        scratch
            .command("load --file t.jsonl --partition-by none --json")
            .flag("--columns", "id int")
            .args(flags.split(' '))
            .run()
            .succeeds()
    };
    assert_eq!(load("--table fixed").says("`extra`").report()["tables"][0]["ignored_fields"], json!({ "extra": 1 }));
    assert_eq!(scratch.rows("fixed"), [json!({ "id": 1 })]);
    load("--table open --evolve");
    assert_eq!(scratch.rows("open"), [json!({ "id": 1, "extra": "a" })]);
}

#[test]
fn evolve_can_be_switched_off_for_an_inferred_table() {
    let scratch = Scratch::with([json!({ "id": 1 })]);
    scratch.load("--file t.jsonl --partition-by none");
    scratch.write_lines("later.jsonl", [json!({ "id": 2, "extra": "a" })]);
    assert_eq!(scratch.load("--file later.jsonl --table t --evolve=false")["ignored_fields"], json!({ "extra": 1 }));
    assert_eq!(scratch.rows("t")[1], json!({ "id": 2 }));
}

#[test]
#[ignore = "needs public data"]
fn public_data_every_text_that_a_json_parser_must_accept_is_loaded_unchanged() {
    let folder = public_data("json-y");
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let texts: Vec<_> = paths.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert_eq!(texts.len(), 95);
    let (scratch, topic) = (Scratch::new(), Topic::create("texts", 1));
    topic.produce(
        texts.iter().zip(0..).map(|(text, id)| format!(r#"{{"id":{id},"ts":"2024-03-10T00:00:00Z","v":{text}}}"#)),
    );
    for format in FORMATS {
        let report =
            scratch.load(&format!("{} --time-field ts --table {format} --format {format}", from_topic(&topic)));
        assert_eq!([&report["rows"], &report["rejected"]], [95, 0]);
        for (row, text) in scratch.rows(format).iter().zip(&texts) {
            match serde_json::from_str(text).unwrap() {
                sent @ (Value::String(_) | Value::Null) => assert_eq!(row["v"], sent),
                sent => assert_eq!(serde_json::from_str::<Value>(row["v"].as_str().unwrap()).unwrap(), sent),
            }
        }
    }
}

#[test]
#[ignore = "needs servers"]
fn what_common_writers_take_for_json_loads() {
    let scratch = Scratch::with([
        "{\"id\":1,\"x\":1.5,\"s\":\"a\tb\"}",
        r#"{"id":2,"x":NaN,"s":"it\'s \x22caf\xC3\xA9\x22",}"#,
        r#"{"id":3,"x":-Infinity,"s":"NaN, Infinity]","list":[1,],}"#,
    ]);
    let table = HiveTable::named(4, "lenient");
    assert_eq!(scratch.load(&format!("--file t.jsonl --partition-by none {}", table.new_flags()))["rejected"], 0);
    let rows = ["1|1.5|a\tb|NULL", "2|NaN|it's \"café\"|NULL", "3|-Infinity|NaN, Infinity]|[1]"];
    assert_eq!(table.ask("select id, x, s, list from $t"), rows);
}
