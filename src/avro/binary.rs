//! Avro's binary encoding. No length or count in the data is believed before its bytes are seen.

use super::schema::{AvroType, NodeId, Schema};
use crate::model::MAX_TYPE_DEPTH;

/// Nulls and empty records take no bytes, so only this bounds how many of them a record may claim.
const VALUES_OF_NO_SIZE: usize = 1 << 20;
/// A record or a union takes no bytes of its own either.
const VALUES_A_BYTE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DatumError {
    #[error("it ends before its values do")]
    CutShort,
    #[error("it has {0}")]
    Has(&'static str),
}

pub struct Reader<'a> {
    pub rest: &'a [u8],
    values_left: usize,
}

impl<'a> Reader<'a> {
    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest, values_left: VALUES_OF_NO_SIZE + rest.len() * VALUES_A_BYTE }
    }

    #[inline(always)]
    pub fn long(&mut self) -> Result<i64, DatumError> {
        // Most are lengths and branches, of one byte.
        if let [byte @ ..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(i64::from(byte >> 1) ^ -i64::from(byte & 1));
        }
        let mut zigzag = 0u64;
        for (index, byte) in self.rest.iter().take(10).enumerate() {
            zigzag |= u64::from(byte & 0x7F) << (7 * index);
            if *byte < 0x80 && (index < 9 || *byte < 2) {
                self.rest = &self.rest[index + 1..];
                return Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            }
        }
        Err(if self.rest.len() < 10 { DatumError::CutShort } else { DatumError::Has("a number of over 64 bits") })
    }

    #[inline(always)]
    pub fn int(&mut self) -> Result<i32, DatumError> {
        self.long()?.try_into().map_err(|_| DatumError::Has("an int of over 32 bits"))
    }

    #[inline(always)]
    pub fn boolean(&mut self) -> Result<bool, DatumError> {
        match self.take(1)? {
            [byte @ (0 | 1)] => Ok(*byte == 1),
            _ => Err(DatumError::Has("a boolean that is neither 0 nor 1")),
        }
    }

    #[inline]
    pub fn float(&mut self) -> Result<f32, DatumError> {
        self.take(4)?.try_into().map(f32::from_le_bytes).map_err(|_| DatumError::CutShort)
    }

    #[inline]
    pub fn double(&mut self) -> Result<f64, DatumError> {
        self.take(8)?.try_into().map(f64::from_le_bytes).map_err(|_| DatumError::CutShort)
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], DatumError> {
        self.rest.split_off(..length).ok_or(DatumError::CutShort)
    }

    #[inline(always)]
    pub fn length(&mut self) -> Result<usize, DatumError> {
        self.long()?.try_into().map_err(|_| DatumError::Has("a negative length"))
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8], DatumError> {
        let length = self.length()?;
        self.take(length)
    }

    /// The branch of a union, or the symbol of an enum.
    #[inline(always)]
    pub fn choice<'c, T>(&mut self, choices: &'c [T]) -> Result<&'c T, DatumError> {
        let chosen = usize::try_from(self.long()?).ok().and_then(|index| choices.get(index));
        chosen.ok_or(DatumError::Has("a union branch or an enum symbol that its schema lacks"))
    }

    #[inline(always)]
    pub fn count_values(&mut self, count: usize) -> Result<(), DatumError> {
        self.values_left =
            self.values_left.checked_sub(count).ok_or(DatumError::Has("a count beyond what its bytes can hold"))?;
        Ok(())
    }

    /// Calls `item` for each item of an array or a map.
    #[inline]
    pub fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), DatumError>) -> Result<(), DatumError> {
        loop {
            let count = match self.long()? {
                0 => return Ok(()),
                count @ ..0 => self.length().map(|_size| count.unsigned_abs())?,
                count => count.unsigned_abs(),
            };
            self.count_values(count.try_into().unwrap_or(usize::MAX))?;
            (0..count).try_for_each(|_| item(self))?;
        }
    }

    #[inline(always)]
    pub fn skip(&mut self, schema: &Schema, id: NodeId, depth: usize) -> Result<(), DatumError> {
        let mut kind = &schema[id].kind;
        if let AvroType::Union(branches) = kind {
            kind = &schema[*self.choice(branches)?].kind;
        }
        match kind {
            AvroType::Null | AvroType::Union(_) => Ok(()),
            AvroType::Boolean => self.take(1).map(drop),
            AvroType::Int | AvroType::Long | AvroType::Enum(_) => self.long().map(drop),
            AvroType::Float => self.take(4).map(drop),
            AvroType::Double => self.take(8).map(drop),
            AvroType::Bytes | AvroType::String => self.bytes().map(drop),
            AvroType::Fixed(size) => self.take(*size).map(drop),
            AvroType::Array(_) | AvroType::Map(_) | AvroType::Record(_) => self.skip_nested(schema, kind, depth),
        }
    }

    /// Apart from [`Self::skip`], so that a record's plain fields cost no call each.
    fn skip_nested(&mut self, schema: &Schema, kind: &AvroType, depth: usize) -> Result<(), DatumError> {
        match kind {
            _ if depth > MAX_TYPE_DEPTH => Err(DatumError::Has("values nested too deep")),
            AvroType::Array(items) => self.items(|reader| reader.skip(schema, *items, depth + 1)),
            AvroType::Map(values) => {
                self.items(|reader| reader.bytes().and_then(|_| reader.skip(schema, *values, depth + 1)))
            }
            AvroType::Record(fields) => {
                self.count_values(fields.len())?;
                fields.iter().try_for_each(|(_, field)| self.skip(schema, *field, depth + 1))
            }
            _ => Ok(()),
        }
    }
}

#[inline]
pub fn write_long(number: i64, out: &mut Vec<u8>) {
    let mut zigzag = ((number << 1) ^ (number >> 63)).cast_unsigned();
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

#[inline]
pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}
