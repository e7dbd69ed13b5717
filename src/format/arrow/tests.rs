use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array, Int32Array, Int64Array};
use arrow::datatypes::TimeUnit;
use proptest::prelude::*;

use super::{Packer, Shape, record_batch};
use crate::error::Result;
use crate::format::samples::{Datum, Sampler, columns, packed_rows, unpacked_rows};
use crate::model::row::Cursor;
use crate::model::{Column, HiveType};
use crate::testing::{any_hive_type, seeded};

fn shape(hive_type: &HiveType) -> Shape {
    match hive_type {
        HiveType::Array(item) => Shape::Array(shape(item).into()),
        HiveType::Map(key, item) => Shape::Map(shape(key).into(), shape(item).into()),
        HiveType::Struct(fields) => Shape::Struct((0..).zip(fields.iter().map(|it| shape(&it.hive_type))).collect()),
        primitive => Shape::Primitive(primitive.clone()),
    }
}

fn pack(hive_type: &HiveType, array: ArrayRef) -> Result<Vec<u8>> {
    let (rows, mut out) = (array.len(), Vec::new());
    let mut packer = Packer::new(&[(0, shape(hive_type))], [Ok(array)].into_iter(), rows)?;
    while !packer.is_done() {
        packer.step(&mut out)?;
    }
    Ok(out)
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_value_comes_back_from_arrow(hive_type in any_hive_type(), seed: u64) {
        let (columns, mut sampler) = ([Column::new("v", hive_type.clone())], Sampler::new(seed).in_microseconds());
        let rows = sampler.rows(&columns, 100);
        let batch = record_batch(&columns, &mut Cursor(&packed_rows(&columns, &rows)), TimeUnit::Microsecond).unwrap();
        batch.column(0).to_data().validate_full().unwrap();
        prop_assert_eq!(unpacked_rows(&columns, &pack(&hive_type, batch.column(0).clone()).unwrap()), rows);
    }
}

#[test]
fn a_value_that_its_column_cannot_hold_is_an_error() {
    let arrays: [(_, ArrayRef); 4] = [
        ("tinyint", Arc::new(Int32Array::from(vec![127, 128]))),
        ("date", Arc::new(Int64Array::from(vec![0, 1 << 31]))),
        ("decimal(2,0)", Arc::new(Decimal128Array::from(vec![-99, -100]))),
        ("timestamp", Arc::new(Decimal128Array::from(vec![0, 1 << 90]).with_precision_and_scale(38, 9).unwrap())),
    ];
    for (name, array) in arrays {
        let hive_type = name.parse().unwrap();
        assert!(pack(&hive_type, array.slice(0, 1)).is_ok() && pack(&hive_type, array).is_err(), "{name}");
    }
}

#[test]
fn a_value_that_arrow_cannot_hold_is_an_error() {
    for (list, value, unit, problem) in [
        ("v timestamp", Datum::Time(1), TimeUnit::Microsecond, "would drop"),
        ("v timestamp", Datum::Time(1 << 63), TimeUnit::Nanosecond, "1677 to 2262"),
        ("v string", Datum::Bytes(vec![0xff]), TimeUnit::Second, "Arrow cannot hold"),
    ] {
        let rows = packed_rows(&columns(list), &[Datum::Struct(vec![value])]);
        let error = record_batch(&columns(list), &mut Cursor(&rows), unit).unwrap_err();
        assert!(error.message().starts_with("`v`") && error.message().contains(problem), "{error}");
    }
}
