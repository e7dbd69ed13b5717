//! Reads one leaf column a slot at a time, with its values in the packed form.
//!
//! The levels are read here, since the crate would spell out each null. It is given the pages without them, as those of
//! a column that is never null, and decodes the values.

use std::sync::{Arc, mpsc};

use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::leaf::JULIAN_DAY_OF_1970;
use super::levels::{Levels, take};
use super::statistics::numbers;
use crate::model::row::Cursor;
use crate::model::{HiveType, SECONDS_PER_DAY, unscaled};

/// About how much is unpacked at a time, and the most values.
const STEP_BYTES: usize = 16 << 10;
const STEP_VALUES: usize = 256;

/// How one of a file's leaves is to be read.
#[derive(Clone)]
pub struct LeafType {
    /// Its place among the file's leaves.
    pub index: usize,
    pub hive_type: HiveType,
    pub units_a_second: i64,
}

/// A leaf in one row group.
pub struct LeafColumn {
    leaf: LeafType,
    descriptor: ColumnDescPtr,
    pages: Box<dyn PageReader>,
    /// What the current page has left.
    slots: u64,
    undecoded: u64,
    definitions: Levels,
    repetitions: Levels,
    to_decoder: mpsc::Sender<Page>,
    decoder: ColumnReader,
    values: Vec<u8>,
    byte: usize,
    step: usize,
}

impl LeafColumn {
    pub fn open(leaf: &LeafType, row_group: &dyn RowGroupReader) -> Result<Self> {
        let descriptor = row_group.metadata().column(leaf.index).column_descr_ptr();
        let required = ColumnDescriptor::new(descriptor.self_type_ptr(), 0, 0, descriptor.path().clone());
        let (to_decoder, pages) = mpsc::channel();
        let mut column = Self {
            leaf: leaf.clone(),
            descriptor,
            pages: row_group.get_column_page_reader(leaf.index)?,
            slots: 0,
            undecoded: 0,
            definitions: Levels::default(),
            repetitions: Levels::default(),
            to_decoder,
            decoder: get_column_reader(Arc::new(required), Box::new(ValuePages(pages))),
            values: Vec::new(),
            byte: 0,
            step: 1,
        };
        column.pass(0).map(|()| column)
    }

    #[inline]
    pub fn definition(&self) -> Result<i16> {
        if self.slots == 0 { Err(too_few()) } else { Ok(self.definitions.level) }
    }

    /// 0 at the end of the row group.
    #[inline]
    pub fn repetition(&self) -> i16 {
        if self.slots == 0 { 0 } else { self.repetitions.level }
    }

    /// How many slots from here on are known to have the definition level of the next. At least 1.
    #[inline]
    pub fn run_length(&self) -> u64 {
        self.definitions.repeats.min(self.slots).max(1)
    }

    /// Passes slots that have no value.
    pub fn skip_slots(&mut self, mut count: u64) -> Result<()> {
        while count > 0 {
            if self.definition()? == self.descriptor.max_def_level() {
                return Err(ParquetError::General("its columns do not agree on which values are null".into()));
            }
            let run = count.min(self.run_length()).min(self.repetitions.repeats);
            self.pass(run)?;
            count -= run;
        }
        Ok(())
    }

    #[inline]
    pub fn copy_value(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.byte == self.values.len() {
            self.decode()?;
        }
        let mut rest = Cursor(&self.values[self.byte..]);
        rest.skip(&self.leaf.hive_type);
        let end = self.values.len() - rest.0.len();
        out.extend_from_slice(&self.values[self.byte..end]);
        self.byte = end;
        self.pass(1)
    }

    /// `count` is within both runs of levels, and the page.
    #[inline]
    fn pass(&mut self, count: u64) -> Result<()> {
        self.slots = self.slots.checked_sub(count).ok_or_else(too_few)?;
        self.definitions.repeats -= count;
        self.repetitions.repeats -= count;
        while self.slots == 0 {
            let Some(page) = self.pages.get_next_page()? else { return Ok(()) };
            self.begin(page)?;
        }
        self.definitions.look().and_then(|()| self.repetitions.look())
    }

