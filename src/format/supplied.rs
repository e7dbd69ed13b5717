//! Rows in the format that a program supplies.

use super::{Chunk, Layout};
use crate::error::{Error, Result};
use crate::model::program::{RowSpeller, SuppliedFormat};
use crate::model::row::Cursor;
use crate::model::{Column, Encoding};

pub struct SuppliedWriter {
    format: SuppliedFormat,
    speller: RowSpeller,
}

impl SuppliedWriter {
    pub fn new(encoding: &Encoding, columns: &[Column]) -> Result<Self, String> {
        let format = encoding.supplied.clone().ok_or("its partition is in the file format of another program")?;
        Ok(Self { format, speller: RowSpeller::new(columns) })
    }

    pub fn write(&mut self, row: &mut Cursor, out: &mut Vec<u8>) -> Result<(), String> {
        self.format.0.write(self.speller.spell(row), out)
    }

    pub(super) fn encode<'a>(&mut self, runs: impl Iterator<Item = &'a [u8]>, chunk: &mut Chunk) -> Result<Layout> {
        for mut rows in runs.map(Cursor) {
            while !rows.0.is_empty() {
                self.write(&mut rows, &mut chunk.bytes).map_err(|reason| {
                    Error::failed(format!("the program's file format refuses a row that it took before: {reason}"))
                })?;
                chunk.rows += 1;
            }
        }
        chunk.raw_size = chunk.bytes.len() as u64;
        Ok(Layout::Supplied { header: self.format.0.header() })
    }
}
