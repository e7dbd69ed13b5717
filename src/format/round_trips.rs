//! Avro and delimited text, read back by other means than those that wrote them.

use proptest::prelude::*;

use super::readback::{self, gunzip};
use super::samples::{Datum, Sampler, packed_rows, write};
use super::{Delimited, RowCheck, check_columns};
use crate::model::{Column, Delimiters, Dialect, Encoding, FileFormat, HiveType};
use crate::testing::{any_hive_type, seeded};

fn holds(value: &apache_avro::types::Value, datum: &Datum) -> bool {
    use apache_avro::types::Value::*;
    let all = |values: Vec<_>, data: &[Datum]| {
        values.len() == data.len() && values.into_iter().zip(data).all(|(value, datum)| holds(value, datum))
    };
    match (value, datum) {
        (Union(_, inner), _) => holds(inner, datum),
        (Null, Datum::Null) => true,
        (Boolean(flag), Datum::Integer(number)) => i128::from(*flag) == *number,
        (Int(value) | Date(value), Datum::Integer(number)) => i128::from(*value) == *number,
        (Long(value), Datum::Integer(number)) => i128::from(*value) == *number,
        (Decimal(value), Datum::Integer(number)) => crate::number::unscaled(&Vec::try_from(value).unwrap()) == *number,
        (Float(value), _) => Datum::float(*value) == *datum,
        (Double(value), _) => Datum::float(*value) == *datum,
        (TimestampMillis(millis), Datum::Time(nanos)) => i128::from(*millis) == nanos.div_euclid(1_000_000),
        (String(text), Datum::Bytes(bytes)) => text.as_bytes() == bytes,
        (Bytes(value), Datum::Bytes(bytes)) => value == bytes,
        (Array(items), Datum::Array(data)) => all(items.iter().collect(), data),
        (Record(fields), Datum::Struct(data)) => all(fields.iter().map(|(_, value)| value).collect(), data),
        (Map(entries), Datum::Map(data)) => {
            entries.len() == data.len() && entries.iter().all(|(key, value)| holds(value, &data[&Datum::text(key)]))
        }
        _ => false,
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn another_avro_reader_gets_the_rows(hive_type in any_hive_type(), seed: u64) {
        let (columns, mut sampler) = ([Column::new("v", hive_type), Column::new("n", HiveType::Int)], Sampler::new(seed));
        if check_columns(&FileFormat::Avro.into(), &columns).is_ok() {
            let rows = sampler.rows(&columns, 20);
            let (file, _) = write(FileFormat::Avro, 1 << 20, &[(&columns, &rows[..5]), (&columns, &rows[5..])]);
            let read = Vec::from_iter(apache_avro::Reader::new(&file[..]).unwrap().map(Result::unwrap));
            prop_assert!(read.len() == rows.len() && read.iter().zip(&rows).all(|(value, row)| holds(value, row)));
        }
    }

    #[test]
    fn text_holds_each_row_that_it_takes_in_one_line(hive_type in any_hive_type(), seed: u64, is_escaped: bool) {
        let (columns, mut sampler) = ([Column::new("v", hive_type), Column::new("n", HiveType::Int)], Sampler::new(seed));
        let delimiters = Delimiters { field: b'\t', item: b',', escape: is_escaped.then_some(b'\\'), escapes_line_ends: true, ..Delimiters::default() };
        let encoding = Encoding { dialect: Dialect::Delimited(delimiters.clone()), ..FileFormat::Text.into() };
        let mut check = RowCheck::new(&encoding, &columns, true).unwrap();
        let mut rows = sampler.rows(&columns, 20);
        rows.retain(|row| check.check(&packed_rows(&columns, std::slice::from_ref(row))).is_ok());
        if !rows.is_empty() {
            let (mut json, reader) = (crate::format::gzip::Members::new(), Delimited::new(&columns, delimiters).unwrap());
            for line in gunzip(&write(encoding, 1 << 20, &[(&columns, &rows)]).0).split_terminator('\n') {
                reader.to_json(line.as_bytes(), &mut json.text);
                json.text.push(b'\n');
            }
            let mut file = Vec::new();
            json.compress(&mut file);
            prop_assert_eq!(readback::rows(FileFormat::Json, &file, &columns), rows);
        }
    }
}
