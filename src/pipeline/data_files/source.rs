//! A table's own rows, read again as records.

use std::sync::Arc;

use super::rewriting::WholeRows;
use super::rows::Rows;
use super::{DataReader, Rewriting};
use crate::error::{Error, Result};
use crate::model::row::Cursor;
use crate::model::spelling::JsonShape;
use crate::model::{Batch, Column, Consumed, HivePartitionName, Layout, Location, PartitionKey, Record};
use crate::source::{Read, Source};
use crate::table::DataFile;

const BATCH_BYTES: usize = 1 << 20;

pub struct StoredRows<'a> {
    keys: &'a [PartitionKey],
    writer: JsonShape,
    /// The next one last.
    files: Vec<(HivePartitionName, Location, Waiting<'a>)>,
    current: Option<OpenFile<'a>>,
    packed: Vec<u8>,
}

enum Waiting<'a> {
    /// With its size.
    AsQueried(u64, DataReader<'a>),
    /// With its directory.
    Whole(Location, &'a DataFile, Rewriting<'a>),
}

enum Reading<'a> {
    AsQueried(Rows<'a>),
    Whole(Box<WholeRows<'a>>),
}

struct OpenFile<'a> {
    location: Location,
    rows: Reading<'a>,
    rows_read: i64,
    /// The values of its Hive partition, as fields named after their keys, and the closing brace.
    tail: Vec<u8>,
}

impl<'a> StoredRows<'a> {
    /// What a query sees of the files, each of which comes with its size.
    pub fn new(
        columns: &[Column],
        keys: &'a [PartitionKey],
        files: Vec<(HivePartitionName, Location, u64, DataReader<'a>)>,
    ) -> Self {
        let files =
            files.into_iter().rev().map(|(name, file, size, reader)| (name, file, Waiting::AsQueried(size, reader)));
        Self {
            writer: JsonShape::of_row(columns, true),
            keys,
            files: files.collect(),
            current: None,
            packed: Vec::new(),
        }
    }

    /// For a rewrite: it fails on a file that holds more than its rows would. Each comes with its directory.
    pub fn whole(
        source: Rewriting<'a>,
        keys: &'a [PartitionKey],
        files: Vec<(Location, &'a DataFile, DataReader<'a>)>,
    ) -> Self {
        let files = files.into_iter().rev().map(|(folder, file, reader)| {
            (
                file.partition.clone(),
                folder.join(&file.name),
                Waiting::Whole(folder, file, source.in_dialect(reader.dialect)),
            )
        });
        Self { files: files.collect(), ..Self::new(&source.definition.columns, keys, Vec::new()) }
    }

    fn open_next(&mut self) -> Result<Option<OpenFile<'a>>> {
        let Some((partition, location, file)) = self.files.pop() else { return Ok(None) };
        let rows = match file {
            Waiting::AsQueried(size, reader) => {
                reader.rows(&location, location.name(), size, false).map(Reading::AsQueried)
            }
            Waiting::Whole(folder, file, source) => source.open(&folder, file).map(|rows| Reading::Whole(rows.into())),
        };
        let rows = rows.map_err(|error| error.noting(format!("the file is {location}")))?;
        let values = self.keys.iter().zip(partition.fields());
        let fields =
            serde_json::Map::from_iter(values.filter_map(|(key, (_, value))| Some((key.name.clone(), value?.into()))));
        let tail = serde_json::Value::Object(fields).to_string().split_off(1).into_bytes();
        Ok(Some(OpenFile { location, rows, rows_read: 0, tail }))
    }
}

impl Source for StoredRows<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        let Some(mut file) = self.current.take().map_or_else(|| self.open_next(), |file| Ok(Some(file)))? else {
            return Ok(Read::End);
        };
        (batch.source, batch.is_kafka, batch.layout) =
            (file.location.to_string().into(), false, Some(Arc::new(Layout::Stored)));
        while batch.bytes.len() < BATCH_BYTES {
            self.packed.clear();
            let in_file = |error: Error| error.noting(format!("the file is {}", file.location));
            let has_more = match &mut file.rows {
                Reading::AsQueried(rows) => rows.read(&mut self.packed),
                Reading::Whole(rows) => rows.read(&mut self.packed),
            };
            if !has_more.map_err(in_file)? {
                return Ok(Read::Batch { progress: batch.records.len() as u64 });
            }
            let mut rows = Cursor(&self.packed);
            while !rows.0.is_empty() {
                let start = batch.bytes.len();
                self.writer.write(&mut rows, &mut batch.bytes);
                batch.bytes.pop();
                batch.bytes.extend((batch.bytes.len() > start + 1 && file.tail.len() > 1).then_some(b','));
                batch.bytes.extend_from_slice(&file.tail);
                file.rows_read += 1;
                let value = start..batch.bytes.len();
                batch.records.push(Record { value, source_partition: 0, offset: file.rows_read, timestamp: None });
            }
        }
        self.current = Some(file);
        Ok(Read::Batch { progress: batch.records.len() as u64 })
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        Ok(Consumed::Untracked)
    }

    fn total(&self) -> Option<u64> {
        None
    }
}
