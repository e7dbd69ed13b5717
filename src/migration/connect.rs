//! Kafka Connect's HDFS sink has its offsets in the names of its files: `TOPIC+PARTITION+FIRST+LAST.EXTENSION`.

use super::stored::list;
use crate::error::{Error, Result};
use crate::model::{Location, SourcePartitionId};
use crate::options::Places;

/// `folder` is the sink's `topics.dir`.
pub fn offsets(folder: &Location, topic: &str) -> Result<Places> {
    let Some(entries) = list(folder)? else { return Err(wrong_folder(format!("there is no folder {folder}"))) };
    if folder.name() == topic && entries.iter().all(|entry| entry.name != topic) {
        return Err(wrong_folder(format!("{folder} is the folder of one topic")));
    }
    // It renames the files of a commit one by one, so those still here may hold earlier offsets than the others.
    let temporary = folder.join("+tmp").join(topic);
    each_file(temporary.clone(), &mut |name| {
        Err(Error::failed(format!("the sink is at work or has stopped in a commit: {temporary} holds {name}"))
            .next("start the connector, let it recover, stop it, and delete what is left in that folder"))
    })?;
    let mut offsets = Places::new();
    each_file(folder.join(topic), &mut |name| {
        if let Some((id, last)) = last_offset(name, topic) {
            let next = offsets.entry(id).or_default();
            *next = last.saturating_add(1).max(*next);
        }
        Ok(())
    })?;
    Ok(offsets)
}

fn wrong_folder(problem: String) -> Error {
    Error::usage(problem).next("give --start connect: the sink's topics.dir")
}

fn last_offset(name: &str, topic: &str) -> Option<(SourcePartitionId, i64)> {
    let numbers = name.strip_prefix(topic)?.strip_prefix('+')?.split('.').next()?;
    let [id, _, last] = *Vec::from_iter(numbers.split('+')) else { return None };
    id.parse().ok().zip(last.parse().ok())
}

fn each_file(root: Location, visit: &mut dyn FnMut(&str) -> Result<()>) -> Result<()> {
    let (storage, mut folders) = (crate::storage::read_only(), vec![root]);
    while let Some(folder) = folders.pop() {
        // A topic's name, and so a file's, may begin with `_`.
        for entry in storage.list(&folder)?.into_iter().flatten().filter(|entry| !entry.name.starts_with('.')) {
            if entry.is_folder { folders.push(folder.join(&entry.name)) } else { visit(&entry.name)? }
        }
    }
    Ok(())
}
