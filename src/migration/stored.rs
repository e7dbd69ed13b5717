//! Finds and reads the files in which another loader has stored its offsets.

use crate::error::{Error, Result};
use crate::model::Location;
use crate::storage::{self, FileInfo};

/// No loader writes an offset file near this size, so a larger one is something else.
const LARGEST_FILE: u64 = 64 << 20;

/// How far another loader got in one partition.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredOffset {
    pub topic: String,
    pub partition: i32,
    /// The next to read. KafkaETL means the earliest by a negative one.
    pub offset: i64,
}

/// The visible entries of a folder, by name.
pub fn list(folder: &Location) -> Result<Option<Vec<FileInfo>>> {
    Ok(storage::read_only().list(folder)?.map(|mut entries| {
        entries.retain(|entry| !entry.name.starts_with(['.', '_']));
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        entries
    }))
}

pub fn read<T>(folder: &Location, file: &FileInfo, parse: fn(&[u8]) -> Result<T, String>) -> Result<T> {
    let location = folder.join(&file.name);
    let bytes = if file.size > LARGEST_FILE { None } else { storage::read_only().read(&location)? };
    bytes.ok_or_else(|| "it is gone, or is over 64 MiB".into()).and_then(|bytes| parse(&bytes)).map_err(|cause| {
        Error::failed(format!("cannot read the offsets in {location}"))
            .because(cause)
            .next("restore it, or move it away if it is no offset file")
    })
}
