//! A table's own rows, read again as records.

use std::sync::Arc;

use super::DataReader;
use super::rows::Rows;
use crate::error::{Error, Result};
use crate::model::row::Cursor;
use crate::model::spelling::JsonShape;
use crate::model::{Batch, Column, Consumed, HivePartitionName, Layout, Location, PartitionKey, Record};
use crate::source::{Read, Source};

const BATCH_BYTES: usize = 1 << 20;

pub struct StoredRows<'a> {
    keys: &'a [PartitionKey],
    writer: JsonShape,
    /// Each with its size, the next one last.
    files: Vec<(HivePartitionName, Location, u64, DataReader<'a>)>,
    current: Option<OpenFile<'a>>,
    packed: Vec<u8>,
}

struct OpenFile<'a> {
    location: Location,
    rows: Rows<'a>,
    rows_read: i64,
    /// The values of its Hive partition, as fields named after their keys, and the closing brace.
    tail: Vec<u8>,
}

impl<'a> StoredRows<'a> {
    pub fn new(
        columns: &[Column],
        keys: &'a [PartitionKey],
        mut files: Vec<(HivePartitionName, Location, u64, DataReader<'a>)>,
    ) -> Self {
        files.reverse();
        Self { writer: JsonShape::of_row(columns, true), keys, files, current: None, packed: Vec::new() }
    }

    fn open_next(&mut self) -> Result<Option<OpenFile<'a>>> {
        let Some((partition, location, size, reader)) = self.files.pop() else { return Ok(None) };
        let rows = reader.rows(&location, location.name(), size, false);
        let rows = rows.map_err(|error| error.noting(format!("the file is {location}")))?;
        let values = self.keys.iter().zip(partition.values());
        let values = values.filter(|(_, value)| value != HivePartitionName::DEFAULT_VALUE);
        let fields = serde_json::Map::from_iter(values.map(|(key, value)| (key.name.clone(), value.into())));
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
            if !file.rows.read(&mut self.packed).map_err(in_file)? {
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
