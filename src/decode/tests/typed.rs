//! Records of formats other than JSON.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::Load;
use crate::decode::reference::decode_as;
use crate::decode::typed::decimal_text;
use crate::model::{Column, CsvLayout, Decoding, Framing, Layout};

const SCHEMA: &str = r#"{"type":"record","name":"R","fields":[
    {"name":"a","type":["null","long","string"]},
    {"name":"d","type":{"type":"bytes","logicalType":"decimal","precision":5,"scale":2}},
    {"name":"t","type":{"type":"long","logicalType":"timestamp-micros"}},
    {"name":"m","type":{"type":"map","values":{"type":"array","items":["null","R"]}}}]}"#;

fn csv(columns: &str, line: &str) -> Result<Value, String> {
    let columns = Column::parse_list(columns).unwrap();
    let names = columns.iter().map(|column| column.name.clone()).collect();
    let layout = CsvLayout { delimiter: b';', names, decimal_mark: Some(b','), ..CsvLayout::default() };
    decode_as(Layout::Csv(layout), &columns, line.as_bytes())
}

#[test]
fn cells_fit_their_columns_exactly_or_not_at_all() {
    assert_eq!(
        csv("a int, b decimal(6,2), c boolean, d string", r#"1.234;(0,05);Y;"""#),
        Ok(json!({"a": 1234, "b": "-5", "c": true, "d": ""}))
    );
    assert_eq!(csv("a int, b string, c string, d date", r"NULL;NULL;\N;"), Ok(json!({"b": "NULL"})));
    for line in ["1.5;1", "1,5;1", "1;0,001"] {
        assert!(csv("a int, b decimal(6,2)", line).unwrap_err().contains("does not fit"), "{line}");
    }
}

#[test]
fn avro_values_are_converted_exactly_or_not_at_all() {
    let layout = || Layout::Avro { schema: SCHEMA.into() };
    let avro = |columns| decode_as(layout(), &Column::parse_list(columns).unwrap(), &[2, 14, 2, 0xFB, 2, 0]);
    assert_eq!(
        avro("a string, d decimal(12,4), t timestamp, m map<string,string>"),
        Ok(json!({"a": r#"{"long":7}"#, "d": "-500", "t": "1970-01-01 00:00:00.000001", "m": {}}))
    );
    assert_eq!(avro("a struct<long:tinyint>, d double"), Ok(json!({"a": {"long": 7}, "d": -0.05})));
    for columns in ["d decimal(5,1)", "d int", "t date", "m array<int>"] {
        assert!(avro(columns).unwrap_err().contains("does not fit"), "{columns}");
    }
}

#[test]
fn a_decimal_of_any_length_is_spelled_exactly() {
    for (bytes, scale, expected) in [
        (&[][..], 0, "0"),
        (&[0xFB], 2, "-0.05"),
        (&[0x80, 0], -3, "-32768e3"),
        (&[&[1][..], &[0; 16]].concat(), 1, "34028236692093846346337460743176821145.6"),
    ] {
        assert_eq!(decimal_text(bytes, scale).as_deref(), Some(expected));
    }
    assert_eq!(decimal_text(&[1; 1025], 0), None);
}

#[test]
fn connects_maps_are_objects_or_pairs_and_what_its_schema_lacks_is_rescued() {
    let map = |name, keys| json!({"field": name, "type": "map", "keys": {"type": keys}, "values": {"type": "int8"}});
    let list = json!({"field": "l", "type": "array", "items": {"type": "struct", "fields": [map("m", "int32")]}});
    let schema = json!({"type": "struct", "fields": [map("s", "string"), list]});
    let load = |payload: &str| {
        let given = Decoding { framing: Some(Framing::Connect), ..Decoding::default() };
        Load::of_message(format!(r#"{{"schema":{schema},"payload":{payload}}}"#), given)
    };
    let whole = load(r#"{"s":{ "a\n" : 1 },"l":[null, {"m":[[7,2], [8,null]],"x":[3]}],"y":null}"#);
    assert_eq!(whole.run().unwrap().0, json!({"s": {"a\n": 1}, "l": [null, {"m": {"7": 2, "8": null}}]}));
    assert_eq!(whole.rescued("l string"), r#"{"not_in_schema":{"$.l[1].x":[3]},"s":{"a\n":1}}"#);
    for payload in [r#"{"s":[["a"]]}"#, r#"{"s":[["a",1,2]]}"#, r#"{"s":[1]}"#, r#"{"s":{"a":300}}"#] {
        assert!(load(payload).run().unwrap_err().ends_with("does not fit its schema"), "{payload}");
    }
    assert!(load(r#"{"s":{},"s":{"a":1}}"#).run().unwrap_err().ends_with("`s` has two values"));
}

#[test]
fn a_short_schema_that_stands_for_millions_of_fields_is_refused() {
    let record = |level: usize, inner: Value| {
        let again = if level == 0 { json!("int") } else { json!(format!("R{}", level - 1)) };
        let fields = [inner, again.clone(), again]
            .into_iter()
            .zip(["a", "b", "c"])
            .map(|(it, name)| json!({"name": name, "type": it}));
        json!({"type": "record", "name": format!("R{level}"), "fields": Vec::from_iter(fields)})
    };
    let schema = (0..20).fold(json!("int"), |inner, level| record(level, inner)).to_string();
    assert_eq!(decode_as(Layout::Avro { schema }, &[], &[]), Err("it has too many fields".into()));
}

proptest! {
    #![proptest_config(crate::testing::seeded(512))]

    #[test]
    fn any_bytes_give_a_whole_row_or_a_reason(bytes in prop::collection::vec(prop_oneof![3 => 0..5u8, 1 => any::<u8>()], 0..24)) {
        let (layout, mut load) = (Layout::Avro { schema: SCHEMA.into() }, Load::of_message(&bytes, Decoding::default()));
        load.batch.layout = Some(layout.clone().into());
        let columns = load.columns();
        prop_assert_eq!(columns.len(), 4);
        prop_assert!(decode_as(layout, &columns, &bytes).map_or(true, |row| row.get("t").is_some()));
    }
}
