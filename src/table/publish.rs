//! Shows committed files to readers, and registers them.

use std::collections::{BTreeMap, BTreeSet};

use super::sweep::KEEPER;
use super::{Folders, Table};
use crate::catalog::CatalogPartition;
use crate::error::{Error, Result};
use crate::log::{Action, Export, Pending, Replacement, Restoration, State};
use crate::model::{HivePartitionName, Location};
use crate::storage::Moved;

impl Table {
    /// Publishes, registers and signals all that is committed, whoever committed it.
    pub fn finish(&mut self) -> Result<()> {
        self.check_identity()?;
        let state = self.state();
        if state.definition.is_none() {
            return Ok(());
        }
        let metastore_version = self.site.catalog.as_ref().map(|_| state.definition_version);
        let (mut actions, mut left_out) = (Vec::new(), None);
        let (mut missing, mut generations, mut gone) = (Vec::new(), Vec::new(), BTreeSet::new());
        if !state.pending.is_empty() || state.metastore_version != metastore_version {
            let found = self.catalog_table()?;
            if self.state().metastore_version != metastore_version {
                self.register_definition(found.as_ref())?;
            }
            let entries: Vec<u64> = self.state().pending.keys().copied().collect();
            gone = self.unregister_expired()?;
            let mut names = self.partitions_to_register();
            names.retain(|name| !gone.contains(name));
            generations.extend(names.iter().map(|name| (name.clone(), whereabouts(self.state(), name))));
            let folders = self.folders_given(&names, self.open_partitions(&names)?)?;
            missing = self.publish(&folders)?;
            // One that a person has dropped comes home, and stays dropped.
            let coming_home = self.state().only_coming_home();
            names.retain(|name| folders.registered.contains_key(name) || !coming_home.contains(name));
            actions.push(Action::Published { entries: entries.clone() });
            let registered = self.register(&names, &folders).map(|error| left_out = error);
            if let Err(error) = registered {
                // Noting it now lets a person drop these partitions without the next run missing their files.
                if missing.is_empty() && self.state().pending.values().any(|pending| !pending.published) {
                    let _ = self.record(None, actions);
                }
                return Err(error);
            }
            actions.push(Action::Registered { entries, metastore_version });
        }
        actions.extend(self.seal()?);
        // Where another run has meanwhile finished the same entries, the log need not say so twice.
        let is_news = |state: &State| {
            actions.iter().any(|action| match action {
                Action::Published { entries } => entries.iter().any(|number| state.pending.contains_key(number)),
                Action::Registered { metastore_version, .. } => state.metastore_version != *metastore_version,
                _ => true,
            })
        };
        if !actions.is_empty() && self.log.commit_if(None, actions.clone(), is_news)?.is_ok() {
            self.log.tidy()?;
        }
        generations.retain(|(name, generation)| whereabouts(self.state(), name) != *generation);
        gone.retain(|name| self.state().partitions.contains_key(name));
        let overtaken: Vec<_> = generations.into_iter().map(|(name, _)| name).chain(gone).collect();
        if !overtaken.is_empty() {
            // Our alters may have put their old folders back, and our drops may have hit late rows.
            self.finish()?;
            self.unregister_trashed()?;
            self.mend(overtaken.clone())?;
        }
        self.report_missing(&missing, &overtaken)?;
        left_out.map_or(Ok(()), Err)
    }

    /// Moves committed files to their places, for a table that cannot be registered as its log has it.
    pub fn publish_unregistered(&self) -> Result<()> {
        if self.state().pending.values().all(|pending| pending.published) {
            return Ok(());
        }
        let found = self.site.catalog.as_ref().map(|catalog| catalog.table(&self.site.name)).transpose()?.flatten();
        let names = self.partitions_to_register();
        let opened = if found.is_some() { self.open_partitions(&names)? } else { Vec::new() };
        self.publish(&self.folders_given(&names, opened)?).map(drop)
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
        state.pending_partitions().into_iter().cloned().collect()
    }

