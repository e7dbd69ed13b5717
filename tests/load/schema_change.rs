//! Tables that grow with their records, and changes that they cannot follow.

use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch, assert_each_has, from_topic, reported};
use crate::support::scene::{Scene, await_line, terminate};
use crate::support::schemas::{datum, framed, record_schema};
use crate::support::{Topic, eventually};

fn nested(fields: Value) -> Value {
    serde_json::from_str(&record_schema(fields)).unwrap()
}

#[test]
#[ignore = "needs servers"]
fn old_files_stay_readable_as_fields_are_added_at_any_depth_and_types_widen() {
    let items = |fields| json!({ "type": "array", "items": nested(fields) });
    let price =
        |precision: u8| json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": 1 });
    let schema = |wide: bool, price: Value| {
        let (user, item) = match wide {
            false => (json!([["name", "string"]]), json!([["sku", "int"]])),
            true => (json!([["age", "int"], ["name", "string"]]), json!([["sku", "long"], ["gift", "boolean"]])),
        };
        let (whole, real) = if wide { ("long", "double") } else { ("int", "float") };
        record_schema(json!([
            ["at", "string"],
            ["id", whole],
            ["ratio", real],
            ["price", price],
            ["user", nested(user)],
            ["items", items(item)]
        ]))
    };
    let record = |wide: bool, id: i64, day: u8| {
        let value = json!({ "at": format!("2024-03-0{day}"), "id": id, "ratio": 0.5, "price": [15], "user": { "name": "n", "age": 3 }, "items": [{ "sku": id, "gift": true }] });
        framed(wide.into(), datum(&schema(wide, json!("bytes")), value))
    };
    let formats = ["parquet", "json", "avro", "text", "orc"];
    for (version, format) in [2, 3, 4].into_iter().flat_map(|version| formats.map(|format| (version, format))) {
        let (scratch, topic, table) =
            (Scratch::new(), Topic::create("growing", 1), HiveTable::named(version, "growing"));
        scratch.write("schemas/0.avsc", schema(false, price(4)));
        scratch.write("schemas/1.avsc", schema(true, price(20)));
        let is_flat = format == "orc" || version == 2;
        let flat = if is_flat { "--exclude user,items" } else { "" };
        let load = format!(
            "{} --schema schemas --framing confluent --time-field at --format {format} {flat} {}",
            from_topic(&topic),
            table.new_flags()
        );
        topic.produce([record(false, 1, 1), record(false, 2, 2)]);
        scratch.load(&load);
        topic.produce([record(true, 3 << 32, 2), record(false, 4, 2), record(true, 5, 3)]);
        let (report, context) = (scratch.load(&load), format!("{format} in Hive {version}"));
        let rows = ["12884901888|0.5|1.5", "1|0.5|1.5", "2|0.5|1.5", "4|0.5|1.5", "5|0.5|1.5"];
        assert_eq!(table.ask("select id, ratio, price from $t"), rows, "{context}");
        assert_eq!(table.column("partitiondate='2024-03-02'", "id")["min"], "2", "{context}");
        scratch.run(&format!("verify --deep {}", table.flags())).succeeds();
        if !is_flat {
            assert_eq!(report["new_columns"], json!(["user.age", "items[].gift"]));
            assert_eq!(report["widened_columns"], json!(["id", "ratio", "price", "items[].sku"]));
            let rows = ["12884901888|true|n|3", "1|NULL|n|NULL", "2|NULL|n|NULL", "4|NULL|n|NULL", "5|true|n|3"];
            assert_eq!(
                table.ask("select items[0].sku, items[0].gift, `user`.name, `user`.age from $t"),
                rows,
                "{context}"
            );
        }
    }
}

#[test]
#[ignore = "needs servers"]
fn a_new_struct_is_null_in_old_partitions_and_on_hive_2_a_new_field_of_one_is_rescued() {
    let scratch = Scratch::with([json!({ "id": 1, "EventDate": "2024-03-01", "user": { "name": "a" } })]);
    scratch.write_lines(
        "u.jsonl",
        [json!({ "id": 2, "EventDate": "2024-03-02", "user": { "age": 3 }, "place": { "x": 7 } })],
    );
    for (version, format) in
        [2, 3, 4].into_iter().flat_map(|version| ["parquet", "avro"].map(|format| (version, format)))
    {
        let table = HiveTable::named(version, "structs");
        scratch.load(&format!("--file t.jsonl --format {format} {}", table.new_flags()));
        let outcome = scratch.run(&format!("load --file u.jsonl {}", table.flags())).succeeds();
        assert_eq!(outcome.stderr.contains("incompatible.col.type.changes=false"), version == 2);
        let age = if version == 2 { "get_json_object(beekeep_rescued, '$.user.age')" } else { "`user`.age" };
        assert_eq!(table.ask(&format!("select {age} from $t where id = 2")), ["3"], "{format} in Hive {version}");
        assert_eq!(table.ask("select id, place.x from $t"), ["1|NULL", "2|7"], "{format} in Hive {version}");
    }
}

