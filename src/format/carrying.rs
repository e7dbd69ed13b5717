//! Finds the columns and the rows that a format cannot carry, before anything is written.

use super::avro::DatumWriter;
use super::delimited::Delimited;
use super::supplied::SuppliedWriter;
use crate::model::row::Cursor;
use crate::model::{Column, Dialect, Encoding, FileFormat, HiveType, SECONDS_PER_DAY, TimestampStorage};

/// What one large row has stretched past this is given back.
const KEPT_SCRATCH: usize = 1 << 20;

/// Says why one primitive value cannot be carried.
type ValueTest = fn(&HiveType, Cursor) -> Option<&'static str>;

/// The error is the reason why no row could be written.
pub fn check_columns(encoding: &Encoding, columns: &[Column]) -> Result<(), String> {
    let having = |test: fn(&HiveType) -> bool| columns.iter().find(|column| column.hive_type.contains(&test));
    match encoding.format {
        FileFormat::Json if let Some(column) = having(|inner| *inner == HiveType::Binary) => {
            Err(format!("Hive's versions read the binary column `{}` differently from JSON", column.name))
        }
        FileFormat::Orc if let Some(Column { name, hive_type }) = having(|inner| !inner.is_primitive()) => {
            Err(format!("column `{name}` is {hive_type}, and beekeep writes ORC only with flat columns"))
        }
        FileFormat::Avro => DatumWriter::new(columns, &encoding.dialect).map(drop),
        FileFormat::Text => Delimited::new(columns, encoding.dialect.delimiters()).map(drop),
        _ => Ok(()),
    }
}

pub struct RowCheck {
    method: Method,
    scratch: Vec<u8>,
}

enum Method {
    Text(Box<Delimited>),
    Avro(DatumWriter),
    Values(Vec<Column>, ValueTest),
    Supplied(SuppliedWriter),
    Refused(String),
}

impl RowCheck {
    /// None if every row can be carried. Rows that were JSON have no NaN or infinity.
    pub fn new(encoding: &Encoding, columns: &[Column], were_json: bool) -> Option<Self> {
        let values = |test| Ok(Method::Values(columns.to_vec(), test));
        let method = match encoding.format {
            _ if let Err(reason) = check_columns(encoding, columns) => Err(reason),
            FileFormat::Text => {
                Delimited::new(columns, encoding.dialect.delimiters()).map(|it| Method::Text(it.into()))
            }
            FileFormat::Avro if encoding.dialect != Dialect::Plain => {
                DatumWriter::new(columns, &encoding.dialect).map(Method::Avro)
            }
            FileFormat::Program => SuppliedWriter::new(encoding, columns).map(Method::Supplied),
            FileFormat::Orc => values(|hive_type, value| super::orc::cannot_carry(hive_type, value.0)),
            FileFormat::Json if !were_json => values(not_finite),
            FileFormat::Parquet if encoding.parquet.timestamps == TimestampStorage::Nanos => values(beyond_nanos),
            _ => return None,
        };
        Some(Self { method: method.unwrap_or_else(Method::Refused), scratch: Vec::new() })
    }

    /// For rows of other writers, which may have counted early days by the Julian calendar or by local mean time.
    pub fn of_calendar(columns: &[Column]) -> Self {
        Self { method: Method::Values(columns.to_vec(), before_1900), scratch: Vec::new() }
    }

    /// Takes any number of packed rows. The error is the reason to reject the first that cannot be carried.
    pub fn check(&mut self, rows: &[u8]) -> Result<(), String> {
        let mut rows = Cursor(rows);
        while !rows.0.is_empty() {
            self.check_next(&mut rows)?;
        }
        Ok(())
    }

    fn check_next(&mut self, row: &mut Cursor) -> Result<(), String> {
        self.scratch.clear();
        let outcome = match &mut self.method {
            Method::Supplied(writer) => writer.write(row, &mut self.scratch),
            Method::Text(writer) => writer.write(row, &mut Vec::new(), &mut self.scratch),
            Method::Avro(writer) => writer.write(row, &mut Vec::new(), &mut self.scratch),
            Method::Values(columns, test) => in_fields(columns, row, *test),
            Method::Refused(reason) => Err(reason.clone()),
        };
        if self.scratch.capacity() > KEPT_SCRATCH {
            self.scratch = Vec::new();
        }
        outcome.map_err(|reason| if reason.starts_with('`') { format!("column {reason}") } else { reason })
    }
}

