//! A table's own rows, read again as records.

use super::{DataReader, Rows};
use crate::error::Result;
use crate::format::RecordWriter;
use crate::model::{Batch, Consumed, HivePartitionName, Location, PartitionKey, Record};
use crate::source::{Read, Source};

const BATCH_BYTES: usize = 1 << 20;

pub struct StoredRows<'a> {
    reader: DataReader<'a>,
    keys: &'a [PartitionKey],
    writer: RecordWriter,
    /// Each with its size, the next one last.
    files: Vec<(HivePartitionName, Location, u64)>,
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
        reader: DataReader<'a>,
        keys: &'a [PartitionKey],
        mut files: Vec<(HivePartitionName, Location, u64)>,
    ) -> Self {
        files.reverse();
        Self { writer: RecordWriter::new(reader.columns), reader, keys, files, current: None, packed: Vec::new() }
    }

    fn open_next(&mut self) -> Result<Option<OpenFile<'a>>> {
        let Some((partition, location, size)) = self.files.pop() else { return Ok(None) };
        let rows = self.reader.rows(&location, location.name(), size, false);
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
        (batch.source, batch.is_kafka) = (file.location.to_string().into(), false);
        while batch.bytes.len() < BATCH_BYTES {
            self.packed.clear();
            if !file
                .rows
                .read(&mut self.packed)
                .map_err(|error| error.noting(format!("the file is {}", file.location)))?
            {
                return Ok(Read::Batch { progress: batch.records.len() as u64 });
            }
            let mut rows = self.packed.as_slice();
            while !rows.is_empty() {
                let start = batch.bytes.len();
                rows = self.writer.write(rows, &mut batch.bytes);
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
