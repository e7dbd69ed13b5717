//! Arrow arrays as packed rows. Types are looked at once for each array, not for each value.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{cast, take};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Decimal256Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimeUnit,
};

use crate::error::{Error, Result};
use crate::format::{JULIAN_DAY_OF_1970, NANOS_PER_DAY, damaged};
use crate::model::HiveType;
use crate::model::row::{Cursor, END_OF_FIELDS, END_OF_ITEMS, NULL, VALUE};

pub const MOST_BATCH_ROWS: usize = 8192;
/// About how much is packed at a time.
const STEP_BYTES: usize = 1 << 20;

/// How large a reader's batches should be. Each array has a fixed cost, so those of many columns are larger.
pub fn batch_bytes(columns: usize) -> usize {
    (columns * (16 << 10)).clamp(1 << 20, 16 << 20)
}

/// What the values of an array are in a table's row.
pub enum Shape {
    Primitive(HiveType),
    Array(Box<Shape>),
    Map(Box<Shape>, Box<Shape>),
    /// For each of the array's fields, its index in the table's type.
    Struct(Vec<(u16, Shape)>),
}

/// Appends the value at an index, which is not null.
type Pack = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<()> + Send>;

/// The rows of one batch. They are packed in steps, since a dictionary can make them far larger than their arrays.
pub struct Packer {
    pack: Pack,
    rows: Range<usize>,
}

impl Packer {
    /// Takes the arrays one at a time, and keeps just the values of one that is mostly null.
    pub fn new(columns: &[(u16, Shape)], arrays: impl Iterator<Item = Result<ArrayRef>>, rows: usize) -> Result<Self> {
        Ok(Self { pack: fields(columns, arrays, rows)?, rows: 0..rows })
    }

    pub fn is_done(&self) -> bool {
        self.rows.is_empty()
    }

    /// Appends some rows to `out`.
    pub fn step(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        while out.len() - start < STEP_BYTES
            && let Some(row) = self.rows.next()
        {
            (self.pack)(row, out)?;
        }
        Ok(())
    }
}

fn values(shape: &Shape, array: &ArrayRef) -> Result<Pack> {
    match shape {
        Shape::Primitive(hive_type) => primitive(hive_type, array),
        Shape::Struct(shapes) if let Some(array) = array.as_struct_opt() => {
            fields(shapes, array.columns().iter().cloned().map(Ok), array.len())
        }
        Shape::Array(item) if let Some(list) = array.as_list_opt() => items(list.offsets(), None, item, list.values()),
        Shape::Map(key, item) if let Some(map) = array.as_map_opt() => {
            if map.keys().null_count() > 0 {
                return Err(damaged("a map has a null key"));
            }
            items(map.offsets(), Some(values(key, map.keys())?), item, map.values())
        }
        _ => Err(unexpected(array)),
    }
}

fn unexpected(array: &ArrayRef) -> Error {
    Error::failed(format!("a column was read as {}, which does not fit its type", array.data_type()))
}

struct Field {
    index: [u8; 2],
    pack: Pack,
    nulls: Option<NullBuffer>,
    /// Whether its array has been cut down to the values.
    is_compact: bool,
}

impl Field {
    #[inline(always)]
    fn pack(&self, at: usize, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(&self.index);
        (self.pack)(at, out)
    }
}

fn fields(shapes: &[(u16, Shape)], arrays: impl Iterator<Item = Result<ArrayRef>>, rows: usize) -> Result<Pack> {
    let (mut fields, mut has_sparse) = (Vec::new(), false);
    for ((index, shape), array) in shapes.iter().zip(arrays) {
        let mut array = array?;
        if array.len() != rows {
            return Err(damaged("its columns do not agree on the number of rows"));
        }
        let (nulls, count) = (array.nulls().cloned(), rows - array.null_count());
        if count == 0 {
            continue;
        }
        let is_sparse = count < rows / 8;
        let is_compact = is_sparse && matches!(shape, Shape::Primitive(_));
        if is_compact {
            let with_value = nulls.iter().flat_map(|nulls| nulls.valid_indices().map(|row| row as u32));
            array = take(&array, &UInt32Array::from(Vec::from_iter(with_value)), None).map_err(damaged)?;
        }
        has_sparse |= is_sparse;
        fields.push(Field { index: index.to_le_bytes(), pack: values(shape, &array)?, nulls, is_compact });
    }
    if has_sparse {
        return Ok(sparse_fields(fields, rows));
    }
    Ok(Box::new(move |row, out| {
        for field in fields.iter().filter(|field| field.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))) {
            field.pack(row, out)?;
        }
        put(END_OF_FIELDS.to_le_bytes(), out)
    }))
}