    fn begin(&mut self, page: Page) -> Result<()> {
        let (defined, repeated) = (self.descriptor.max_def_level(), self.descriptor.max_rep_level());
        let (mut buf, slots, encoding) = (page.buffer().clone(), page.num_values(), page.encoding());
        (self.repetitions, self.definitions) = match page {
            Page::DictionaryPage { .. } => return self.to_decoder.send(page).map_err(|_| too_few()),
            Page::DataPage { rep_level_encoding, def_level_encoding, .. } => (
                Levels::split_from(&mut buf, rep_level_encoding, repeated, slots as usize)?,
                Levels::split_from(&mut buf, def_level_encoding, defined, slots as usize)?,
            ),
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => (
                Levels::new(take(&mut buf, rep_levels_byte_len as usize)?, repeated),
                Levels::new(take(&mut buf, def_levels_byte_len as usize)?, defined),
            ),
        };
        self.slots = slots.into();
        self.undecoded = self.definitions.clone().count(defined, self.slots)?;
        if self.undecoded == 0 {
            return Ok(());
        }
        let (def_level_encoding, rep_level_encoding, num_values) =
            (Encoding::RLE, Encoding::RLE, self.undecoded as u32);
        let values =
            Page::DataPage { buf, num_values, encoding, def_level_encoding, rep_level_encoding, statistics: None };
        self.to_decoder.send(values).map_err(|_| too_few())
    }

    /// Takes the page's next values in place of those that it has.
    fn decode(&mut self) -> Result<()> {
        let (LeafType { hive_type, units_a_second: units, .. }, out) = (&self.leaf, &mut self.values);
        let count = self.step.min(self.undecoded as usize).max(1);
        out.clear();
        match &mut self.decoder {
            ColumnReader::BoolColumnReader(it) => read(it, count, |flag| out.push((*flag).into())),
            ColumnReader::Int32ColumnReader(it) => {
                read(it, count, |number| pack_integer((*number).into(), hive_type, *units, out))
            }
            ColumnReader::Int64ColumnReader(it) => {
                read(it, count, |number| pack_integer(*number, hive_type, *units, out))
            }
            ColumnReader::Int96ColumnReader(it) => read(it, count, |time| pack_int96(time, out)),
            ColumnReader::FloatColumnReader(it) if *hive_type == HiveType::Double => {
                read(it, count, |number| out.extend(f64::from(*number).to_le_bytes()))
            }
            ColumnReader::FloatColumnReader(it) => read(it, count, |number| out.extend(number.to_le_bytes())),
            ColumnReader::DoubleColumnReader(it) => read(it, count, |number| out.extend(number.to_le_bytes())),
            ColumnReader::ByteArrayColumnReader(it) => read(it, count, |bytes| pack_bytes(bytes, hive_type, out)),
            ColumnReader::FixedLenByteArrayColumnReader(it) => {
                read(it, count, |bytes| pack_bytes(bytes, hive_type, out))
            }
        }?;
        (self.byte, self.undecoded) = (0, self.undecoded.saturating_sub(count as u64));
        // The page cannot say how large values are, since a dictionary may hold them.
        self.step = (STEP_BYTES * count / out.len()).clamp(1, (4 * count).min(STEP_VALUES));
        let bits = match hive_type {
            HiveType::TinyInt => 8,
            HiveType::SmallInt => 16,
            _ => return Ok(()),
        };
        match numbers(out, i32::from_le_bytes).find(|number| !matches!(number >> (bits - 1), 0 | -1)) {
            Some(number) => Err(ParquetError::General(format!("{number} does not fit {hive_type}"))),
            None => Ok(()),
        }
    }
}

fn too_few() -> ParquetError {
    ParquetError::General("a column has fewer rows than its row group".into())
}

fn read<T: DataType>(decoder: &mut ColumnReaderImpl<T>, count: usize, pack: impl FnMut(&T::T)) -> Result<()> {
    let mut values = Vec::with_capacity(count);
    if decoder.read_records(count, None, None, &mut values)?.1 != count {
        return Err(too_few());
    }
    values.iter().for_each(pack);
    Ok(())
}

/// The pages whose levels have been taken off.
struct ValuePages(mpsc::Receiver<Page>);

impl Iterator for ValuePages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.try_recv().ok().map(Ok)
    }
}

impl PageReader for ValuePages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Ok(None)
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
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
