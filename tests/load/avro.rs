//! Avro in each framing, and its types in Hive's.

use apache_avro::rabin::Rabin;
use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch, assert_each_has, from_topic, reported};
use crate::support::schemas::{container, datum, framed, record_schema, register};
use crate::support::{Stack, Topic, data_files, public_data};

fn logical(base: &str, name: &str) -> Value {
    json!({ "type": base, "logicalType": name })
}

fn decimal(precision: u8, scale: u8) -> Value {
    json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale })
}

/// The same bytes as the logical types would give, from an encoder that need not know them.
fn plainly(types: Value, values: Value) -> Vec<u8> {
    let fields = types.as_array().unwrap().iter().enumerate().map(|(at, it)| json!([format!("f{at}"), it]));
    let values = values.as_array().unwrap().iter().enumerate().map(|(at, it)| (format!("f{at}"), it.clone()));
    datum(&record_schema(fields.collect()), values.collect())
}

#[test]
#[ignore = "needs servers"]
fn logical_types_are_read_by_every_hive() {
    let schema = record_schema(json!([
        ["EventDate", logical("long", "timestamp-millis")],
        ["micros", logical("long", "timestamp-micros")],
        ["wall", logical("long", "local-timestamp-nanos")],
        ["day", logical("int", "date")],
        ["clock", logical("int", "time-millis")],
        ["price", decimal(9, 2)],
        ["huge", decimal(50, 3)],
    ]));
    let huge = [vec![1], vec![0; 17]].concat();
    let record = plainly(
        json!(["long", "long", "long", "int", "int", "bytes", "bytes"]),
        json!([1_710_028_800_123i64, -1, 1_710_028_800_000_000_007i64, 19_792, 3_723_004, [0xFB], huge]),
    );
    let (scratch, topic) = (Scratch::new(), Topic::create("avro", 1));
    scratch.write("s.avsc", schema);
    topic.produce([record]);
    for version in [2, 3, 4] {
        let table = HiveTable::named(version, "logical");
        scratch.load(&format!("{} --schema s.avsc --timezone Asia/Tokyo {}", from_topic(&topic), table.new_flags()));
        assert_eq!(
            table.columns(),
            "eventdate timestamp, micros timestamp, wall timestamp, day date, clock string, price decimal(9,2), huge string, partitiondate string"
        );
        assert_eq!(
            table.ask("select * from $t"),
            [
                "2024-03-10 00:00:00.123|1969-12-31 23:59:59.999999|2024-03-09 15:00:00.000000007|2024-03-10|01:02:03.004|-0.05|\
              87112285931760246646623899502532662132.736|2024-03-10"
            ]
        );
    }
    let wider = HiveTable::create(4, &scratch, "(price decimal(12,4), huge decimal(38,3)) stored as parquet");
    let load = |more| scratch.load(&format!("{} --schema s.avsc {} {more}", from_topic(&topic), wider.flags()));
    assert_eq!(load("")["rejected"], 1);
    assert_each_has(&scratch.reasons(&wider.flags()), &["column `huge`: \"8711"]);
    scratch.run(&format!("rejects --replay --exclude huge {}", wider.flags())).succeeds();
    assert_eq!(wider.ask("select price, huge from $t"), ["-0.0500|NULL"]);
}