/// Lists the values of each row first, so that wide and sparse rows cost as their values do.
fn sparse_fields(fields: Vec<Field>, rows: usize) -> Pack {
    let with_value = |field: &Field| match &field.nulls {
        Some(nulls) => Vec::from_iter(nulls.valid_indices()),
        None => Vec::from_iter(0..rows),
    };
    let mut bounds = vec![0; rows + 1];
    fields.iter().flat_map(with_value).for_each(|row| bounds[row + 1] += 1);
    (1..=rows).for_each(|row| bounds[row] += bounds[row - 1]);
    // Each is a field, and the index of the value in its array.
    let (mut cells, mut next) = (vec![(0u32, 0u32); bounds[rows]], bounds.clone());
    for (field, number) in fields.iter().zip(0..) {
        for (row, rank) in with_value(field).into_iter().zip(0..) {
            cells[next[row]] = (number, if field.is_compact { rank } else { row as u32 });
            next[row] += 1;
        }
    }
    Box::new(move |row, out| {
        for &(field, at) in &cells[bounds[row]..bounds[row + 1]] {
            fields[field as usize].pack(at as usize, out)?;
        }
        put(END_OF_FIELDS.to_le_bytes(), out)
    })
}

fn items(offsets: &OffsetBuffer<i32>, key: Option<Pack>, shape: &Shape, array: &ArrayRef) -> Result<Pack> {
    let (offsets, nulls, item) = (offsets.clone(), array.nulls().cloned(), values(shape, array)?);
    Ok(Box::new(move |row, out| {
        for at in offsets[row] as usize..offsets[row + 1] as usize {
            let has_value = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at));
            out.push(if has_value { VALUE } else { NULL });
            key.iter().chain(has_value.then_some(&item)).try_for_each(|pack| pack(at, out))?;
        }
        put([END_OF_ITEMS], out)
    }))
}

