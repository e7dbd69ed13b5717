//! Reads packed rows back, and holds the decoder to what serde_json reads. Tests and fuzzing share it.
#![allow(clippy::unwrap_used, clippy::panic)]

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::DateTime;
use serde_json::{Map, Value, json};

use crate::decode::infer::Inference;
use crate::decode::{Decoder, Inputs};
use crate::model::row::{Cursor, END_OF_ITEMS, NULL, VALUE};
use crate::model::{Batch, Column, HiveType, Limits, Partitioning, Record, SECONDS_PER_DAY, Zone, valid_name};
use crate::model::{Decoding, Layout, SchemaKey, SchemaText, Schemas};

/// The deepest nesting that serde_json reads.
const SERDE_DEPTH: usize = 127;

/// The records as the lines of a file.
pub fn batch_of(records: &[impl AsRef<[u8]>]) -> Batch {
    let mut batch = Batch { source: "events".into(), ..Batch::default() };
    for (record, offset) in records.iter().zip(1..) {
        let value = batch.keep(record.as_ref());
        batch.records.push(Record { value, source_partition: 0, offset, timestamp: None });
    }
    batch
}

pub fn unpartitioned() -> Partitioning {
    Partitioning { keys: Vec::new(), time_field: "ts".into(), time_format: None, zone: Zone::UTC }
}

/// Has this schema for every record, once the settings name a source of schemas.
pub struct OneSchema(pub Option<Arc<SchemaText>>);

impl Schemas for OneSchema {
    fn find(&self, decoding: &Decoding, _: &str, _: SchemaKey) -> crate::error::Result<Option<Arc<SchemaText>>> {
        Ok(self.0.clone().filter(|_| decoding.schema.is_some() || decoding.has_registry()))
    }
}

pub fn no_inputs() -> Inputs {
    Inputs {
        given: Decoding::default(),
        remembered: Default::default(),
        schemas: Arc::new(OneSchema(None)),
        program: Default::default(),
        row_bytes: usize::MAX,
        guards: None,
    }
}

/// What one decoder makes of each record in turn.
pub fn decode_all(columns: &[Column], depth: usize, batch: &Batch) -> Vec<Result<Value, String>> {
    let mut decoder = Decoder::new(columns, &unpartitioned(), false, depth).unwrap();
    decoder.prepare(batch, &no_inputs()).unwrap();
    let decode = |index| {
        let mut row = Vec::new();
        decoder.decode(batch, index, &mut row).map(|()| unpack(&row, columns))
    };
    (0..batch.records.len()).map(decode).collect()
}

/// Decodes a record of a file that has this layout.
pub fn decode_as(layout: Layout, columns: &[Column], record: &[u8]) -> Result<Value, String> {
    decode_all(columns, 100, &Batch { layout: Some(layout.into()), ..batch_of(&[record]) }).remove(0)
}

/// One whole packed row as an object without its nulls. Decimals are unscaled, and like times and bytes are text.
pub fn unpack(row: &[u8], columns: &[Column]) -> Value {
    let mut row = Cursor(row);
    let object = unpack_fields(&mut row, columns);
    assert!(row.0.is_empty(), "bytes follow the row");
    object
}

fn unpack_fields(row: &mut Cursor, columns: &[Column]) -> Value {
    let mut object = Map::new();
    while let Some(column) = row.field().map(|index| &columns[index]) {
        let earlier = object.insert(column.name.clone(), unpack_value(row, &column.hive_type));
        assert_eq!(earlier, None, "a field is there twice");
    }
    object.into()
}

/// Whether the next item has a value, if there is one.
fn next_item(row: &mut Cursor) -> Option<bool> {
    match row.fixed() {
        [END_OF_ITEMS] => None,
        [NULL] => Some(false),
        [VALUE] => Some(true),
        [other] => panic!("{other} marks no item"),
    }
}

