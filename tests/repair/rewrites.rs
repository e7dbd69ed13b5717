//! No rewrite loses a field or changes a value.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use beekeep::{Control, ErrorKind, Event, Events, Settings};
use serde_json::{Value, json};

use crate::support::fixture::{DAY, HiveTable, Scratch, from_topic, reported};
use crate::support::scene::paths_in;
use crate::support::{Outcome, Topic, data_files, gzip};

const FORMATS: [&str; 5] = ["parquet", "json", "avro", "orc", "text"];

/// Loads one record of [`DAY`] as a file of its own. Its time is its first column.
fn load(scratch: &Scratch, flags: &str, fields: &str) -> Value {
    reported(
        scratch
            .command(&format!("load --file - {flags}"))
            .stdin(format!(r#"{{"EventDate":"2024-03-10T20:00:00Z",{fields}}}"#)),
    )
}

/// The rows of the table `t`, in any format.
fn cat(scratch: &Scratch) -> Outcome {
    scratch.command("cat --task").stdin(scratch.run("splits --table t").succeeds().stdout).run().succeeds()
}

#[test]
fn a_staged_file_that_was_moved_into_a_narrower_table_is_left_until_the_table_has_its_fields() {
    for format in ["parquet", "json", "avro"] {
        let scratch = Scratch::new();
        let narrow = format!("--table t --format {format}");
        (0..2).for_each(|id| _ = load(&scratch, &narrow, &format!(r#""id":{id},"s":{{"a":1}}"#)));
        let stage = format!("{narrow} --warehouse elsewhere --stage-only out");
        // An Avro file with a wider struct than its table's is not moved at all.
        let (inner, path) =
            if format == "avro" { (r#""b":"inner""#, "b") } else { (r#""s":{"a":1,"b":"inner"}"#, "s.b") };
        load(&scratch, &stage, &format!(r#""id":2,{inner}"#));
        load(&scratch, &stage, r#""id":3,"extra":"outer""#);
        load(&scratch, &stage, r#""id":4"#);
        scratch.run("move out").succeeds();

        let outcome = scratch.run("compact --table t --in-place").exits(1);
        for said in [&format!("`{path}`, which the table lacks"), "`extra`, which the table lacks", "merged 3 files"] {
            assert!(outcome.stdout.contains(said), "{format}: {outcome}");
        }
        load(&scratch, &narrow, &format!(r#""id":5,{},"extra":"y""#, inner.replace("inner", "x")));
        scratch.run("compact --table t --in-place").succeeds();
        assert_eq!(data_files(scratch.table("t")).len(), 1, "{format}");
        let rows = cat(&scratch).stdout;
        assert!(rows.contains(r#""b":"inner""#) && rows.contains(r#""extra":"outer""#), "{format}: {rows}");
    }
}

#[test]
#[ignore = "needs servers"]
fn the_values_of_a_column_that_hive_has_renamed_or_dropped_stay_in_the_files() {
    for format in FORMATS {
        let (scratch, table) = (Scratch::new(), HiveTable::named(4, "altered"));
        let flags = format!("--format {format} {}", table.new_flags());
        (0..2).for_each(|id| _ = load(&scratch, &flags, &format!(r#""a":"kept{id}","b":"other""#)));
        // Hive alters no table with some SerDes, and drops a column with few.
        let alter = |change: &str| {
            let statement = format!("alter table {} {change}", table.name);
            table.hive().query_with("hive.legacy.schema.for.all.serdes=true", &statement);
        };
        let (before, compact) =
            (data_files(scratch.table(&table.name)), format!("compact --in-place {}", table.flags()));
        let repartition = format!("repair --repartition --in-place --timezone Asia/Tokyo {}", table.flags());
        if matches!(format, "parquet" | "text") {
            alter("replace columns (eventdate timestamp, b string) cascade");
            let outcome = scratch.run(&compact).exits(1);
            assert!(outcome.stdout.contains("it has `a`, which the table lacks"), "{format}: {outcome}");
            scratch.run(&repartition).exits(1).says("it has `a`, which the table lacks");
            alter("replace columns (eventdate timestamp, c string, b string) cascade");
        } else {
            alter("change a c string cascade");
        }
        if matches!(format, "orc" | "text") {
            scratch.run(&compact).succeeds();
            assert_eq!(table.ask("select c, b from $t"), ["kept0|other", "kept1|other"], "{format} goes by position");
        } else {
            let outcome = scratch.run(&compact).exits(1);
            assert!(outcome.stdout.contains("it has `a`, which the table lacks"), "{format}: {outcome}");
            scratch.run(&repartition).exits(1).says("it has `a`, which the table lacks");
            assert_eq!(data_files(scratch.table(&table.name)), before, "{format}");
        }
    }
}

#[test]
#[ignore = "needs servers"]
fn rows_from_kafka_replace_no_file_that_has_more_and_a_rename_carries_a_column_over() {
    let (scratch, topic, table) = (Scratch::new(), Topic::create("renamed", 1), HiveTable::named(4, "renamed"));
    let load = |id: i64, flags: &str| {
        topic.produce([json!({ "EventDate": "2024-03-10", "a": format!("v{id}") }).to_string()]);
        scratch.load(&format!("{} {} {flags}", from_topic(&topic), table.new_flags()));
    };
    load(0, "");
    table.ask("alter table $t change a b string cascade");
    for how in ["--rebuild 2024-03-10", "--repartition --timezone Asia/Tokyo"] {
        scratch.run(&format!("repair {how} {}", table.flags())).exits(1).says("it has `a`, which the table lacks");
    }
    load(1, "--rename a=b");
    scratch.run(&format!("compact {}", table.flags())).succeeds();
    assert_eq!(table.ask("select b from $t"), ["v0", "v1"]);
}

#[test]
fn a_name_like_beekeeps_does_not_make_a_file_its_own() {
    let scratch = Scratch::new();
    load(&scratch, "--table t --format json", r#""id":0"#);
    let name = format!("out/t__{DAY}__start=0__mapper=m__id=7f3a9c1e__count=1.json.gz");
    scratch.write(&name, gzip(r#"{"id":1,"eventdate":"2024-03-10 20:00:00","extra":"kept"}"#));
    scratch.run("move out").succeeds();
    scratch.run("repair --table t --repartition --in-place --timezone Asia/Tokyo").succeeds().says("1 file of others");
    assert_eq!(scratch.ids("t"), json!({ DAY: [1], "partitiondate=2024-03-11": [0] }));
    assert_eq!(scratch.rows("t")[1]["extra"], "kept");
}

#[test]
fn a_file_is_left_if_its_times_would_lose_digits() {
    let scratch = Scratch::new();
    scratch
        .command("load --file - --table t")
        .stdin(r#"{"id":0,"EventDate":"2024-03-10T08:15:30.123456Z"}"#)
        .run()
        .succeeds();
    (1..3).for_each(|id| _ = load(&scratch, "--table t --parquet-timestamps millis", &format!(r#""id":{id}"#)));
    let outcome = scratch.run("compact --table t --in-place").exits(1);
    assert!(outcome.stdout.contains("column `eventdate`: --parquet-timestamps millis keeps"), "{outcome}");
    assert_eq!((data_files(scratch.table("t")).len(), scratch.ids("t")), (2, json!({ DAY: [0, 1, 2] })));
}

#[test]
fn a_large_file_that_turns_out_to_have_more_keeps_no_other_from_being_merged() {
    let scratch = Scratch::new();
    (0..2).for_each(|id| _ = load(&scratch, "--table t", &format!(r#""id":{id},"pad":"""#)));
    let row = |id| json!({ "EventDate": "2024-03-10", "id": id, "pad": "x".repeat(1000), "extra": (id == 2999).then_some(1) });
    scratch.write_lines("t.jsonl", (2..3000).map(row));
    scratch.load("--file t.jsonl --warehouse elsewhere --stage-only out --threads 1");
    scratch.run("move out").succeeds();
    let outcome = scratch.run("compact --table t --in-place --file-size 1MiB").exits(1);
    assert!(outcome.stdout.contains("`extra`") && outcome.stdout.contains("merged 2 files"), "{outcome}");
    assert_eq!(scratch.ids("t"), json!({ DAY: Vec::from_iter(0..3000) }));
}

#[test]
fn a_rewrite_drops_what_the_table_excludes() {
    for format in FORMATS {
        let (scratch, flags) = (Scratch::new(), format!("--table t --format {format}"));
        load(&scratch, &flags, r#""id":0,"card":"secret","user":"{\"pin\":\"secret\",\"name\":\"Ann\"}""#);
        load(&scratch, &format!("{flags} --exclude card,user.pin"), r#""id":1"#);
        scratch.run("compact --table t --in-place").succeeds();
        let (files, rows) = (data_files(scratch.table("t")), cat(&scratch).stdout);
        assert!(files.len() == 1 && rows.contains("Ann") && !rows.contains("secret"), "{format}: {rows}");
        assert!(!files[0].bytes.windows(6).any(|bytes| bytes == b"secret"), "{format}");
    }
}

#[test]
fn move_brings_in_no_excluded_field() {
    for format in FORMATS {
        let (scratch, flags) = (Scratch::new(), format!("--table t --format {format}"));
        load(&scratch, &format!("{flags} --exclude card"), r#""id":0,"card":"secret""#);
        load(&scratch, &format!("{flags} --warehouse elsewhere --stage-only out"), r#""id":1,"card":"secret""#);
        let outcome = scratch.run("move out").exits(1);
        let reason = if format == "text" { "more fields than the table" } else { "`card`, which the table excludes" };
        assert!(outcome.stdout.contains(reason) && !outcome.stdout.contains("secret"), "{format}: {outcome}");
        assert_eq!((paths_in(scratch.path("out")).len(), data_files(scratch.table("t")).len()), (1, 1));
        let hints = Vec::from_iter(outcome.stdout.split('`').filter(|hint| hint.starts_with("beekeep ")));
        for hint in &hints {
            scratch.command("").through(&["sh", "-c", &hint.replace("beekeep ", "\"$0\" ")]).run().succeeds();
        }
        if !matches!(format, "orc" | "text") {
            let rows = cat(&scratch).stdout;
            assert!(
                rows.contains(r#""id":1"#) && !rows.contains("secret") && !rows.contains("1970"),
                "{format}: {rows}"
            );
        }
    }
}

/// Three files of `rows` rows, each with one of `keys` keys.
fn sparse_table(format: &str, rows: u64, keys: u64) -> (Scratch, Vec<Value>) {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let all = Vec::from_iter((0..3 * rows).map(|id| json!({ "id": id, format!("k{}", random.u64(..keys)): id })));
    let columns = Vec::from_iter((0..keys).map(|key| format!("k{key} bigint"))).join(",");
    for rows in all.chunks(rows as usize) {
        let load = scratch.command(&format!("load --file - --table t --partition-by none --format {format}"));
        load.flag("--columns", format!("id bigint,{columns}"))
            .stdin(String::from_iter(rows.iter().map(|row| format!("{row}\n"))))
            .run()
            .succeeds();
    }
    (scratch, all)
}

fn settings(scratch: &Scratch, more: &[(&str, &str)]) -> Settings {
    let warehouse = scratch.path("warehouse");
    Settings::new([&[("table", "t"), ("warehouse", warehouse.to_str().unwrap())], more].concat()).unwrap()
}

#[test]
fn wide_sparse_files_are_merged_with_progress() {
    for format in ["parquet", "orc"] {
        let (scratch, rows) = sparse_table(format, 2000, 500);
        let (sender, events) = std::sync::mpsc::channel();
        let listen = Events::new(move |event: &Event| match event {
            Event::Started { total, .. } => sender.send(total.unwrap() as i64).unwrap(),
            Event::Read { progress, .. } => sender.send(-(*progress as i64)).unwrap(),
            _ => {}
        });
        beekeep::compact(&settings(&scratch, &[("in-place", "true")]), &Control::new(listen, Arc::default())).unwrap();
        let steps = Vec::from_iter(events.try_iter());
        assert!(steps.len() >= 4 && steps.iter().sum::<i64>() == 0, "{steps:?}");
        let mut merged = cat(&scratch).json_lines();
        merged.sort_by_key(|row| row["id"].as_u64());
        assert!(data_files(scratch.table("t")).len() == 1 && merged == rows, "{format}");
    }
}

#[test]
fn compact_and_move_stop_when_asked_and_the_next_run_does_the_rest() {
    let scratch = Scratch::new();
    (0..2).for_each(|id| _ = load(&scratch, "--table t", &format!(r#""id":{id}"#)));
    load(&scratch, "--table t --stage-only out", r#""id":2"#);
    let (before, stop) = (data_files(scratch.table("t")), Arc::new(AtomicBool::new(false)));
    let raise = stop.clone();
    let control = Control::new(
        Events::new(move |event: &Event| _ = raise.fetch_or(matches!(event, Event::Read { .. }), Relaxed)),
        stop,
    );
    let compacted = beekeep::compact(&settings(&scratch, &[("in-place", "true")]), &control);
    let moved =
        beekeep::move_files(&settings(&scratch, &[("folder", scratch.path("out").to_str().unwrap())]), &control);
    for error in [compacted.err().unwrap(), moved.err().unwrap()] {
        assert!(error.kind() == ErrorKind::Unavailable && error.next_step().unwrap().contains("again"), "{error}");
    }
    assert_eq!((data_files(scratch.table("t")), paths_in(scratch.path("out")).len()), (before, 1));
    scratch.run("move out").succeeds();
    scratch.run("compact --table t --in-place").succeeds();
    assert_eq!((data_files(scratch.table("t")).len(), scratch.ids("t")), (1, json!({ DAY: [0, 1, 2] })));
}

#[test]
fn adopting_stops_when_asked_and_the_next_run_does_it() {
    let scratch = Scratch::new();
    load(&scratch, "--table t", r#""id":0"#);
    scratch.write(&format!("warehouse/t/{DAY}/theirs.parquet"), &data_files(scratch.table("t"))[0].bytes);
    let repair = beekeep::COMMANDS.iter().find(|command| command.name == "repair").unwrap();
    let stopped = Control::new(Events::default(), Arc::new(AtomicBool::new(true)));
    let error = repair.run(&settings(&scratch, &[("adopt", "true")]), &stopped, &mut std::io::sink()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
    assert_eq!(reported(scratch.command("repair --table t --adopt"))["adopted"].as_array().unwrap().len(), 1);
}
