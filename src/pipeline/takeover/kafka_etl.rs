//! KafkaETL reads its offsets from one folder, and leaves them in another.

use std::collections::BTreeMap;

use super::{list, read};
use crate::error::{Error, Result};
use crate::hadoop::{StoredOffset, etl_offsets, etl_offsets_file};
use crate::model::{Location, OffsetTask, SourcePartitionId, is_topic_name};

/// One task a file, from its offsets on. `path` is a folder, a file, or the start of files' names and a `*`.
pub fn offset_files(path: &Location) -> Result<Vec<OffsetTask>> {
    let (folder, mut files) = match list(path)? {
        // Its data lies beside the offsets that it leaves.
        Some(files) => (path.clone(), Vec::from_iter(files.into_iter().filter(|file| !file.name.starts_with("part-")))),
        None => {
            let is_named =
                |name: &str| path.name().strip_suffix('*').map_or(name == path.name(), |it| name.starts_with(it));
            let folder = path.parent().unwrap_or_else(|| path.clone());
            let files = list(&folder)?.into_iter().flatten().filter(|file| is_named(&file.name)).collect();
            (folder, files)
        }
    };
    files.retain(|file| !file.is_folder);
    // Where a folder is both input and output, it has a source partition twice.
    let mut furthest = BTreeMap::new();
    for (index, file) in files.iter().enumerate() {
        for (_, StoredOffset { topic, partition, offset }) in read(&folder, file, checked_entries)? {
            let known = furthest.entry((topic, partition)).or_insert((offset, index));
            *known = (offset, index).max(*known);
        }
    }
    if furthest.is_empty() {
        return Err(Error::usage(format!("there is no offset file at {path}"))
            .next("name the output of the last run, or write a file of lines such as `tcp://HOST:9092 TOPIC 0 -1`"));
    }
    let mut tasks = BTreeMap::<_, OffsetTask>::new();
    for ((topic, id), (offset, index)) in furthest {
        tasks.entry(index).or_default().0.push((topic, id, offset.max(0)..i64::MAX));
    }
    Ok(tasks.into_values().collect())
}

fn checked_entries(file: &[u8]) -> Result<Vec<(String, StoredOffset)>, String> {
    let entries = etl_offsets(file)?;
    let are_sound = entries.iter().all(|(_, stored)| is_topic_name(&stored.topic) && stored.partition >= 0);
    if are_sound { Ok(entries) } else { Err("an entry names no valid topic and partition".into()) }
}

/// One file a source partition, so that tasks never write the same one.
pub fn write_offset_files(
    folder: &Location,
    brokers: &str,
    topic: &str,
    offsets: &BTreeMap<SourcePartitionId, i64>,
) -> Result<()> {
    let storage = crate::storage::for_table(folder)?;
    let uri = format!("tcp://{}", brokers.split(',').next().unwrap_or_default().trim());
    offsets.iter().try_for_each(|(&partition, &offset)| {
        let content = etl_offsets_file(&[(uri.clone(), StoredOffset { topic: topic.into(), partition, offset })]);
        storage.put(&folder.join(&format!("offsets_{topic}-{partition}")), &content)
    })
}
