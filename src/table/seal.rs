//! `_SUCCESS`, which tells schedulers that a Hive partition's period has been loaded whole.

use super::Table;
use crate::error::Result;
use crate::log::{Action, HivePartitionState, Progress};
use crate::model::{HivePartitionName, Location};

const MARKER: &str = "_SUCCESS";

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

    /// The complete Hive partitions whose marker has gone, as when a paused run woke, took it away and died.
    pub fn unmarked(&self) -> Result<Vec<HivePartitionName>> {
        let sealed = self.state().partitions.iter().filter(|(_, partition)| partition.is_sealed());
        let sealed: Vec<_> = sealed.map(|(name, _)| name.clone()).collect();
        let (folders, mut unmarked) = (self.folders(&sealed)?, Vec::new());
        for name in sealed {
            let files = self.site.storage.list(&folders.of(&name))?;
            unmarked.extend(files.filter(|files| files.iter().all(|file| file.name != MARKER)).map(|_| name));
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
                self.site.storage.put(&folder.join(MARKER), &[])?;
                marked.push(folder);
            }
        }
        self.site.storage.sync_folders(&marked)
    }

    /// Takes our marker away while late rows are moved in.
    pub(super) fn unseal(&self, name: &HivePartitionName, folder: &Location) -> Result<()> {
        if self.state().partitions.get(name).is_some_and(|partition| partition.sealed_at.is_some()) {
            self.site.storage.delete(&folder.join(MARKER))?;
        }
        Ok(())
    }
}