#[test]
#[ignore = "needs servers"]
fn unions_enums_and_recursion_have_their_stated_types() {
    let record = |name: &str, field: &str| json!({ "type": "record", "name": name, "fields": [{ "name": field, "type": "int" }] });
    let schema = record_schema(json!([
        ["colour", ["null", { "type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"] }]],
        ["either", ["int", "string"]],
        ["pet", [record("Cat", "lives"), record("Dog", "tricks")]],
        ["count", ["null", "int", "long"]],
        ["list", { "type": "record", "name": "Link", "fields": [{ "name": "n", "type": "int" }, { "name": "next", "type": ["null", "Link"] }] }],
        ["tags", { "type": "map", "values": { "type": "array", "items": ["null", "double"] } }],
    ]));
    let (scratch, topic) = (Scratch::new(), Topic::create("avro", 1));
    scratch.write("s.avsc", &schema);
    let list = json!({ "n": 1, "next": { "n": 2, "next": null } });
    topic.produce([
        datum(&schema, json!({ "colour": "BLUE", "either": 7, "pet": { "lives": 9 }, "count": 1, "list": list, "tags": { "A": [1.5, null] } })),
        datum(&schema, json!({ "colour": null, "either": "x", "pet": { "tricks": 2 }, "count": 1i64 << 40, "list": list["next"], "tags": {} })),
    ]);
    for version in [2, 4] {
        let table = HiveTable::named(version, "unions");
        scratch.load(&format!("{} --schema s.avsc --partition-by none {}", from_topic(&topic), table.new_flags()));
        assert_eq!(
            table.ask("select * from $t"),
            [
                r#"BLUE|{"int":7,"string":null}|{"cat":{"lives":9},"dog":null}|1|{"n":1,"next":"{\"n\":2,\"next\":null}"}|{"A":[1.5,null]}"#,
                r#"NULL|{"int":null,"string":"x"}|{"cat":null,"dog":{"tricks":2}}|1099511627776|{"n":2,"next":null}|{}"#,
            ]
        );
    }
}

#[test]
#[ignore = "needs servers"]
fn schemas_in_a_folder_are_found_by_topic_id_and_fingerprint() {
    let [old, new] = [json!([["id", "int"]]), json!([["name", "string"], ["id", "long"]])].map(record_schema);
    let (one, two) = (datum(&old, json!({ "id": 1 })), datum(&new, json!({ "id": 2, "name": "b" })));
    let fingerprint = apache_avro::Schema::parse_str(&new).unwrap().fingerprint::<Rabin>().bytes;
    let single = |fingerprint: &[u8]| [&[0xC3, 0x01], fingerprint, &two].concat();
    for (flags, records, reason) in [
        ("", [one.clone(), single(&fingerprint), [&one[..], &[0]].concat()], "bytes after its last value"),
        ("--framing camus", [framed(0, &one), framed(7, &two), framed(8, &two)], "no schema has the id 8"),
    ] {
        let (scratch, topic, table) = (Scratch::new(), Topic::create("avro", 1), HiveTable::named(4, "folder"));
        for (name, schema) in [(".avsc", &old), ("/0.avsc", &old), ("/7.schema.latest", &new)] {
            scratch.write(&format!("schemas/{}{name}", topic.name), schema);
        }
        topic.produce(records);
        scratch.load(&format!(
            "{} --input avro --schema schemas {flags} --partition-by none {}",
            from_topic(&topic),
            table.new_flags()
        ));
        assert_eq!(table.ask("select id, name from $t"), ["1|NULL", "2|b"]);
        assert_each_has(&scratch.reasons(&table.flags()), &[reason]);
    }
}

#[test]
#[ignore = "needs servers"]
fn hostile_lengths_are_rejects_within_the_memory_budget() {
    let schema = record_schema(json!([["text", "string"], ["nothing", { "type": "array", "items": "null" }]]));
    let (scratch, topic) = (Scratch::new(), Topic::create("hostile", 1));
    scratch.write("s.avsc", &schema);
    let huge = plainly(json!(["long"]), json!([i64::MAX]));
    topic.produce([
        huge.clone(),
        [&[0], &huge[..]].concat(),
        vec![1],
        vec![0xFF; 20],
        vec![2, 0xFF, 0],
        datum(&schema, json!({ "text": "a", "nothing": [null] })),
    ]);
    let load =
        scratch.command(&format!("load {} --schema s.avsc --partition-by none --memory 128MiB", from_topic(&topic)));
    assert_eq!(reported(load.through(&["sh", "-c", "ulimit -d 2000000; exec \"$0\" \"$@\""]))["rows"], 1);
    let reasons = [
        "ends before its values",
        "a count beyond",
        "a negative length",
        "over 64 bits",
        "column `text`: its text is not UTF-8",
    ];
    assert_each_has(&scratch.reasons(&format!("--table {}", topic.name)), &reasons);
}

