//! `_SUCCESS`, which tells schedulers that a Hive partition's period has been loaded whole.

use super::Table;
use crate::error::Result;
use crate::log::{Action, HivePartitionState};
use crate::model::{HivePartitionName, Location};

const MARKER: &str = "_SUCCESS";

impl Table {
    /// Marks the Hive partitions that are complete and not yet marked. Their files must be published.
    pub(super) fn seal(&self) -> Result<Option<Action>> {
        let Some(complete) = self.state().positions.complete() else { return Ok(None) };
        let is_due = |partition: &HivePartitionState| {
            !partition.is_sealed() && partition.period.is_some_and(|period| complete.contains(period))
        };
        let due = self.state().partitions.iter().filter(|(_, partition)| is_due(partition));
        let partitions: Vec<_> = due.map(|(name, _)| name.clone()).collect();
        let folders = self.folders(&partitions)?;
        let mut marked = Vec::new();
        for name in &partitions {
            let folder = folders.of(name);
            // A partition that a person dropped stays dropped.
            let is_registered = self.site.catalog.is_none() || folders.registered.contains_key(name);
            if is_registered && self.site.storage.list(&folder)?.is_some() {
                self.site.storage.put(&folder.join(MARKER), &[])?;
                marked.push(folder);
            }
        }
        self.site.storage.sync_folders(&marked)?;
        Ok((!partitions.is_empty()).then_some(Action::Seal { partitions, as_of: self.state().number }))
    }

    /// Takes our marker away while late rows are moved in.
    pub(super) fn unseal(&self, name: &HivePartitionName, folder: &Location) -> Result<()> {
        if self.state().partitions.get(name).is_some_and(|partition| partition.sealed_at.is_some()) {
            self.site.storage.delete(&folder.join(MARKER))?;
        }
        Ok(())
    }
}
