//! Makes way for committed files in their folders, and registers those.

use std::collections::BTreeSet;

use super::paths::{KEEPER, up_to};
use super::{Folders, HiveTable};
use crate::catalog::CatalogPartition;
use crate::commit_log::{Pending, Replace, Replacement, Restoration, State};
use crate::error::{Error, Result};
use crate::model::{Location, PartitionName};
use crate::table::Table;
use crate::table::interface::{Moves, Publication};

pub struct HivePublication {
    /// The partitions to register, each with its [`whereabouts`] at the beginning.
    partitions: Vec<(PartitionName, (u64, u64, u64))>,
    folders: Folders,
    /// The expired ones that were taken out of the metastore.
    unregistered: BTreeSet<PartitionName>,
}

pub fn begin(table: &Table, moves: &mut Moves) -> Result<HivePublication> {
    let hive = table.hive();
    let (unregistered, mut names) = (hive.unregister_expired()?, hive.partitions_to_register());
    names.retain(|name| !unregistered.contains(name));
    let folders = hive.folders_given(&names, hive.prepare_partitions(&names)?)?;
    hive.plan_moves(table.unpublished(), &folders, moves)?;
    let partitions = names.iter().map(|name| (name.clone(), whereabouts(hive.state, name))).collect();
    Ok(HivePublication { partitions, folders, unregistered })
}

/// Moves committed files to their places, for a table that cannot be registered as its log has it.
pub fn publish_unregistered(table: &Table) -> Result<()> {
    if table.unpublished().next().is_none() {
        return Ok(());
    }
    let (hive, mut moves) = (table.hive(), Moves::default());
    let names = hive.partitions_to_register();
    let opened =
        if table.context.registered_table()?.is_some() { hive.prepare_partitions(&names)? } else { Vec::new() };
    hive.plan_moves(table.unpublished(), &hive.folders_given(&names, opened)?, &mut moves)?;
    table.move_files(moves).map(drop)
}

impl Publication for HivePublication {
    fn register(&self, table: &Table) -> Result<Option<Error>> {
        // One that a person has dropped comes home, and stays dropped.
        let coming_home = table.state().only_coming_home();
        let mut names = Vec::from_iter(self.partitions.iter().map(|(name, _)| name.clone()));
        names.retain(|name| self.folders.registered.contains_key(name) || !coming_home.contains(name));
        table.hive().register(&names, &self.folders)
    }

    fn correct(self: Box<Self>, table: &mut Table) -> Result<Vec<PartitionName>> {
        let moved = self.partitions.into_iter().filter(|(name, then)| whereabouts(table.state(), name) != *then);
        let back = self.unregistered.into_iter().filter(|name| table.state().partitions.contains_key(name));
        let overtaken = Vec::from_iter(moved.map(|(name, _)| name).chain(back));
        if !overtaken.is_empty() {
            // Our alters may have put their old folders back, and our drops may have hit late rows.
            table.publish()?;
            table.hive().unregister_trashed()?;
            table.hive().correct_partitions(overtaken.clone())?;
        }
        Ok(overtaken)
    }
}

impl HiveTable<'_> {
    /// Those of `names` that are registered, after their statistics have ceased to count as accurate.
    fn prepare_partitions(&self, names: &[PartitionName]) -> Result<Vec<CatalogPartition>> {
        self.context
            .catalog
            .as_ref()
            .map_or(Ok(Vec::new()), |catalog| catalog.prepare_partitions(&self.context.name, names))
    }

    fn partitions_to_register(&self) -> Vec<PartitionName> {
        let state = self.state;
        if self.context.catalog.is_some() && state.metastore_version.is_none() {
            // The table is new to the metastore, so all that was loaded without one is too.
            return state.partitions.keys().cloned().collect();
        }
        state.pending_partitions().into_iter().cloned().collect()
    }

    /// Takes away markers, and the files that have to go before those of `entries` come.
    fn plan_moves<'p>(
        &self,
        entries: impl Iterator<Item = &'p Pending>,
        folders: &Folders,
        moves: &mut Moves,
    ) -> Result<()> {
        let mut unsealed = BTreeSet::new();
        for pending @ Pending { epoch, files, replace, expired, set_aside, restored, .. } in entries {
            let staged = |handle| self.context.staging(*epoch).join(handle);
            for name in pending.partitions().filter(|name| unsealed.insert(*name)) {
                self.unseal(name, folders.of(name), replace.is_some() || !expired.is_empty())?;
            }
            set_aside.iter().try_for_each(|trashed| self.set_aside(trashed))?;
            expired.iter().try_for_each(|(name, expired)| self.delete_expired(name, expired))?;
            if let Some(replace @ Replace { partitions, generation, .. }) = replace {
                for (name, replacement) in partitions {
                    let copies = Vec::from_iter(replacement.copies.iter().map(|(name, handle)| (staged(handle), name)));
                    let folder =
                        replacement.home.as_ref().map_or_else(|| folders.of(name), |it| self.context.logged_folder(it));
                    match replace.is_homecoming() {
                        true => self.clear_home(&folder, replacement, copies.first().cloned())?,
                        false => self.make_way(name, &folder, replacement, generation.is_some())?,
                    }
                    moves.add(folder, copies);
                }
            }
            for Restoration { id, renamed, .. } in restored {
                let trash = self.context.trash_folder(id);
                moves.add(folders.of(&id.0), renamed.iter().map(|(old, new)| (trash.join(old), new)));
                moves.emptied.extend(up_to(trash, &self.context.own_folder()));
            }
            for file in files.iter().filter(|file| !file.handle.is_empty()) {
                moves.add(folders.of(&file.partition), [(staged(&file.handle), &file.name)]);
            }
        }
        Ok(())
    }

    /// In place, the old files go before the new ones come, so that no reader sees a row twice.
    fn make_way(&self, name: &PartitionName, folder: &Location, old: &Replacement, is_moving: bool) -> Result<()> {
        let storage = &self.context.storage;
        if is_moving {
            [&self.default_folder(name), folder].iter().try_for_each(|it| storage.put(&it.join(KEEPER), &[]))
        } else {
            old.obsolete.iter().try_for_each(|file| self.context.delete_data_file(folder, file))
        }
    }
}

/// Changes whenever the partition gets another folder, or none.
fn whereabouts(state: &State, name: &PartitionName) -> (u64, u64, u64) {
    let left = state.partitions.get(name).map_or(0, |known| known.left_generation);
    (state.generation_of(name), left, state.expired_at(name))
}
