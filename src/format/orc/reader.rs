//! Reads a flat ORC file of any writer as packed rows of a table. Columns match by position.

use arrow::array::Array;

use super::column::{ColumnReader, Presence};
use super::file::{OrcFile, STRIPE_ALLOWANCE, Stripe};
use super::types;
use crate::error::{Error, Result};
use crate::format::arrow::{FileRows, MOST_BATCH_ROWS, Packer, Shape, batch_bytes};
use crate::format::{Writer, damaged};
use crate::model::{Column, HiveType};

/// Holds one stripe at a time, still compressed.
pub fn rows(mut file: OrcFile, columns: Option<&[Column]>) -> Result<FileRows> {
    let columns = columns.map_or_else(|| types::columns_of(&file.footer.types), |columns| Ok(columns.to_vec()))?;
    if file.footer.encryption.is_some() {
        return Err(Error::failed("beekeep does not read ORC with encrypted columns"));
    }
    let stored = types::pair(&file.footer.types, &columns)?;
    // With no stream to run out, nothing would bound the rows.
    if stored.is_empty() && file.footer.rows > 0 {
        return Err(damaged("it has rows and no columns"));
    }
    let shapes = Vec::from_iter((0..).zip(columns.iter().map(|column| Shape::Primitive(column.hive_type.clone()))));
    let writer = if file.footer.software.starts_with("beekeep ") { Writer::Beekeep } else { Writer::Other(None) };
    let (mut places, mut stripe) = (std::mem::take(&mut file.footer.stripes).into_iter(), StripeReader::default());
    Ok(FileRows::new(columns, Vec::new(), writer, move || {
        while stripe.rows_left == 0 {
            // Its streams go before the next are read.
            stripe = StripeReader::default();
            let Some(place) = places.next() else { return Ok(None) };
            stripe = StripeReader::new(file.read_stripe(place)?, place.rows, &stored)?;
        }
        stripe.next_batch(&shapes).map(Some)
    }))
}

#[derive(Default)]
struct StripeReader {
    presence: Presence,
    columns: Vec<ColumnReader>,
    rows_left: u64,
    batch_rows: usize,
    most_batch_rows: usize,
}

impl StripeReader {
    fn new(mut stripe: Stripe, rows: u64, stored: &[HiveType]) -> Result<Self> {
        let columns = stored.iter().zip(1..).map(|(stored, column)| ColumnReader::new(&mut stripe, column, stored));
        Ok(Self {
            columns: columns.collect::<Result<_>>()?,
            presence: Presence::new(&mut stripe, 0)?,
            rows_left: rows,
            batch_rows: 1,
            // The crate copies a word for each row that has it, and one word may be nearly all of its dictionary.
            most_batch_rows: (STRIPE_ALLOWANCE / stripe.dictionary_bytes.max(1)).clamp(1, MOST_BATCH_ROWS),
        })
    }

    fn next_batch(&mut self, shapes: &[(u16, Shape)]) -> Result<Packer> {
        let rows = self.rows_left.min(self.batch_rows as u64) as usize;
        let (present, mut bytes) = (self.presence.next(rows, None)?, 1);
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
