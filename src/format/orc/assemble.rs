//! Reads a flat ORC file of any writer as packed rows of a table. Columns match by position.

use super::column::{Presence, Values};
use super::file::OrcFile;
use super::types;
use crate::error::{Error, Result};
use crate::format::agenda::Agenda;
use crate::format::{Writer, damaged};
use crate::model::row::END_OF_FIELDS;
use crate::model::{Column, HiveType};
use crate::storage::Download;

/// About how much is unpacked at a time.
const STEP_BYTES: usize = 1 << 20;
const LARGEST_ROW: usize = 256 << 20;

/// Holds one stripe at a time, still compressed.
pub struct OrcRows {
    file: OrcFile,
    /// For each of the file's columns, its own type and the table's.
    types: Vec<(HiveType, HiveType)>,
    next_stripe: usize,
    rows_left: u64,
    rows: Presence,
    columns: Vec<(Presence, Values)>,
    agenda: Agenda,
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
        let types = types::pair(&file.footer.types, columns)?;
        // With no stream to run out, nothing would bound the rows.
        if types.is_empty() && file.footer.rows > 0 {
            return Err(damaged("it has rows and no columns"));
        }
        let (rows, columns, agenda) = Default::default();
        Ok(Self { file, types, next_stripe: 0, rows_left: 0, rows, columns, agenda })
    }

    pub fn writer(&self) -> Writer {
        if self.file.footer.software.starts_with("beekeep ") { Writer::Beekeep } else { Writer::Other(None) }
    }

    /// Appends some rows to `out`, or nothing if it fails. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        while self.rows_left == 0 {
            self.columns.clear();
            let Some(&place) = self.file.footer.stripes.get(self.next_stripe) else { return Ok(false) };
            let mut stripe = self.file.read_stripe(place)?;
            self.rows = Presence::new(&mut stripe, 0);
            for ((stored, wanted), column) in self.types.iter().zip(1..) {
                let presence = Presence::new(&mut stripe, column);
                self.columns.push((presence, Values::new(&mut stripe, column, stored, wanted)?));
            }
            self.agenda = Agenda::new(self.columns.len());
            (self.next_stripe, self.rows_left) = (self.next_stripe + 1, place.rows);
        }
        let start = out.len();
        while self.rows_left > 0 && out.len() - start < STEP_BYTES {
            self.pack_row(out).inspect_err(|_| out.truncate(start))?;
            self.rows_left -= 1;
        }
        Ok(true)
    }

    fn pack_row(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let limit = out.len() + LARGEST_ROW;
        if self.rows.next()? {
            // Where whole rows may be null, the columns have fewer than the stripe.
            let after = if self.rows.may_lack() { 0 } else { self.rows_left - 1 };
            self.agenda.next_row(|index| {
                let (presence, values) = &mut self.columns[index];
                if !presence.next()? {
                    return presence.skip_nulls(after).map(|nulls| 1 + nulls);
                }
                out.extend((index as u16).to_le_bytes());
                values.pack_next(limit, out).map(|()| 1)
            })?;
        }
        out.extend(END_OF_FIELDS.to_le_bytes());
        Ok(())
    }
}
