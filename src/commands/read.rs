//! Reads a table's rows as Arrow record batches.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{SchemaRef, TimeUnit};

use super::splits::whole_table;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::format::record_batch;
use crate::model::row::Cursor;
use crate::model::{Column, Location, PartitionName};
use crate::options::PipelineOptions;
use crate::pipeline::data_files::{DataReader, Rows};
use crate::storage::Storage;
use crate::task::{FileTask, PartitionFiles};

/// About how large the rows of a batch are.
const BATCH_BYTES: usize = 1 << 20;

/// Reads the rows that a query of the table would see now, with its partition keys as the last columns. The setting
/// `partition` narrows them. Timestamps are in UTC, and in nanoseconds unless [`RecordBatches::with_time_unit`] says
/// otherwise.
///
/// [`BatchSource`](crate::BatchSource) has an example.
pub fn read(settings: &Settings) -> Result<RecordBatches> {
    let FileTask { partitions, columns, keys, .. } = whole_table(settings)?;
    let files = partitions.into_iter().flat_map(|mut partition| {
        let (files, partition) = (std::mem::take(&mut partition.files), Arc::new(partition));
        files.into_iter().map(move |(name, size)| (partition.folder.join(&name), size, partition.clone()))
    });
    let all = [&columns[..], &keys].concat();
    Ok(RecordBatches {
        schema: schema(&all, TimeUnit::Nanosecond)?,
        unit: TimeUnit::Nanosecond,
        columns,
        keys,
        storage: crate::storage::read_only(),
        options: settings.pipeline(),
        files: Vec::from_iter(files).into_iter(),
        current: None,
    })
}

fn schema(columns: &[Column], unit: TimeUnit) -> Result<SchemaRef> {
    Ok(record_batch(columns, &mut Cursor(&[]), unit)?.schema())
}

/// The rows of a table, one file after another. It ends after an error.
pub struct RecordBatches {
    schema: SchemaRef,
    unit: TimeUnit,
    columns: Vec<Column>,
    keys: Vec<Column>,
    storage: Arc<dyn Storage>,
    options: PipelineOptions,
    /// Each with its size.
    files: std::vec::IntoIter<(Location, u64, Arc<PartitionFiles>)>,
    current: Option<OpenFile>,
}

struct OpenFile {
    location: Location,
    key_values: Vec<String>,
    rows: Rows<'static>,
    /// Rows that are read and not yet handed out.
    packed: Vec<u8>,
}

impl RecordBatches {
    /// That of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Gives timestamps in `unit`. Nanoseconds reach only from 1677 to 2262, and a time with digits that a coarser
    /// unit would drop is an error too.
    pub fn with_time_unit(self, unit: TimeUnit) -> Result<Self> {
        Ok(Self { schema: schema(&[&self.columns[..], &self.keys].concat(), unit)?, unit, ..self })
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            let Some(mut file) = self.current.take().map_or_else(|| self.open_next(), |file| Ok(Some(file)))? else {
                return Ok(None);
            };
            if let Some(batch) = self.batch_of(&mut file).map_err(|error| unreadable(&file.location, error))? {
                self.current = Some(file);
                return Ok(Some(batch));
            }
        }
    }

    fn open_next(&mut self) -> Result<Option<OpenFile>> {
        let Some((location, size, partition)) = self.files.next() else { return Ok(None) };
        let (storage, columns, options) = (self.storage.as_ref(), &self.columns, &self.options);
        let reader = DataReader { storage, format: partition.format, dialect: &partition.dialect, columns, options };
        let rows = reader.rows_as_queried(&location, size).map_err(|error| unreadable(&location, error))?;
        Ok(Some(OpenFile { location, key_values: partition.name.values(), rows, packed: Vec::new() }))
    }

    fn batch_of(&self, file: &mut OpenFile) -> Result<Option<RecordBatch>> {
        while file.packed.len() < BATCH_BYTES && file.rows.read(&mut file.packed)? {}
        if file.packed.is_empty() {
            return Ok(None);
        }
        let mut rest = Cursor(&file.packed);
        let (_, mut arrays, rows) = record_batch(&self.columns, &mut rest, self.unit)?.into_parts();
        file.packed.drain(..file.packed.len() - rest.0.len());
        for (key, value) in self.schema.fields()[self.columns.len()..].iter().zip(&file.key_values) {
            let value = Some(value).filter(|value| *value != PartitionName::DEFAULT_VALUE);
            let texts: ArrayRef = Arc::new(StringArray::from_iter(std::iter::repeat_n(value, rows)));
            let typed = cast_with_options(&texts, key.data_type(), &CastOptions { safe: false, ..Default::default() });
            let misfit = || Error::failed(format!("its partition's `{}` is not of the key's type", key.name()));
            arrays.push(typed.map_err(|error| misfit().because(error))?);
        }
        let batch = RecordBatch::try_new(self.schema(), arrays);
        batch.map(Some).map_err(|error| Error::failed("its partition lacks a key of the table").because(error))
    }
}

fn unreadable(file: &Location, error: Error) -> Error {
    error.context(format!("cannot read {file}"))
}

impl Iterator for RecordBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().inspect_err(|_| self.files = Vec::new().into_iter()).transpose()
    }
}
