//! How much a record may take once it is packed or spelled. One byte may stand for a long symbol or a wide message.

use super::logical_types::is_possible;
use crate::avro::binary::DatumError;
use crate::model::row::Cursor;
use crate::model::{HiveType, Limits};

pub const UNFOLDS: DatumError = DatumError::Has("far more values than its bytes can hold");
pub const TOO_LARGE: DatumError = DatumError::Has("more values than the memory budget has room for");

/// What follows a record's own bytes when it is all one long text.
const SLACK: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct SizeLimit {
    /// What the size of the record allows. This also bounds a batch.
    in_proportion: usize,
    /// What the memory budget allows.
    pub most: usize,
}

impl SizeLimit {
    /// The packed record and the row that is made from it share what a row may take.
    #[inline]
    pub fn new(record: &[u8], row_bytes: usize) -> Self {
        Self { in_proportion: 1024 + 64 * record.len(), most: (row_bytes / 2).max(record.len() + SLACK).min(row_bytes) }
    }

    /// With room for `more`, as far as the budget goes.
    pub fn and(self, more: usize) -> Self {
        Self { in_proportion: self.in_proportion + more, ..self }
    }

    #[inline]
    pub fn check(self, taken: usize) -> Result<(), DatumError> {
        match taken {
            _ if taken > self.most => Err(TOO_LARGE),
            _ if taken > self.in_proportion => Err(UNFOLDS),
            _ => Ok(()),
        }
    }

    /// The reason to reject a record of this format that has `flaw`.
    #[cold]
    pub fn explain(self, format: &str, flaw: DatumError) -> String {
        if flaw == TOO_LARGE { Limits::too_large(self.most) } else { format!("not {format} of its schema: {flaw}") }
    }
}

/// About how long a packed value is as JSON, which repeats each name and escapes text. None if some part of it is
/// not [possible](is_possible).
pub fn json_bytes(hive_type: &HiveType, value: &mut Cursor) -> Option<usize> {
    let (start, mut bytes) = (*value, 2);
    match hive_type {
        HiveType::Struct(fields) => {
            while let Some(field) = value.field().map(|index| &fields[index]) {
                match field.name.len() {
                    0 => value.skip(&field.hive_type),
                    name => bytes += name + 4 + json_bytes(&field.hive_type, value)?,
                }
            }
        }
        HiveType::Array(item) | HiveType::Map(_, item) => {
            while let Some(has_value) = value.item() {
                bytes += if let HiveType::Map(key, _) = hive_type { json_bytes(key, value)? } else { 0 };
                bytes += if has_value { json_bytes(item, value)? } else { 5 };
            }
        }
        HiveType::String => bytes += value.bytes().iter().map(|byte| if *byte < b' ' { 6 } else { 1 }).sum::<usize>(),
        _ => {
            is_possible(hive_type, start).then(|| value.skip(hive_type))?;
            bytes += (start.0.len() - value.0.len()) * 4 / 3;
        }
    }
    Some(bytes)
}
