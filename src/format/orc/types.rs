//! Hive's types as ORC numbers them, and which of them can be read as which.

use super::messages::Type;
use crate::error::{Error, Result};
use crate::model::{Column, HiveType};

/// Each at the index that is its number.
const PLAIN_KINDS: [HiveType; 10] = {
    use HiveType::*;
    [Boolean, TinyInt, SmallInt, Int, BigInt, Float, Double, String, Binary, Timestamp]
};
const STRUCT: u32 = 12;
const DECIMAL: u32 = 14;
const DATE: u32 = 15;
const VARCHAR: u32 = 16;
const CHAR: u32 = 17;

/// The type of the row, then that of each column.
pub fn describe(columns: &[Column]) -> Result<Vec<Type>> {
    let field_names = columns.iter().map(|column| column.name.clone()).collect();
    let row = Type { kind: STRUCT, subtypes: (1..=columns.len() as u32).collect(), field_names, ..Type::default() };
    let flat = columns.iter().map(|Column { name, hive_type }| {
        let nested = || format!("column `{name}` is {hive_type}, and beekeep writes ORC only with flat columns");
        orc_type(hive_type).ok_or_else(|| Error::failed(nested()))
    });
    [Ok(row)].into_iter().chain(flat).collect()
}

fn orc_type(hive_type: &HiveType) -> Option<Type> {
    let of = |kind| Type { kind, ..Type::default() };
    Some(match *hive_type {
        HiveType::Decimal { precision, scale } => {
            Type { precision: Some(precision.into()), scale: Some(scale.into()), ..of(DECIMAL) }
        }
        HiveType::Date => of(DATE),
        HiveType::Varchar(length) => Type { maximum_length: Some(length.into()), ..of(VARCHAR) },
        HiveType::Char(length) => Type { maximum_length: Some(length.into()), ..of(CHAR) },
        _ => of(PLAIN_KINDS.iter().position(|plain| plain == hive_type)? as u32),
    })
}

fn hive_type(stored: &Type) -> Option<HiveType> {
    Some(match stored.kind {
        DECIMAL => {
            HiveType::Decimal { precision: stored.precision?.try_into().ok()?, scale: stored.scale().try_into().ok()? }
        }
        DATE => HiveType::Date,
        VARCHAR => HiveType::Varchar(stored.maximum_length?.try_into().ok()?),
        CHAR => HiveType::Char(stored.maximum_length?.try_into().ok()?),
        kind => PLAIN_KINDS.get(kind as usize)?.clone(),
    })
}

/// The names of a flat file's columns, and their types.
fn fields(types: &[Type]) -> Result<(&[String], &[Type])> {
    let Some((row, fields)) = types.split_first() else { return Ok((&[], &[])) };
    if row.kind != STRUCT || !row.subtypes.iter().copied().eq(1..=fields.len() as u32) {
        return Err(Error::failed("beekeep reads only ORC with flat columns"));
    }
    Ok((&row.field_names, fields))
}

pub fn columns_of(types: &[Type]) -> Result<Vec<Column>> {
    let (names, fields) = fields(types)?;
    let column = |(at, field)| {
        let name = names.get(at).map_or_else(|| format!("_col{at}"), |name: &String| name.to_lowercase());
        let unknown = || Error::failed(format!("its column `{name}` is of a type that beekeep does not read"));
        Ok(Column::new(&name, hive_type(field).ok_or_else(unknown)?))
    };
    fields.iter().enumerate().map(column).collect()
}

/// The types of a file's columns, if each fits the table's column at the same position.
pub fn pair(types: &[Type], columns: &[Column]) -> Result<Vec<HiveType>> {
    let (_, fields) = fields(types)?;
    if fields.len() > columns.len() {
        return Err(Error::failed(format!("it has {} columns, and the table has {}", fields.len(), columns.len())));
    }
    let paired = fields.iter().zip(columns).map(|(field, Column { name, hive_type: wanted })| match hive_type(field) {
        Some(stored) if reads_as(&stored, wanted) => Ok(stored),
        stored => {
            let stored = stored.map_or("of a type that beekeep does not read".into(), |stored| stored.to_string());
            Err(Error::failed(format!("its column in the place of `{name}` is {stored}, and the table's is {wanted}")))
        }
    });
    paired.collect()
}

fn reads_as(stored: &HiveType, wanted: &HiveType) -> bool {
    wanted.covers(stored) || (stored.is_text() && wanted.is_text())
}
