//! Rows in the format that a program supplies.

use super::footprint::RowForm;
use super::interface::{Chunk, ChunkEncoder, Columns, Format, Header, Runs};
use super::row_checks::RowCheck;
use crate::error::{Error, Result};
use crate::model::row::Cursor;
use crate::model::{Column, Encoding};
use crate::plugins::SuppliedFormat;
use crate::spelling::RowSpeller;

pub struct Supplied;

impl Format for Supplied {
    fn encoder(&self, encoding: &Encoding, columns: &Columns, _: usize) -> Result<Box<dyn ChunkEncoder>> {
        Ok(Box::new(SuppliedWriter::new(encoding, columns).map_err(Error::failed)?))
    }

    fn row_form(&self) -> RowForm {
        RowForm::Named
    }

    fn row_check(&self, encoding: &Encoding, columns: &[Column], _: bool) -> Result<Option<RowCheck>, String> {
        let mut writer = SuppliedWriter::new(encoding, columns)?;
        Ok(Some(RowCheck::by_writing(move |row, out| writer.write(row, out))))
    }
}

struct SuppliedWriter {
    format: SuppliedFormat,
    speller: RowSpeller,
}

impl SuppliedWriter {
    fn new(encoding: &Encoding, columns: &[Column]) -> Result<Self, String> {
        let format = encoding.supplied.clone().ok_or("its partition is in the file format of another program")?;
        Ok(Self { format, speller: RowSpeller::new(columns) })
    }

    fn write(&mut self, row: &mut Cursor, out: &mut Vec<u8>) -> Result<(), String> {
        self.format.0.write(self.speller.spell(row), out)
    }
}

impl ChunkEncoder for SuppliedWriter {
    fn encode(&mut self, runs: Runs, chunk: &mut Chunk) -> Result<()> {
        for mut rows in runs.map(Cursor) {
            while !rows.0.is_empty() {
                self.write(&mut rows, &mut chunk.bytes).map_err(|reason| {
                    Error::failed("the program's file format refuses a row that it took before").because(reason)
                })?;
                chunk.rows += 1;
            }
        }
        chunk.raw_size = chunk.bytes.len() as u64;
        chunk.layout = Box::new(Header(self.format.0.header()));
        Ok(())
    }
}
