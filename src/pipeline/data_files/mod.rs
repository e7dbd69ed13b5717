//! Reads data files of any writer as Hive would read them in a table.

mod mergeable;
mod rows;
mod source;
mod strict;
mod surplus;

pub use source::StoredRows;

use crate::catalog::CatalogPartition;
use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Inspection, checksum, gather, inspect_json, inspect_parquet};
use crate::log::DataFile;
use crate::model::row::Cursor;
use crate::model::{
    Column, Definition, Dialect, FileFormat, HivePartitionName, Location, Period, SourcePartitionId, Summary, Totals,
    Values, kafka_columns,
};
use crate::storage::{Download, Storage};

#[derive(Clone, Copy)]
pub struct DataReader<'a> {
    pub storage: &'a dyn Storage,
    pub format: FileFormat,
    pub dialect: &'a Dialect,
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
    /// For files that are written as their table is.
    pub fn new(storage: &'a dyn Storage, definition: &'a Definition, settings: &'a Settings) -> Self {
        Self {
            storage,
            format: definition.format,
            dialect: &definition.dialect,
            columns: &definition.columns,
            settings,
        }
    }

    /// For a file of `format` in a Hive partition that may have its own delimiters.
    pub fn within(self, partition: Option<&'a CatalogPartition>, format: FileFormat) -> Self {
        Self { format, dialect: partition.map_or(self.dialect, |partition| &partition.dialect), ..self }
    }

    /// Reads all of a file, and tells `on_position` the `kafka_partition` and `kafka_offset` of each row that has both.
    pub fn inspect(
        &self,
        file: &Location,
        size: u64,
        on_position: &mut dyn FnMut(SourcePartitionId, i64),
    ) -> Result<Inspection> {
        match self.format {
            FileFormat::Parquet => return inspect_parquet(open(self.storage, file)?, size, on_position),
            FileFormat::Json => return inspect_json(file.name(), open(self.storage, file)?, size, on_position),
            _ => {}
        }
        let [_, partition, offset, ..] =
            kafka_columns().map(|wanted| self.columns.iter().position(|column| *column == wanted));
        let (mut rows, mut packed, mut count) = (self.rows(file, file.name(), size, false)?, Vec::new(), 0);
        while rows.read(&mut packed)? {
            let (mut row, mut places) = (Cursor(&packed), Vec::new());
            while !row.0.is_empty() {
                row.in_order(self.columns, &mut places);
                if let [Some(mut partition), Some(mut offset)] = [partition, offset].map(|index| places[index?]) {
                    on_position(i32::from_le_bytes(partition.fixed()), i64::from_le_bytes(offset.fixed()));
                }
                places.clear();
                count += 1;
            }
            packed.clear();
        }
        Ok(Inspection { checksum: checksum(open(self.storage, file)?, size)?, rows: count })
    }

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
}
