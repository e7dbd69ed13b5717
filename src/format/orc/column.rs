//! Reads one column of a stripe a value at a time, in the packed form.

use super::compression::Stream;
use super::file::Stripe;
use super::messages::{
    DATA, DICTIONARY, DICTIONARY_DATA, DICTIONARY_V2, DIRECT, DIRECT_V2, LENGTH, PRESENT, SECONDARY,
};
use super::read_runs::{Bits, Form, Integers, signed_varint};
use super::time;
use crate::error::Result;
use crate::format::damaged;
use crate::model::HiveType;

/// Which rows of a column are not null.
#[derive(Default)]
pub struct Presence(Option<Bits>);

impl Presence {
    pub fn new(stripe: &mut Stripe, column: usize) -> Self {
        Self(stripe.has(column, PRESENT).then(|| Bits::new(stripe.take(column, PRESENT))))
    }

    #[inline]
    pub fn next(&mut self) -> Result<bool> {
        self.0.as_mut().map_or(Ok(true), Bits::next)
    }

    pub fn may_lack(&self) -> bool {
        self.0.is_some()
    }

    /// Passes the nulls that come next, but no more than `most`, and counts them.
    #[inline]
    pub fn skip_nulls(&mut self, most: u64) -> Result<u64> {
        self.0.as_mut().map_or(Ok(0), |bits| bits.skip_zeros(most))
    }
}

pub enum Values {
    Booleans(Bits),
    Integers { numbers: Integers, bits: u32, as_bigint: bool },
    Floats { data: Stream, width: usize },
    FloatsAsDoubles(Stream),
    Decimals { digits: Stream, scales: Integers, precision: u8, scale: u8 },
    Dates { days: Integers, calendar: u32 },
    Timestamps { seconds: Integers, nanos: Integers, calendar: u32 },
    Bytes { contents: Contents, is_padded: bool },
}

impl Values {
    pub fn new(stripe: &mut Stripe, column: usize, stored: &HiveType, wanted: &HiveType) -> Result<Self> {
        let unknown = || damaged("a column has no known encoding");
        let (encoding, calendar) = (*stripe.encodings.get(column).ok_or_else(unknown)?, stripe.calendar);
        let has_dictionary = match encoding.kind {
            DIRECT | DIRECT_V2 => false,
            DICTIONARY | DICTIONARY_V2 if stored.is_text() => true,
            _ => return Err(unknown()),
        };
        let form =
            |signed| if encoding.kind < DIRECT_V2 { Form::Version1 { signed } } else { Form::Version2 { signed } };
        let data = stripe.take(column, DATA);
        let integers = |numbers, bits| Self::Integers { numbers, bits, as_bigint: *wanted == HiveType::BigInt };
        Ok(match *stored {
            HiveType::Boolean => Self::Booleans(Bits::new(data)),
            HiveType::TinyInt => integers(Integers::new(data, Form::Bytes), 8),
            HiveType::SmallInt => integers(Integers::new(data, form(true)), 16),
            HiveType::Int => integers(Integers::new(data, form(true)), 32),
            HiveType::BigInt => integers(Integers::new(data, form(true)), 64),
            HiveType::Float if *wanted == HiveType::Double => Self::FloatsAsDoubles(data),
            HiveType::Float => Self::Floats { data, width: size_of::<f32>() },
            HiveType::Double => Self::Floats { data, width: size_of::<f64>() },
            HiveType::Decimal { precision, scale } => {
                let scales = Integers::new(stripe.take(column, SECONDARY), form(true));
                Self::Decimals { digits: data, scales, precision, scale }
            }
            HiveType::Date => Self::Dates { days: Integers::new(data, form(true)), calendar },
            HiveType::Timestamp => {
                if stripe.has(column, SECONDARY) {
                    time::require_utc(&stripe.time_zone)?;
                }
                let nanos = Integers::new(stripe.take(column, SECONDARY), form(false));
                Self::Timestamps { seconds: Integers::new(data, form(true)), nanos, calendar }
            }
            _ => {
                let lengths = Integers::new(stripe.take(column, LENGTH), form(false));
                let contents = if has_dictionary {
                    let words = stripe.take(column, DICTIONARY_DATA).whole()?;
                    stripe.allowance.spend(encoding.dictionary_size as usize * size_of::<usize>())?;
                    let bounds = word_bounds(lengths, encoding.dictionary_size)?;
                    Contents::Dictionary { indexes: Integers::new(data, form(false)), words, bounds }
                } else {
                    Contents::Direct { data, lengths }
                };
                Self::Bytes { contents, is_padded: matches!(stored, HiveType::Char(_)) }
            }
        })
    }

