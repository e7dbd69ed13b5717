//! How some data files are written, and where they are stored.

use crate::catalog::CatalogPartition;
use crate::error::{Error, Result};
use crate::model::{Column, Definition, Dialect, FileFormat, Location};
use crate::options::PipelineOptions;
use crate::storage::{Download, Storage};

#[derive(Clone, Copy)]
pub struct DataReader<'a> {
    pub storage: &'a dyn Storage,
    pub format: FileFormat,
    pub dialect: &'a Dialect,
    pub columns: &'a [Column],
    pub options: &'a PipelineOptions,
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

    /// A row may be longer in a file than its record was.
    pub(super) fn longest_row(&self) -> usize {
        self.options.memory.largest_row(self.options.limits.record_bytes)
    }
}
