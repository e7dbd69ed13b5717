//! Which message a frame means, and that the wire is read as `prost-reflect` reads it.

use proptest::prelude::*;
use prost::Message as _;
use prost_reflect::DynamicMessage;
use serde_json::{Value, json};

use super::reader;
use super::schema::find_message;
use crate::decode::row::Context;
use crate::decode::typed::{CompiledSchema, SizeLimit, UNFOLDS};
use crate::model::row::Cursor;
use crate::model::{Limits, SchemaKind, SchemaText};
use crate::spelling::JsonShape;

fn text(source: &str) -> SchemaText {
    SchemaText::new(SchemaKind::Protobuf, source.into())
}

fn proto3(body: &str) -> SchemaText {
    text(&format!("syntax = 'proto3'; {body}"))
}

struct Schema(CompiledSchema);

impl Schema {
    /// Of its first message.
    fn new(text: &SchemaText) -> Self {
        Self(reader(text, &[0], None).unwrap())
    }

    fn read_within(&self, row_bytes: usize, payload: &[u8]) -> Result<Value, String> {
        let ((reader, hive_type), mut packed, mut json) = (&self.0, Vec::new(), Vec::new());
        reader.read(payload, SizeLimit::new(payload, row_bytes), &mut Context::default(), &mut packed)?;
        JsonShape::new(hive_type, true).write(&mut Cursor(&packed), &mut json);
        Ok(serde_json::from_str(&String::from_utf8_lossy(&json)).unwrap())
    }

    fn read(&self, payload: &[u8]) -> Result<Value, String> {
        self.read_within(usize::MAX, payload)
    }
}

#[test]
fn indexes_count_the_messages_that_the_registered_schema_declares() {
    let name = |text: &SchemaText, index, given| find_message(text, &[0, index], given).map(|it| it.name().to_owned());
    let declared = proto3(
        "message M { repeated CountsEntry counts = 1;
           message CountsEntry { option map_entry = true; string key = 1; int32 value = 2; }
           enum E { X = 0; } message A {} message B {} }",
    );
    assert_eq!([1, 2].map(|index| name(&declared, index, None).unwrap()), ["A", "B"]);
    assert!(name(&declared, 0, None).is_err() && name(&declared, 3, None).is_err());

    let normalized = proto3("message M { map<string, int32> counts = 1; message A {} message B {} }");
    assert_eq!([0, 1, 2].map(|index| name(&normalized, index, None).unwrap()), ["A", "B", "B"]);
    let source = SchemaText { is_source: true, ..normalized };
    assert!(name(&source, 1, None).unwrap_err().contains("M.A or M.B"));
    assert_eq!([Some("A"), Some("M.B")].map(|given| name(&source, 1, given).unwrap()), ["A", "B"]);
}

#[test]
fn a_public_import_passes_its_types_on_and_may_stand_for_the_schema() {
    let references = [("outer.proto", "import public 'inner.proto';"), ("inner.proto", "message A {} message B {}")];
    let references = Vec::from_iter(references.map(|(name, body)| (name.to_owned(), proto3(body).content)));
    let find = |body, index| {
        let text = SchemaText { references: references.clone(), ..proto3(body) };
        find_message(&text, &[index], None).unwrap().name().to_owned()
    };
    assert_eq!(find("import 'outer.proto'; message M { B b = 1; }", 0), "M");
    assert_eq!(find("import public 'outer.proto';", 1), "B");
}

#[test]
fn each_import_that_confluent_leaves_out_is_built_in() {
    let folders = [
        ("confluent", "meta type/decimal type/variant types/decimal"),
        (
            "google/protobuf",
            "any api descriptor duration empty field_mask source_context struct timestamp type wrappers",
        ),
        (
            "google/type",
            "calendar_period color date datetime dayofweek decimal expr fraction interval latlng localized_text money \
             month phone_number postal_address quaternion timeofday",
        ),
    ];
    let import = |(folder, stems): (&'static str, &'static str)| {
        stems.split(' ').map(move |stem| format!("import '{folder}/{stem}.proto';"))
    };
    let schema = Schema::new(&proto3(&format!(
        "{} message M {{ google.type.DateTime at = 1; google.type.PostalAddress to = 2; confluent.type.Variant v = 3
           [(confluent.field_meta).doc = 'x']; google.type.Month month = 4; }}",
        String::from_iter(folders.into_iter().flat_map(import))
    )));
    let row = schema.read(&[10, 7, 8, 24, 74, 3, 10, 1, b'Z', 18, 3, 58, 1, b'O', 26, 3, 18, 1, 0, 32, 3]).unwrap();
    assert_eq!(
        json!([
            row["at"]["year"],
            row["at"]["time_zone"]["id"],
            row["to"]["locality"],
            row["v"]["value"],
            row["month"]
        ]),
        json!([24, "Z", "O", "AA==", "MARCH"])
    );
}

