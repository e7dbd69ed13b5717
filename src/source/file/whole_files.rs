//! Hands out each file as one record: an Avro datum of its path, its time and its content.

use std::io::Read as _;
use std::sync::{Arc, LazyLock};

use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::content::{Opener, unreadable};
use super::listing::{Input, ListedFile};
use crate::avro::binary::{write_bytes, write_long};
use crate::error::Result;
use crate::model::{Batch, FilePosition, InputFormat, Layout, Record};
use crate::source::{ReadOptions, too_long};

/// A continuous load leaves a younger file for its next look, since that may still be being written.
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
pub fn work(file: &ListedFile) -> u64 {
    file.size + 1
}

/// Refuses a file that is too large before any is read, and leaves out those that have to wait.
pub fn admit(inputs: &mut Vec<Input>, options: &ReadOptions) -> Result<()> {
    if let Some(file) = inputs.iter().filter_map(Input::file).find(|file| file.size > options.record_bytes as u64) {
        return Err(too_long(&format!("{}, with {} bytes,", file.location, file.size), options.record_bytes));
    }
    let is_settling = |file: &ListedFile| options.is_following && file.age_millis().abs() < SETTLING_MILLIS;
    inputs.retain(|input| !input.file().is_some_and(is_settling));
    Ok(())
}

/// Makes `batch` the record of `file`, and gives the position after it. None if it is no longer as it was listed.
pub fn read(file: &ListedFile, opener: &Opener, batch: &mut Batch) -> Result<Option<FilePosition>> {
    let uri = file.location.to_string();
    write_bytes(uri.as_bytes(), &mut batch.bytes);
    write_long(file.modified_nanos, &mut batch.bytes);
    write_long(file.size as i64, &mut batch.bytes);
    let start = batch.bytes.len();
    batch.bytes.reserve(file.size as usize + 1);
    let read = opener.storage.open(&file.location)?.map(|it| it.take(file.size + 1).read_to_end(&mut batch.bytes));
    let length = read.transpose().map_err(|error| unreadable(&uri, error))?;
    if length != Some(file.size as usize) || !file.is_unchanged() {
        return Ok(None);
    }
    (batch.source, batch.is_kafka, batch.layout) = (uri.into(), false, Some(LAYOUT.clone()));
    batch.directory_fields.clone_from(&file.directory_fields);
    batch.records.push(Record { value: 0..batch.bytes.len(), source_partition: 0, offset: 1, timestamp: None });
    let (hash, read_whole) = (xxh3_64(&batch.bytes[start..]), Some(file.stamp()));
    Ok(Some(FilePosition { offset: file.size, hash, inode: file.inode, read_whole, ..FilePosition::default() }))
}