    /// Fails on a string that would take `out` past `limit`.
    pub fn pack_next(&mut self, limit: usize, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Booleans(bits) => out.push(bits.next()?.into()),
            Self::Integers { numbers, bits, as_bigint } => match numbers.next()? {
                number if !matches!(number >> (*bits - 1), 0 | -1) => {
                    return Err(damaged(format!("{number} does not fit its column")));
                }
                number if *as_bigint => out.extend(number.to_le_bytes()),
                number => out.extend((number as i32).to_le_bytes()),
            },
            Self::Floats { data, width } => data.copy(*width, out)?,
            Self::FloatsAsDoubles(data) => {
                let number = f32::from_le_bytes([data.byte()?, data.byte()?, data.byte()?, data.byte()?]);
                out.extend(f64::from(number).to_le_bytes());
            }
            Self::Decimals { digits, scales, precision, scale } => {
                let unscaled = rescale(signed_varint(digits)?, i64::from(*scale).saturating_sub(scales.next()?));
                let fitting = unscaled.filter(|number| number.unsigned_abs() < 10u128.pow((*precision).into()));
                out.extend(fitting.ok_or_else(|| damaged("a decimal does not fit its column"))?.to_le_bytes());
            }
            Self::Dates { days, calendar } => time::pack_date(days.next()?, *calendar, out)?,
            Self::Timestamps { seconds, nanos, calendar } => {
                time::pack_timestamp(seconds.next()?, nanos.next()?, *calendar, out)?;
            }
            Self::Bytes { contents, is_padded } => {
                out.extend(0u32.to_le_bytes());
                let start = out.len();
                contents.copy_next(limit.saturating_sub(start), out)?;
                while *is_padded && out[start..].ends_with(b" ") {
                    out.pop();
                }
                let length = (out.len() - start) as u32;
                out[start - size_of::<u32>()..start].copy_from_slice(&length.to_le_bytes());
            }
        }
        Ok(())
    }
}

/// Each decimal has its own scale, since Hive drops trailing zeros.
fn rescale(digits: i128, more_places: i64) -> Option<i128> {
    let factor = 10i128.checked_pow(more_places.unsigned_abs().try_into().ok()?)?;
    if more_places >= 0 { digits.checked_mul(factor) } else { (digits % factor == 0).then(|| digits / factor) }
}

pub enum Contents {
    Direct { data: Stream, lengths: Integers },
    Dictionary { indexes: Integers, words: Vec<u8>, bounds: Vec<usize> },
}

impl Contents {
    fn copy_next(&mut self, room: usize, out: &mut Vec<u8>) -> Result<()> {
        let fitting = |length| if length <= room { Ok(length) } else { Err(damaged("a row is too large")) };
        match self {
            Self::Direct { data, lengths } => data.copy(fitting(lengths.next()? as usize)?, out),
            Self::Dictionary { indexes, words, bounds } => {
                let word = bounds.get(indexes.next()? as usize..).and_then(<[_]>::first_chunk);
                let word = word.and_then(|&[start, end]| words.get(start..end));
                let word = word.ok_or_else(|| damaged("a value is not in its dictionary"))?;
                fitting(word.len()).map(|_| out.extend_from_slice(word))
            }
        }
    }
}

/// Where each word of a dictionary starts, and where the last one ends.
fn word_bounds(mut lengths: Integers, words: u32) -> Result<Vec<usize>> {
    let mut bounds = vec![0usize];
    for word in 0..words as usize {
        bounds.push(bounds[word].saturating_add(lengths.next()? as usize));
    }
    Ok(bounds)
}