#[test]
fn a_reject_from_a_container_file_is_replayed_when_the_file_is_gone() {
    let schema = apache_avro::Schema::parse_str(&record_schema(json!([["id", "long"]]))).unwrap();
    let mut writer = apache_avro::Writer::new(&schema, Vec::new()).unwrap();
    for id in [1, 1 << 40] {
        writer.append_value(apache_avro::types::Value::Record(vec![("id".into(), i64::into(id))])).unwrap();
    }
    let scratch = Scratch::new();
    scratch.write("in/t.avro", writer.into_inner().unwrap());
    scratch.write("in/t.avsc", schema.canonical_form());
    scratch
        .command("load --file in --table t --partition-by none")
        .flag("--columns", "id int")
        .run()
        .succeeds()
        .says("t.avro record 2");
    std::fs::remove_dir_all(scratch.path("in")).unwrap();
    assert_eq!(reported(scratch.command("rejects --replay --evolve --table t"))["widened_columns"], json!(["id"]));
    assert_eq!(scratch.ids("t"), json!({ "": [1, 1i64 << 40] }));
}

#[test]
#[ignore = "needs public data"]
fn public_data_every_avro_file_is_loaded_and_read_by_hive() {
    let folder = public_data("arrow-avro");
    let (scratch, mut rows, mut found) = (Scratch::new(), 0, std::collections::BTreeMap::new());
    for file in std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|it| it.extension().unwrap() == "avro")
    {
        let table = HiveTable::named(4, "public");
        let report =
            reported(scratch.command(&format!("load --partition-by none {}", table.new_flags())).flag("--file", &file));
        let read = table.ask("select * from $t");
        assert_eq!((&report["rows"], &report["rejected"]), (&json!(read.len()), &json!(0)), "{file:?}");
        assert_eq!(data_files(scratch.table(&table.name)).len(), 1);
        rows += read.len();
        found.insert(file.file_stem().unwrap().to_str().unwrap().to_owned(), read);
    }
    assert_eq!((found.len(), rows), (31, 337));
    for codec in ["bzip2", "snappy", "xz", "zstandard"] {
        assert_eq!(found[&format!("alltypes_plain.{codec}")].len(), found["alltypes_plain"].len());
    }
    assert_eq!(found["alltypes_plain"][1], "1|false|1|1|1|10|1.1|10.1|01/01/09|1|2009-01-01 00:01:00");
    assert_eq!((&*found["int32_decimal"][0], &*found["single_nan"][0]), ("1.00", "NULL"));
    assert_eq!(found["simple_enum"][0], "a|g|j");
}

#[test]
fn a_rule_that_cannot_reach_into_a_map_or_a_recursive_record_is_refused() {
    let schema = json!({ "type": "record", "name": "P", "fields": [
        { "name": "id", "type": "long" },
        { "name": "m", "type": { "type": "map", "values": "string" } },
        { "name": "boss", "type": ["null", "P"] },
    ] });
    let scratch = Scratch::new();
    scratch.write("t.avro", container(&schema.to_string(), [json!({ "id": 1, "m": { "k": "v" }, "boss": null })]));
    for rule in ["--exclude m.k", "--include id,m.k", "--exclude boss.id"] {
        scratch.run(&format!("load --file t.avro --partition-by none {rule}")).exits(2).says("cannot reach");
    }
    scratch.load("--file t.avro --partition-by none --format json --rename m.k=k");
    assert_eq!(scratch.rows("t")[0]["k"], "v");
}

