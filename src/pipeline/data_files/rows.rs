//! The rows of one data file, in any format.

use std::sync::Arc;

use super::surplus::Surplus;
use super::{DataReader, open, strict};
use crate::decode::{Decoder, Inputs};
use crate::error::{Error, Result};
use crate::format::{AvroBlocks, Delimited, Lines, OrcRows, ParquetRows};
use crate::model::{Batch, Decoding, FileFormat, Layout, Location, Partitioning, Record};
use crate::pipeline::inputs;
use crate::storage::Download;

pub enum Rows<'a> {
    None,
    Parquet(Box<ParquetRows>),
    Orc(Box<OrcRows>),
    Lines(Box<LineRows<'a>>, Box<Decoded>),
    Avro(Box<AvroBlocks>, Box<Decoded>),
}

pub struct LineRows<'a> {
    lines: Lines<'static>,
    delimited: Option<Delimited>,
    strict_columns: Option<strict::Fields<'a>>,
    pub(super) surplus: Option<Surplus<'a>>,
}

/// Makes rows of a file's records, one at a time.
pub struct Decoded {
    decoder: Decoder,
    batch: Batch,
    count: i64,
}

impl<'a> DataReader<'a> {
    pub(super) fn rows(&self, file: &Location, name: &str, size: u64, is_strict: bool) -> Result<Rows<'a>> {
        self.rows_in(open(self.storage, file)?, name, size, is_strict)
    }

    pub(super) fn rows_in(&self, file: Box<dyn Download>, name: &str, size: u64, is_strict: bool) -> Result<Rows<'a>> {
        let limits = self.settings.limits;
        let decoded = |layout: Layout| {
            let mut decoder = Decoder::new(self.columns, &Partitioning::unknown(&[]), false, limits.depth)?;
            let batch = Batch { layout: Some(Arc::new(layout)), ..Batch::default() };
            decoder.prepare(&batch, &Inputs { given: Decoding::default(), ..inputs(self.settings) })?;
            Ok::<_, Error>(Box::new(Decoded { decoder, batch, count: 0 }))
        };
        Ok(match self.format {
            // Hive leaves empty files of any format.
            _ if size == 0 && !name.ends_with(".gz") => Rows::None,
            FileFormat::Program => {
                return Err(Error::failed("it is in a program's own format, which beekeep cannot read"));
            }
            FileFormat::Parquet => Rows::Parquet(ParquetRows::open(file, size, self.columns)?.into()),
            FileFormat::Orc => Rows::Orc(OrcRows::open(file, size, self.columns)?.into()),
            FileFormat::Avro => {
                let blocks = AvroBlocks::open(file, limits.record_bytes)?;
                if is_strict {
                    strict::check_avro(&blocks.header, self.columns).map_err(Error::failed)?;
                }
                let schema = blocks.header.schema_text.clone();
                Rows::Avro(blocks.into(), decoded(Layout::Avro { schema })?)
            }
            FileFormat::Json | FileFormat::Text => {
                let delimited =
                    (self.format == FileFormat::Text).then(|| Delimited::new(self.columns, self.dialect.delimiters()));
                let rows = LineRows {
                    lines: Lines::of(name, file)?.up_to(limits.record_bytes),
                    delimited: delimited.transpose().map_err(Error::failed)?,
                    strict_columns: is_strict.then(|| strict::Fields::new(self.columns)),
                    surplus: None,
                };
                Rows::Lines(rows.into(), decoded(Layout::Stored)?)
            }
        })
    }
}

impl Rows<'_> {
    /// Appends some packed rows to `out`. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        match self {
            Self::None => Ok(false),
            Self::Parquet(rows) => rows.read(out),
            Self::Orc(rows) => rows.read(out),
            Self::Lines(rows, decoded) => rows.read(decoded, out),
            Self::Avro(blocks, decoded) => {
                let Some(block) = blocks.next_block()? else { return Ok(false) };
                for index in 0..block.count() {
                    let outcome = decoded.decode(&block.content[block.record(index)], out);
                    outcome.map_err(|reason| Error::failed(format!("record {}: {reason}", decoded.count)))?;
                }
                Ok(true)
            }
        }
    }
}

impl LineRows<'_> {
    fn read(&mut self, decoded: &mut Decoded, out: &mut Vec<u8>) -> Result<bool> {
        let (mut json, number) = (Vec::new(), decoded.count + 1);
        let Some(mut record) = self.lines.next_line()? else { return Ok(false) };
        let on_line = |reason| Error::failed(format!("line {number}: {reason}"));
        self.surplus.iter().try_for_each(|it| it.check_line(record, self.delimited.as_ref())).map_err(on_line)?;
        if let Some(delimited) = &self.delimited {
            if record.contains(&b'\r') {
                return Err(on_line(strict::CARRIAGE_RETURN.into()));
            }
            delimited.to_json(record, &mut json);
            record = &json;
        }
        self.strict_columns.as_ref().map_or(Ok(()), |columns| columns.check_line(record)).map_err(on_line)?;
        decoded.decode(record, out).map(|()| true).map_err(on_line)
    }
}

impl Decoded {
    fn decode(&mut self, record: &[u8], out: &mut Vec<u8>) -> Result<(), String> {
        self.count += 1;
        self.batch.clear();
        let value = self.batch.keep(record);
        self.batch.records.push(Record { value, source_partition: 0, offset: self.count, timestamp: None });
        self.decoder.decode(&self.batch, 0, out)
    }
}
