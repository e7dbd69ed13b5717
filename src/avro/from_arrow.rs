//! The rows of an Arrow record batch as Avro datums, with a schema that loses none of their values. In that form they
//! are decoded, rescued, cleaned and kept as rejects just as the records of an Avro file are.

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, RecordBatch, StructArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType, Date64Type, Decimal128Type, Decimal256Type, Float32Type, Float64Type, Int64Type, TimeUnit,
};
use serde_json::{Value, json};

use super::binary::{write_bytes, write_long};
use crate::error::{Error, Result};
use crate::model::SECONDS_PER_DAY;

/// Appends the value at an index.
type Write = Box<dyn Fn(usize, &mut Vec<u8>) + Send>;

pub struct ArrowRows {
    pub schema: String,
    write: Write,
}

impl ArrowRows {
    pub fn new(batch: RecordBatch) -> Result<Self> {
        let (schema, write) = record(&batch.into(), &mut 0)?;
        Ok(Self { schema: schema.to_string(), write })
    }

    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        (self.write)(row, out);
    }
}

/// `records` counts them, since each needs a name.
fn record(array: &StructArray, records: &mut usize) -> Result<(Value, Write)> {
    let (mut fields, mut writes) = (Vec::new(), Vec::new());
    for (field, column) in array.fields().iter().zip(array.columns()) {
        let (schema, write) =
            nullable(column, records).map_err(|error| error.context(format!("`{}`", field.name())))?;
        fields.push(json!({ "name": field.name(), "type": schema }));
        writes.push(write);
    }
    *records += 1;
    let schema = json!({ "type": "record", "name": format!("record_{records}"), "fields": fields });
    Ok((schema, Box::new(move |at, out| writes.iter().for_each(|write| write(at, out)))))
}

fn nullable(array: &ArrayRef, records: &mut usize) -> Result<(Value, Write)> {
    if let Some(plainer) = plainer(array.data_type()) {
        return nullable(&exactly(array, &plainer)?, records);
    }
    if array.data_type().is_null() {
        return Ok((json!("null"), Box::new(|_, _| {})));
    }
    let (nulls, (schema, write)) = (array.nulls().cloned(), values(array, records)?);
    let write = move |at, out: &mut Vec<u8>| {
        let has_value = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at));
        write_long(has_value.into(), out);
        if has_value {
            write(at, out);
        }
    };
    Ok((json!(["null", schema]), Box::new(write)))
}

/// A type that holds all values of this one, and is nearer to one of Avro's.
fn plainer(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match data_type {
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 | Duration(_) => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        &(Decimal32(precision, scale) | Decimal64(precision, scale)) => Decimal128(precision, scale),
        &(Decimal128(precision, scale @ ..0) | Decimal256(precision, scale @ ..0)) => {
            Decimal256(precision.saturating_add(scale.unsigned_abs()), 0)
        }
        Utf8 | Utf8View => LargeUtf8,
        Binary | BinaryView | FixedSizeBinary(_) => LargeBinary,
        Time32(_) => Time64(TimeUnit::Microsecond),
        Timestamp(TimeUnit::Second, zone) => Timestamp(TimeUnit::Millisecond, zone.clone()),
        List(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => LargeList(item.clone()),
        Dictionary(_, values) => (**values).clone(),
        RunEndEncoded(_, values) => values.data_type().clone(),
        _ => return None,
    })
}

/// By default a cast makes null of what does not fit.
fn exactly(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    cast_with_options(array, data_type, &CastOptions { safe: false, ..CastOptions::default() })
        .map_err(|error| Error::failed(format!("cannot convert {} to {data_type}", array.data_type())).because(error))
}

