//! Makes an archive appear whole, and only where nothing is.
//!
//! Parts are written in a hidden folder beside it, so that a run which dies is in no later one's way. No storage
//! renames a folder, so they are moved in one by one, and the index files, without which Hadoop sees no archive, follow.

use std::sync::Arc;

use super::tree::changed;
use crate::ambient::random_id;
use crate::error::{Error, Result};
use crate::hadoop::har::{INDEX, MASTER_INDEX, part_name};
use crate::model::Location;
use crate::storage::{self, Moved, Storage};

/// Of several runs for one archive, the one that makes this file fills the folder.
const CLAIM: &str = ".beekeep-claim";

pub struct Draft {
    pub storage: Arc<dyn Storage>,
    target: Location,
    parent: Location,
    /// How the names of all drafts of this archive begin.
    prefix: String,
    folder: Location,
}

impl Draft {
    /// Writes nothing yet.
    pub fn new(target: &Location) -> Result<Self> {
        let parent = target.parent().unwrap_or_else(|| target.clone());
        let prefix = format!(".har-{:016x}-", xxhash_rust::xxh3::xxh3_64(target.name().as_bytes()));
        let folder = parent.join(&format!("{prefix}{}.tmp", random_id()));
        let draft = Self { storage: storage::for_table(&folder)?, target: target.clone(), parent, prefix, folder };
        draft.refuse_taken(|_| false).map(|()| draft)
    }

    pub fn part(&self, number: usize) -> Location {
        self.folder.join(&part_name(number))
    }

    fn refuse_taken(&self, is_ours: fn(&str) -> bool) -> Result<()> {
        match self.storage.list(&self.target)? {
            Some(found) if found.iter().all(|file| is_ours(&file.name)) => Ok(()),
            Some(found) => {
                let has = |name| found.iter().any(|file| file.name == name);
                Err(self.taken(has(CLAIM) && !is_ours(CLAIM) && !has(MASTER_INDEX)))
            }
            None => self.storage.open(&self.target)?.map_or(Ok(()), |_| Err(self.taken(false))),
        }
    }

    fn taken(&self, is_unfinished: bool) -> Error {
        match is_unfinished {
            true => Error::failed(format!("{} is an archive that another run has not finished", self.target))
                .next("if that run has died, delete the folder and run this again"),
            false => Error::failed(format!("{} exists, and an archive replaces nothing", self.target))
                .next("choose another --to"),
        }
    }

    pub fn publish(&self, parts: usize, index: &str, master_index: &str) -> Result<()> {
        let (storage, claim) = (&self.storage, self.target.join(CLAIM));
        if !storage.put_if_absent(&claim, &[])? {
            return Err(self.taken(true));
        }
        // A rival's attempt at the claim may have its temporary file here.
        let filled = self.refuse_taken(|name| name.contains(CLAIM)).and_then(|()| {
            self.fill(parts, index, master_index).inspect_err(|_| {
                let mut names = [MASTER_INDEX.into(), INDEX.into()].into_iter().chain((0..parts).map(part_name));
                let _ = names.try_for_each(|name| storage.delete(&self.target.join(&name)));
            })
        });
        let _ = storage.delete(&claim);
        if filled.is_err() {
            let _ = storage.delete(&self.target);
        }
        filled
    }

    fn fill(&self, parts: usize, index: &str, master_index: &str) -> Result<()> {
        for number in 0..parts {
            if self.storage.move_file(&self.part(number), &self.target.join(&part_name(number)))? == Moved::Missing {
                return Err(changed(&self.part(number)));
            }
        }
        self.storage.sync_folders(std::slice::from_ref(&self.target))?;
        for (name, text) in [(INDEX, index), (MASTER_INDEX, master_index)] {
            if !self.storage.put_if_absent(&self.target.join(name), text.as_bytes())? {
                return Err(self.taken(false));
            }
        }
        Ok(())
    }

    pub fn discard(&self) -> Result<()> {
        self.delete(&self.folder)
    }

    /// Once the archive is there, no other draft of it can become one.
    pub fn discard_all(&self) -> Result<()> {
        let beside = self.storage.list(&self.parent)?.unwrap_or_default();
        let mut drafts = beside.iter().filter(|entry| entry.name.starts_with(&self.prefix));
        drafts.try_for_each(|draft| self.delete(&self.parent.join(&draft.name)))
    }

    fn delete(&self, folder: &Location) -> Result<()> {
        let files = self.storage.list(folder)?.unwrap_or_default();
        files.iter().try_for_each(|file| self.storage.delete(&folder.join(&file.name)))?;
        self.storage.delete(folder)
    }
}