#[test]
fn an_edition_says_which_absent_fields_are_null() {
    let source = include_str!("../../../tests/fixtures/protobuf/edition.proto");
    let set = include_bytes!("../../../tests/fixtures/protobuf/edition.desc");
    let error = find_message(&text(source), &[0], None).unwrap_err();
    assert!(error.contains("descriptor set"), "{error}");
    let without_default = text(&format!("// A comment.\n/* Another. */ {}", source.replace(", default = 7", "")));
    for text in [without_default, SchemaText::new(SchemaKind::DescriptorSet, set.into())] {
        let row = Schema::new(&text).read(&[27, 8, 5, 28, 32, 1, 32, 2]);
        assert_eq!(row, Ok(json!({ "a": 0, "c": { "n": 5 }, "d": [1, 2] })));
    }
    let by_default = Schema::new(&text("edition = '2023'; message M { int32 a = 1; int32 b = 2; }"));
    assert_eq!(by_default.read(&[16, 0]), Ok(json!({ "b": 0 })));
}

#[test]
fn no_bit_of_a_number_is_dropped_and_an_unknown_symbol_is_its_number() {
    let schema =
        Schema::new(&proto3("message M { int32 a = 1; uint32 b = 2; bool c = 3; E e = 4; } enum E { X = 0; }"));
    let minus_one = [&[8][..], &[0xFF; 9], &[1, 32, 9]].concat();
    assert_eq!(schema.read(&minus_one), Ok(json!({ "a": -1, "b": 0, "c": false, "e": "9" })));
    for payload in [&[8, 0x81, 0x80, 0x80, 0x80, 0x10][..], &[16, 0x81, 0x80, 0x80, 0x80, 0x10], &[24, 2]] {
        assert_eq!(
            schema.read(payload),
            Err("not Protobuf of its schema: it has a number that is too large for its field".into())
        );
    }
}

#[test]
fn many_small_values_are_read_within_the_budget_or_refused() {
    let schema = Schema::new(&proto3("message M { repeated int64 n = 1; M next = 2; repeated Wide w = 3; } message Wide {
        uint64 a = 1; uint64 b = 2; uint64 c = 3; uint64 d = 4; uint64 e = 5; uint64 f = 6; uint64 g = 7; uint64 h = 8; }"));
    let within = |number: u32, body: Vec<u8>| {
        let mut field = Vec::new();
        prost::encoding::bytes::encode(number, &body, &mut field);
        field
    };
    let read = |payload: Vec<u8>| schema.read_within(4 << 20, &payload).map(|row| row["n"].as_array().unwrap().len());
    assert_eq!(read(within(1, vec![1; 200_000])), Ok(200_000));
    assert_eq!(read(within(1, vec![1; 300_000])), Err(Limits::too_large(2 << 20)));
    assert_eq!(read(within(2, within(1, vec![1; 200_000]))), Err(Limits::too_large(2 << 20)));
    assert_eq!(read([26, 0].repeat(1000)), Err(format!("not Protobuf of its schema: {UNFOLDS}")));
}

proptest! {
    #![proptest_config(crate::testing::seeded(8))]

    /// The library settles repeats, merges and oneofs, and writes what is left once each.
    #[test]
    fn fields_in_any_order_and_number_mean_what_they_do_to_the_library(
        payloads in prop::collection::vec(prop::collection::vec(0..FIELDS.len(), 0..10), 200),
    ) {
        let text = proto3(
            "message M { sint32 a = 1; repeated int32 b = 2; I c = 3; oneof o { I d = 4; string e = 5; }
               map<int32, I> f = 6; repeated fixed32 g = 7; message I { int32 x = 1; repeated int32 y = 2; } }",
        );
        let (schema, descriptor) = (Schema::new(&text), find_message(&text, &[0], None).unwrap());
        for picks in payloads {
            let payload = Vec::from_iter(picks.iter().flat_map(|pick| FIELDS[*pick]).copied());
            let settled = DynamicMessage::decode(descriptor.clone(), &payload[..]).unwrap().encode_to_vec();
            prop_assert_eq!(schema.read(&payload).unwrap(), schema.read(&settled).unwrap());
            for length in 0..payload.len() {
                let is_whole = DynamicMessage::decode(descriptor.clone(), &payload[..length]).is_ok();
                prop_assert_eq!(schema.read(&payload[..length]).is_ok(), is_whole);
            }
        }
    }
}

const FIELDS: [&[u8]; 15] = [
    &[8, 1],
    &[8, 4],
    &[16, 7],
    &[18, 2, 8, 9],
    &[26, 2, 8, 1],
    &[26, 2, 16, 2],
    &[26, 0],
    &[34, 2, 8, 3],
    &[34, 2, 16, 4],
    &[42, 1, b'e'],
    &[50, 6, 8, 1, 18, 2, 8, 5],
    &[50, 2, 8, 1],
    &[50, 8, 18, 2, 16, 6, 18, 2, 16, 7],
    &[61, 1, 0, 0, 0],
    &[58, 4, 2, 0, 0, 0],
];