#[test]
fn a_record_that_unfolds_far_beyond_its_size_is_a_reject() {
    let symbol = "s".repeat(10_000);
    let items = json!({ "type": "enum", "name": "E", "symbols": ["short", symbol] });
    let schema = record_schema(json!([["e", { "type": "array", "items": items }]]));
    let scratch = Scratch::new();
    scratch.write("t.avro", container(&schema, ["short", &symbol].map(|it| json!({ "e": vec![it; 400] }))));
    assert_eq!(scratch.load("--file t.avro --partition-by none")["rows"], 1);
    assert_each_has(&scratch.reasons("--table t"), &["far more values"]);
}

#[test]
#[ignore = "needs servers"]
fn a_single_schema_file_leaves_ids_to_the_registry() {
    let [in_file, registered] = ["a", "b"].map(|name| record_schema(json!([[name, "long"]])));
    let (scratch, topic) = (Scratch::new(), Topic::create("avro", 1));
    scratch.write("s.avsc", in_file);
    topic.produce([framed(register(&topic.name, "AVRO", &registered, &[]), datum(&registered, json!({ "b": 1 })))]);
    scratch.load(&format!(
        "{} --schema s.avsc --schema-registry {} --table t --partition-by none --format json",
        from_topic(&topic),
        Stack::shared().registry()
    ));
    assert_eq!(scratch.rows("t"), [json!({ "b": 1 })]);
}

#[test]
#[ignore = "needs servers"]
fn old_avro_files_stay_readable_when_a_struct_comes_inside_an_earlier_one() {
    let scratch = Scratch::with([json!({ "s": { "x": 1 }, "t": { "y": 1 } })]);
    scratch.write_lines("u.jsonl", [json!({ "s": { "x": 2, "n": { "z": 1 } }, "t": { "y": 2 } })]);
    scratch.load("--file t.jsonl --format avro --partition-by none");
    scratch.load("--file u.jsonl --table t");
    let columns = "s struct<x:bigint,n:struct<z:bigint>>, t struct<y:bigint>";
    for version in [2, 3, 4] {
        let (table, location) = (HiveTable::named(version, "records"), scratch.table("t"));
        table.ask(&format!(
            "create external table $t ({columns}) stored as avro location 'file:{}'",
            location.display()
        ));
        assert_eq!(table.ask("select s.x, s.n.z, t.y from $t"), ["1|NULL|1", "2|1|2"], "Hive {version}");
    }
}

#[test]
#[ignore = "needs servers"]
fn debeziums_infinities_are_the_last_and_the_first_day() {
    let kinds = [
        ("io.debezium.time.MicroTimestamp", json!([9_223_372_036_825_200_000i64, -9_223_372_036_832_400_000i64])),
        ("io.debezium.time.Timestamp", json!([9_223_372_036_825_200i64, -9_223_372_036_832_400i64])),
        ("org.apache.kafka.connect.data.Timestamp", json!([9_223_372_036_825_200_000i64, -9_223_372_036_832_400i64])),
        ("io.debezium.time.NanoTimestamp", json!([i64::MAX, i64::MIN])),
        ("io.debezium.time.ZonedTimestamp", json!(["infinity", "-infinity"])),
        ("io.debezium.time.IsoTimestamp", json!(["+294247-01-10T04:00:25.2Z", "-290308-12-21T19:59:27.6Z"])),
        ("io.debezium.time.Date", json!([-2_147_472_692, -2_147_472_691])),
        ("org.apache.kafka.connect.data.Date", json!([-622_191_234, -625_821_272])),
        ("io.debezium.time.IsoDate", json!(["+292278994-08-16Z", "-5877611-06-22Z"])),
    ];
    let fields = || kinds.iter().enumerate().map(|(at, (name, values))| (format!("f{at}"), name, values));
    let kind = |values: &Value, number| if values[0].is_string() { "string" } else { number };
    let avro =
        fields().map(|(field, name, values)| json!([field, { "type": kind(values, "long"), "connect.name": name }]));
    let connect =
        fields().map(|(field, name, values)| json!({ "field": field, "type": kind(values, "int64"), "name": name }));
    let connect = json!({ "type": "struct", "fields": Value::from_iter(connect) });
    let rows = [0, 1].map(|at| Value::from_iter(fields().map(|(field, _, values)| (field, values[at].clone()))));
    let (scratch, table) = (Scratch::new(), HiveTable::named(3, "infinity"));
    let (avro, topic) = (record_schema(avro.collect()), Topic::create("infinity", 1));
    scratch.write("t.avsc", &avro);
    topic.produce(rows.clone().map(|row| datum(&avro, row)));
    scratch.write_lines("plain.jsonl", &rows);
    scratch.write_lines("t.jsonl", rows.map(|payload| json!({ "schema": connect, "payload": payload })));
    for source in [format!("{} --schema t.avsc", from_topic(&topic)), "--file t.jsonl --framing connect".into()] {
        scratch.load(&format!("{source} --partition-by none --timezone Asia/Tokyo {}", table.new_flags()));
    }
    scratch.load(&format!("--file plain.jsonl {}", table.flags()));
    let row = |day: &str| [vec![format!("{day} 00:00:00"); 6], vec![day.into(); 3]].concat().join("|");
    let mut found = table.ask("select * from $t");
    found.sort();
    assert_eq!(found, ["0001-01-01", "9999-12-31"].map(|day| vec![row(day); 3]).concat());
}

