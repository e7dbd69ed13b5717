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

use super::{Column, HiveType};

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
