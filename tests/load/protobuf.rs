//! Protobuf from a schema file, a descriptor set and the registry.

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};
use serde_json::{Value, json};

use crate::support::fixture::{HiveTable, Scratch, assert_each_has, from_topic};
use crate::support::schemas::{framed, register};
use crate::support::{Stack, Topic, unique_name};

const PLACE: &str = r#"syntax = "proto3"; package geo; message Place { string city = 1; }"#;
const ORDER: &str = r#"syntax = "proto3"; package shop;
    import "geo/place.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
    message Other { int32 n = 1; }
    message Orders {
      map<string, int32> unused = 1;
      message Order {
        enum State { NEW = 0; PAID = 1; }
        uint64 id = 1; google.protobuf.Timestamp at = 2; State state = 3; optional sint32 discount = 4; int32 count = 5;
        repeated geo.Place stops = 6; map<int32, string> notes = 7; google.protobuf.StringValue label = 8; Order parent = 9;
      }
    }"#;
const ROWS: [&str; 2] = [
    r#"18446744073709551615|2024-03-10 08:00:00.5|PAID|-3|2|[{"city":"Oslo"}]|{7:"x"}||{"count":1}|2024-03-10"#,
    "2|2024-03-11 00:00:00|NEW|NULL|0|[]|{}|NULL|NULL|2024-03-11",
];

/// Writes the schema's files and its descriptor set, and gives the two orders of [`ROWS`].
fn orders(scratch: &Scratch) -> [Vec<u8>; 2] {
    scratch.write("protos/geo/place.proto", PLACE);
    scratch.write("protos/order.proto", ORDER);
    let set = protox::compile(["order.proto"], [scratch.path("protos")]).unwrap().encode_to_vec();
    scratch.write("order.desc", &set);
    let order = DescriptorPool::decode(&set[..]).unwrap().get_message_by_name("shop.Orders.Order").unwrap();
    let full = json!({ "id": u64::MAX.to_string(), "at": "2024-03-10T08:00:00.5Z", "state": "PAID", "discount": -3, "count": 2,
        "stops": [{ "city": "Oslo" }], "notes": { "7": "x" }, "label": "", "parent": { "count": 1 } });
    [full, json!({ "id": "2", "at": "2024-03-11T00:00:00Z" })]
        .map(|it: Value| DynamicMessage::deserialize(order.clone(), it).unwrap().encode_to_vec())
}

#[test]
#[ignore = "needs servers"]
fn messages_and_files_are_read_by_a_descriptor_set_or_a_schema_file() {
    let (scratch, topic) = (Scratch::new(), Topic::create("protobuf", 1));
    let orders = orders(&scratch);
    scratch.write(
        "orders.bin",
        orders.iter().flat_map(|order| [vec![order.len() as u8], order.clone()]).flatten().collect::<Vec<_>>(),
    );
    topic.produce(orders.into_iter().chain([vec![0x32, 0xFF, 0xFF, 0xFF, 0xFF, 0x0F]]));
    let (by_set, by_text) = (HiveTable::named(4, "protobuf"), HiveTable::named(2, "protobuf"));
    let flags =
        format!("{} --input protobuf --schema order.desc --time-field at {}", from_topic(&topic), by_set.new_flags());
    scratch
        .run(&format!("load {flags}"))
        .exits(2)
        .says("--proto-message must name one of its messages: shop.Other, shop.Orders");
    scratch.load(&format!("{flags} --proto-message shop.Orders.Order"));
    scratch.load(&format!(
        "--file orders.bin --input protobuf --schema protos/order.proto --proto-message Order --time-field at {}",
        by_text.new_flags()
    ));
    assert_eq!([by_set.ask("select * from $t"), by_text.ask("select * from $t")], [ROWS; 2]);
    assert_each_has(&scratch.reasons(&by_set.flags()), &["not Protobuf of its schema"]);
}

