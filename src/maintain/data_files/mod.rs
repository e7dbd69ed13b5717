//! Reads data files of any writer as Hive would read them in a table.

mod source;
mod strict;

pub use source::StoredRows;

use crate::config::Settings;
use crate::decode::Decoder;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Lines, ParquetRows, checksum, gather};
use crate::log::DataFile;
use crate::model::{
    Batch, Column, FileFormat, HivePartitionName, Location, Partitioning, Period, Record, Summary, Totals, Values,
};
use crate::storage::{Download, Storage};

#[derive(Clone, Copy)]
pub struct DataReader<'a> {
    pub storage: &'a dyn Storage,
    pub format: FileFormat,
    pub columns: &'a [Column],
    pub settings: &'a Settings,
}

/// Lets a caller go on past a bad file. The outer error is that of a server, which may answer later.
pub fn files_fault<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
        outcome => Ok(outcome),
    }
}

pub fn open(storage: &dyn Storage, file: &Location) -> Result<Box<dyn Download>> {
    storage.open(file)?.ok_or_else(|| Error::failed("it is gone"))
}

impl<'a> DataReader<'a> {
    /// Reads every value. `name` is the one that the file has in the table, and tells how it is packed.
    pub fn scan(&self, file: &Location, name: &str, size: u64) -> Result<(Totals, Summary)> {
        let gathered = self.settings.statistics_columns;
        let mut values = vec![Values::default(); gathered.min(self.columns.len())];
        let (mut rows, mut packed) = (self.rows(file, name, size, true)?, Vec::new());
        let mut totals = Totals { files: 1, size, ..Totals::default() };
        while rows.read(&mut packed)? {
            totals.rows += gather(self.columns, &packed, &mut values);
            totals.raw_size += packed.len() as u64;
            packed.clear();
        }
        let mut summary = Summary::new(totals.rows, self.columns, gathered, values);
        summary.may_have_more = true;
        Ok((totals, summary))
    }

    /// What the log needs to know of the file, but for a handle.
    pub fn describe(
        &self,
        file: &Location,
        size: u64,
        (partition, period): (&HivePartitionName, Option<Period>),
        name: &str,
    ) -> Result<(DataFile, Summary)> {
        let (Totals { rows, raw_size, .. }, summary) = self.scan(file, name, size)?;
        let checksum = checksum(open(self.storage, file)?, size)?;
        let (partition, handle, name, format) = (partition.clone(), String::new(), name.into(), self.format);
        Ok((
            DataFile { partition, period, generation: 0, handle, name, format, size, checksum, rows, raw_size },
            summary,
        ))
    }

    fn rows(&self, file: &Location, name: &str, size: u64, is_strict: bool) -> Result<Rows<'a>> {
        let (file, limits) = (open(self.storage, file)?, self.settings.limits);
        Ok(match self.format {
            // Hive leaves empty files of any format.
            _ if size == 0 && !name.ends_with(".gz") => Rows::None,
            FileFormat::Parquet => Rows::Parquet(ParquetRows::open(file, size, self.columns)?.into()),
            FileFormat::Json => Rows::Json(Box::new(JsonRows {
                lines: Lines::of(name, file)?.up_to(limits.record_bytes),
                decoder: Decoder::new(self.columns, &Partitioning::unknown(&[]), false, limits.depth)?,
                strict_columns: is_strict.then(|| strict::Fields::new(self.columns)),
                batch: Batch::default(),
                number: 0,
            })),
        })
    }
}

enum Rows<'a> {
    None,
    Parquet(Box<ParquetRows>),
    Json(Box<JsonRows<'a>>),
}

impl Rows<'_> {
    /// Appends some packed rows to `out`. False at the end of the file.
    fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        match self {
            Self::None => Ok(false),
            Self::Parquet(rows) => rows.read(out),
            Self::Json(rows) => rows.read(out),
        }
    }
}

struct JsonRows<'a> {
    lines: Lines<'static>,
    decoder: Decoder,
    strict_columns: Option<strict::Fields<'a>>,
    batch: Batch,
    number: i64,
}

impl JsonRows<'_> {
    fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        let Some(record) = self.lines.next_line()? else { return Ok(false) };
        self.number += 1;
        let on_line = |reason| Error::failed(format!("line {}: {reason}", self.number));
        self.strict_columns.as_ref().map_or(Ok(()), |columns| columns.check_line(record)).map_err(on_line)?;
        self.batch.clear();
        let value = self.batch.keep(record);
        self.batch.records.push(Record { value, source_partition: 0, offset: self.number, timestamp: None });
        self.decoder.decode(&self.batch, 0, out).map(|_| true).map_err(on_line)
    }
}
