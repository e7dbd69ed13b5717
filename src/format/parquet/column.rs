//! Reads one leaf column a few rows at a time, with its values in the packed form.

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::errors::{ParquetError, Result};

use super::leaf::JULIAN_DAY_OF_1970;
use super::statistics::numbers;
use crate::model::row::Cursor;
use crate::model::{HiveType, SECONDS_PER_DAY, unscaled};

pub struct LeafColumn {
    /// Its place among the file's leaves.
    pub index: usize,
    hive_type: HiveType,
    units_a_second: i64,
    /// A column that is never null or repeated has no such levels.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    values: Vec<u8>,
    slot: usize,
    byte: usize,
}

impl LeafColumn {
    pub fn new(index: usize, hive_type: HiveType, units_a_second: i64) -> Self {
        let (definitions, repetitions, values) = Default::default();
        Self { index, hive_type, units_a_second, definitions, repetitions, values, slot: 0, byte: 0 }
    }

    pub fn definition(&self) -> i16 {
        self.definitions.get(self.slot).copied().unwrap_or(0)
    }

    pub fn repetition(&self) -> i16 {
        self.repetitions.get(self.slot).copied().unwrap_or(0)
    }

    pub fn skip_slot(&mut self) {
        self.slot += 1;
    }

    pub fn copy_value(&mut self, out: &mut Vec<u8>) {
        let mut rest = Cursor(&self.values[self.byte..]);
        rest.skip(&self.hive_type);
        let end = self.values.len() - rest.0.len();
        out.extend_from_slice(&self.values[self.byte..end]);
        (self.slot, self.byte) = (self.slot + 1, end);
    }

    /// Takes the next `rows` rows in place of those that it has.
    pub fn refill(&mut self, reader: &mut ColumnReader, rows: usize) -> Result<()> {
        let (hive_type, units) = (&self.hive_type.clone(), self.units_a_second);
        match reader {
            ColumnReader::BoolColumnReader(it) => self.read(it, rows, |flag, out| out.push((*flag).into())),
            ColumnReader::Int32ColumnReader(it) => {
                self.read(it, rows, |number, out| pack_integer((*number).into(), hive_type, units, out))
            }
            ColumnReader::Int64ColumnReader(it) => {
                self.read(it, rows, |number, out| pack_integer(*number, hive_type, units, out))
            }
            ColumnReader::Int96ColumnReader(it) => self.read(it, rows, pack_int96),
            ColumnReader::FloatColumnReader(it) if *hive_type == HiveType::Double => {
                self.read(it, rows, |number, out| out.extend(f64::from(*number).to_le_bytes()))
            }
            ColumnReader::FloatColumnReader(it) => self.read(it, rows, |number, out| out.extend(number.to_le_bytes())),
            ColumnReader::DoubleColumnReader(it) => self.read(it, rows, |number, out| out.extend(number.to_le_bytes())),
            ColumnReader::ByteArrayColumnReader(it) => {
                self.read(it, rows, |bytes, out| pack_bytes(bytes, hive_type, out))
            }
            ColumnReader::FixedLenByteArrayColumnReader(it) => {
                self.read(it, rows, |bytes, out| pack_bytes(bytes, hive_type, out))
            }
        }
    }

    fn read<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        pack: impl Fn(&T::T, &mut Vec<u8>),
    ) -> Result<()> {
        let mut values = Vec::new();
        self.definitions.clear();
        self.repetitions.clear();
        self.values.clear();
        (self.slot, self.byte) = (0, 0);
        if reader.read_records(rows, Some(&mut self.definitions), Some(&mut self.repetitions), &mut values)?.0 != rows {
            return Err(ParquetError::General("a column has fewer rows than its row group".into()));
        }
        values.iter().for_each(|value| pack(value, &mut self.values));
        let bits = match self.hive_type {
            HiveType::TinyInt => 8,
            HiveType::SmallInt => 16,
            _ => return Ok(()),
        };
        match numbers(&self.values, i32::from_le_bytes).find(|number| !matches!(number >> (bits - 1), 0 | -1)) {
            Some(number) => Err(ParquetError::General(format!("{number} does not fit {}", self.hive_type))),
            None => Ok(()),
        }
    }
}

fn pack_integer(number: i64, hive_type: &HiveType, units_a_second: i64, out: &mut Vec<u8>) {
    match hive_type {
        HiveType::BigInt => out.extend(number.to_le_bytes()),
        HiveType::Decimal { .. } => out.extend(i128::from(number).to_le_bytes()),
        HiveType::Timestamp => {
            let units_a_day = units_a_second * SECONDS_PER_DAY;
            out.extend((number.rem_euclid(units_a_day) * (1_000_000_000 / units_a_second)).to_le_bytes());
            out.extend((number.div_euclid(units_a_day) as i32).to_le_bytes());
        }
        _ => out.extend((number as i32).to_le_bytes()),
    }
}

fn pack_int96(time: &Int96, out: &mut Vec<u8>) {
    let words = time.data();
    let days = words[2].cast_signed().wrapping_sub(JULIAN_DAY_OF_1970);
    out.extend([words[0], words[1], days.cast_unsigned()].into_iter().flat_map(u32::to_le_bytes));
}

fn pack_bytes(bytes: &ByteArray, hive_type: &HiveType, out: &mut Vec<u8>) {
    if let HiveType::Decimal { .. } = hive_type {
        return out.extend(unscaled(bytes.data()).to_le_bytes());
    }
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes.data());
}
