//! Rows inside envelopes, and fields under other names.

use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch, assert_each_has, from_topic};
use crate::support::schemas::{container, datum, record_schema};
use crate::support::{Record, Topic};

/// An insert, a delete and a truncation. `price` is -0.05 in the encoding at hand.
fn changes(price: Value) -> [Value; 3] {
    let row = json!({ "id": 1, "price": price, "born": 19_792, "seen": 1_710_028_800_123_456i64, "paid": "2024-03-10T01:00:00+02:00" });
    [("c", Value::Null, row.clone()), ("d", row, Value::Null), ("t", Value::Null, Value::Null)]
        .map(|(op, before, after)| json!({ "before": before, "after": after, "source": { "ts_ms": 1_710_028_800_000i64, "lsn": 42 }, "op": op }))
}

#[track_caller]
fn assert_loads_changes(scratch: &Scratch, topic: &Topic, flags: &str) {
    let table = HiveTable::named(4, "debezium");
    topic.produce([Record::tombstone()]);
    scratch.load(&format!(
        "{} {flags} --time-field source.ts_ms --rename /source.lsn=lsn {}",
        from_topic(topic),
        table.new_flags()
    ));
    assert_eq!(
        table.columns(),
        "id int, price decimal(9,2), born date, seen timestamp, paid timestamp, lsn bigint, debezium_op string, partitiondate string"
    );
    let row = |op| format!("1|-0.05|2024-03-10|2024-03-10 00:00:00.123456|2024-03-09 23:00:00|42|{op}|2024-03-10");
    assert_eq!(table.ask("select * from $t"), [row("c"), row("d"), "NULL|NULL|NULL|NULL|NULL|42|t|2024-03-10".into()]);
}

#[test]
#[ignore = "needs servers"]
fn debezium_in_connects_json_is_a_table_of_changes() {
    let field = |name: &str, kind: &str, meaning: &str| json!({ "field": name, "type": kind, "name": meaning, "optional": true });
    let mut price = field("price", "bytes", "org.apache.kafka.connect.data.Decimal");
    price["parameters"] = json!({ "scale": "2", "connect.decimal.precision": "9" });
    let row = json!([
        field("id", "int32", ""),
        price,
        field("born", "int32", "io.debezium.time.Date"),
        field("seen", "int64", "io.debezium.time.MicroTimestamp"),
        field("paid", "string", "io.debezium.time.ZonedTimestamp")
    ]);
    let within = |name: &str, fields: &Value| json!({ "field": name, "type": "struct", "fields": fields });
    let source = json!([field("ts_ms", "int64", ""), field("lsn", "int64", "")]);
    let schema = within(
        "",
        &json!([within("before", &row), within("after", &row), within("source", &source), field("op", "string", "")]),
    );
    let (scratch, topic) = (Scratch::new(), Topic::create("debezium", 1));
    topic.produce(changes(json!("+w==")).map(|payload| json!({ "schema": schema, "payload": payload }).to_string()));
    assert_loads_changes(&scratch, &topic, "--record-path after");
    assert_loads_changes(&scratch, &topic, "--record-path payload.after");
    let ddl = |flags| scratch.run(&format!("ddl {} --partition-by none {flags}", from_topic(&topic))).succeeds();
    ddl("").says("--framing connect");
    assert!(ddl("--framing connect").stdout.contains("`before` struct<`id`:int,`price`:decimal(9,2)"));
}

