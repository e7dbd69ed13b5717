//! Expired files stay for a grace: where they lie, for running queries, or set aside where readers would still see
//! them there. The log says that they are past restoring before any is deleted.

use std::collections::BTreeSet;

use super::HiveTable;
use super::paths::up_to;
use crate::commit_log::{Action, Expired, State, TrashId, Trashed};
use crate::error::Result;
use crate::model::PartitionName;
use crate::table::Table;

pub fn empty(table: &mut Table, is_unwanted: &dyn Fn(&PartitionName) -> bool) -> Result<()> {
    if table.state().trash.is_empty() {
        return Ok(());
    }
    let (now, has_table) = (table.context.ambient.now(), table.context.registered_table()?.is_some());
    if has_table {
        table.hive().unregister_trashed()?;
    }
    let pending = table.state().pending_partitions();
    // Until it is published, an entry may have files to set aside; until it is registered, readers may see them.
    let is_idle = |trashed: &&Trashed| !has_table || !pending.contains(&trashed.id.0);
    let due =
        table.state().trashed().filter(is_idle).filter(|it| it.is_final || it.until <= now || is_unwanted(&it.id.0));
    let ids = Vec::from_iter(due.map(|trashed| trashed.id.clone()));
    if ids.is_empty() {
        return Ok(());
    }
    table.record(vec![Action::EmptyTrash(ids.clone())])?;
    table.hive().delete_trash(&ids, has_table)?;
    table.record(vec![Action::TrashEmptied(ids)])
}

impl HiveTable<'_> {
    fn delete_trash(&self, ids: &[TrashId], has_table: bool) -> Result<()> {
        let names = Vec::from_iter(BTreeSet::from_iter(ids.iter().map(|(name, _)| name.clone())));
        let in_use = if has_table { self.paths_in_use(&names)? } else { BTreeSet::new() };
        for Trashed { id, expired, .. } in self.state.trashed().filter(|it| it.is_final && ids.contains(&it.id)) {
            if !expired.is_set_aside || self.state.pending.values().flat_map(|it| &it.set_aside).any(|it| it.id == *id)
            {
                let mut files = expired.files.clone();
                files.retain(|folder, _| !in_use.contains(self.context.logged_folder(folder).path()));
                self.delete_expired(&id.0, &Expired { files, ..expired.clone() })?;
            }
            // Last, since another run may be setting them aside now.
            let folder = self.context.trash_folder(id);
            let files = self.context.list(&folder)?.files;
            files.keys().try_for_each(|file| self.context.storage.delete(&folder.join(file)))?;
            up_to(folder, &self.context.own_folder()).try_for_each(|folder| self.context.storage.delete(&folder))?;
        }
        Ok(())
    }

    /// Takes expired partitions out of the metastore again, if `MSCK` or a paused run has put them back. One that
    /// has gained files stays.
    pub(super) fn unregister_trashed(&self) -> Result<()> {
        let is_gone = |state: &State, name: &_| state.has_trash_in_place(name) && !state.partitions.contains_key(name);
        let names = Vec::from_iter(self.state.trash.keys().filter(|name| is_gone(self.state, name)).cloned());
        let (Some(catalog), mut back) = (&self.context.catalog, Vec::new()) else { return Ok(()) };
        for (name, partition) in self.folders(&names)?.registered {
            let folder = self.context.as_logged(&partition.location);
            let trashed = self.state.trash[&name].iter().filter_map(|trashed| trashed.expired.files.get(&folder));
            let trashed = BTreeSet::from_iter(trashed.flatten());
            let listing = self.context.list(&partition.location)?;
            back.extend(listing.files.keys().all(|file| trashed.contains(file)).then_some(name));
        }
        if back.is_empty() {
            return Ok(());
        }
        let (ahead, _) = self.log.look_ahead()?;
        back.retain(|name| is_gone(&ahead, name));
        catalog.drop_partitions(&self.context.name, &back)
    }

    pub(super) fn set_aside(&self, trashed: &Trashed) -> Result<()> {
        let (storage, expired) = (&self.context.storage, &trashed.expired);
        let (from, to) = (self.context.logged_folder(&expired.folder), self.context.trash_folder(&trashed.id));
        let files = self.context.unless_rewritten(&from, trashed.files(), expired.last_reusable)?;
        storage.move_files(&Vec::from_iter(files.into_iter().map(|file| (from.join(file), to.join(file)))))?;
        storage.sync_folders(&[to])?;
        // That leaves their checksum files, and the files that they had replaced.
        self.delete_expired(&trashed.id.0, expired)?;
        if expired.stays { Ok(()) } else { self.context.delete_generation_folder(from) }
    }
}
