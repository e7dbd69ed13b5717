//! Reads a Parquet file of any writer as packed rows of a table, with the `parquet` crate's Arrow reader.

use std::ops::Range;

use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups};
use parquet::column::page::{PageIterator, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::reader::{FileReader, RowGroupReader};

use super::file::ParquetFile;
use super::footer::Writer;
use super::types::{Pairing, Projection};
use crate::error::{Error, Result};
use crate::format::arrow::{MOST_BATCH_ROWS, Packer, batch_bytes};
use crate::format::damaged;
use crate::model::Column;
use crate::model::row::END_OF_FIELDS;
use crate::storage::Download;

/// About what Arrow takes for a slot: a value, a null or an empty collection.
const SLOT_BYTES: u64 = 16;
/// Each item of an array has a slot in every leaf below it, so a few bytes of a file can stand for far more than this.
const MOST_BATCH_SLOTS: u64 = if cfg!(test) { 1 << 18 } else { 1 << 25 };

pub struct ParquetRows {
    file: ParquetFile,
    /// The file's fields that the table lacks.
    pub unpaired: Vec<String>,
    pairing: Pairing,
    row_groups: Range<usize>,
    /// One for each paired column, in the current row group.
    readers: Vec<ParquetRecordBatchReader>,
    batch_rows: usize,
    rows_left: usize,
    packer: Packer,
}

impl ParquetRows {
    /// Fails if Hive would not read the file's values in `columns`.
    pub fn open(file: Box<dyn Download>, size: u64, columns: &[Column]) -> Result<Self> {
        Self::of(ParquetFile::open(file, size)?, columns)
    }

    /// In those of the file's own columns for which Hive has a type, which it also gives.
    pub fn as_stored(file: Box<dyn Download>, size: u64) -> Result<(Self, Vec<Column>)> {
        let file = ParquetFile::open(file, size)?;
        let columns = Vec::from_iter(file.columns()?.iter().filter_map(|it| it.in_hive()).take(END_OF_FIELDS.into()));
        Self::of(file, &columns).map(|rows| (rows, columns))
    }

    pub(super) fn of(file: ParquetFile, columns: &[Column]) -> Result<Self> {
        file.check_codecs()?;
        let mut pairing = Pairing::new(&file.columns()?, columns)?;
        Ok(Self {
            row_groups: 0..file.metadata().num_row_groups(),
            file,
            unpaired: std::mem::take(&mut pairing.unpaired),
            pairing,
            readers: Vec::new(),
            batch_rows: 0,
            rows_left: 0,
            packer: Packer::default(),
        })
    }

    pub fn writer(&self) -> Result<Writer> {
        Ok(Writer::of(self.file.metadata().file_metadata()))
    }

    /// Appends some rows to `out`. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        self.file.guarded(|file| {
            while self.packer.is_done() {
                // The arrays go before the next are read.
                self.packer = Packer::default();
                if self.rows_left > 0 {
                    let rows = self.batch_rows.min(self.rows_left);
                    let arrays = self.readers.iter_mut().map(|reader| match reader.next() {
                        Some(batch) => Ok(batch.map_err(damaged)?.column(0).clone()),
                        None => Err(damaged("a column has fewer rows than its row group")),
                    });
                    self.packer = Packer::new(&self.pairing.shapes, arrays, rows)?;
                    self.rows_left -= rows;
                    continue;
                }
                self.readers.clear();
                let Some(index) = self.row_groups.next() else { return Ok(false) };
                let row_group = file.get_row_group(index).map_err(damaged)?;
                self.rows_left = row_group.metadata().num_rows().try_into().map_err(damaged)?;
                self.batch_rows = batch_rows(&*row_group, &self.pairing.projections)?;
                for Projection { levels, leaves } in &self.pairing.projections {
                    let pages = ColumnPages { file, row_group: &*row_group, first_leaf: leaves.start };
                    let reader =
                        ParquetRecordBatchReader::try_new_with_row_groups(levels, &pages, self.batch_rows, None);
                    self.readers.push(reader.map_err(damaged)?);
                }
            }
            self.packer.step(out).map(|()| true)
        })
    }
}