fn values(array: &ArrayRef, records: &mut usize) -> Result<(Value, Write)> {
    let long = |schema: Value| {
        exactly(array, &DataType::Int64).map(|longs| (schema, numbers::<Int64Type>(&longs, write_long)))
    };
    let time = |name: &str, unit: &TimeUnit| {
        let unit = match unit {
            TimeUnit::Nanosecond => "nanos",
            TimeUnit::Microsecond => "micros",
            _ => "millis",
        };
        long(json!({ "type": "long", "logicalType": format!("{name}-{unit}") }))
    };
    let decimal =
        |precision, scale| json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale });
    Ok(match array.data_type() {
        DataType::Boolean => {
            (json!("boolean"), each(array.as_boolean(), |all, at, out| out.push(all.value(at).into())))
        }
        DataType::Int8 => long(json!({ "type": "int", "connect.type": "int8" }))?,
        DataType::Int16 => long(json!({ "type": "int", "connect.type": "int16" }))?,
        DataType::Int32 => long(json!("int"))?,
        DataType::Int64 => long(json!("long"))?,
        DataType::Float32 => (json!("float"), numbers::<Float32Type>(array, |it, out| out.extend(it.to_le_bytes()))),
        DataType::Float64 => (json!("double"), numbers::<Float64Type>(array, |it, out| out.extend(it.to_le_bytes()))),
        DataType::Decimal128(precision, scale) => {
            (decimal(precision, scale), numbers::<Decimal128Type>(array, |it, out| write_bytes(&it.to_be_bytes(), out)))
        }
        DataType::Decimal256(precision, scale) => {
            (decimal(precision, scale), numbers::<Decimal256Type>(array, |it, out| write_bytes(&it.to_be_bytes(), out)))
        }
        DataType::LargeUtf8 => {
            (json!("string"), each(array.as_string::<i64>(), |all, at, out| write_bytes(all.value(at).as_bytes(), out)))
        }
        DataType::LargeBinary => {
            (json!("bytes"), each(array.as_binary::<i64>(), |all, at, out| write_bytes(all.value(at), out)))
        }
        DataType::Date32 => long(json!({ "type": "int", "logicalType": "date" }))?,
        DataType::Date64 => {
            const DAY: i64 = SECONDS_PER_DAY * 1000;
            if array.as_primitive::<Date64Type>().iter().flatten().any(|millis| millis % DAY != 0) {
                return Err(Error::failed("a Date64 has a time of day").next("cast it to a timestamp"));
            }
            let days = numbers::<Date64Type>(array, |millis, out| write_long(millis / DAY, out));
            (json!({ "type": "int", "logicalType": "date" }), days)
        }
        DataType::Time64(unit) => time("time", unit)?,
        DataType::Timestamp(unit, Some(_)) => time("timestamp", unit)?,
        DataType::Timestamp(unit, None) => time("local-timestamp", unit)?,
        DataType::Struct(_) => record(array.as_struct(), records)?,
        DataType::LargeList(_) => {
            let (list, (schema, item)) = (array.as_list::<i64>(), nullable(array.as_list::<i64>().values(), records)?);
            (json!({ "type": "array", "items": schema }), items(list.offsets().to_vec(), item))
        }
        DataType::Map(..) if !array.as_map().key_type().is_nested() => {
            let map = array.as_map();
            let (_, key) = values(&exactly(map.keys(), &DataType::LargeUtf8)?, records)?;
            let (schema, value) = nullable(map.values(), records)?;
            let entry = move |at, out: &mut Vec<u8>| [&key, &value].iter().for_each(|write| write(at, out));
            let offsets = map.offsets().iter().map(|offset| i64::from(*offset)).collect();
            (json!({ "type": "map", "values": schema }), items(offsets, Box::new(entry)))
        }
        other => {
            return Err(Error::usage(format!("Hive has no type for {other}")).next("cast it to a struct or to text"));
        }
    })
}

fn each<A: Clone + Send + 'static>(array: &A, write: impl Fn(&A, usize, &mut Vec<u8>) + Send + 'static) -> Write {
    let array = array.clone();
    Box::new(move |at, out| write(&array, at, out))
}

fn numbers<T: ArrowPrimitiveType>(array: &ArrayRef, write: impl Fn(T::Native, &mut Vec<u8>) + Send + 'static) -> Write {
    each(array.as_primitive::<T>().values(), move |all, at, out| write(all[at], out))
}

fn items(offsets: Vec<i64>, item: Write) -> Write {
    Box::new(move |at, out| {
        let (start, end) = (offsets[at], offsets[at + 1]);
        if start < end {
            write_long(end - start, out);
            (start..end).for_each(|index| item(index as usize, out));
        }
        out.push(0);
    })
}