    /// Moves the staged files of pending entries to their places, and gives those that are in neither.
    fn publish(&self, folders: &Folders) -> Result<Vec<Location>> {
        let storage = &self.site.storage;
        let unpublished = || self.state().pending.values().filter(|pending| !pending.published);
        let mut moves: BTreeMap<Location, Vec<(Location, &str)>> = BTreeMap::new();
        let mut unsealed = BTreeSet::new();
        for pending @ Pending { epoch, files, rejects, replace, export, expired, set_aside, restored, .. } in
            unpublished()
        {
            let staged = |handle| self.site.staging(*epoch).join(handle);
            for name in pending.partitions().filter(|name| unsealed.insert(*name)) {
                self.unseal(name, folders.of(name), replace.is_some() || !expired.is_empty())?;
            }
            set_aside.iter().try_for_each(|trashed| self.set_aside(trashed))?;
            expired.iter().try_for_each(|(name, expired)| self.delete_expired(name, expired))?;
            for (replace, (name, replacement)) in
                replace.iter().flat_map(|it| std::iter::repeat(it).zip(&it.partitions))
            {
                let copies = Vec::from_iter(replacement.copies.iter().map(|(name, handle)| (staged(handle), &**name)));
                let folder =
                    replacement.home.as_ref().map_or_else(|| folders.of(name), |it| self.site.logged_folder(it));
                match replace.is_homecoming() {
                    true => self.clear_home(&folder, replacement, copies.first().cloned())?,
                    false => self.make_way(name, &folder, replacement, replace.generation.is_some())?,
                }
                moves.entry(folder).or_default().extend(copies);
            }
            for Restoration { id, renamed, .. } in restored {
                let files = renamed.iter().map(|(old, new)| (self.site.trash_folder(id).join(old), &**new));
                moves.entry(folders.of(&id.0)).or_default().extend(files);
            }
            for file in files.iter().filter(|file| !file.handle.is_empty()) {
                moves.entry(folders.of(&file.partition)).or_default().push((staged(&file.handle), &file.name));
            }
            if let Some(Export { folder, files }) = export {
                self.check_is_here(folder)?;
                moves.entry(folder.clone()).or_default().extend(files.iter().map(|it| (staged(&it.handle), &*it.name)));
            }
            if let Some(file) = rejects {
                moves.entry(self.site.rejects_folder()).or_default().push((staged(&file.handle), &file.handle));
            }
        }
        let pairs = moves.iter().flat_map(|(folder, files)| files.iter().map(|it| (it.0.clone(), folder.join(it.1))));
        let pairs = Vec::from_iter(pairs);
        let moved = storage.move_files(&pairs)?.into_iter().zip(pairs);
        let mut missing = Vec::from_iter(moved.filter(|(moved, _)| *moved == Moved::Missing).map(|(_, (_, to))| to));
        storage.sync_folders(&Vec::from_iter(moves.into_keys()))?;
        for file in unpublished().flat_map(|pending| &pending.discarded) {
            storage.delete(&self.site.rejects_folder().join(&file.handle))?;
        }
        for Restoration { id, .. } in unpublished().flat_map(|pending| &pending.restored) {
            self.delete_trash_folder(id)?;
        }
        // `move` may have taken those already.
        let exports = || unpublished().flat_map(|pending| &pending.export);
        missing.retain(|file| !exports().any(|export| file.parent().as_ref() == Some(&export.folder)));
        Ok(missing)
    }

    /// Made on any other machine than that of its load, a local folder would hold files that nobody moves.
    fn check_is_here(&self, folder: &Location) -> Result<()> {
        if folder.bucket().is_some() || self.site.storage.list(folder)?.is_some() {
            return Ok(());
        }
        Err(Error::unavailable(format!("a load of {} has files for {folder}, which is not here", self.site.name))
            .next("run that load again where the folder is; or make the folder, and run `beekeep move` on it later"))
    }

    /// In place, the old files go before the new ones come, so that no reader sees a row twice.
    fn make_way(&self, name: &HivePartitionName, folder: &Location, old: &Replacement, is_moving: bool) -> Result<()> {
        let storage = &self.site.storage;
        if is_moving {
            [&self.default_folder(name), folder].iter().try_for_each(|it| storage.put(&it.join(KEEPER), &[]))
        } else {
            old.obsolete.iter().try_for_each(|file| self.delete_data_file(folder, file))
        }
    }

    fn report_missing(&self, missing: &[Location], overtaken: &[HivePartitionName]) -> Result<()> {
        if missing.is_empty() {
            return Ok(());
        }
        // A run that was paused finds files gone that another has since replayed, purged, replaced or moved on.
        let ledger = self.ledger()?;
        let current = ledger.data_files().filter(|file| !overtaken.contains(&file.partition));
        let wanted: BTreeSet<_> =
            current.map(|file| &file.name).chain(ledger.rejects.keys()).map(String::as_str).collect();
        let lost: Vec<_> = missing.iter().filter(|file| wanted.contains(file.name())).collect();
        let Some(first) = lost.first() else { return Ok(()) };
        Err(Error::failed(format!(
            "{} committed files of {} were deleted before their load was finished; the first is {first}",
            lost.len(),
            self.site.name
        ))
        .next(format!("{} lists them; the next load goes on without them", self.site.command("verify"))))
    }
}

/// Changes whenever the Hive partition gets another folder, or none.
fn whereabouts(state: &State, name: &HivePartitionName) -> (u64, u64, u64) {
    let left = state.partitions.get(name).map_or(0, |known| known.left_generation);
    (state.generation_of(name), left, state.expired_at(name))
}