#[test]
#[ignore = "needs servers"]
fn the_registry_gives_a_schema_with_its_imports_and_the_frame_picks_the_message() {
    let (scratch, topic, table, subject) =
        (Scratch::new(), Topic::create("protobuf", 1), HiveTable::named(4, "protobuf"), unique_name("place"));
    register(&subject, "PROTOBUF", PLACE, &[]);
    let id = register(
        &unique_name("order"),
        "PROTOBUF",
        &format!("{ORDER} message {} {{}}", unique_name("m")),
        &[("geo/place.proto", &subject)],
    );
    topic.produce(
        orders(&scratch)
            .map(|order| framed(id, [&[4, 2, 0], &order[..]].concat()))
            .into_iter()
            .chain([framed(id, [2, 18])]),
    );
    scratch.load(&format!(
        "{} --schema-registry {} --time-field at {}",
        from_topic(&topic),
        Stack::shared().registry(),
        table.new_flags()
    ));
    assert_eq!(table.ask("select * from $t"), ROWS);
    assert_each_has(&scratch.reasons(&table.flags()), &["no message at [9]"]);
}

#[test]
fn a_message_that_unfolds_far_beyond_its_size_is_a_reject() {
    let (scratch, fields) = (Scratch::new(), String::from_iter((1..=200).map(|at| format!("int64 f{at} = {at};"))));
    scratch.write(
        "s.proto",
        format!(r#"syntax = "proto3"; message M {{ message Wide {{ {fields} }} repeated Wide w = 1; }}"#),
    );
    let mut file = Vec::new();
    for count in [1, 10_000] {
        prost::encode_length_delimiter(2 * count, &mut file).unwrap();
        file.extend([0x0A, 0].repeat(count));
    }
    scratch.write("t.bin", file);
    let report =
        scratch.load("--file t.bin --table t --input protobuf --schema s.proto --proto-message M --partition-by none");
    assert_eq!(report["rows"], 1);
    assert_each_has(&scratch.reasons("--table t"), &["far more values"]);
}

#[test]
#[ignore = "needs servers"]
fn what_confluents_serializer_sent_is_read_as_the_messages_that_it_was_given() {
    let (scratch, topic) = (Scratch::new(), Topic::create("protobuf", 1));
    let recorded: Value = serde_json::from_str(include_str!("../fixtures/protobuf/confluent.json")).unwrap();
    let id = register(&format!("{}-value", topic.name), "PROTOBUF", recorded["schema"].as_str().unwrap(), &[]);
    let sent: Vec<Vec<u8>> = serde_json::from_value(recorded["after_the_id"].clone()).unwrap();
    topic.produce(sent.iter().map(|message| framed(id, message)));
    scratch.write("shop.proto", include_str!("../fixtures/protobuf/shop.proto"));
    scratch.write("shop.desc", protox::compile(["shop.proto"], [scratch.path("")]).unwrap().encode_to_vec());
    let sources = [
        format!("--schema-registry {}", Stack::shared().registry()),
        "--framing confluent --schema shop.desc".into(),
        "--framing confluent --schema shop.proto --proto-message Added".into(),
    ];
    for (source, table) in sources.iter().zip(["a", "b", "c"]) {
        scratch.load(&format!("{} {source} --table {table} --partition-by none", from_topic(&topic)));
        let values = scratch.rows(table).into_iter().map(|row| json!([row["sku"], row["reason"]]));
        assert_eq!(Value::from_iter(values), json!([["A-1", null], [null, "sold out"]]), "{source}");
    }
}

#[test]
fn fields_that_the_schema_lacks_are_rescued_unless_they_could_be_private() {
    let scratch = Scratch::new();
    scratch.write(
        "s.proto",
        r#"syntax = "proto3"; message M { repeated I items = 1; M next = 2; int32 card = 3; message I { int32 n = 1; } }"#,
    );
    // The field 9 is 5 in the second item, 6 in `next`, and 7 at the top.
    scratch.write("t.bin", [14, 10, 0, 10, 4, 8, 1, 72, 5, 18, 2, 72, 6, 72, 7]);
    let load = |table: &str, flags: &str| {
        scratch.load(&format!(
            "--file t.bin --input protobuf --schema s.proto --partition-by none --table {table} {flags}"
        ));
        scratch.rows(table)[0]["beekeep_rescued"].clone()
    };
    assert_eq!(load("a", ""), r#"{"not_in_schema":{"$":"SAc=","$.items[1]":"SAU=","$.next":"SAY="}}"#);
    assert_eq!([load("b", "--exclude card"), load("c", "--include items")], [Value::Null, Value::Null]);
}
