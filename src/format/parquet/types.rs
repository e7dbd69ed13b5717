//! Parquet types, as any writer spells them, as Hive types.

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::Type;

use crate::model::{Column, HiveType, MAX_TYPE_DEPTH};

/// A group that stands for an array or a map.
pub struct Items<'a> {
    pub key: Option<&'a Type>,
    pub value: &'a Type,
}

pub fn repetition(field: &Type) -> Repetition {
    field.get_basic_info().repetition()
}

/// None for a struct.
pub fn items(group: &Type) -> Option<Items<'_>> {
    let [repeated] = group.get_fields() else { return None };
    if repetition(repeated) != Repetition::REPEATED {
        return None;
    }
    let inner = if repeated.is_group() { repeated.get_fields() } else { &[] };
    let is_element = repeated.name() == "array" || repeated.name().ends_with("_tuple");
    match (group.get_basic_info().converted_type(), inner) {
        (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [key, value]) => Some(Items { key: Some(key), value }),
        (ConvertedType::LIST, [value]) if !is_element => Some(Items { key: None, value }),
        // Early writers have no level between a list and its elements.
        (ConvertedType::LIST, _) => Some(Items { key: None, value: repeated }),
        _ => None,
    }
}

pub fn hive_type(field: &Type, depth: usize) -> Option<HiveType> {
    if field.is_primitive() {
        return primitive(field);
    }
    let inner = |field| hive_type(field, depth + 1);
    Some(match items(field) {
        _ if depth >= MAX_TYPE_DEPTH => return None,
        Some(Items { key: Some(key), value }) => HiveType::Map(inner(key)?.into(), inner(value)?.into()),
        Some(Items { key: None, value }) => HiveType::Array(inner(value)?.into()),
        None => {
            let fields = field.get_fields().iter().map(|it| Some(Column::new(it.name().to_lowercase(), inner(it)?)));
            HiveType::Struct(fields.collect::<Option<_>>()?)
        }
    })
}

/// How many units of an INT64 timestamp make a second.
pub fn units_a_second(field: &Type) -> Option<i64> {
    match (field.get_basic_info().converted_type(), field.get_basic_info().logical_type_ref()) {
        (ConvertedType::TIMESTAMP_MILLIS, _) => Some(1000),
        (ConvertedType::TIMESTAMP_MICROS, _) => Some(1_000_000),
        (_, Some(LogicalType::Timestamp(timestamp))) => Some(match timestamp.unit {
            TimeUnit::MILLIS => 1000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => 1_000_000_000,
        }),
        _ => None,
    }
}

fn primitive(field: &Type) -> Option<HiveType> {
    use ConvertedType::*;
    Some(match (field.get_physical_type(), field.get_basic_info().converted_type()) {
        (_, DECIMAL) => {
            let precision = u8::try_from(field.get_precision()).ok().filter(|precision| *precision <= 38)?;
            HiveType::Decimal { precision, scale: field.get_scale().try_into().ok()? }
        }
        (Physical::BOOLEAN, _) => HiveType::Boolean,
        (Physical::INT32, INT_8) => HiveType::TinyInt,
        (Physical::INT32, INT_16) => HiveType::SmallInt,
        (Physical::INT32, INT_32 | NONE) => HiveType::Int,
        (Physical::INT32, DATE) => HiveType::Date,
        (Physical::INT64, _) if units_a_second(field).is_some() => HiveType::Timestamp,
        (Physical::INT64, INT_64 | NONE) => HiveType::BigInt,
        (Physical::INT96, _) => HiveType::Timestamp,
        (Physical::FLOAT, _) => HiveType::Float,
        (Physical::DOUBLE, _) => HiveType::Double,
        (Physical::BYTE_ARRAY, UTF8 | ENUM | JSON) => HiveType::String,
        (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, NONE) => HiveType::Binary,
        _ => return None,
    })
}

/// Whether Hive reads values stored as one primitive type in a column of the other, with no loss.
pub fn reads_as(stored: &HiveType, wanted: &HiveType) -> bool {
    use HiveType::*;
    match (stored, wanted) {
        // Hive 2.3 stores small integers with no mark of their width.
        (Int, TinyInt | SmallInt) | (String | Binary, String | Varchar(_) | Char(_) | Binary) => true,
        _ => wanted.covers(stored),
    }
}
