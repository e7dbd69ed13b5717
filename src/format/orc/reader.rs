//! Reads a flat ORC file of any writer as packed rows of a table. Columns match by position.

use arrow::array::Array;

use super::column::{ColumnReader, RowPresence};
use super::file::{OrcFile, STRIPE_ALLOWANCE, Stripe};
use super::types;
use crate::error::{Error, Result};
use crate::format::arrow::{MOST_BATCH_ROWS, Packer, Shape, batch_bytes};
use crate::format::{Writer, damaged, panics};
use crate::model::{Column, HiveType};
use crate::storage::Download;

/// Holds one stripe at a time, still compressed.
pub struct OrcRows {
    file: OrcFile,
    /// The types of the file's columns, and what they are in the table.
    stored: Vec<HiveType>,
    shapes: Vec<(u16, Shape)>,
    next_stripe: usize,
    stripe: StripeReader,
    packer: Packer,
}

#[derive(Default)]
struct StripeReader {
    presence: Option<RowPresence>,
    columns: Vec<ColumnReader>,
    rows_left: u64,
    batch_rows: usize,
    most_batch_rows: usize,
}

impl OrcRows {
    /// Fails if the file's values do not fit `columns`.
    pub fn open(file: Box<dyn Download>, size: u64, columns: &[Column]) -> Result<Self> {
        Self::of(OrcFile::open(file, size)?, columns)
    }

    /// In the file's own columns, which it also gives.
    pub fn as_stored(file: Box<dyn Download>, size: u64) -> Result<(Self, Vec<Column>)> {
        let file = OrcFile::open(file, size)?;
        let columns = types::columns_of(&file.footer.types)?;
        Self::of(file, &columns).map(|rows| (rows, columns))
    }

    fn of(file: OrcFile, columns: &[Column]) -> Result<Self> {
        if file.footer.encryption.is_some() {
            return Err(Error::failed("beekeep does not read ORC with encrypted columns"));
        }
        let stored = types::pair(&file.footer.types, columns)?;
        // With no stream to run out, nothing would bound the rows.
        if stored.is_empty() && file.footer.rows > 0 {
            return Err(damaged("it has rows and no columns"));
        }
        let shapes = (0..).zip(columns.iter().map(|column| Shape::Primitive(column.hive_type.clone()))).collect();
        Ok(Self { file, stored, shapes, next_stripe: 0, stripe: StripeReader::default(), packer: Packer::default() })
    }

    pub fn writer(&self) -> Writer {
        if self.file.footer.software.starts_with("beekeep ") { Writer::Beekeep } else { Writer::Other(None) }
    }

    /// Appends some rows to `out`, or nothing if it fails. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        panics::as_damage(|| {
            while self.packer.is_done() {
                // The arrays go before the next are read, and likewise the streams.
                self.packer = Packer::default();
                if self.stripe.rows_left > 0 {
                    self.packer = self.stripe.next_batch(&self.shapes)?;
                    continue;
                }
                self.stripe = StripeReader::default();
                let Some(&place) = self.file.footer.stripes.get(self.next_stripe) else { return Ok(false) };
                self.stripe = StripeReader::new(self.file.read_stripe(place)?, place.rows, &self.stored)?;
                self.next_stripe += 1;
            }
            self.packer.step(out).map(|()| true)
        })
    }
}

impl StripeReader {
    fn new(mut stripe: Stripe, rows: u64, stored: &[HiveType]) -> Result<Self> {
        let columns = stored.iter().zip(1..).map(|(stored, column)| ColumnReader::new(&mut stripe, column, stored));
        Ok(Self {
            columns: columns.collect::<Result<_>>()?,
            presence: RowPresence::new(&mut stripe)?,
            rows_left: rows,
            batch_rows: 1,
            // The crate copies a word for each row that has it, and one word may be nearly all of its dictionary.
            most_batch_rows: (STRIPE_ALLOWANCE / stripe.dictionary_bytes.max(1)).clamp(1, MOST_BATCH_ROWS),
        })
    }

    fn next_batch(&mut self, shapes: &[(u16, Shape)]) -> Result<Packer> {
        let rows = self.rows_left.min(self.batch_rows as u64) as usize;
        let (present, mut bytes) = (self.presence.as_mut().map(|it| it.next(rows)).transpose()?, 1);
        let arrays = self.columns.iter_mut().map(|column| {
            column.next(rows, present.as_ref()).inspect(|array| {
                // Nulls are dropped, so only the share of the values counts.
                bytes += array.get_buffer_memory_size() * (rows - array.null_count()) / rows;
            })
        });
        let packer = Packer::new(shapes, arrays, rows)?;
        // No footer says how large values are, so batches start small and grow as far as they turn out to fit.
        let fitting = batch_bytes(self.columns.len()) * rows / bytes;
        self.batch_rows = fitting.clamp(1, (4 * rows).min(self.most_batch_rows));
        self.rows_left -= rows as u64;
        Ok(packer)
    }
}