#[test]
#[ignore = "needs servers"]
fn debezium_in_avro_is_a_table_of_changes() {
    let schema = |named: &dyn Fn(&str, &str) -> Value, price: Value| {
        let row = record_schema(json!([
            ["id", "int"],
            ["price", price],
            ["born", named("int", "Date")],
            ["seen", ["null", named("long", "MicroTimestamp")]],
            ["paid", named("string", "ZonedTimestamp")]
        ]));
        let [row, source] = [row, record_schema(json!([["ts_ms", "long"], ["lsn", "long"]]))]
            .map(|it| serde_json::from_str::<Value>(&it).unwrap());
        record_schema(json!([
            ["before", ["null", row]],
            ["after", ["null", row["name"]]],
            ["source", source],
            ["op", "string"]
        ]))
    };
    let (scratch, topic, plain) =
        (Scratch::new(), Topic::create("debezium", 1), schema(&|kind, _| json!(kind), json!("bytes")));
    let price = json!({ "type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2 });
    scratch.write(
        "s.avsc",
        schema(&|kind, name| json!({ "type": kind, "connect.name": format!("io.debezium.time.{name}") }), price),
    );
    topic.produce(changes(json!([0xFB])).map(|change| datum(&plain, change)));
    assert_loads_changes(&scratch, &topic, "--schema s.avsc --record-path after");
}

#[test]
fn plain_json_gives_its_row_and_a_delete_its_old_one() {
    let scratch = Scratch::with([
        json!({ "op": "c", "before": null, "after": { "id": 1, "at": "2024-03-10" } }),
        json!({ "op": "d", "before": { "id": 2, "at": "2024-03-11" }, "after": null }),
        json!({ "after": [1] }),
        json!({ "other": 1 }),
    ]);
    scratch.run("load --file t.jsonl --record-path after --time-field at").exits(2).says("after.at");
    scratch.load("--file t.jsonl --record-path after --time-field after.at --format json");
    assert_eq!(scratch.rows("t")[1], json!({ "id": 2, "at": "2024-03-11 00:00:00", "debezium_op": "d" }));
    assert_eq!(scratch.ids("t"), json!({ "partitiondate=2024-03-10": [1], "partitiondate=2024-03-11": [2] }));
    assert_each_has(&scratch.reasons("--table t"), &["[1], which is not an object", "nothing at --record-path"]);
}

#[test]
#[ignore = "needs servers"]
fn fields_are_renamed_lifted_and_dropped_alike_in_json_and_avro_and_the_table_remembers_it() {
    let record = json!({ "ID": 1, "When": "2024-03-10", "secret": "x", "user": { "name": "n", "pin": 1, "site": "s" }, "items": [{ "sku": 7, "cost": 2 }] });
    let nested = |fields| serde_json::from_str::<Value>(&record_schema(fields)).unwrap();
    let user = nested(json!([["name", "string"], ["pin", "long"], ["site", "string"]]));
    let items = json!({ "type": "array", "items": nested(json!([["sku", "long"], ["cost", "long"]])) });
    let schema = record_schema(json!([
        ["ID", "long"],
        ["When", "string"],
        ["secret", "string"],
        ["user", user],
        ["items", items]
    ]));
    for (value, flags) in [(record.to_string().into_bytes(), ""), (datum(&schema, record), "--schema s.avsc")] {
        let (scratch, topic) = (Scratch::new(), Topic::create("mapped", 1));
        scratch.write("s.avsc", &schema);
        topic.produce([value.clone()]);
        let load = format!("{} --table t --format json", from_topic(&topic));
        let mapping =
            "--rename when=at,user.site=site,items.sku=items.code --exclude secret,user.pin,nothing --time-field When";
        scratch
            .run(&format!("load {load} {flags} {mapping} --partition-by day=date,k=field(secret)"))
            .succeeds()
            .says("no sampled record has `nothing`");
        topic.produce([value]);
        assert_eq!(scratch.load(&load)["partitions"], json!(["day=2024-03-10/k=x"]));
        let row = json!({ "id": 1, "at": "2024-03-10 00:00:00", "user": { "name": "n" }, "site": "s", "items": [{ "code": 7, "cost": 2 }] });
        assert_eq!(scratch.rows("t"), [row.clone(), row]);
        scratch.load(&format!(
            "{} {flags} --table few --format json --partition-by none --include id,items.cost",
            from_topic(&topic)
        ));
        assert_eq!(scratch.rows("few")[0], json!({ "id": 1, "items": [{ "cost": 2 }] }));
    }
}

#[test]
fn a_new_name_that_another_value_has_is_a_collision() {
    let scratch = Scratch::with([
        r#"{"id":1,"a":1,"b":2}"#,
        r#"{"id":2,"a":1,"b":null}"#,
        r#"{"id":3,"b":2,"a":null}"#,
        r#"{"id":4,"b":2,"s":{"x":1}}"#,
    ]);
    scratch.load("--file t.jsonl --rename a=b,s.x=b --partition-by none --format json");
    assert_eq!(scratch.rows("t"), [json!({ "id": 2, "b": 1 }), json!({ "id": 3, "b": 2 })]);
    assert_each_has(&scratch.reasons("--table t"), &["would go there"; 2]);
}

#[test]
fn rules_apply_inside_a_lifted_value() {
    let record = json!({ "a": { "u": { "ssn": "1", "n": "x" } } });
    let nested = |fields| serde_json::from_str::<Value>(&record_schema(fields)).unwrap();
    let user = nested(json!([["ssn", "string"], ["n", "string"]]));
    let scratch = Scratch::with([&record]);
    scratch.write("u.avro", container(&record_schema(json!([["a", nested(json!([["u", user]]))]])), [record]));
    for (file, table, from) in [("t.jsonl", "t", "a.u"), ("u.avro", "u", "a.u"), ("t.jsonl", "v", "/a.u")] {
        scratch.load(&format!(
            "--file {file} --table {table} --rename {from}=user --exclude a.u.ssn --partition-by none --format json"
        ));
        assert_eq!(scratch.rows(table)[0]["user"], json!({ "n": "x" }));
    }
}

#[test]
fn a_path_that_only_deleted_rows_have_gets_no_warning() {
    let scratch = Scratch::with([json!({ "op": "d", "before": { "id": 2, "pin": 1 }, "after": null })]);
    let outcome = scratch.run("load --file t.jsonl --record-path after --exclude pin --partition-by none").succeeds();
    assert!(!outcome.stderr.contains("no sampled record"), "{outcome}");
}

#[test]
fn a_row_may_be_a_string_that_holds_json_as_debezium_sends_for_mongodb() {
    let document = json!({ "id": 1, "made": { "$date": 1_710_028_800_000i64 }, "pin": 7 }).to_string();
    let change = json!({ "after": document, "op": "c" });
    let field = |name| json!({ "field": name, "type": "string", "optional": true });
    let schema = json!({ "type": "struct", "fields": [field("after"), field("op")] });
    let scratch = Scratch::with([&change]);
    scratch.write_lines("c.jsonl", [json!({ "schema": schema, "payload": change })]);
    scratch.write("a.avro", container(&record_schema(json!([["after", "string"], ["op", "string"]])), [change]));
    for file in ["t.jsonl", "c.jsonl", "a.avro"] {
        scratch.load(&format!(
            "--file {file} --record-path after --time-field after.made.$date --exclude pin --format json"
        ));
        let row = json!({ "id": 1, "made": { "_date": 1_710_028_800_000i64 }, "debezium_op": "c" });
        assert_eq!(scratch.rows(&file[..1]), [row], "{file}");
        assert_eq!(scratch.ids(&file[..1]), json!({ "partitiondate=2024-03-10": [1] }));
    }
}
