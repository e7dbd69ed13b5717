//! Reads files for tests with the `parquet` crate and `serde_json`, and none of the code that wrote them.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use chrono::{NaiveDate, NaiveDateTime};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde_json::value::RawValue;

use super::samples::{Datum, NANOS_PER_DAY};
use crate::model::{Column, FileFormat, HiveType};

/// Columns at the end that a file lacks are null.
pub fn rows(format: FileFormat, file: &[u8], columns: &[Column]) -> Vec<Datum> {
    if format == FileFormat::Json {
        let row_type = HiveType::Struct(columns.to_vec());
        return gunzip(file).split_terminator('\n').map(|line| from_json(line, &row_type)).collect();
    }
    let reader = parquet_reader(file);
    let mut times = exact_times(&reader);
    let rows = reader.get_row_iter(None).unwrap();
    rows.map(|row| from_row(&row.unwrap(), columns, "", &mut times)).collect()
}

pub fn gunzip(file: &[u8]) -> String {
    let mut text = String::new();
    flate2::read::MultiGzDecoder::new(file).read_to_string(&mut text).unwrap();
    text
}

pub fn parquet_reader(file: &[u8]) -> SerializedFileReader<Bytes> {
    SerializedFileReader::new(Bytes::copy_from_slice(file)).unwrap()
}

/// The values of a column chunk that are not null.
pub fn values<T: DataType>(mut column: ColumnReaderImpl<T>) -> Vec<T::T> {
    let mut values = Vec::new();
    column.read_records(usize::MAX, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut values).unwrap();
    values
}

pub fn unscaled(big_endian: &[u8]) -> i128 {
    big_endian[1..].iter().fold(big_endian[0].cast_signed().into(), |number, byte| number << 8 | i128::from(*byte))
}

/// By the path of their column, the last first. The crate's rows have only milliseconds.
type Times = BTreeMap<String, Vec<i128>>;

fn exact_times(reader: &SerializedFileReader<Bytes>) -> Times {
    let mut times = Times::new();
    for row_group in (0..reader.num_row_groups()).rev().map(|index| reader.get_row_group(index).unwrap()) {
        for (index, column) in row_group.metadata().columns().iter().enumerate() {
            if let ColumnReader::Int96ColumnReader(reader) = row_group.get_column_reader(index).unwrap() {
                let nanos = values(reader).into_iter().rev().map(|time| {
                    let [low, high, day] = [0, 1, 2].map(|word| i128::from(time.data()[word]));
                    (day - 2_440_588) * NANOS_PER_DAY + (high << 32) + low
                });
                times.entry(format!(".{}", column.column_path().string())).or_default().extend(nanos);
            }
        }
    }
    times
}

fn from_row(row: &Row, columns: &[Column], path: &str, times: &mut Times) -> Datum {
    assert!(row.len() <= columns.len());
    let fields = row.get_column_iter().zip(columns).map(|((name, field), column)| {
        assert_eq!(*name, column.name);
        from_field(field, &column.hive_type, &format!("{path}.{name}"), times)
    });
    Datum::Struct(fields.chain(std::iter::repeat(Datum::Null)).take(columns.len()).collect())
}

fn from_field(field: &Field, hive_type: &HiveType, path: &str, times: &mut Times) -> Datum {
    let mut below = |field, hive_type, step| from_field(field, hive_type, &format!("{path}.{step}"), times);
    match (field, hive_type) {
        (Field::Null, _) => Datum::Null,
        (Field::Bool(value), HiveType::Boolean) => Datum::Integer((*value).into()),
        (Field::Byte(value), HiveType::TinyInt) => Datum::Integer((*value).into()),
        (Field::Short(value), HiveType::SmallInt) => Datum::Integer((*value).into()),
        (Field::Int(value), HiveType::Int) | (Field::Date(value), HiveType::Date) => Datum::Integer((*value).into()),
        (Field::Long(value), HiveType::BigInt) => Datum::Integer((*value).into()),
        (Field::Float(value), HiveType::Float) => Datum::float(*value),
        (Field::Double(value), HiveType::Double) => Datum::float(*value),
        (Field::Decimal(value), &HiveType::Decimal { precision, scale }) => {
            assert_eq!((value.precision(), value.scale()), (precision.into(), scale.into()));
            Datum::Integer(unscaled(value.data()))
        }
        (Field::Str(text), HiveType::String | HiveType::Char(_) | HiveType::Varchar(_)) => Datum::text(text),
        (Field::Bytes(bytes), HiveType::Binary) => Datum::Bytes(bytes.data().into()),
        (Field::TimestampMillis(millis), HiveType::Timestamp) => {
            let nanos = times.get_mut(path).unwrap().pop().unwrap();
            assert_eq!(nanos.div_euclid(1_000_000), i128::from(*millis));
            Datum::Time(nanos)
        }
        (Field::ListInternal(list), HiveType::Array(element)) => {
            Datum::Array(list.elements().iter().map(|item| below(item, element, "list.element")).collect())
        }
        (Field::MapInternal(map), HiveType::Map(key_type, value_type)) => {
            let entries = map.entries().iter().map(|(key, value)| {
                (below(key, key_type, "key_value.key"), below(value, value_type, "key_value.value"))
            });
            Datum::Map(entries.collect())
        }
        (Field::Group(row), HiveType::Struct(fields)) => from_row(row, fields, path, times),
        _ => panic!("{field:?} is not {hive_type}"),
    }
}

fn from_json(json: &str, hive_type: &HiveType) -> Datum {
    let members = || serde_json::from_str::<BTreeMap<String, &RawValue>>(json).unwrap();
    match hive_type {
        _ if json == "null" => Datum::Null,
        HiveType::Array(element) => {
            let items: Vec<&RawValue> = serde_json::from_str(json).unwrap();
            Datum::Array(items.iter().map(|item| from_json(item.get(), element)).collect())
        }
        HiveType::Map(key_type, value_type) => {
            let entry =
                |(key, value): (String, &RawValue)| (from_text(&key, key_type), from_json(value.get(), value_type));
            Datum::Map(members().into_iter().map(entry).collect())
        }
        HiveType::Struct(fields) => {
            let mut members = members();
            let field =
                |field: &Column| from_json(members.remove(&field.name).map_or("null", RawValue::get), &field.hive_type);
            let values = fields.iter().map(field).collect();
            assert!(members.is_empty(), "{json}");
            Datum::Struct(values)
        }
        _ => from_text(&serde_json::from_str(json).unwrap_or_else(|_| json.to_string()), hive_type),
    }
}

fn from_text(text: &str, hive_type: &HiveType) -> Datum {
    match *hive_type {
        HiveType::Boolean => Datum::Integer(text.parse::<bool>().unwrap().into()),
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::BigInt => {
            Datum::Integer(text.parse().unwrap())
        }
        HiveType::Float => Datum::float(text.parse::<f32>().unwrap()),
        HiveType::Double => Datum::float(text.parse::<f64>().unwrap()),
        HiveType::Decimal { scale, .. } => {
            assert_eq!(text.split_once('.').map_or(0, |(_, fraction)| fraction.len()), usize::from(scale));
            Datum::Integer(text.replace('.', "").parse().unwrap())
        }
        HiveType::Binary => Datum::Bytes(BASE64_STANDARD.decode(text).unwrap()),
        HiveType::Date => Datum::Integer(text.parse::<NaiveDate>().unwrap().to_epoch_days().into()),
        HiveType::Timestamp => {
            let time = NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S%.f").unwrap().and_utc();
            Datum::Time(i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos()))
        }
        _ => Datum::text(text),
    }
}
