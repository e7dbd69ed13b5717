//! Where another loader has stopped.

mod camus;
mod connect;
mod kafka_etl;

pub use kafka_etl::{offset_files, write_offset_files};

use super::plan::Places;
use crate::config::Predecessor;
use crate::error::{Error, Result};
use crate::kafka::TopicState;
use crate::log::TopicPosition;
use crate::model::Location;
use crate::storage::{self, FileInfo};

/// No loader writes an offset file near this size, so a larger one is something else.
const LARGEST_FILE: u64 = 64 << 20;

/// The next offset to read in each source partition. Empty if the loader has never read the topic.
///
/// The loader may have run again since a start was logged, so a `known` position moves on as long as nothing is loaded.
pub fn starts(
    predecessor: &Predecessor,
    topic: &TopicState,
    known: Option<&TopicPosition>,
    skip_expired: bool,
) -> Result<Places> {
    let (name, positions) = (&topic.identity.name, known.map(|known| &known.partitions));
    let has_loaded = positions.is_some_and(|positions| positions.values().any(|position| !position.loaded.is_empty()));
    // Each of KafkaETL's files speaks only of some source partitions.
    let is_over = has_loaded && !matches!(predecessor, Predecessor::KafkaEtl(_));
    if is_over || known.is_some_and(|known| !known.identity.is_same(&topic.identity)) {
        return Ok(Places::new());
    }
    let stored = match predecessor {
        Predecessor::Camus(history, base) => camus::offsets(history, base.as_ref(), name)?,
        Predecessor::Connect(folder) => connect::offsets(folder, name)?,
        Predecessor::KafkaEtl(files) => offset_files(files)?
            .iter()
            .flat_map(|task| task.spans_of(name))
            .map(|(id, span)| (id, span.start))
            .collect(),
    };
    if let Some(id) = stored.keys().find(|id| !topic.extents.contains_key(id)) {
        return Err(another_topic(name, format!("has no partition {id}")));
    }
    let mut starts = Places::new();
    for (&id, extent) in topic.extents.iter().filter(|_| !stored.is_empty()) {
        // Each of them begins at the earliest where it has stored nothing.
        let own = stored.get(&id).copied().filter(|offset| *offset > 0);
        if positions
            .and_then(|all| all.get(&id))
            .is_some_and(|position| !position.loaded.is_empty() || own <= Some(position.start))
        {
            continue;
        }
        let start = own.unwrap_or(extent.low);
        if start > extent.high {
            return Err(another_topic(name, format!("ends at {} in partition {id}, before {start}", extent.high)));
        }
        if start < extent.low && !skip_expired {
            return Err(Error::failed(format!(
                "Kafka has deleted offsets {start}-{} of topic `{name}`, partition {id}, which the earlier loader never read",
                extent.low - 1
            ))
            .next("accept the loss with --skip-expired"));
        }
        starts.insert(id, start.max(extent.low));
    }
    Ok(starts)
}

fn another_topic(name: &str, fact: String) -> Error {
    Error::failed(format!("the earlier loader's offsets are not those of topic `{name}`, which {fact}"))
        .next("check --brokers, or say where to begin with --start")
}

/// The visible entries of a folder, by name.
fn list(folder: &Location) -> Result<Option<Vec<FileInfo>>> {
    Ok(storage::read_only().list(folder)?.map(|mut entries| {
        entries.retain(|entry| !entry.name.starts_with(['.', '_']));
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        entries
    }))
}

fn read<T>(folder: &Location, file: &FileInfo, parse: fn(&[u8]) -> Result<T, String>) -> Result<T> {
    let location = folder.join(&file.name);
    let bytes = if file.size > LARGEST_FILE { None } else { storage::read_only().read(&location)? };
    bytes.ok_or_else(|| "it is gone, or is over 64 MiB".into()).and_then(|bytes| parse(&bytes)).map_err(|cause| {
        Error::failed(format!("cannot read the offsets in {location}: {cause}"))
            .next("restore it, or move it away if it is no offset file")
    })
}
