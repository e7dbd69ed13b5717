//! Steps through packed rows. Our own decoders wrote them, so they are not checked again.

use crate::model::HiveType;
use crate::model::row::{END_OF_FIELDS, END_OF_ITEMS, VALUE};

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

    /// A string or binary value, after the four bytes of its length.
    #[inline(always)]
    pub fn with_length(&mut self) -> &'a [u8] {
        let length = u32::from_le_bytes(Cursor(self.0).fixed());
        self.take(4 + length as usize)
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

    fn skip_items(&mut self, key: Option<&HiveType>, value: &HiveType) {
        while let Some(has_value) = self.item() {
            key.into_iter().chain(has_value.then_some(value)).for_each(|hive_type| self.skip(hive_type));
        }
    }
}
