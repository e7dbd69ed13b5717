//! Hive types as Parquet types. The crate adds the converted type of each logical type, which Hive before 4 needs.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};

use crate::model::{Column, HiveType, TimestampStorage};

pub fn describe(columns: &[Column], times: TimestampStorage) -> Result<SchemaDescPtr> {
    let root = Type::group_type_builder("hive_schema").with_fields(fields(columns, times)?).build()?;
    Ok(Arc::new(SchemaDescriptor::new(Arc::new(root))))
}

/// The fewest bytes that hold every number of this many digits, with its sign.
pub fn decimal_width(precision: u8) -> usize {
    let largest = 10u128.pow(precision.into()) - 1;
    (largest.ilog2() as usize + 2).div_ceil(8)
}

fn fields(columns: &[Column], times: TimestampStorage) -> Result<Vec<TypePtr>> {
    columns.iter().map(|column| field(&column.name, &column.hive_type, Repetition::OPTIONAL, times)).collect()
}

fn field(name: &str, hive_type: &HiveType, repetition: Repetition, times: TimestampStorage) -> Result<TypePtr> {
    let (logical, children) = match hive_type {
        HiveType::Struct(columns) => (None, fields(columns, times)?),
        HiveType::Array(element) => {
            let item = vec![field("element", element, Repetition::OPTIONAL, times)?];
            (Some(LogicalType::List), vec![group("list", Repetition::REPEATED, None, item)?])
        }
        HiveType::Map(key, value) => {
            let entry = vec![
                field("key", key, Repetition::REQUIRED, times)?,
                field("value", value, Repetition::OPTIONAL, times)?,
            ];
            (Some(LogicalType::Map), vec![group("key_value", Repetition::REPEATED, None, entry)?])
        }
        _ => return primitive(name, hive_type, repetition, times),
    };
    group(name, repetition, logical, children)
}

fn group(name: &str, repetition: Repetition, logical: Option<LogicalType>, fields: Vec<TypePtr>) -> Result<TypePtr> {
    let builder = Type::group_type_builder(name).with_repetition(repetition).with_logical_type(logical);
    builder.with_fields(fields).build().map(Arc::new)
}

fn primitive(name: &str, hive_type: &HiveType, repetition: Repetition, times: TimestampStorage) -> Result<TypePtr> {
    let of = |physical, logical| Type::primitive_type_builder(name, physical).with_logical_type(logical);
    // Hive 4 would show an instant in its own zone.
    let wall_clock = |unit| of(Physical::INT64, Some(LogicalType::timestamp(false, unit)));
    let builder = match *hive_type {
        HiveType::Boolean => of(Physical::BOOLEAN, None),
        HiveType::TinyInt => of(Physical::INT32, Some(LogicalType::integer(8, true))),
        HiveType::SmallInt => of(Physical::INT32, Some(LogicalType::integer(16, true))),
        HiveType::Int => of(Physical::INT32, None),
        HiveType::BigInt => of(Physical::INT64, None),
        HiveType::Float => of(Physical::FLOAT, None),
        HiveType::Double => of(Physical::DOUBLE, None),
        HiveType::Binary => of(Physical::BYTE_ARRAY, None),
        HiveType::Date => of(Physical::INT32, Some(LogicalType::Date)),

        HiveType::Timestamp => match times {
            TimestampStorage::Int96 => of(Physical::INT96, None),
            TimestampStorage::Millis => wall_clock(TimeUnit::MILLIS),
            TimestampStorage::Micros => wall_clock(TimeUnit::MICROS),
            TimestampStorage::Nanos => wall_clock(TimeUnit::NANOS),
        },
        // Hive before 4 reads no decimals held in integers.
        HiveType::Decimal { precision, scale } => {
            of(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale.into(), precision.into())))
                .with_length(decimal_width(precision) as i32)
                .with_precision(precision.into())
                .with_scale(scale.into())
        }
        _ => of(Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    builder.with_repetition(repetition).build().map(Arc::new)
}
