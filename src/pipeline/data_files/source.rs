//! A table's own rows, read again as records.

use std::sync::Arc;

use super::reader::DataReader;
use super::rewriting::RewriteReader;
use crate::error::{Error, Result};
use crate::model::row::Cursor;
use crate::model::{Batch, Column, Consumed, Layout, Location, PartitionKey, PartitionName, Record};
use crate::source::{Read, Source};
use crate::spelling::JsonShape;
use crate::table::DataFile;

const BATCH_BYTES: usize = 1 << 20;

/// Appends some packed rows of one file, and says whether there may be more.
type ReadRows<'a> = Box<dyn FnMut(&mut Vec<u8>) -> Result<bool> + Send + 'a>;
/// Opens each file when its turn comes.
type Files<'a> = Box<dyn Iterator<Item = Result<OpenFile<'a>>> + Send + 'a>;

pub struct StoredRows<'a> {
    writer: JsonShape,
    files: Files<'a>,
    current: Option<OpenFile<'a>>,
    packed: Vec<u8>,
}

struct OpenFile<'a> {
    location: Location,
    read: ReadRows<'a>,
    rows_read: i64,
    /// The values of its Hive partition, as fields named after their keys, and the closing brace.
    tail: Vec<u8>,
}

impl<'a> OpenFile<'a> {
    fn new(
        location: Location,
        keys: &[PartitionKey],
        name: &PartitionName,
        read: Result<ReadRows<'a>>,
    ) -> Result<Self> {
        let read = read.map_err(|error| error.noting(format!("the file is {location}")))?;
        let values = keys.iter().zip(name.fields()).filter_map(|(key, (_, value))| Some((key.name.clone(), value?)));
        let tail = serde_json::Value::from_iter(values).to_string().split_off(1).into_bytes();
        Ok(Self { location, read, rows_read: 0, tail })
    }
}

impl<'a> StoredRows<'a> {
    /// What a query sees of the files, each of which comes with its size.
    pub fn new(
        columns: &[Column],
        keys: &'a [PartitionKey],
        files: Vec<(PartitionName, Location, u64, DataReader<'a>)>,
    ) -> Self {
        let files = files.into_iter().map(|(name, file, size, reader)| {
            let read =
                reader.rows_as_queried(&file, size).map(|mut rows| Box::new(move |out: &mut _| rows.read(out)) as _);
            OpenFile::new(file, keys, &name, read)
        });
        Self { writer: JsonShape::of_row(columns, true), files: Box::new(files), current: None, packed: Vec::new() }
    }

    /// For a rewrite: it fails on a file that holds more than its rows would. Each comes with its directory.
    pub fn whole(
        source: RewriteReader<'a>,
        keys: &'a [PartitionKey],
        files: Vec<(Location, &'a DataFile, DataReader<'a>)>,
    ) -> Self {
        let files = files.into_iter().map(move |(folder, file, reader)| {
            let rows = source.in_dialect(reader.dialect).open(&folder, file);
            let read = rows.map(|mut rows| Box::new(move |out: &mut _| rows.read(out)) as _);
            OpenFile::new(folder.join(&file.name), keys, &file.partition, read)
        });
        Self { files: Box::new(files), ..Self::new(&source.definition.columns, keys, Vec::new()) }
    }

    pub fn first_as_json(mut self, most: usize) -> Result<Vec<String>> {
        let (mut batch, mut rows) = (Batch::default(), Vec::new());
        while rows.len() < most && self.read(&mut batch)? != Read::End {
            let wanted = batch.records.iter().take(most - rows.len());
            rows.extend(wanted.map(|record| String::from_utf8_lossy(batch.value(record)).into_owned()));
        }
        Ok(rows)
    }
}

impl Source for StoredRows<'_> {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        batch.clear();
        let Some(mut file) = self.current.take().map(Ok).or_else(|| self.files.next()).transpose()? else {
            return Ok(Read::End);
        };
        (batch.source, batch.is_kafka, batch.layout) =
            (file.location.to_string().into(), false, Some(Arc::new(Layout::Stored)));
        while batch.bytes.len() < BATCH_BYTES {
            self.packed.clear();
            let in_file = |error: Error| error.noting(format!("the file is {}", file.location));
            if !(file.read)(&mut self.packed).map_err(in_file)? {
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