/// How many rows of the row group make a batch.
fn batch_rows(row_group: &dyn RowGroupReader, columns: &[Projection]) -> Result<usize> {
    let (metadata, leaves) = (row_group.metadata(), || columns.iter().flat_map(|column| column.leaves.clone()));
    let sum = |size: &dyn Fn(&ColumnChunkMetaData) -> u64| {
        leaves().map(|leaf| size(metadata.column(leaf))).fold(0, u64::saturating_add)
    };
    let rows = metadata.num_rows().unsigned_abs();
    let bytes = sum(&|chunk| {
        // The nulls of a top-level column are dropped as soon as they are read.
        let is_flat = chunk.column_path().parts().len() == 1;
        let nulls = chunk.statistics().and_then(|it| it.null_count_opt()).filter(|_| is_flat).unwrap_or(0);
        let slots = chunk.num_values().unsigned_abs().saturating_sub(nulls);
        slots.saturating_mul(SLOT_BYTES).saturating_add(chunk.uncompressed_size().unsigned_abs())
    });
    let mut fitting = batch_bytes(leaves().count()) as u64 / (bytes / rows.max(1)).max(1);
    // The average says nothing of the longest rows.
    if sum(&|chunk| chunk.num_values().unsigned_abs().saturating_sub(rows)) > MOST_BATCH_SLOTS {
        let (mut all, mut most) = (0, 0);
        for leaf in leaves().filter(|leaf| metadata.column(*leaf).column_descr().max_rep_level() > 0) {
            let slots = row_group.get_column_reader(leaf).and_then(longest_row).map_err(damaged)?;
            (all, most) = (all + slots, most.max(slots));
        }
        // A single leaf takes no more than a few times what the row does when it is packed.
        if all - most > MOST_BATCH_SLOTS {
            return Err(Error::failed(format!(
                "it has a row whose arrays and maps hold over {MOST_BATCH_SLOTS} fields, which is too many to read"
            )));
        }
        fitting = fitting.min(MOST_BATCH_SLOTS / all.max(1));
    }
    Ok((fitting.min(rows) as usize).clamp(1, MOST_BATCH_ROWS))
}

/// The most slots that a row has in a repeated leaf.
fn longest_row(leaf: ColumnReader) -> ParquetResult<u64> {
    fn longest<T: DataType>(mut leaf: ColumnReaderImpl<T>) -> ParquetResult<u64> {
        let mut longest = 0;
        loop {
            let mut levels = Vec::new();
            leaf.read_records(64, Some(&mut Vec::new()), Some(&mut levels), &mut Vec::new())?;
            let Some(slots) = levels.chunk_by(|_, next| *next > 0).map(<[_]>::len).max() else { return Ok(longest) };
            longest = longest.max(slots as u64);
        }
    }
    match leaf {
        ColumnReader::BoolColumnReader(leaf) => longest(leaf),
        ColumnReader::Int32ColumnReader(leaf) => longest(leaf),
        ColumnReader::Int64ColumnReader(leaf) => longest(leaf),
        ColumnReader::Int96ColumnReader(leaf) => longest(leaf),
        ColumnReader::FloatColumnReader(leaf) => longest(leaf),
        ColumnReader::DoubleColumnReader(leaf) => longest(leaf),
        ColumnReader::ByteArrayColumnReader(leaf) => longest(leaf),
        ColumnReader::FixedLenByteArrayColumnReader(leaf) => longest(leaf),
    }
}

/// The pages of one top-level column in one row group.
struct ColumnPages<'a> {
    file: &'a dyn FileReader,
    row_group: &'a dyn RowGroupReader,
    first_leaf: usize,
}

impl RowGroups for ColumnPages<'_> {
    fn num_rows(&self) -> usize {
        self.row_group.metadata().num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(Some(self.row_group.get_column_page_reader(self.first_leaf + leaf)?))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.row_group.metadata()))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file.metadata()
    }
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageIterator for OneChunk {}
