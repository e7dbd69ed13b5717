//! Inferred tables whose values outgrow their types.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use beekeep::{Control, Event, Events, Settings};
use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch, assert_each_has, from_topic, reported};
use crate::support::scene::{Scene, terminate};
use crate::support::{Topic, eventually};

fn priced(ids: std::ops::Range<i64>, price: impl Fn(i64) -> Value) -> Vec<String> {
    let day = |id| 10 + id % 2;
    ids.map(|id| json!({ "id": id, "price": price(id), "EventDate": format!("2024-03-{}", day(id)) }).to_string())
        .collect()
}

fn prices(scratch: &Scratch) -> Vec<Value> {
    scratch.rows("t").iter().map(|row| row["price"].clone()).collect()
}

#[test]
#[ignore = "needs servers"]
fn integers_widen_to_fractions_and_numbers_to_text_and_every_hive_reads_old_and_new_rows() {
    for (version, format) in
        [(2, "parquet"), (3, "parquet"), (4, "parquet"), (2, "orc"), (3, "avro"), (4, "json"), (2, "text")]
    {
        let (scratch, topic, table) =
            (Scratch::new(), Topic::create("widening", 1), HiveTable::named(version, "widening"));
        let load = format!("{} --format {format} {}", from_topic(&topic), table.new_flags());
        let sample = || table.ask("select id, price from $t where id in (0, 1, 2, 203)");
        topic.produce(priced(0..2, |_| json!(42)));
        scratch.load(&load);

        topic.produce(priced(2..202, |_| json!(42.5)));
        let report = scratch.load(&load);
        assert_eq!(json!([report["rows"], report["rejected"], report["widened_columns"]]), json!([200, 0, ["price"]]));
        assert_eq!(sample(), ["0|42.0", "1|42.0", "2|42.5"], "{format} in Hive {version}");

        topic.produce(priced(202..402, |id| json!(format!("0{id}"))));
        assert_eq!(scratch.load(&load)["rejected"], 0);
        assert_eq!(sample(), ["0|42", "1|42", "203|0203", "2|42.5"], "{format} in Hive {version}");
        assert_eq!(table.parameters("partitiondate='2024-03-10'")["numRows"], "201");
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
    }
}

