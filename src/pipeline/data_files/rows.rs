//! The rows of one data file, in any format.

use std::sync::Arc;

use serde_json::Value;

use super::foreign::ForeignLines;
use super::reader::{DataReader, open};
use super::strict;
use crate::avro::columns_in_hive;
use crate::decode::{Decoder, Inputs};
use crate::error::{Error, Result};
use crate::format::{AvroBlocks, Delimited, FileRows, Lines, Writer};
use crate::model::{Batch, Column, Decoding, FileFormat, Layout, Location, Partitioning, Record};
use crate::storage::Download;

pub enum Rows<'a> {
    None,
    /// Of a format that needs no decoder, such as Parquet or ORC.
    Packed(Box<FileRows>),
    Lines(Box<LineRows<'a>>, Box<Decoded>),
    Avro(Box<AvroBlocks>, Box<Decoded>),
}

pub struct LineRows<'a> {
    lines: Lines<'static>,
    delimited: Option<Delimited>,
    strict_columns: Option<strict::Fields<'a>>,
    /// Whether a field of text that has no column is an error.
    is_whole: bool,
    pub(super) foreign: Option<ForeignLines<'a>>,
}

/// Makes rows of a file's records, one at a time.
pub struct Decoded {
    decoder: Decoder,
    batch: Batch,
    count: i64,
}

impl<'a> DataReader<'a> {
    /// Fails at what some Hive would read otherwise.
    pub(super) fn strict_rows(&self, file: &Location, name: &str, size: u64) -> Result<Rows<'a>> {
        let mut rows = self.rows_in(open(self.storage, file)?, name, size)?;
        match &mut rows {
            Rows::Avro(blocks, _) => strict::check_avro(&blocks.header, self.columns).map_err(Error::failed)?,
            Rows::Lines(lines, _) => lines.strict_columns = Some(strict::Fields::new(self.columns)),
            _ => {}
        }
        Ok(rows)
    }

    /// What a query sees of the file.
    pub fn rows_as_queried(&self, file: &Location, size: u64) -> Result<Rows<'static>> {
        self.rows_in(open(self.storage, file)?, file.name(), size)
    }

    /// In the columns that the file has itself, which it also gives. Those of JSON and text are taken to be the reader's.
    pub(super) fn rows_as_stored(
        &self,
        file: Box<dyn Download>,
        name: &str,
        size: u64,
    ) -> Result<(Rows<'a>, Vec<Column>)> {
        match self.format {
            _ if size == 0 => Ok((self.rows_in(file, name, size)?, Vec::new())),
            FileFormat::Avro => {
                let blocks = AvroBlocks::open(file, self.longest_row())?;
                let in_schema = |reason| Error::failed(format!("in its schema, {reason}"));
                let own = columns_in_hive(&blocks.header.schema_text).map_err(in_schema)?;
                let mut schema = serde_json::from_str(&blocks.header.schema_text).map_err(Error::failed)?;
                forget_unknown_meanings(&mut schema);
                let decoded = self.decoded(&own, Layout::Avro { schema: schema.to_string() })?;
                Ok((Rows::Avro(blocks.into(), decoded), own))
            }
            FileFormat::Json | FileFormat::Text => {
                let mut rows = self.rows_in(file, name, size)?;
                if let Rows::Lines(lines, _) = &mut rows {
                    lines.is_whole = true;
                }
                Ok((rows, self.columns.to_vec()))
            }
            format => {
                let rows = FileRows::open(format, file, size, None)?;
                let own = rows.columns.clone();
                Ok((Rows::Packed(rows.into()), own))
            }
        }
    }

    fn decoded(&self, columns: &[Column], layout: Layout) -> Result<Box<Decoded>> {
        let mut decoder = Decoder::new(columns, &Partitioning::unknown(&[]), false, self.options.limits.depth)?;
        let batch = Batch { layout: Some(Arc::new(layout)), ..Batch::default() };
        decoder.prepare(&batch, &Inputs { given: Decoding::default(), ..self.options.inputs() })?;
        Ok(Box::new(Decoded { decoder, batch, count: 0 }))
    }

    fn rows_in<'any>(&self, file: Box<dyn Download>, name: &str, size: u64) -> Result<Rows<'any>> {
        Ok(match self.format {
            // Hive leaves empty files of any format.
            _ if size == 0 && !name.ends_with(".gz") => Rows::None,
            FileFormat::Avro => {
                let blocks = AvroBlocks::open(file, self.longest_row())?;
                let schema = blocks.header.schema_text.clone();
                Rows::Avro(blocks.into(), self.decoded(self.columns, Layout::Avro { schema })?)
            }
            FileFormat::Json | FileFormat::Text => {
                let delimited =
                    (self.format == FileFormat::Text).then(|| Delimited::new(self.columns, self.dialect.delimiters()));
                let rows = LineRows {
                    lines: Lines::of(name, file)?.up_to(self.longest_row()),
                    delimited: delimited.transpose().map_err(Error::failed)?,
                    strict_columns: None,
                    is_whole: false,
                    foreign: None,
                };
                Rows::Lines(rows.into(), self.decoded(self.columns, Layout::Stored)?)
            }
            format => Rows::Packed(FileRows::open(format, file, size, Some(self.columns))?.into()),
        })
    }
}

/// Hive shows the plain value of a logical type that it does not know, where the decoder would convert it.
fn forget_unknown_meanings(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(forget_unknown_meanings),
        Value::Object(node) => {
            let [kind, meaning] = ["type", "logicalType"].map(|key| node.get(key).and_then(Value::as_str));
            let is_known = matches!(
                kind.zip(meaning),
                Some(("bytes", "decimal") | ("int", "date") | ("long", "timestamp-millis"))
            );
            node.retain(|key, _| !key.starts_with("connect.") && (is_known || key != "logicalType"));
            node.values_mut().for_each(forget_unknown_meanings);
        }
        _ => {}
    }
}

impl Rows<'_> {
    pub fn writer(&self) -> Writer {
        match self {
            Self::Packed(rows) => rows.writer.clone(),
            Self::Avro(blocks, _) => blocks.writer(),
            // Text has no zone and no calendar.
            Self::None | Self::Lines(..) => Writer::Beekeep,
        }
    }

    /// Appends some packed rows to `out`. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        match self {
            Self::None => Ok(false),
            Self::Packed(rows) => rows.read(out),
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
        if let Some(delimited) = &self.delimited {
            if record.contains(&b'\r') {
                return Err(on_line(strict::CARRIAGE_RETURN.into()));
            }
            if self.is_whole && delimited.has_surplus(record) {
                return Err(on_line("it has more fields than the table".into()));
            }
            delimited.to_json(record, &mut json);
            record = &json;
        }
        let stripped = self.foreign.as_ref().map_or(Ok(None), |foreign| foreign.check(record));
        let stripped = stripped.map_err(|error| error.context(format!("line {number}")))?;
        let record = stripped.as_deref().unwrap_or(record);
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
