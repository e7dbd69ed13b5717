use std::io::Read;

use proptest::collection::vec;
use proptest::prelude::*;
use thrift::protocol::{TMessageIdentifier, TMessageType};

use super::*;

fn any_encoding() -> impl Strategy<Value = Encoding> {
    any::<(bool, bool)>().prop_map(|(framed, compact)| Encoding { framed, compact })
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        any::<bool>().prop_map(Value::Bool),
        any::<i8>().prop_map(Value::I8),
        any::<i16>().prop_map(Value::I16),
        any::<i32>().prop_map(Value::I32),
        any::<i64>().prop_map(Value::I64),
        any::<u64>().prop_map(Value::Double),
        vec(any::<u8>(), 0..9).prop_map(Value::Bytes),
    ];
    scalar.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            vec((-9..200i16, inner.clone()), 0..4).prop_map(Value::Struct),
            (inner.clone(), 0..17usize).prop_map(|(one, count)| Value::List(one.thrift_type(), vec![one; count])),
            inner.clone().prop_map(|one| Value::Set(one.thrift_type(), vec![one])),
            (inner.clone(), inner).prop_map(|pair| Value::Map(pair.0.thrift_type(), pair.1.thrift_type(), vec![pair])),
        ]
    })
}

fn header() -> TMessageIdentifier {
    TMessageIdentifier::new("m", TMessageType::Reply, 7)
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn fields_that_we_do_not_know_come_back(encoding in any_encoding(), outer in any_value(), inner in any_value()) {
        let mut table = Table { name: "t".into(), unknown: vec![(99, outer)], ..Table::default() };
        table.storage.serde.unknown = vec![(7, inner)];
        let bytes = encoding.encode(&header(), &vec![(RESULT, table.clone().into_value())]).unwrap();
        let (read_header, mut fields) = encoding.read(&bytes[..]).unwrap();
        prop_assert_eq!((read_header, take_field(&mut fields, RESULT)), (header(), Some(Some(table))));
    }

    #[test]
    fn a_cut_message_is_an_error_and_a_damaged_one_no_panic(
        encoding in any_encoding(), value in any_value(), place: prop::sample::Index, byte: u8,
    ) {
        let mut bytes = encoding.encode(&header(), &vec![(RESULT, value)]).unwrap();
        let place = place.index(bytes.len());
        prop_assert!(encoding.read(&bytes[..place]).is_err());
        bytes[place] = byte;
        let _ = encoding.read(&bytes[..]);
    }
}

#[test]
fn a_huge_length_or_depth_is_refused_before_its_content_is_awaited() {
    let (binary, compact) = (b"\x80\x01\0\x02\0\0\0\x01m\0\0\0\x07", b"\x82\x41\x07\x01m");
    let plain = Encoding::default();
    for (encoding, start, rest) in [
        (plain, &binary[..4], &b"\x7f\xff\xff\xff"[..]),
        (plain, binary, b"\x0b\0\0\x7f\xff\xff\xff"),
        (plain, binary, b"\x0b\0\0\xff\xff\xff\xff"),
        (plain, binary, b"\x0f\0\0\x02\x05\0\0\0"),
        (plain, binary, b"\x0f\0\0\x0c\xff\xff\xff\xff"),
        (plain, binary, b"\x0d\0\0\x0b\x0b\x7f\xff\xff\xff"),
        (plain, binary, &b"\x0c\0\x01".repeat(40)),
        (Encoding { compact: true, ..plain }, compact, b"\x18\xff\xff\xff\xff\x07"),
        (Encoding { compact: true, ..plain }, compact, b"\x19\xfc\xff\xff\xff\xff\x07"),
        (Encoding { framed: true, ..plain }, b"", b"\x7f\xff\xff\xff"),
    ] {
        let error = encoding.read(start.chain(rest)).unwrap_err();
        assert!(matches!(error, thrift::Error::Protocol(_)), "{rest:?}: {error:?}");
    }
}
