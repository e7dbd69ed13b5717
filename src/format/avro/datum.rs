//! Packed rows as Avro datums, in the table's own schema or in the one that Hive derives from its columns.

use std::sync::Arc;

use crate::avro::binary::{write_bytes, write_long};
use crate::avro::{AvroType, NodeId, Schema, schema_for};
use crate::model::row::Cursor;
use crate::model::{Column, Dialect, HiveType, SECONDS_PER_DAY};
use crate::quoting::excerpt;

pub struct DatumWriter {
    pub text: Arc<str>,
    schema: Schema,
    row: HiveType,
}

impl DatumWriter {
    pub fn new(columns: &[Column], dialect: &Dialect) -> Result<Self, String> {
        let text = if let Dialect::AvroSchema(own) = dialect { own.clone() } else { schema_for(columns)? };
        let schema = Schema::parse(text.as_bytes(), []).map_err(|reason| format!("in its Avro schema, {reason}"))?;
        if !matches!(&schema[schema.root].kind, AvroType::Record(fields) if fields.len() == columns.len()) {
            return Err("its Avro schema lacks some of its columns".into());
        }
        Ok(Self { text: text.into(), schema, row: HiveType::Struct(columns.to_vec()) })
    }

    /// The error says why the schema cannot hold the row.
    pub fn write<'a>(
        &self,
        row: &mut Cursor<'a>,
        places: &mut Vec<Option<Cursor<'a>>>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        self.value(self.schema.root, &self.row, Some(row), places, out)
    }

    fn value<'a>(
        &self,
        id: NodeId,
        hive_type: &HiveType,
        value: Option<&mut Cursor<'a>>,
        places: &mut Vec<Option<Cursor<'a>>>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let no_null = || "it is null, which the table's Avro schema does not allow".to_owned();
        let mut kind = &self.schema[id].kind;
        if let AvroType::Union(branches) = kind {
            let fits = |branch: &NodeId| (self.schema[*branch].kind == AvroType::Null) == value.is_none();
            let index = branches.iter().position(fits).ok_or_else(no_null)?;
            write_long(index as i64, out);
            kind = &self.schema[branches[index]].kind;
        }
        let Some(value) = value else { return if *kind == AvroType::Null { Ok(()) } else { Err(no_null()) } };
        match (hive_type, kind) {
            (HiveType::Struct(columns), AvroType::Record(fields)) => {
                let first = places.len();
                value.in_order(columns, places);
                for (index, (column, (_, id))) in columns.iter().zip(fields).enumerate() {
                    let mut place = places[first + index];
                    self.value(*id, &column.hive_type, place.as_mut(), places, out)
                        .map_err(|reason| format!("`{}`: {reason}", column.name))?;
                }
                places.truncate(first);
            }
            (HiveType::Array(item), AvroType::Array(id)) | (HiveType::Map(_, item), AvroType::Map(id)) => {
                let (start, mut count) = (out.len(), 0);
                while let Some(has_value) = value.item() {
                    if matches!(kind, AvroType::Map(_)) {
                        write_bytes(value.bytes(), out);
                    }
                    self.value(*id, item, has_value.then_some(&mut *value), places, out)?;
                    count += 1;
                }
                if count > 0 {
                    let end = out.len();
                    write_long(count, out);
                    let count_length = out.len() - end;
                    out[start..].rotate_right(count_length);
                }
                out.push(0);
            }
            _ => primitive(hive_type, kind, value, out)?,
        }
        Ok(())
    }
}

#[inline]
fn primitive(hive_type: &HiveType, kind: &AvroType, value: &mut Cursor, out: &mut Vec<u8>) -> Result<(), String> {
    match (hive_type, kind) {
        (HiveType::Boolean, _) => out.extend(value.fixed::<1>()),
        (HiveType::Float, _) => out.extend(value.fixed::<4>()),
        (HiveType::Double, _) => out.extend(value.fixed::<8>()),
        (HiveType::BigInt, _) => write_long(i64::from_le_bytes(value.fixed()), out),
        (HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::Date, _) => {
            write_long(i32::from_le_bytes(value.fixed()).into(), out)
        }
        (HiveType::Timestamp, _) => {
            let millis_of_day = i64::from_le_bytes(value.fixed()) / 1_000_000;
            write_long(i64::from(i32::from_le_bytes(value.fixed())) * SECONDS_PER_DAY * 1000 + millis_of_day, out);
        }
        (HiveType::Decimal { .. }, _) => {
            let unscaled = i128::from_le_bytes(value.fixed());
            let sign_bits = unscaled.leading_zeros().max(unscaled.leading_ones()) as usize;
            write_bytes(&unscaled.to_be_bytes()[(sign_bits - 1) / 8..], out);
        }
        (_, AvroType::Enum(symbols)) => {
            let text = value.bytes();
            let unknown = || format!("\"{}\" is no symbol of its Avro enum", excerpt(&String::from_utf8_lossy(text)));
            write_long(symbols.iter().position(|symbol| symbol.as_bytes() == text).ok_or_else(unknown)? as i64, out);
        }
        (_, AvroType::Fixed(size)) => match value.bytes() {
            bytes if bytes.len() == *size => out.extend_from_slice(bytes),
            bytes => return Err(format!("it has {} bytes, and its Avro type {size}", bytes.len())),
        },
        (_, AvroType::String | AvroType::Bytes) if hive_type.is_primitive() => write_bytes(value.bytes(), out),
        _ => return Err(format!("the table's Avro schema has no {hive_type} there")),
    }
    Ok(())
}
