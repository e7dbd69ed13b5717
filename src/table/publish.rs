//! Shows committed files to readers, and registers them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Folders, Table};
use crate::catalog::CatalogPartition;
use crate::error::{Error, Result};
use crate::log::{Action, Pending};
use crate::model::{HivePartitionName, Location};
use crate::storage::Moved;

impl Table {
    /// Publishes, registers and signals all that is committed, whoever committed it.
    pub fn finish(&mut self) -> Result<()> {
        let state = self.state();
        if state.definition.is_none() {
            return Ok(());
        }
        let metastore_version = self.site.catalog.as_ref().map(|_| state.definition_version);
        let mut actions = Vec::new();
        let mut missing = Vec::new();
        if !state.pending.is_empty() || state.metastore_version != metastore_version {
            let found = self.catalog_table()?;
            if self.state().metastore_version != metastore_version {
                self.register_definition(found.as_ref())?;
            }
            let entries: Vec<u64> = self.state().pending.keys().copied().collect();
            let names = self.partitions_to_register();
            let location = self.site.location.clone();
            let folders = Folders::new(&location, self.open_partitions(&names)?);
            missing = self.publish(&folders)?;
            actions.push(Action::Published { entries: entries.clone() });
            if let Err(error) = self.register(&names, &folders) {
                // Noting it now lets a person drop these partitions without the next run missing their files.
                if missing.is_empty() && self.state().pending.values().any(|pending| !pending.published) {
                    let _ = self.record(None, actions);
                }
                return Err(error);
            }
            actions.push(Action::Registered { entries, metastore_version });
        }
        actions.extend(self.seal()?);
        if !actions.is_empty() {
            self.record(None, actions)?;
        }
        self.report_missing(&missing)
    }

    /// Moves committed files to their places, for a table that cannot be registered as its log has it.
    pub fn publish_unregistered(&self) -> Result<()> {
        if self.state().pending.values().all(|pending| pending.published) {
            return Ok(());
        }
        let found = self.site.catalog.as_ref().map(|catalog| catalog.table(&self.site.name)).transpose()?.flatten();
        let opened = if found.is_some() { self.open_partitions(&self.partitions_to_register())? } else { Vec::new() };
        self.publish(&Folders::new(&self.site.location, opened)).map(drop)
    }

    /// Those of `names` that are registered, after their statistics have ceased to count as accurate.
    fn open_partitions(&self, names: &[HivePartitionName]) -> Result<Vec<CatalogPartition>> {
        self.site.catalog.as_ref().map_or(Ok(Vec::new()), |catalog| catalog.open_partitions(&self.site.name, names))
    }

    fn partitions_to_register(&self) -> Vec<HivePartitionName> {
        let state = self.state();
        if self.site.catalog.is_some() && state.metastore_version.is_none() {
            // The table is new to the metastore, so all that was loaded without one is too.
            return state.partitions.keys().cloned().collect();
        }
        let files = state.pending.values().flat_map(|pending| &pending.files);
        Vec::from_iter(files.map(|file| file.partition.clone()).collect::<BTreeSet<_>>())
    }

    /// Moves the staged files of pending entries to their places, and gives those that are in neither.
    fn publish(&self, folders: &Folders) -> Result<Vec<Location>> {
        let storage = &self.site.storage;
        let unpublished = || self.state().pending.values().filter(|pending| !pending.published);
        let mut moves: BTreeMap<Location, Vec<(Location, &str)>> = BTreeMap::new();
        for Pending { epoch, files, rejects, .. } in unpublished() {
            let staged = |handle| self.site.staging(*epoch).join(handle);
            for file in files {
                let folder = folders.of(&file.partition);
                if !moves.contains_key(&folder) {
                    self.unseal(&file.partition, &folder)?;
                }
                moves.entry(folder).or_default().push((staged(&file.handle), &file.name));
            }
            if let Some(file) = rejects {
                moves.entry(self.site.rejects_folder()).or_default().push((staged(&file.handle), &file.handle));
            }
        }
        let mut missing = Vec::new();
        for (folder, files) in &moves {
            for (staged, name) in files {
                if storage.move_file(staged, &folder.join(name))? == Moved::Missing {
                    missing.push(folder.join(name));
                }
            }
        }
        storage.sync_folders(&Vec::from_iter(moves.into_keys()))?;
        for file in unpublished().flat_map(|pending| &pending.discarded) {
            let location = self.site.rejects_folder().join(&file.handle);
            storage.delete(&location)?;
            missing.retain(|other| *other != location);
        }
        Ok(missing)
    }

    fn report_missing(&self, missing: &[Location]) -> Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        // A run that was paused finds rejects gone that another has since replayed or purged.
        let (kept, rejects_folder) = (self.ledger()?.rejects, Some(self.site.rejects_folder()));
        let is_lost = |file: &&Location| file.parent() != rejects_folder || kept.contains_key(file.name());
        let lost: Vec<_> = missing.iter().filter(is_lost).collect();
        let Some(first) = lost.first() else { return Ok(()) };
        Err(Error::failed(format!(
            "{} committed files of {} were deleted before their load was finished; the first is {first}",
            lost.len(),
            self.site.name
        ))
        .next(format!("{} lists them; the next load goes on without them", self.site.command("verify"))))
    }
}
