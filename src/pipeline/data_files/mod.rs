//! Reads data files of any writer as Hive would read them in a table.

mod conversion;
mod excluded;
mod foreign;
mod rewriting;
mod rows;
mod scanner;
mod source;
mod strict;

use std::sync::atomic::AtomicBool;

pub use rewriting::Rewriting;
pub use rows::Rows;
pub use scanner::Scanner;
pub use source::StoredRows;

use crate::catalog::CatalogPartition;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Inspection, checksum, inspect_json, inspect_parquet};
use crate::model::row::Cursor;
use crate::model::{
    Column, Definition, Dialect, FileFormat, HivePartitionName, Location, Period, SourcePartitionId, Summary, Totals,
    kafka_columns,
};
use crate::options::PipelineOptions;
use crate::storage::{Download, Storage};
use crate::table::DataFile;

#[derive(Clone, Copy)]
pub struct DataReader<'a> {
    pub storage: &'a dyn Storage,
    pub format: FileFormat,
    pub dialect: &'a Dialect,
    pub columns: &'a [Column],
    pub options: &'a PipelineOptions,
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
    pub fn new(storage: &'a dyn Storage, definition: &'a Definition, options: &'a PipelineOptions) -> Self {
        Self { storage, format: definition.format, dialect: &definition.dialect, columns: &definition.columns, options }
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

    pub fn until(self, stop: &'a AtomicBool) -> Scanner<'a> {
        Scanner { reader: self, stop: Some(stop) }
    }

    /// As [`Scanner::scan`], with no way to stop it.
    pub fn scan(&self, file: &Location, name: &str, size: u64) -> Result<(Totals, Summary)> {
        Scanner::from(*self).scan(file, name, size)
    }

    /// As [`Scanner::describe`], with no way to stop it.
    pub fn describe(
        &self,
        file: &Location,
        size: u64,
        place: (&HivePartitionName, Option<Period>),
        name: &str,
    ) -> Result<(DataFile, Summary)> {
        Scanner::from(*self).describe(file, size, place, name)
    }

    /// A row may be longer in a file than its record was.
    fn longest_row(&self) -> usize {
        self.options.memory.largest_row(self.options.limits.record_bytes)
    }
}