#[test]
#[ignore = "needs servers"]
fn a_follower_takes_new_nested_fields_of_json_with_no_restart() {
    let scene = Scene::with_metastore();
    let record = |id, user| json!({ "id": id, "EventDate": "2014-01-10", "user": user }).to_string();
    scene.topic.produce([record(0, json!({ "name": "a" }))]);
    let mut loader = scene.follow("");
    scene.await_rows(&mut loader, 0..1);
    scene.topic.produce([record(1, json!({ "home": { "city": "Oslo" } })), record(2, json!({ "name": "c" }))]);
    await_line(&mut loader, "`user.home`");
    terminate(loader);
    let rows = ["0|a|NULL", r#"1|NULL|{"city":"Oslo"}"#, "2|c|NULL"];
    assert_eq!(HiveTable::of(&scene).ask("select id, `user`.name, `user`.home from $t"), rows);
}

#[test]
#[ignore = "needs servers"]
fn a_column_added_in_hive_gets_the_values_of_the_batch_that_is_under_way() {
    let scene = Scene::with_metastore().loaded(0..1);
    let table = HiveTable::of(&scene);
    scene.topic.produce([r#"{"id":1,"EventDate":"2014-01-10","note":"kept"}"#]);
    let loader = scene.load("--follow --flush-interval 1h --evolve=false").spawn();
    eventually("the claim's heartbeat", || {
        crate::support::scene::paths_in(scene.path(".beekeep/staging")).iter().any(|it| it.join("alive").exists())
    });
    table.ask("alter table $t add columns (note string)");
    terminate(loader);
    scene.load("--evolve=false").run().succeeds();
    assert_eq!(table.ask("select id, note from $t"), ["0|NULL", "1|kept"]);
}

#[test]
#[ignore = "needs servers"]
fn an_incompatible_change_is_kept_until_the_table_is_fixed() {
    let (scratch, topic, table) = (Scratch::new(), Topic::create("changed", 1), HiveTable::named(4, "changed"));
    let schemas = ["int", "string"].map(|kind| record_schema(json!([["id", "int"], ["code", kind]])));
    schemas.iter().enumerate().for_each(|(id, schema)| scratch.write(&format!("schemas/{id}.avsc"), schema));
    let load = format!(
        "{} --schema schemas --framing confluent --partition-by none {}",
        from_topic(&topic),
        table.new_flags()
    );
    topic.produce([framed(0, datum(&schemas[0], json!({ "id": 1, "code": 7 })))]);
    scratch.load(&load);
    topic.produce([framed(1, datum(&schemas[1], json!({ "id": 2, "code": "x7" })))]);
    scratch.load(&load);
    assert_each_has(&scratch.reasons(&table.flags()), &["column `code`: \"x7\" does not fit int"]);
    table.ask("alter table $t change code code string");
    assert_eq!(reported(scratch.command(&format!("rejects --replay {}", table.flags())))["rows"], 1);
    assert_eq!(table.ask("select id, code from $t"), ["1|7", "2|x7"]);
}

#[test]
#[ignore = "needs servers"]
fn a_new_column_that_the_format_cannot_have_is_a_string() {
    let (scratch, table) = (Scratch::with([json!({ "id": 1 })]), HiveTable::named(4, "flat"));
    scratch.write_lines("u.jsonl", [json!({ "id": 2, "tags": ["a"] })]);
    scratch.run("load --file u.jsonl --format orc --partition-by none").exits(2).says("column `tags` is array<string>");
    ["t", "u"].iter().for_each(|name| {
        _ = scratch.load(&format!("--file {name}.jsonl --format orc --partition-by none {}", table.new_flags()))
    });
    assert_eq!(table.ask("select id, tags from $t"), ["1|NULL", r#"2|["a"]"#]);
}

#[test]
fn each_way_past_a_nested_column_in_orc_works() {
    let scratch = Scratch::with([json!({ "id": 1, "tags": ["a"] })]);
    let load = |table: &str, flags: &[&str]| {
        scratch
            .command(&format!("load --file t.jsonl --format orc --partition-by none --table {table}"))
            .args(flags)
            .run()
    };
    load("inferred", &[]).exits(2).says("leave the field out with --exclude");
    load("inferred", &["--exclude", "tags"]).succeeds();
    load("stated", &["--columns", "id int, tags array<string>"]).exits(2).says("make it a string in --columns");
    assert!(load("stated", &["--columns", "id int, tags string"]).succeeds().stdout.contains("1 row"));
}

#[test]
fn a_replay_that_loads_nothing_says_why() {
    let scratch = Scratch::with([json!({ "id": 1 }), json!({ "id": "x" })]);
    scratch.command("load --file t.jsonl --partition-by none").args(["--columns", "id int"]).run().succeeds();
    scratch.write("camus.properties", "etl.destination.path=warehouse\ncamus.message.decoder.class=com.example.Own\n");
    let replay = "rejects --replay --config camus.properties --table t --location warehouse/t";
    scratch.run(replay).exits(2).says("no equal of Own").says("--input");
    for flags in ["--input json", "--input json --dry-run"] {
        scratch.run(&format!("{replay} {flags}")).succeeds().says("stays is").says(r#""x" does not fit int"#);
    }
}