fn primitive(hive_type: &HiveType, array: &ArrayRef) -> Result<Pack> {
    Ok(match (array.data_type(), hive_type) {
        (DataType::Boolean, HiveType::Boolean) => {
            each(array.as_boolean(), |flags, at, out| put([flags.value(at).into()], out))
        }
        (DataType::Int8, _) => integers::<Int8Type>(array, hive_type),
        (DataType::Int16, _) => integers::<Int16Type>(array, hive_type),
        (DataType::Int32, _) => integers::<Int32Type>(array, hive_type),
        (DataType::Date32, HiveType::Date) => integers::<Date32Type>(array, hive_type),
        (DataType::Int64, _) => integers::<Int64Type>(array, hive_type),
        (DataType::Float32, HiveType::Float) => numbers::<Float32Type>(array, |it, out| put(it.to_le_bytes(), out)),
        (DataType::Float32, HiveType::Double) => {
            numbers::<Float32Type>(array, |it, out| put(f64::from(it).to_le_bytes(), out))
        }
        (DataType::Float64, HiveType::Double) => numbers::<Float64Type>(array, |it, out| put(it.to_le_bytes(), out)),
        (DataType::Decimal128(..), &HiveType::Decimal { precision, .. }) => {
            numbers::<Decimal128Type>(array, decimal(precision))
        }
        (DataType::Decimal256(..), &HiveType::Decimal { precision, .. }) => {
            let pack = decimal(precision);
            numbers::<Decimal256Type>(array, move |it, out| pack(it.to_i128().unwrap_or(i128::MAX), out))
        }
        (DataType::Timestamp(unit, _), HiveType::Timestamp) => {
            let (counts, unit) = (cast(array, &DataType::Int64).map_err(damaged)?, nanos_in(*unit));
            numbers::<Int64Type>(&counts, move |count, out| timestamp(i128::from(count) * i128::from(unit), out))
        }
        // No timestamp of Arrow has both Hive's years and its nanoseconds, so ORC's come as decimals, and INT96 as bytes.
        (DataType::Decimal128(_, 9), HiveType::Timestamp) => numbers::<Decimal128Type>(array, timestamp),
        (DataType::FixedSizeBinary(12), HiveType::Timestamp) => each(array.as_fixed_size_binary(), |times, at, out| {
            let mut time = Cursor(times.value(at));
            out.extend_from_slice(&time.fixed::<8>());
            put(i32::from_le_bytes(time.fixed()).wrapping_sub(JULIAN_DAY_OF_1970).to_le_bytes(), out)
        }),
        _ if !hive_type.is_text() && *hive_type != HiveType::Binary => return Err(unexpected(array)),
        (DataType::BinaryView, _) => each(array.as_binary_view(), |all, at, out| bytes(all.value(at), out)),
        (DataType::Binary, _) => each(array.as_binary::<i32>(), |all, at, out| bytes(all.value(at), out)),
        (DataType::Utf8, _) => each(array.as_string::<i32>(), |all, at, out| bytes(all.value(at).as_bytes(), out)),
        (DataType::FixedSizeBinary(_), _) => {
            each(array.as_fixed_size_binary(), |all, at, out| bytes(all.value(at), out))
        }
        _ => return Err(unexpected(array)),
    })
}

/// Arrays share their buffers, so the clone is cheap.
fn each<A: Clone + Send + 'static>(
    array: &A,
    pack: impl Fn(&A, usize, &mut Vec<u8>) -> Result<()> + Send + 'static,
) -> Pack {
    let array = array.clone();
    Box::new(move |at, out| pack(&array, at, out))
}

fn numbers<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    pack: impl Fn(T::Native, &mut Vec<u8>) -> Result<()> + Send + 'static,
) -> Pack {
    each(array.as_primitive::<T>().values(), move |numbers, at, out| pack(numbers[at], out))
}

fn integers<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef, hive_type: &HiveType) -> Pack {
    let (bits, hive_type) = (hive_type.integer_bits().unwrap_or(i32::BITS), hive_type.clone());
    numbers::<T>(array, move |number, out| match Into::<i64>::into(number) {
        number if bits == i64::BITS => put(number.to_le_bytes(), out),
        number if matches!(number >> (bits - 1), 0 | -1) => put((number as i32).to_le_bytes(), out),
        number => Err(damaged(format!("{number} does not fit {hive_type}"))),
    })
}

fn decimal(precision: u8) -> impl Fn(i128, &mut Vec<u8>) -> Result<()> {
    let too_large = 10u128.saturating_pow(precision.into());
    move |unscaled, out| match unscaled.unsigned_abs() < too_large {
        true => put(unscaled.to_le_bytes(), out),
        false => Err(damaged("a decimal does not fit its column")),
    }
}

pub(super) fn nanos_in(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}

#[inline]
fn timestamp(nanos: i128, out: &mut Vec<u8>) -> Result<()> {
    // Dividing 128 bits is slow.
    let days = i64::try_from(nanos)
        .map_or_else(|_| nanos.div_euclid(NANOS_PER_DAY.into()), |nanos| nanos.div_euclid(NANOS_PER_DAY).into());
    out.extend_from_slice(&((nanos - days * i128::from(NANOS_PER_DAY)) as i64).to_le_bytes());
    put(i32::try_from(days).map_err(|_| damaged("a timestamp is out of range"))?.to_le_bytes(), out)
}

#[inline(always)]
fn bytes(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
    Ok(())
}

#[inline(always)]
fn put<const N: usize>(bytes: [u8; N], out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(&bytes);
    Ok(())
}
