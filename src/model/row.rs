//! The packed row: what decoders write and file formats read.
//!
//! A row holds checked, typed values, and only those that are not null, so it stays valid when columns are added
//! after it and costs nothing for those it lacks. Rows can be joined end to end, which is all that sorting them into
//! Hive partitions and spilling them to disk takes. They never outlive the process, so this layout may change.
//!
//! Numbers are little-endian.
//!
//! | Type | Bytes |
//! |---|---|
//! | row, struct | for each field that is not null, once and in any order: its `u16` index, its value; then [`END_OF_FIELDS`] |
//! | array | for each element: [`NULL`], or [`VALUE`] and the value; then [`END_OF_ITEMS`] |
//! | map | for each entry: [`NULL`] and the key, or [`VALUE`], the key and the value; then [`END_OF_ITEMS`] |
//! | boolean | 0 or 1 |
//! | tinyint, smallint, int; date as days since 1970 | `i32` |
//! | bigint | `i64` |
//! | float, double | `f32`, `f64` |
//! | decimal | the unscaled `i128` |
//! | string, varchar, char, binary | a `u32` length and the bytes |
//! | timestamp, in UTC | `i64` nanoseconds of the day, then `i32` days since 1970 |

use super::{Column, HiveType, SECONDS_PER_DAY, Timestamp};

pub const END_OF_FIELDS: u16 = u16::MAX;
pub const END_OF_ITEMS: u8 = 0;
pub const NULL: u8 = 1;
pub const VALUE: u8 = 2;

/// Steps through packed rows. Our own decoders wrote them, so they are not checked again.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }

    #[inline(always)]
    pub fn fixed<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        bytes.copy_from_slice(self.take(N));
        bytes
    }

    /// A string or binary value, with the four bytes of its length before it.
    #[inline(always)]
    pub fn with_length(&mut self) -> &'a [u8] {
        let length = u32::from_le_bytes(Cursor(self.0).fixed());
        self.take(4 + length as usize)
    }

    /// The content of a string or binary value.
    #[inline(always)]
    pub fn bytes(&mut self) -> &'a [u8] {
        &self.with_length()[4..]
    }

    /// The index of the next field of a row or struct.
    #[inline(always)]
    pub fn field(&mut self) -> Option<usize> {
        let index = u16::from_le_bytes(self.fixed());
        (index != END_OF_FIELDS).then_some(index.into())
    }

    /// Whether the next item of an array or map has a value.
    #[inline(always)]
    pub fn item(&mut self) -> Option<bool> {
        let [marker] = self.fixed();
        (marker != END_OF_ITEMS).then_some(marker == VALUE)
    }

    pub fn skip(&mut self, hive_type: &HiveType) {
        match hive_type {
            HiveType::Struct(fields) => {
                while let Some(index) = self.field() {
                    self.skip(&fields[index].hive_type);
                }
            }
            HiveType::Array(element) => self.skip_items(None, element),
            HiveType::Map(key, value) => self.skip_items(Some(key), value),
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary => _ = self.with_length(),
            HiveType::Boolean => _ = self.take(1),
            HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::Date | HiveType::Float => {
                _ = self.take(4)
            }
            HiveType::BigInt | HiveType::Double => _ = self.take(8),
            HiveType::Timestamp => _ = self.take(12),
            HiveType::Decimal { .. } => _ = self.take(16),
        }
    }

    /// Passes a row or struct, and appends to `places` where each of its fields is, in their order.
    pub fn in_order(&mut self, fields: &[Column], places: &mut Vec<Option<Self>>) {
        let first = places.len();
        places.resize(first + fields.len(), None);
        while let Some(index) = self.field() {
            places[first + index] = Some(*self);
            self.skip(&fields[index].hive_type);
        }
    }

    fn skip_items(&mut self, key: Option<&HiveType>, value: &HiveType) {
        while let Some(has_value) = self.item() {
            key.into_iter().chain(has_value.then_some(value)).for_each(|hive_type| self.skip(hive_type));
        }
    }
}

#[inline(always)]
pub fn pack_text(text: &str, out: &mut Vec<u8>) -> Option<()> {
    pack_bytes(text.as_bytes(), out)
}

/// None for 4 GiB or more.
#[inline(always)]
pub fn pack_bytes(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    out.extend_from_slice(&u32::try_from(bytes.len()).ok()?.to_le_bytes());
    out.extend_from_slice(bytes);
    Some(())
}

#[inline]
pub fn pack_timestamp(time: Timestamp, out: &mut Vec<u8>) {
    let nanos_of_day = time.seconds.rem_euclid(SECONDS_PER_DAY) * 1_000_000_000 + i64::from(time.nanos);
    out.extend_from_slice(&nanos_of_day.to_le_bytes());
    out.extend_from_slice(&(time.seconds.div_euclid(SECONDS_PER_DAY) as i32).to_le_bytes());
}

/// None if the type is too narrow.
#[inline(always)]
pub fn pack_integer(hive_type: &HiveType, value: i64, out: &mut Vec<u8>) -> Option<()> {
    let narrow = match hive_type {
        HiveType::TinyInt => i8::try_from(value).ok()?.into(),
        HiveType::SmallInt => i16::try_from(value).ok()?.into(),
        HiveType::Int => i32::try_from(value).ok()?,
        _ => {
            out.extend_from_slice(&value.to_le_bytes());
            return Some(());
        }
    };
    out.extend_from_slice(&narrow.to_le_bytes());
    Some(())
}

/// Packs a field of a struct. `value` says whether it wrote one, as it does not for null.
#[inline(always)]
pub fn as_field<E>(
    index: u16,
    out: &mut Vec<u8>,
    value: impl FnOnce(&mut Vec<u8>) -> Result<bool, E>,
) -> Result<(), E> {
    out.extend_from_slice(&index.to_le_bytes());
    if !value(out)? {
        out.truncate(out.len() - size_of_val(&index));
    }
    Ok(())
}

/// Likewise for an item of an array or, with its key, of a map.
#[inline(always)]
pub fn as_item<E>(out: &mut Vec<u8>, item: impl FnOnce(&mut Vec<u8>) -> Result<bool, E>) -> Result<(), E> {
    let marker = out.len();
    out.push(VALUE);
    if !item(out)? {
        out[marker] = NULL;
    }
    Ok(())
}

/// True, since a struct that has ended is a value.
#[inline(always)]
pub fn end_fields(out: &mut Vec<u8>) -> bool {
    out.extend_from_slice(&END_OF_FIELDS.to_le_bytes());
    true
}

/// Adds a string field to the finished row that ends `out`.
pub fn append_text_field(index: u16, text: &str, out: &mut Vec<u8>) -> Option<()> {
    out.truncate(out.len() - size_of_val(&END_OF_FIELDS));
    out.extend_from_slice(&index.to_le_bytes());
    pack_text(text, out).map(|()| _ = end_fields(out))
}