fn unpack_value(row: &mut Cursor, hive_type: &HiveType) -> Value {
    use HiveType::*;
    let midnight = |row: &mut Cursor| {
        DateTime::from_timestamp(i64::from(i32::from_le_bytes(row.fixed())) * SECONDS_PER_DAY, 0).unwrap().naive_utc()
    };
    match hive_type {
        Boolean => json!([false, true][usize::from(u8::from_le_bytes(row.fixed()))]),
        TinyInt | SmallInt | Int => json!(i32::from_le_bytes(row.fixed())),
        BigInt => json!(i64::from_le_bytes(row.fixed())),
        Float => json!(f64::from(f32::from_le_bytes(row.fixed()))),
        Double => json!(f64::from_le_bytes(row.fixed())),
        Decimal { .. } => json!(i128::from_le_bytes(row.fixed()).to_string()),
        String | Varchar(_) | Char(_) => json!(str::from_utf8(row.bytes()).unwrap()),
        Binary => json!(BASE64_STANDARD.encode(row.bytes())),
        Date => json!(midnight(row).date().to_string()),
        Timestamp => {
            let time_of_day = chrono::TimeDelta::nanoseconds(i64::from_le_bytes(row.fixed()));
            assert!((0..SECONDS_PER_DAY).contains(&time_of_day.num_seconds()));
            json!((midnight(row) + time_of_day).to_string())
        }
        Array(element) => {
            std::iter::from_fn(|| Some(json!(next_item(row)?.then(|| unpack_value(row, element))))).collect()
        }
        Map(key, value) => {
            let mut object = serde_json::Map::new();
            while let Some(has_value) = next_item(row) {
                let key = unpack_value(row, key);
                let key = key.as_str().map_or_else(|| key.to_string(), Into::into);
                let earlier = object.insert(key, json!(has_value.then(|| unpack_value(row, value))));
                assert_eq!(earlier, None, "a key is there twice");
            }
            object.into()
        }
        Struct(fields) => unpack_fields(row, fields),
    }
}

/// Whether `ours`, read back from a column of an inferred type, has all that `theirs` has and no more.
pub fn holds(hive_type: &HiveType, ours: &Value, theirs: &Value) -> bool {
    match (hive_type, ours, theirs) {
        (_, Value::Null, _) | (_, _, Value::Null) | (_, _, Value::String(_)) => ours == theirs,
        (HiveType::Array(element), Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| holds(element, ours, theirs))
        }
        (HiveType::Map(_, value), Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().eq(theirs.keys()) && ours.iter().all(|(key, ours)| holds(value, ours, &theirs[key]))
        }
        (HiveType::Struct(fields), Value::Object(ours), Value::Object(theirs)) => {
            let holds_field = |(key, theirs): (&String, &Value)| {
                let field = fields.iter().find(|field| field.name == valid_name(key));
                field.and_then(|field| Some(holds(&field.hive_type, ours.get(&field.name)?, theirs))) == Some(true)
            };
            let mut present = theirs.iter().filter(|(_, value)| !value.is_null());
            present.clone().count() == ours.len() && present.all(holds_field)
        }
        (HiveType::String, Value::String(text), _) => serde_json::from_str::<Value>(text).unwrap() == *theirs,
        (HiveType::Decimal { .. }, Value::String(digits), _) => digits.parse().ok() == theirs.as_f64(),
        // serde_json reads `-0` as a float.
        (_, _, Value::Number(number)) if number.is_f64() || ours.is_f64() => ours.as_f64() == theirs.as_f64(),
        _ => ours == theirs,
    }
}

/// Asserts that the decoder accepts `record` just when serde_json reads it as an object, and that the columns
/// inferred from it then hold the same values. Says whether it was accepted.
pub fn assert_agrees_with_serde(record: &[u8]) -> bool {
    let (batch, shown) = (batch_of(&[record]), record.escape_ascii());
    let decode = |columns: &[Column]| decode_all(columns, SERDE_DEPTH, &batch).remove(0);
    let skipped = decode(&[]);
    let theirs = match serde_json::from_slice(record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record)) {
        Ok(Value::Object(object)) => object,
        // JSON has no such limit, and a string column holds any number.
        Err(error) if error.to_string().starts_with("number out of range") => return skipped.is_ok(),
        _ => {
            for columns in ["unused int", "v string", "v array<map<string,string>>", "v struct<a:array<double>,b:int>"]
            {
                assert!(decode(&Column::parse_list(columns).unwrap()).is_err(), "{columns} took {shown}");
            }
            return false;
        }
    };
    assert_eq!(skipped, Ok(json!({})), "{shown}");

    let no_time = Partitioning { time_field: "\0".into(), ..unpartitioned() };
    let limits = Limits { depth: SERDE_DEPTH, ..Limits::default() };
    let mut inference = Inference::new(&[], &no_time, false, limits).unwrap();
    let collision = inference.observe(record).unwrap();
    let names: std::collections::HashSet<_> = theirs.keys().map(|key| valid_name(key)).collect();
    if names.len() == theirs.len() && !theirs.contains_key("\0") {
        assert_eq!(collision, None, "{shown}");
        let columns = inference.columns();
        let (ours, row_type) = (decode(&columns).unwrap(), HiveType::Struct(columns));
        assert!(holds(&row_type, &ours, &theirs.into()), "{shown} became {ours} in {row_type}");
    }
    true
}
