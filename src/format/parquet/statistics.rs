//! The bounds and null count of a column chunk. Readers skip row groups by them, so none is better than a wrong one.

use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::dictionary::byte_arrays;
use super::leaf::LeafType;
use crate::statistics::{from_ordered, ordered};

/// Longer strings are cut, to keep the footer small.
const LONGEST_BOUND: usize = 64;

/// `plain` has each value of the chunk at least once.
///
/// Where there are values but no bounds, the null count is left out too: Hive 2.3 would take the bounds for zero.
pub fn of(kind: LeafType, plain: &[u8], nulls: u64) -> Option<Statistics> {
    Some(match kind {
        LeafType::Timestamp => return None,
        LeafType::Boolean => Statistics::Boolean(signed(bounds(plain.iter().map(|byte| *byte != 0)), nulls)),
        LeafType::Int32 => Statistics::Int32(signed(bounds(numbers(plain, i32::from_le_bytes)), nulls)),
        LeafType::Int64 => Statistics::Int64(signed(bounds(numbers(plain, i64::from_le_bytes)), nulls)),
        LeafType::Float => {
            let bounds = float_bounds(numbers(plain, f32::from_le_bytes).map(f64::from))?;
            Statistics::Float(signed(bounds.map(|(min, max)| (min as f32, max as f32)), nulls))
        }
        LeafType::Double => {
            let bounds = float_bounds(numbers(plain, f64::from_le_bytes))?;
            Statistics::Double(signed(bounds, nulls))
        }
        LeafType::Decimal { width } => {
            let by_value = plain.chunks_exact(width.into()).map(|bytes| (bytes[0].cast_signed(), bytes));
            let stored = |(_, bytes): (i8, &[u8])| FixedLenByteArray::from(bytes.to_vec());
            let (min, max) = bounds(by_value).map(|(min, max)| (stored(min), stored(max))).unzip();
            Statistics::FixedLenByteArray(ValueStatistics::new(min, max, None, Some(nulls), false))
        }
        LeafType::Text | LeafType::Binary => Statistics::ByteArray(of_byte_arrays(kind, plain, nulls)?),
    })
}

pub fn numbers<const N: usize, T>(plain: &[u8], read: impl Fn([u8; N]) -> T) -> impl Iterator<Item = T> {
    plain.as_chunks().0.iter().map(move |bytes| read(*bytes))
}

fn bounds<T: Ord + Copy>(mut values: impl Iterator<Item = T>) -> Option<(T, T)> {
    let first = values.next()?;
    Some(values.fold((first, first), |(min, max), value| (min.min(value), max.max(value))))
}

/// None if there is a NaN, which readers order in different ways. Negative zero is below zero.
fn float_bounds(values: impl Iterator<Item = f64>) -> Option<Option<(f64, f64)>> {
    let bounds = bounds(values.map(ordered)).map(|(min, max)| (from_ordered(min), from_ordered(max)));
    bounds.is_none_or(|(min, max)| !min.is_nan() && !max.is_nan()).then_some(bounds)
}

/// Old readers know only an older pair of fields, which may be filled where the order is that of signed numbers.
fn signed<T>(bounds: Option<(T, T)>, nulls: u64) -> ValueStatistics<T> {
    let (min, max) = bounds.unzip();
    ValueStatistics::new(min, max, None, Some(nulls), false).with_backwards_compatible_min_max(true)
}

fn of_byte_arrays(kind: LeafType, plain: &[u8], nulls: u64) -> Option<ValueStatistics<ByteArray>> {
    let Some((min, max)) = bounds(byte_arrays(plain).map(|bytes| &bytes[4..])) else {
        return Some(ValueStatistics::new(None, None, None, Some(nulls), false));
    };
    let start = |bytes: &[u8]| {
        let start = &bytes[..bytes.len().min(LONGEST_BOUND)];
        let whole_characters = str::from_utf8(start).map_or_else(|error| error.valid_up_to(), str::len);
        start[..if kind == LeafType::Text { whole_characters } else { start.len() }].to_vec()
    };
    let (lower, mut upper) = (start(min), start(max));
    let (lower_is_exact, upper_is_exact) = (lower == min, upper == max);
    if !upper_is_exact {
        upper = if kind == LeafType::Text { text_above(upper)? } else { bytes_above(upper)? };
    }
    let statistics = ValueStatistics::new(Some(lower.into()), Some(upper.into()), None, Some(nulls), false);
    Some(statistics.with_min_is_exact(lower_is_exact).with_max_is_exact(upper_is_exact))
}

/// Text that sorts after everything that starts with `start`.
fn text_above(start: Vec<u8>) -> Option<Vec<u8>> {
    let mut text = String::from_utf8(start).ok()?;
    loop {
        if let Some(next) = char::from_u32(u32::from(text.pop()?) + 1) {
            text.push(next);
            return Some(text.into_bytes());
        }
    }
}

fn bytes_above(mut start: Vec<u8>) -> Option<Vec<u8>> {
    let last = start.iter().rposition(|byte| *byte < u8::MAX)?;
    start.truncate(last + 1);
    start[last] += 1;
    Some(start)
}
