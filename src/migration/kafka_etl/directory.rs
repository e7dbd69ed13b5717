//! KafkaETL reads its offsets from one folder, and leaves them in another.

use std::collections::BTreeMap;

use super::offset_file::{etl_offsets, etl_offsets_file};
use crate::error::{Error, Result};
use crate::migration::stored::{StoredOffset, list, read};
use crate::model::{Location, is_topic_name};
use crate::options::{OffsetFiles, Places};
use crate::task::OffsetTask;

/// A folder, a file, or the start of files' names and a `*`.
pub struct OffsetDirectory(pub Location);

impl OffsetFiles for OffsetDirectory {
    fn location(&self) -> &Location {
        &self.0
    }

    fn as_start(&self) -> String {
        format!("kafka-etl:{}", self.0)
    }

    fn tasks(&self) -> Result<Vec<OffsetTask>> {
        let Self(path) = self;
        let (folder, mut files) = match list(path)? {
            // Its data lies beside the offsets that it leaves.
            Some(files) => {
                (path.clone(), Vec::from_iter(files.into_iter().filter(|file| !file.name.starts_with("part-"))))
            }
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
            return Err(Error::usage(format!("there is no offset file at {path}")).next(
                "name the output of the last run, or write a file of lines such as `tcp://HOST:9092 TOPIC 0 -1`",
            ));
        }
        let mut tasks = BTreeMap::<_, OffsetTask>::new();
        for ((topic, id), (offset, index)) in furthest {
            tasks.entry(index).or_default().0.push((topic, id, offset.max(0)..i64::MAX));
        }
        Ok(tasks.into_values().collect())
    }

    /// One file a source partition, so that tasks never write the same one.
    fn write(&self, brokers: &str, topic: &str, offsets: &Places) -> Result<()> {
        let Self(folder) = self;
        let storage = crate::storage::for_table(folder)?;
        let uri = format!("tcp://{}", brokers.split(',').next().unwrap_or_default().trim());
        offsets.iter().try_for_each(|(&partition, &offset)| {
            let content = etl_offsets_file(&[(uri.clone(), StoredOffset { topic: topic.into(), partition, offset })]);
            storage.put(&folder.join(&format!("offsets_{topic}-{partition}")), &content)
        })
    }

    /// As KafkaETL's generator does, whose negative offset means the earliest.
    fn seed(&self, brokers: &str, topic: &str, partitions: Vec<i32>) -> Result<()> {
        if self.tasks().is_ok() || self.0.name().ends_with('*') {
            return Ok(());
        }
        self.write(brokers, topic, &partitions.into_iter().map(|id| (id, -1)).collect())
    }
}

fn checked_entries(file: &[u8]) -> Result<Vec<(String, StoredOffset)>, String> {
    let entries = etl_offsets(file)?;
    let are_sound = entries.iter().all(|(_, stored)| is_topic_name(&stored.topic) && stored.partition >= 0);
    if are_sound { Ok(entries) } else { Err("an entry names no valid topic and partition".into()) }
}
