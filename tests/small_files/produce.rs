//! What `produce` sends, a load reads back.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::client;
use crate::support::fixture::{HiveTable, Scratch, from_topic, reported};
use crate::support::schemas::{container, record_schema};
use crate::support::{Beekeep, Stack, Topic, gzip, memory, unique_name};

fn produce(scratch: &Scratch, topic: &Topic, flags: &str) -> Beekeep {
    scratch.command(&format!("produce --json {} {flags}", from_topic(topic)))
}

/// Loads the topic with the flags that the report of `produce` names.
#[track_caller]
fn load(scratch: &Scratch, topic: &Topic, sent: &Value, flags: &str) -> Value {
    let advised = sent["load_flags"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    reported(scratch.command(&format!("load {} {flags}", from_topic(topic))).args(advised))
}

#[test]
#[ignore = "needs servers"]
fn a_postgres_table_reaches_hive_as_the_docs_show() {
    let (scratch, topic, table) = (Scratch::new(), Topic::create("orders", 2), HiveTable::named(4, "orders"));
    let script = r#"
        create temporary table orders (id bigint, note text, paid boolean, total numeric(30,4), created timestamptz);
        insert into orders values
            (1, null, true, 12345678901234567890123456.7891, '2024-03-10 23:30:00.123456-05'),
            (2, '', false, -0.5, '2024-03-10 08:00:00+00'),
            (3, 'say "hi", Zoë', null, null, '2024-03-10 08:00:00+00'),
            (4, E'two\nlines\r\n5,x,t,1,2024-01-01', true, 0, '1999-12-31 23:59:59+00'),
            (5, ' padded ', true, 1000, '2024-03-10 08:00:00+00'),
            (6, '\N', true, 1.25, '2024-03-10 08:00:00+00'),
            (null, null, null, null, null);
        set timezone = 'Asia/Kolkata'"#;
    let copy = r"COPY orders TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE *, NULL '\N')";
    assert!(include_str!("../../docs/producing.md").contains(copy));
    let csv = client(&["psql", "-q", "-v", "ON_ERROR_STOP=1", "-c", script, "-c", copy]);

    let sending = produce(&scratch, &topic, "--file - --input csv --csv-skip 0 --key-field id").stdin(csv);
    assert_eq!(sending.run().succeeds().says("1 record had no value").report()["records"], 7);
    let columns = "id bigint, note string, paid boolean, total decimal(30,4), created timestamp";
    let flags = format!("load {} {} --input csv --time-field created", from_topic(&topic), table.new_flags());
    let report = reported(scratch.command(&flags).flag("--columns", columns));
    assert_eq!((&report["rows"], &report["rejected"]), (&json!(7), &json!(0)));
    assert_eq!(
        table.ask("select id, concat('<', note, '>'), paid, total, created, partitiondate from $t"),
        [
            "1|NULL|true|12345678901234567890123456.7891|2024-03-11 04:30:00.123456|2024-03-11",
            "2|<>|false|-0.5000|2024-03-10 08:00:00|2024-03-10",
            "3|<say \"hi\", Zoë>|NULL|NULL|2024-03-10 08:00:00|2024-03-10",
            "4|<two\nlines\r\n5,x,t,1,2024-01-01>|true|0.0000|1999-12-31 23:59:59|1999-12-31",
            "5|< padded >|true|1000.0000|2024-03-10 08:00:00|2024-03-10",
            "6|<\\N>|true|1.2500|2024-03-10 08:00:00|2024-03-10",
            "NULL|NULL|NULL|NULL|NULL|1970-01-01",
        ]
    );
}

#[test]
#[ignore = "needs servers"]
fn the_text_that_postgres_dumps_gives_the_same_rows_from_a_file_and_through_a_topic() {
    let (scratch, topic) = (Scratch::new(), Topic::create("dump", 1));
    let copy = r#"copy (values (1, null), (2, ''), (3, E'a\tb\r\n'), (4, 'c\d'), (5, '\N'), (6, '"a, b"'), (7, ' x ')) to stdout"#;
    scratch.write("t.tsv", client(&["psql", "-q", "-v", "ON_ERROR_STOP=1", "-c", copy]));
    scratch.load("--file t.tsv --csv-header id,v --partition-by none");
    let sent = produce(&scratch, &topic, "--file t.tsv --csv-header id,v").run().succeeds().report();
    load(&scratch, &topic, &sent, "--table sent --partition-by none");
    for table in ["t", "sent"] {
        let values = Value::from_iter(scratch.rows(table).iter().map(|row| row["v"].clone()));
        assert_eq!(values, json!([null, "", "a\tb\r\n", r"c\d", r"\N", "\"a, b\"", " x "]), "{table}");
    }
}

#[test]
#[ignore = "needs servers"]
fn csv_as_people_save_it_gives_the_same_rows_through_a_topic() {
    let saved: [(&str, Vec<u8>); 5] = [
        ("plain.csv", "id,note,net price\n1,\"a,\nb\",1.5\n2,,1250\n".into()),
        (
            "excel.csv",
            "\u{feff}Sales\r\n\r\nID;Note;Net Price\r\n1;\"a,\nb\";1,5\r\n;;\r\n2;;1.250,0\r\nTotal;;1251,5\r\n".into(),
        ),
        ("quoted.csv", "\"id\",\"note\",\"net,price\"\n\"1\",\"a,\nb\",\"1.5\"\n\"2\",\"\",\"1,250.0\"\n".into()),
        ("packed.tsv.gz", gzip("id\tnote\tnet price\n1\t\"a,\nb\"\t1.5\n2\t\\N\t1250\n")),
        ("bare.csv --csv-header id,note,net_price", "1,\"a,\nb\",1.5\n2,,1250\n".into()),
    ];
    for (flags, content) in saved {
        let (scratch, topic) = (Scratch::new(), Topic::create("saved", 2));
        scratch.write(flags.split(' ').next().unwrap(), content);
        let sent = produce(&scratch, &topic, &format!("--file {flags}")).run().succeeds();
        let has_totals = flags == "excel.csv";
        assert_eq!(sent.stderr.contains("line 8 of") && sent.stderr.contains("is not sent"), has_totals, "{sent}");
        assert_eq!(sent.report()["held_back"], u64::from(has_totals));
        assert_eq!(load(&scratch, &topic, &sent.report(), "--table t --partition-by none")["rejected"], 0, "{flags}");
        let rows =
            [json!({"id": 1, "note": "a,\nb", "net_price": 1.5}), json!({"id": 2, "note": null, "net_price": 1250.0})];
        assert_eq!(scratch.rows("t"), rows, "{flags}");
    }
    let scratch = Scratch::new();
    scratch.write("bare.csv", "1,a\n2,b\n");
    assert_eq!(scratch.run("produce --file bare.csv --stdout").succeeds().says("no header").stdout, "1,a\n2,b\n");
    scratch.run("produce --file bare.csv --stdout --key-field id").exits(2).says("--csv-header");
}

#[test]
#[ignore = "needs servers"]
fn avro_records_name_their_schema_and_reach_hive() {
    let (scratch, table) = (Scratch::new(), HiveTable::named(4, "avro"));
    let old = record_schema(json!([["id", "long"], ["EventDate", "string"]]));
    let mut new: Value = serde_json::from_str(&old).unwrap();
    new["fields"].as_array_mut().unwrap().push(json!({ "name": "note", "type": "string", "default": "" }));
    scratch.write("in/a.avro", container(&old, [1, 2].map(|id| json!({ "id": id, "EventDate": "2024-03-10" }))));
    scratch
        .write("in/b.avro", container(&new.to_string(), [json!({ "id": 3, "EventDate": "2024-03-10", "note": "x" })]));
    scratch.write("old.avsc", &old);

    for (flags, name) in [("", "marked"), ("--framing plain", "plain")] {
        let topic = Topic::create(name, 1);
        let sent = produce(&scratch, &topic, &format!("--file in/a.avro {flags}")).run().succeeds().report();
        load(&scratch, &topic, &sent, &format!("--table {name}"));
        scratch.load(&format!("{} --schema old.avsc --table {name}2", from_topic(&topic)));
        for name in [name, &format!("{name}2")] {
            assert_eq!(scratch.ids(name), json!({ "partitiondate=2024-03-10": [1, 2] }));
        }
    }

    let topic = Topic::create("registered", 1);
    produce(&scratch, &topic, "--file in").run().exits(2).says("b.avro has another schema").says("--schema-registry");
    let flags = format!("--file in --key-field id --schema-registry {}", Stack::shared().registry());
    let sent = produce(&scratch, &topic, &flags).run().succeeds().report();
    load(&scratch, &topic, &sent, &format!("{} --kafka-columns", table.new_flags()));
    assert_eq!(table.ask("select id, note, kafka_key from $t"), ["1|NULL|1", "2|NULL|2", "3|x|3"]);
    scratch.run("produce --file in/a.avro --stdout").exits(2).says("binary");
}

#[test]
#[ignore = "needs servers"]
fn a_key_keeps_its_records_in_order_where_java_would_send_them() {
    let topic = Topic::create("keyed", 4);
    let scratch = Scratch::with((0..2000).map(|id| json!({ "id": id, "user": { "name": format!("u{}", id % 10) } })));
    produce(&scratch, &topic, "--file t.jsonl --key-field user.nam").run().exits(2).says("has `user.nam`");
    produce(&scratch, &topic, "--file t.jsonl --key-field user.name").run().succeeds();

    scratch.write_lines("java.txt", (0..10).map(|user| format!("u{user}\t{{\"id\":{}}}", 2000 + user)));
    let mut java = Stack::shared().command();
    java.args(["kafka", "org.apache.kafka.tools.ConsoleProducer", "--bootstrap-server", &topic.brokers]);
    java.args(["--topic", &topic.name, "--property", "parse.key=true"]);
    let ran = java.stdin(std::fs::File::open(scratch.path("java.txt")).unwrap()).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");

    assert_eq!(
        scratch.load(&format!("{} --table t --partition-by none --kafka-columns", from_topic(&topic)))["rows"],
        2010
    );
    let mut last = BTreeMap::new();
    for row in scratch.rows("t") {
        let key = format!("u{}", row["id"].as_i64().unwrap() % 10);
        let place = (row["kafka_partition"].as_i64().unwrap(), row["kafka_offset"].as_i64().unwrap());
        assert_eq!(row["kafka_key"], key);
        assert!(last.insert(key, place).is_none_or(|before| before.0 == place.0 && before.1 < place.1), "{row}");
    }
    assert!(BTreeSet::from_iter(last.values().map(|place| place.0)).len() > 1);
}

#[test]
#[ignore = "needs servers"]
fn what_cannot_be_sent_is_named_by_file_and_line() {
    let scratch = Scratch::new();
    let topic = Topic::create_on(Stack::shared(), &unique_name("narrow"), 1, &[("max.message.bytes", "100000")]);
    let noise = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(1_200_000));
    scratch.write("in/a.csv", "id,note\n1,a\n2,b\n");
    scratch.write("in/b.csv", format!("id,note\n3,\"two\nlines\"\n\n4,{noise}\n"));
    scratch.write("swapped.csv", "note,id\nc,5\n");
    scratch.write("t.jsonl", "{\"id\":1}\n\n{\"id\":\n");

    produce(&scratch, &topic, "--file in swapped.csv").run().exits(2).says("swapped.csv has another header");
    produce(&scratch, &topic, "--file in t.jsonl").run().exits(2).says("t.jsonl has another format");
    produce(&scratch, &topic, "--file t.jsonl --key-field id").run().exits(1).says("a key from line 3 of");
    assert_eq!(topic.offsets(0), 0..0);

    let place = format!("line 5 of file:{}", scratch.path("in/b.csv").display());
    let refused = produce(&scratch, &topic, "--file in").run().exits(1).says(&format!("cannot send {place}"));
    refused.says(&format!("acknowledged 3 of the first 4 records, among them all before {place}"));
    assert_eq!(topic.offsets(0), 0..3);
}

#[test]
#[ignore = "needs servers"]
fn a_file_larger_than_the_memory_limit_is_sent_within_it() {
    let (scratch, topic, line) = (Scratch::new(), Topic::create("large", 2), format!("1,{}\n", "x".repeat(1000)));
    scratch.write("large.csv", format!("id,note\n{}", line.repeat(200_000)));
    let (outcome, peak) = memory::measured(produce(&scratch, &topic, "--file large.csv"));
    outcome.succeeds();
    assert!(peak < 128 << 20, "{peak} bytes");
    assert_eq!(topic.offsets(0).end + topic.offsets(1).end, 200_000);
}
