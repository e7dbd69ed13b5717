//! Hands out each file as one record: an Avro datum of its path, its time and its content.

use std::io::Read as _;
use std::sync::{Arc, LazyLock};

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::FileSource;
use super::content::unreadable;
use super::listing::{Input, Listed};
use super::rest::Writer;
use crate::avro::binary::{write_bytes, write_long};
use crate::error::{Error, Result};
use crate::model::{Batch, FilePosition, InputFormat, Layout, Record};
use crate::source::{ReadOptions, too_long};

/// A follower leaves a younger file for its next look, since that may still be being written.
const SETTLING_MILLIS: i64 = 5_000;

static LAYOUT: LazyLock<Arc<Layout>> = LazyLock::new(|| {
    let fields = json!([
        { "name": "path", "type": "string" },
        { "name": InputFormat::FILE_TIME_FIELD, "type": { "type": "long", "logicalType": "timestamp-nanos" } },
        { "name": "content", "type": "bytes" },
    ]);
    Arc::new(Layout::Avro { schema: json!({ "type": "record", "name": "file", "fields": fields }).to_string() })
});

/// In the unit of progress. An empty file is work too.
pub fn work(file: &Listed) -> u64 {
    file.size + 1
}

/// Refuses a file that is too large before any is read, and leaves out those that have to wait.
pub fn admit(inputs: &mut Vec<Input>, options: &ReadOptions) -> Result<()> {
    if let Some(file) = inputs.iter().filter_map(Input::file).find(|file| file.size > options.record_bytes as u64) {
        return Err(too_long(&format!("{}, with {} bytes,", file.location, file.size), options.record_bytes));
    }
    let is_settling = |file: &Listed| options.is_following && file.age_millis().abs() < SETTLING_MILLIS;
    inputs.retain(|input| !input.file().is_some_and(is_settling));
    Ok(())
}

impl FileSource {
    /// Makes `batch` the record of `file`, unless that is loaded already or has to wait.
    pub(super) fn take_whole(&mut self, file: &Listed, batch: &mut Batch) -> Result<bool> {
        let uri = file.location.to_string();
        if self.writers.of(file) == Some(Writer::Other) {
            self.options.events.warn(format!("{uri} is being written, and is left for the next load"));
            return Ok(false);
        }
        batch.clear();
        write_bytes(uri.as_bytes(), &mut batch.bytes);
        write_long(file.time_nanos(), &mut batch.bytes);
        write_long(file.size as i64, &mut batch.bytes);
        let start = batch.bytes.len();
        batch.bytes.reserve(file.size as usize + 1);
        let read = self.storage.open(&file.location)?.map(|it| it.take(file.size + 1).read_to_end(&mut batch.bytes));
        let length = read.transpose().map_err(|error| unreadable(&uri, error))?;
        if length != Some(file.size as usize) || !file.is_unchanged() {
            self.options.events.warn(format!("{uri} changed or went during the run, and is left for the next load"));
            return Ok(false);
        }
        let position = FilePosition {
            offset: file.size,
            hash: xxh3_64(&batch.bytes[start..]),
            inode: file.inode,
            read_whole: Some(file.stamp()),
            ..FilePosition::default()
        };
        let loaded = self.taken.get(&uri).map(|loaded| (loaded.offset, loaded.hash));
        let is_new = loaded != Some((position.offset, position.hash));
        if is_new && loaded.is_some() {
            if !self.allow_duplicates {
                return Err(Error::failed(format!("{uri} has changed since it was loaded"))
                    .next("give it another name; or add a second row for it with --allow-duplicates"));
            }
            self.options.events.warn(format!("{uri} has changed since it was loaded, and gets another row"));
        }
        if is_new {
            (batch.source, batch.is_kafka, batch.layout) = (uri.as_str().into(), false, Some(LAYOUT.clone()));
            batch.directory_fields.clone_from(&file.directory_fields);
            batch.records.push(Record { value: 0..batch.bytes.len(), source_partition: 0, offset: 1, timestamp: None });
            self.records_left -= 1;
        }
        self.moved.insert(uri, position);
        Ok(is_new)
    }
}