#[test]
fn a_name_in_two_cases_an_unreadable_time_and_a_field_outside_the_schema_are_rescued() {
    let scratch = Scratch::new();
    let schema = record_schema(json!([["id", "int"], ["Id", "int"], ["EventDate", "string"]]));
    let records =
        [(1, "2024-03-10"), (2, "teatime")].map(|(id, time)| json!({ "id": id, "Id": 777, "EventDate": time }));
    scratch.write("a.avro", container(&schema, records));
    let connect = json!({ "type": "struct", "fields": [{ "field": "id", "type": "int32" }] });
    let lines = [r#"{"id":3,"more":[1.50]}"#, r#"{"id":4,"id":5}"#];
    scratch.write_lines("c.jsonl", lines.map(|payload| format!(r#"{{"schema":{connect},"payload":{payload}}}"#)));
    scratch.load("--file a.avro --max-defaulted 1");
    scratch.load("--file c.jsonl --framing connect --partition-by none --max-rejects 1");
    let rescued = |table| Value::from_iter(scratch.rows(table).iter().map(|row| row["beekeep_rescued"].clone()));
    assert_eq!(rescued("a"), json!([r#"{"Id":777}"#, r#"{"Id":777,"EventDate":"teatime"}"#]));
    assert_eq!(rescued("c"), json!([r#"{"not_in_schema":{"$.more":[1.50]}}"#]));
    assert_each_has(&scratch.reasons("--table c"), &["`id` has two values"]);
}

#[test]
#[ignore = "needs servers"]
fn very_many_small_values_are_a_reject_that_names_the_flags() {
    let item = logical("long", "timestamp-millis");
    let (scratch, schema) = (Scratch::new(), record_schema(json!([["n", { "type": "array", "items": item }]])));
    let topic = Topic::create("many", 1);
    // Zeros, after their count as Avro has it.
    let array = |count: usize| {
        let mut datum = Vec::new();
        prost::encoding::encode_varint(2 * count as u64, &mut datum);
        [datum, vec![0; count + 1]].concat()
    };
    topic.produce_compressed("gzip", [array(3), array(990_000)]);
    scratch.write("t.avsc", schema);
    let flags = "--table t --schema t.avsc --partition-by none --max-record-size 1MiB --memory 128MiB --max-rejects 1";
    assert_eq!(scratch.load(&format!("{} {flags}", from_topic(&topic)))["rows"], 1);
    assert_each_has(&scratch.reasons("--table t"), &["raise --memory"]);
}
