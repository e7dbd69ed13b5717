//! Packed rows as a record batch, a column at a time.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, MapArray, PrimitiveArray, RecordBatch,
    StringArray, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Field, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    TimeUnit,
};

use super::pack::nanos_in;
use crate::error::{Error, Result};
use crate::format::NANOS_PER_DAY;
use crate::model::row::Cursor;
use crate::model::{Column, HiveType};

/// Arrow spends memory on each null, so a batch of many columns has fewer rows.
const MOST_CELLS: usize = 1 << 20;

/// Where each value of an array is.
type Places<'a> = [Option<Cursor<'a>>];

/// Takes as many of `rows` as make a batch. Timestamps are in UTC, and one that `unit` cannot hold is an error.
pub fn record_batch(columns: &[Column], rows: &mut Cursor, unit: TimeUnit) -> Result<RecordBatch> {
    let (row, mut places) = (HiveType::Struct(columns.to_vec()), Vec::new());
    while !rows.0.is_empty() && places.len() * columns.len() < MOST_CELLS {
        places.push(Some(*rows));
        rows.skip(&row);
    }
    structs(columns, &places, unit).map(RecordBatch::from)
}

fn unfit(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::failed("Arrow cannot hold its value").because(cause)
}

fn nulls(places: &Places) -> Option<NullBuffer> {
    Some(NullBuffer::from_iter(places.iter().map(Option::is_some))).filter(|nulls| nulls.null_count() > 0)
}

fn field(name: &str, array: &ArrayRef, is_nullable: bool) -> Field {
    Field::new(name, array.data_type().clone(), is_nullable)
}

fn structs(columns: &[Column], places: &Places, unit: TimeUnit) -> Result<StructArray> {
    let mut inner = vec![vec![None; places.len()]; columns.len()];
    for (row, mut value) in places.iter().enumerate().filter_map(|(row, place)| Some((row, (*place)?))) {
        while let Some(index) = value.field() {
            inner[index][row] = Some(value);
            value.skip(&columns[index].hive_type);
        }
    }
    let (mut fields, mut arrays) = (Vec::new(), Vec::new());
    for (Column { name, hive_type }, places) in columns.iter().zip(inner) {
        let array = array(hive_type, &places, unit).map_err(|error| error.context(format!("`{name}`")))?;
        fields.push(field(name, &array, true));
        arrays.push(array);
    }
    StructArray::try_new_with_length(fields.into(), arrays, nulls(places), places.len()).map_err(unfit)
}

fn collections(key: Option<&HiveType>, item: &HiveType, places: &Places, unit: TimeUnit) -> Result<ArrayRef> {
    let (mut lengths, mut keys, mut items) = (Vec::new(), Vec::new(), Vec::new());
    for mut place in places.iter().copied() {
        let before = items.len();
        while let Some(value) = &mut place
            && let Some(has_value) = value.item()
        {
            if let Some(key) = key {
                keys.push(Some(*value));
                value.skip(key);
            }
            items.push(has_value.then_some(*value));
            if has_value {
                value.skip(item);
            }
        }
        lengths.push(items.len() - before);
    }
    let (offsets, items) = (OffsetBuffer::from_lengths(lengths), array(item, &items, unit)?);
    let Some(key) = key else {
        let item = Arc::new(field("item", &items, true));
        return Ok(Arc::new(ListArray::try_new(item, offsets, items, nulls(places)).map_err(unfit)?));
    };
    let keys = array(key, &keys, unit)?;
    let pair = vec![field("keys", &keys, false), field("values", &items, true)];
    let entry = Arc::new(Field::new_struct("entries", pair.clone(), false));
    let entries = StructArray::try_new(pair.into(), vec![keys, items], None).map_err(unfit)?;
    Ok(Arc::new(MapArray::try_new(entry, offsets, entries, nulls(places), false).map_err(unfit)?))
}

fn numbers<T: ArrowPrimitiveType>(places: &Places, read: impl Fn(Cursor) -> T::Native) -> PrimitiveArray<T> {
    PrimitiveArray::new(places.iter().map(|place| place.map(&read).unwrap_or_default()).collect(), nulls(places))
}

fn array(hive_type: &HiveType, places: &Places, unit: TimeUnit) -> Result<ArrayRef> {
    let int = |mut value: Cursor| i32::from_le_bytes(value.fixed());
    let bytes = || BinaryArray::from_iter(places.iter().map(|place| place.map(|mut value| value.bytes())));
    Ok(match hive_type {
        HiveType::Boolean => {
            Arc::new(BooleanArray::from_iter(places.iter().map(|place| place.map(|value| value.0[0] != 0))))
        }
        HiveType::TinyInt => Arc::new(numbers::<Int8Type>(places, |value| int(value) as i8)),
        HiveType::SmallInt => Arc::new(numbers::<Int16Type>(places, |value| int(value) as i16)),
        HiveType::Int => Arc::new(numbers::<Int32Type>(places, int)),
        HiveType::Date => Arc::new(numbers::<Date32Type>(places, int)),
        HiveType::BigInt => Arc::new(numbers::<Int64Type>(places, |mut value| i64::from_le_bytes(value.fixed()))),
        HiveType::Float => Arc::new(numbers::<Float32Type>(places, |mut value| f32::from_le_bytes(value.fixed()))),
        HiveType::Double => Arc::new(numbers::<Float64Type>(places, |mut value| f64::from_le_bytes(value.fixed()))),
        &HiveType::Decimal { precision, scale } => {
            let unscaled = numbers::<Decimal128Type>(places, |mut value| i128::from_le_bytes(value.fixed()));
            Arc::new(unscaled.with_precision_and_scale(precision, scale.cast_signed()).map_err(unfit)?)
        }
        HiveType::Timestamp => timestamps(places, unit)?,
        HiveType::Binary => Arc::new(bytes()),
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) => {
            Arc::new(StringArray::try_from_binary(bytes()).map_err(unfit)?)
        }
        HiveType::Array(item) => collections(None, item, places, unit)?,
        HiveType::Map(key, item) => collections(Some(key), item, places, unit)?,
        HiveType::Struct(fields) => Arc::new(structs(fields, places, unit)?),
    })
}

fn timestamps(places: &Places, unit: TimeUnit) -> Result<ArrayRef> {
    let nanos_a_unit = nanos_in(unit);
    let count = |mut value: Cursor| {
        let (of_day, days) = (i64::from_le_bytes(value.fixed()), i32::from_le_bytes(value.fixed()));
        if of_day % nanos_a_unit != 0 {
            return Err(Error::usage(format!("a time has digits that Arrow's unit {unit:?} would drop"))
                .next("read in a finer unit"));
        }
        let count = i128::from(days) * i128::from(NANOS_PER_DAY / nanos_a_unit) + i128::from(of_day / nanos_a_unit);
        i64::try_from(count).map_err(|_| {
            Error::usage("a time is outside the years 1677 to 2262, which Arrow's nanoseconds reach")
                .next("read in microseconds")
        })
    };
    let counts = places.iter().map(|place| place.map_or(Ok(0), count)).collect::<Result<Vec<_>>>()?;
    let counts = PrimitiveArray::<Int64Type>::new(counts.into(), nulls(places));
    cast(&counts, &DataType::Timestamp(unit, Some("UTC".into()))).map_err(unfit)
}
