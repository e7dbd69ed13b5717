use apache_avro::rabin::Rabin;
use apache_avro::types::Value;
use proptest::prelude::*;

use super::binary::{DatumError, Reader, write_long};
use super::*;
use crate::model::Column;
use crate::testing::{any_hive_type, seeded};

const NESTED: &str = r#"{"type":"record","name":"Tree","namespace":"a.b","doc":"x","fields":[
    {"name":"kind","type":{"type":"enum","name":"Kind","symbols":["A","B"]},"default":"A"},
    {"name":"hash","type":{"type":"fixed","name":"c.Hash","size":4}},
    
    {"name":"more","type":{"type":"map","values":["null","Kind",{"type":"array","items":"Tree"}]}}]}"#;

#[test]
fn fingerprints_are_those_of_another_implementation() {
    for text in [NESTED, r#""string""#, r#"{"type":"array","items":{"type":"int"}}"#] {
        let theirs = apache_avro::Schema::parse_str(text).unwrap().fingerprint::<Rabin>().bytes;
        assert_eq!(fingerprint(&Schema::parse(text.as_bytes(), []).unwrap()).to_le_bytes(), theirs[..], "{text}");
    }
}

#[test]
fn a_logical_type_has_the_fingerprint_of_its_base() {
    let of = |text: &str| fingerprint(&Schema::parse(text.as_bytes(), []).unwrap());
    assert_eq!(of(r#"{"type":"long","logicalType":"timestamp-millis"}"#), of(r#""long""#));
}

#[test]
fn names_are_found_in_references_at_any_depth() {
    let text = br#"{"type":"record","name":"Top","namespace":"a.b","fields":[{"name":"k","type":"Kind"}]}"#;
    assert!(Schema::parse(text, []).unwrap_err().contains("`Kind`, which nothing defines"));
    let schema = Schema::parse(text, [NESTED.as_bytes()]).unwrap();
    let AvroType::Record(fields) = &schema[schema.root].kind else { panic!() };
    assert_eq!(
        (&*schema[fields[0].1].name, &schema[fields[0].1].kind),
        ("a.b.Kind", &AvroType::Enum(vec!["A".into(), "B".into()]))
    );
}

#[test]
fn a_count_of_values_that_take_no_bytes_is_not_believed() {
    let (schema, mut datum) = (Schema::parse(br#"{"type":"array","items":"null"}"#, []).unwrap(), Vec::new());
    write_long(i64::MAX, &mut datum);
    assert!(matches!(Reader::new(&datum).skip(&schema, schema.root, 0), Err(DatumError::Has(_))));
    let endless = Schema::parse(br#"{"type":"record","name":"R","fields":[{"name":"r","type":"R"}]}"#, []).unwrap();
    assert!(Reader::new(&[]).skip(&endless, endless.root, 0).is_err());
}

fn container(codec: apache_avro::Codec) -> Vec<u8> {
    let schema = apache_avro::Schema::parse_str(r#""string""#).unwrap();
    let mut writer = apache_avro::Writer::with_codec(&schema, Vec::new(), codec).unwrap();
    (0..50).for_each(|number| _ = writer.append_value(Value::String(number.to_string().repeat(9))).unwrap());
    writer.into_inner().unwrap()
}

#[test]
fn a_block_that_unpacks_past_the_limit_is_refused() {
    let file = container(apache_avro::Codec::Deflate(Default::default()));
    let header = Header::read(&file).unwrap();
    let block = header.block(&file[header.length..], 1000).unwrap();
    assert_eq!((block.count(), &block.content[block.record(1)]), (50, &b"\x12111111111"[..]));
    assert_eq!(header.block(&file[header.length..], 500).err(), Some(ContainerError::TooLong));
    assert_eq!(header.block(&file[header.length..file.len() - 1], 1000).err(), Some(ContainerError::Incomplete));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn longs_are_read_back(number: i64) {
        let mut bytes = Vec::new();
        write_long(number, &mut bytes);
        let mut reader = Reader::new(&bytes);
        prop_assert_eq!((reader.long(), reader.rest), (Ok(number), &[][..]));
    }

    #[test]
    fn a_changed_byte_never_changes_a_count_unnoticed(at in 0usize..600, byte: u8) {
        let mut file = container(apache_avro::Codec::Null);
        file[at] = byte;
        if let Ok(header) = Header::read(&file) && let Ok(block) = header.block(&file[header.length..], 1 << 20) {
            prop_assert_eq!(block.count(), 50);
        }
    }

    #[test]
    fn the_schema_for_columns_is_valid_and_stands_for_them(hive_type in any_hive_type()) {
        let columns = [Column::new("v", hive_type)];
        if let Ok(text) = schema_for(&columns) {
            prop_assert!(apache_avro::Schema::parse_str(&text).is_ok());
            prop_assert!(crate::evolution::has_grown_from(&columns_in_hive(&text).unwrap(), &columns));
        }
    }
}
