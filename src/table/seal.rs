//! `_SUCCESS`, which tells schedulers that a Hive partition's period has been loaded whole.

use super::{Folders, Table};
use crate::error::Result;
use crate::log::{Action, HivePartitionState, Progress};
use crate::model::{HivePartitionName, Location};

pub const MARKER: &str = "_SUCCESS";

impl Table {
    /// Logs progress that comes with no records, unless a position has moved since it was worked out.
    pub fn note_progress(&mut self, progress: Progress) -> Result<()> {
        let seen = self.state().positions.topics.clone();
        match self.log.commit_if(None, vec![Action::Progress(progress)], |state| state.positions.topics == seen)? {
            Ok(_) => self.log.tidy().and_then(|()| self.finish()),
            Err(_) => Ok(()),
        }
    }

    /// Marks the Hive partitions that are complete and not yet marked. Their files must be published.
    pub(super) fn seal(&self) -> Result<Option<Action>> {
        let Some(complete) = self.state().positions.complete() else { return Ok(None) };
        // One that late rows have reopened is complete again, even if a gap has come after it since.
        let is_complete = |partition: &HivePartitionState| {
            partition.sealed_at.is_some() || partition.period.is_some_and(|period| complete.contains(period))
        };
        let due = self.state().partitions.iter().filter(|(_, it)| !it.is_sealed() && is_complete(it));
        let partitions: Vec<_> = due.map(|(name, _)| name.clone()).collect();
        self.mark(&partitions)?;
        Ok((!partitions.is_empty()).then_some(Action::Seal { partitions, as_of: self.state().number }))
    }

    /// The complete ones among these whose marker has gone, as when a paused run woke, took it away and died.
    pub fn unmarked(&self, names: &[HivePartitionName], folders: &Folders) -> Result<Vec<HivePartitionName>> {
        let sealed = names.iter().filter(|name| self.state().partitions.get(name).is_some_and(|it| it.is_sealed()));
        let mut unmarked = Vec::new();
        for name in sealed {
            let files = self.site.storage.list(&folders.of(name))?;
            unmarked.extend(files.filter(|files| files.iter().all(|file| file.name != MARKER)).map(|_| name.clone()));
        }
        Ok(unmarked)
    }

    pub fn mark(&self, partitions: &[HivePartitionName]) -> Result<()> {
        let folders = self.folders(partitions)?;
        let mut marked = Vec::new();
        for name in partitions {
            let folder = folders.of(name);
            // A partition that a person dropped stays dropped.
            let is_registered = self.site.catalog.is_none() || folders.registered.contains_key(name);
            if is_registered && self.site.storage.list(&folder)?.is_some() {
                for folder in self.marked_folders(name, folder) {
                    self.site.storage.put(&folder.join(MARKER), &[])?;
                    marked.push(folder);
                }
            }
        }
        self.site.storage.sync_folders(&marked)
    }

    /// Takes our marker away while files are moved in. That of a replaced Hive partition may be for another period.
    pub(super) fn unseal(&self, name: &HivePartitionName, folder: Location, is_replaced: bool) -> Result<()> {
        if is_replaced || self.state().partitions.get(name).is_some_and(|partition| partition.sealed_at.is_some()) {
            self.marked_folders(name, folder).try_for_each(|folder| self.site.storage.delete(&folder.join(MARKER)))?;
        }
        Ok(())
    }

    /// Schedulers go on watching the default folder of a Hive partition that has moved.
    fn marked_folders(&self, name: &HivePartitionName, folder: Location) -> impl Iterator<Item = Location> {
        (self.state().generation_of(name) > 0).then(|| self.default_folder(name)).into_iter().chain([folder])
    }
}