/// Finds the times that have finer digits than a format keeps.
pub struct TimeCuts {
    row: HiveType,
    test: ValueTest,
}

impl TimeCuts {
    /// None if every time is kept whole.
    pub fn new(encoding: &Encoding, columns: &[Column]) -> Option<Self> {
        let test: ValueTest = match (encoding.format, encoding.parquet.timestamps) {
            (FileFormat::Avro, _) => |it, value| {
                is_finer(it, value, 1_000_000).then_some("an Avro table keeps a time only to the millisecond")
            },
            (FileFormat::Parquet, TimestampStorage::Millis) => |it, value| {
                is_finer(it, value, 1_000_000)
                    .then_some("--parquet-timestamps millis keeps a time only to the millisecond")
            },
            (FileFormat::Parquet, TimestampStorage::Micros) => |it, value| {
                is_finer(it, value, 1000).then_some("--parquet-timestamps micros keeps a time only to the microsecond")
            },
            _ => return None,
        };
        let row = HiveType::Struct(columns.to_vec());
        row.contains(&|inner| *inner == HiveType::Timestamp).then_some(Self { row, test })
    }

    /// How many of the packed rows would lose digits, and where the first would.
    pub fn count(&self, rows: &[u8]) -> (u64, Option<String>) {
        let (mut rows, mut count, mut first) = (Cursor(rows), 0, None);
        while !rows.0.is_empty() {
            let start = rows;
            if let Err(reason) = in_value(&self.row, &mut rows, self.test) {
                count += 1;
                first.get_or_insert_with(|| format!("column {reason}"));
                rows = start;
                rows.skip(&self.row);
            }
        }
        (count, first)
    }
}

fn is_finer(hive_type: &HiveType, mut value: Cursor, nanos_a_unit: i64) -> bool {
    *hive_type == HiveType::Timestamp && i64::from_le_bytes(value.fixed()) % nanos_a_unit != 0
}

fn in_fields(columns: &[Column], row: &mut Cursor, test: ValueTest) -> Result<(), String> {
    while let Some(Column { name, hive_type }) = row.field().map(|index| &columns[index]) {
        in_value(hive_type, row, test).map_err(|reason| format!("`{name}`: {reason}"))?;
    }
    Ok(())
}

fn in_value(hive_type: &HiveType, value: &mut Cursor, test: ValueTest) -> Result<(), String> {
    let (key, item) = match hive_type {
        HiveType::Struct(fields) => return in_fields(fields, value, test),
        HiveType::Array(element) => (None, element),
        HiveType::Map(key, item) => (Some(key), item),
        _ => {
            let fault = test(hive_type, *value);
            value.skip(hive_type);
            return fault.map_or(Ok(()), |reason| Err(reason.into()));
        }
    };
    while let Some(has_value) = value.item() {
        key.into_iter().chain(has_value.then_some(item)).try_for_each(|inner| in_value(inner, value, test))?;
    }
    Ok(())
}

fn not_finite(hive_type: &HiveType, mut value: Cursor) -> Option<&'static str> {
    let is_finite = match hive_type {
        HiveType::Float => f32::from_le_bytes(value.fixed()).is_finite(),
        HiveType::Double => f64::from_le_bytes(value.fixed()).is_finite(),
        _ => true,
    };
    (!is_finite).then_some("JSON cannot hold NaN or an infinity")
}

fn before_1900(hive_type: &HiveType, mut value: Cursor) -> Option<&'static str> {
    const DAYS_FROM_1900: i32 = 25_567;
    match hive_type {
        HiveType::Timestamp => _ = value.take(8),
        HiveType::Date => {}
        _ => return None,
    }
    (i32::from_le_bytes(value.fixed()) < -DAYS_FROM_1900).then_some("writers do not agree on days before 1900")
}

fn beyond_nanos(hive_type: &HiveType, mut value: Cursor) -> Option<&'static str> {
    let nanos_of_day = (*hive_type == HiveType::Timestamp).then(|| i64::from_le_bytes(value.fixed()))?;
    let nanos = i128::from(i32::from_le_bytes(value.fixed())) * i128::from(SECONDS_PER_DAY) * 1_000_000_000;
    i64::try_from(nanos + i128::from(nanos_of_day)).is_err().then_some("INT64 nanoseconds reach only from 1677 to 2262")
}
