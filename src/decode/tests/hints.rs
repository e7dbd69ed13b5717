//! Each hint is followed as a person would, and must then load the record.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Load;
use crate::decode::reference::OneSchema;
use crate::decode::time_like_paths;
use crate::model::{Decoding, Framing, InputFormat, SchemaKind, SchemaText};

const AVRO: &str = r#"{"type":"record","name":"R","fields":[{"name":"id","type":"long"}]}"#;
const PROTOBUF: &str = "syntax = 'proto3'; message M { int64 id = 1; }";

/// With the flags that `hint` names.
fn following(hint: &str, mut load: Load) -> Load {
    let given = &mut load.inputs.given;
    for pair in Vec::from_iter(hint.split([' ', ','])).windows(2) {
        match pair {
            ["--framing", name] => given.framing = serde_json::from_value(json!(name)).unwrap(),
            ["--record-path", path] => given.record_path = Some(path.to_string()),
            ["--schema-registry", _] => given.registry = Some(vec!["http://registry".into()]),
            ["--schema", _] => given.schema = "/schema".parse().ok(),
            [flag, _] => assert!(!flag.starts_with("--"), "{hint}"),
            _ => {}
        }
    }
    load
}

fn with_schema(message: &[u8], kind: SchemaKind, schema: &str, given: Decoding) -> Load {
    let mut load = Load::of_message(message, given);
    load.inputs.schemas = Arc::new(OneSchema(Some(SchemaText::new(kind, schema.into()).into())));
    load
}

fn with_file() -> Decoding {
    Decoding { schema: "/schema".parse().ok(), ..Decoding::default() }
}

#[test]
fn the_hint_for_confluents_framing_loads_the_record() {
    let framing = |framing| Decoding { framing: Some(framing), ..Decoding::default() };
    let settings = [
        Decoding::default(),
        Decoding { exclude: Some(vec!["card".into()]), ..Decoding::default() },
        Decoding { input: Some(InputFormat::Json), ..framing(Framing::Plain) },
        framing(Framing::Connect),
    ];
    let of_schemas =
        [with_file(), framing(Framing::Confluent), Decoding { schema: with_file().schema, ..framing(Framing::Plain) }];
    for (payload, kind, schema) in [
        (&b"\x02"[..], SchemaKind::Avro, AVRO),
        (b"\x00\x08\x01", SchemaKind::Protobuf, PROTOBUF),
        (br#"{"id":1}"#, SchemaKind::Json, "{}"),
    ] {
        for given in settings.iter().chain(of_schemas.iter().filter(|_| kind != SchemaKind::Json)) {
            let load = with_schema(&[&[0, 0, 0, 0, 7], payload].concat(), kind, schema, given.clone());
            let reason = load.run().unwrap_err();
            let (_, hint) = reason.split_once("so give ").expect(&reason);
            // Either source of schemas must do.
            for choice in [hint.replace("--schema-registry URL or ", ""), hint.replace(" or --schema FILE", "")] {
                assert_eq!(following(&choice, load.clone()).run(), Ok((json!({"id": 1}), None)), "{reason}");
            }
        }
    }
}

#[test]
fn no_framing_is_suggested_where_it_would_not_help() {
    let mut line = Load::of_message(b"\0\0\0\0\x07{}", Decoding::default());
    line.batch.is_kafka = false;
    let damaged_datum = with_schema(&[0; 9], SchemaKind::Avro, AVRO, with_file());
    for load in [line, damaged_datum, Load::of_message([0, 0], Decoding::default())] {
        let reason = load.run().unwrap_err();
        assert!(!reason.contains("--"), "{reason}");
    }
}

#[test]
fn a_registry_that_lacks_the_schema_is_not_asked_for_again() {
    let registry = Some(vec!["http://registry".into()]);
    let given = Decoding { framing: Some(Framing::Plain), registry, ..Decoding::default() };
    let error = Load::of_message([2], given).decoder(&[]).err().unwrap();
    assert_eq!(error.next_step(), Some("give --schema a file, or register the subject events-value"));
}

#[test]
fn the_hints_for_debezium_load_each_change_as_a_row_with_a_time() {
    let (old, new) = (json!({"id": 1, "at": "2024-03-09"}), json!({"id": 1, "at": "2024-03-10"}));
    let changes = [("u", &old, &new), ("c", &Value::Null, &new), ("d", &new, &Value::Null)].map(
        |(op, before, after)| json!({"before": before, "after": after, "source": {"ts_ms": 1_710_028_800_000i64}, "op": op}),
    );
    let field = |name, kind| json!({"field": name, "type": kind});
    let within = |name, fields: &[Value]| json!({"field": name, "type": "struct", "fields": fields});
    let row = |name| within(name, &[field("id", "int64"), field("at", "string")]);
    let source = within("source", &[field("ts_ms", "int64")]);
    let schema = within("", &[row("before"), row("after"), source, field("op", "string")]);
    for envelope in [None, Some(Value::Null), Some(schema)] {
        let sent = |change: &Value| match &envelope {
            None => change.to_string(),
            Some(schema) => json!({"schema": schema, "payload": change}).to_string(),
        };
        let (first, load) = (sent(&changes[0]), |change| Load::of_message(sent(change), Decoding::default()));
        let hint_for = |load: &Load| load.decoder(&[]).unwrap().envelope_hint(first.as_bytes());
        let (hint, times) =
            (hint_for(&load(&changes[0])).unwrap(), time_like_paths([first.as_bytes()].into_iter(), 100));
        assert_eq!(times.len(), 2, "{times:?}");
        let (for_rows, for_changes) = hint.split_once(", and ").unwrap_or((hint, ""));
        for (change, time_field) in changes.iter().flat_map(|change| times.iter().map(move |time| (change, time))) {
            let load = following(for_rows, Load { time_field: time_field.clone(), ..load(change) });
            let (row, time) = load.run().unwrap();
            assert_eq!((&row["id"], &row["debezium_op"], time), (&json!(1), &change["op"], Some(1_710_028_800)));
            assert_eq!(hint_for(&load), None);
        }
        if !for_changes.is_empty() {
            let load = following(for_changes, Load { time_field: times[0].clone(), ..load(&changes[2]) });
            let (row, time) = load.run().unwrap();
            assert_eq!((&row["before"], time), (&new, Some(1_710_028_800)));
        }
    }
}

#[test]
fn connects_framing_is_suggested_only_for_a_whole_message() {
    let record = json!({"schema": {"type": "int64"}, "payload": 1}).to_string();
    let hint_for = |load: &Load| load.decoder(&[]).unwrap().envelope_hint(record.as_bytes());
    let load = Load::of_message(&record, Decoding::default());
    assert_eq!(following(hint_for(&load).unwrap(), load).run(), Ok((json!({"value": 1}), None)));
    let framed = Decoding { framing: Some(Framing::Confluent), ..Decoding::default() };
    assert_eq!(hint_for(&Load::of_message(format!("\0\0\0\0\x07{record}"), framed)), None);
}