#[test]
#[ignore = "needs servers"]
fn a_nested_field_widens_or_on_hive_2_is_rescued() {
    let scratch = Scratch::with(priced(0..1, |_| json!([{ "net": 1 }])));
    scratch.write_lines("u.jsonl", priced(1..2, |_| json!([{ "net": 2 }, { "net": 2.5 }])));
    let [old, new] = [2, 3].map(|version| HiveTable::named(version, "nested"));
    for table in [&old, &new] {
        scratch.load(&format!("--file t.jsonl {}", table.new_flags()));
        assert_eq!(scratch.load(&format!("--file u.jsonl {}", table.flags()))["rejected"], 0);
    }
    assert_eq!(new.ask("select price from $t"), [r#"[{"net":1.0}]"#, r#"[{"net":2.0},{"net":2.5}]"#]);
    let rows = [r#"[{"net":1}]|NULL"#, r#"[{"net":2},{"net":null}]|{"price":[null,{"net":2.5}]}"#];
    assert_eq!(old.ask("select price, beekeep_rescued from $t"), rows);
}

#[test]
fn text_goes_into_a_column_of_numbers_only_if_it_comes_back_the_same() {
    let scratch = Scratch::with(priced(0..1, |_| json!(10001)));
    scratch.load("--file t.jsonl");
    let texts = ["02134", "+4712345", "12E3", "7.0", "-0", "2134"];
    scratch.write_lines("u.jsonl", priced(1..7, |id| json!(texts[id as usize - 1])));
    scratch.load("--file u.jsonl --table t");
    assert_eq!(prices(&scratch), [10001, 2134]);
    assert_each_has(&scratch.reasons("--table t"), &texts[..5]);
}

#[test]
fn an_integer_that_no_double_holds_is_never_rounded() {
    let scratch = Scratch::with(priced(0..1, |_| json!(9_007_199_254_740_993i64)));
    scratch.load("--file t.jsonl");
    scratch.write_lines("u.jsonl", priced(1..2, |_| json!(0.5)));
    scratch.run("load --file u.jsonl --table t").succeeds().says("`price` of default.t cannot become double");
    assert_eq!(prices(&scratch), [9_007_199_254_740_993i64]);

    scratch.write_lines("v.jsonl", priced(2..22, |_| json!(0.5)));
    scratch.run("load --file v.jsonl --table t").succeeds().says("rejects --replay");
    assert_eq!(reported(scratch.command("rejects --replay --table t"))["rows"], 1);
    assert_eq!(prices(&scratch)[..3], ["9007199254740993", "0.5", "0.5"]);
}

#[test]
fn a_pipe_and_csv_widen_a_table_too() {
    let scratch = Scratch::with(priced(0..1, |_| json!(1)));
    scratch.load("--file t.jsonl");
    let piped = reported(scratch.command("load --file - --table t").stdin(priced(1..201, |_| json!(1.5)).join("\n")));
    assert_eq!([&piped["rows"], &piped["rejected"]], [200, 0]);
    assert_eq!(prices(&scratch)[..2], [1.0, 1.5]);

    let rows = (201..231).map(|id| format!("{id},0{id},2024-03-10"));
    scratch.write_lines("u.csv", ["id,price,EventDate".into()].into_iter().chain(rows));
    assert_eq!(scratch.load("--file u.csv --table t")["rejected"], 0);
    assert_eq!([0, 1, 201].map(|at| prices(&scratch)[at].clone()), ["1", "1.5", "0201"]);
}

#[test]
fn a_continuous_load_that_is_stopped_while_it_widens_ends_cleanly() {
    let scratch = Scratch::with(priced(0..1, |_| json!(1)));
    scratch.load("--file t.jsonl");
    scratch.write_lines("u.jsonl", priced(1..2, |_| json!(1.5)));
    let (stop, warnings) = (Arc::<AtomicBool>::default(), Arc::<Mutex<Vec<String>>>::default());
    let (raise, heard) = (stop.clone(), warnings.clone());
    let events = Events::new(move |event| match event {
        Event::Notice(text) if text.starts_with("widening") => raise.store(true, Relaxed),
        Event::Warning(text) => heard.lock().unwrap().push(text.clone()),
        _ => {}
    });
    let [file, table] = [scratch.path("u.jsonl"), scratch.table("t")].map(|path| path.display().to_string());
    let pairs = [("file", &*file), ("location", &table), ("table", "t"), ("metastore", "none"), ("follow", "true")];
    let report = beekeep::load(&Settings::new(pairs).unwrap(), &Control::new(events, stop)).unwrap();
    assert_eq!((report.tables[0].rows, &*warnings.lock().unwrap()), (0, &Vec::new()));
    assert_eq!(prices(&scratch), [1]);

    scratch.load("--file u.jsonl --table t");
    assert_eq!(prices(&scratch), [1.0, 1.5]);
}

#[test]
fn a_load_that_only_stages_keeps_what_needs_a_wider_column_for_a_replay() {
    let scratch = Scratch::with(priced(0..1, |_| json!(1)));
    scratch.load("--file t.jsonl --stage-only outbox");
    scratch.write_lines("u.jsonl", priced(1..3, |id| if id == 1 { json!(1.5) } else { json!(2) }));
    let staging = scratch.run("load --file u.jsonl --table t --stage-only outbox").succeeds();
    staging.says("`price` of default.t cannot become double").says("rejects --replay --evolve");
    scratch.run("move outbox").succeeds();
    assert_eq!(reported(scratch.command("rejects --replay --evolve --table t"))["widened_columns"], json!(["price"]));
    assert_eq!(prices(&scratch), [1.0, 1.5, 2.0]);
}

#[test]
fn stated_columns_keep_their_types() {
    let scratch = Scratch::with(priced(0..1, |_| json!(1.5)));
    scratch.command("load --file t.jsonl --evolve").flag("--columns", "id int, price int").run().succeeds();
    assert_each_has(&scratch.reasons("--table t"), &["1.5 does not fit int"]);
}

#[test]
#[ignore = "needs servers"]
fn one_continuous_load_widens_a_table_while_another_goes_on_committing() {
    let scene = Scene { metastore: Some(crate::support::metastore(4)), ..Scene::new(2) };
    let send = |partition, records: Vec<String>| {
        scene.topic.produce(records.into_iter().map(|it| crate::support::Record::from(it).partition(partition)));
    };
    send(0, priced(0..10, |_| json!(1)));
    scene.load("").run().succeeds();
    let table = HiveTable::of(&scene);
    let loaders = ["0/2", "1/2"].map(|shard| scene.follow(&format!("--shard {shard}")));
    for round in 1..9 {
        send(0, priced(round * 10..round * 10 + 5, |_| json!(1)));
        send(1, priced(round * 10 + 5..round * 10 + 10, |_| if round == 4 { json!(1.5) } else { json!(1) }));
        std::thread::sleep(std::time::Duration::from_millis(250));
    }
    eventually("every row", || scene.command("status --json").run().report()["tables"][0]["rows"] == 90);
    loaders.into_iter().for_each(|loader| drop(terminate(loader)));
    let expected = (0..90).map(|id| format!("{id}|{}", if (45..50).contains(&id) { "1.5" } else { "1.0" }));
    assert_eq!(table.ask("select id, price from $t"), Vec::from_iter(std::collections::BTreeSet::from_iter(expected)));
    scene.assert_verifies();
}
