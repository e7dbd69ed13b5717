//! Expired files stay for a grace: where they lie, for running queries, or set aside where readers would still see
//! them there. The log says that they are past restoring before any is deleted.

use std::collections::BTreeSet;

use super::{Listing, Site, Table};
use crate::error::Result;
use crate::log::{Action, Expired, State, TrashId, Trashed};
use crate::model::Location;

impl Site {
    pub(super) fn trash_folder(&self, (name, entry): &TrashId) -> Location {
        self.own_folder().join(&format!("expired/{entry}/{name}"))
    }
}

impl Table {
    /// Deletes the expired files whose grace is over, and those that `is_unwanted` picks.
    pub fn empty_trash(&mut self, is_unwanted: impl Fn(&Trashed) -> bool) -> Result<()> {
        if self.state().trash.is_empty() {
            return Ok(());
        }
        let (now, has_table) = (self.site.ambient.now(), self.has_registered_table()?);
        if has_table {
            self.unregister_trashed()?;
        }
        let pending = self.state().pending_partitions();
        // Until it is published, an entry may have files to set aside; until it is registered, readers may see them.
        let is_idle = |trashed: &&Trashed| !has_table || !pending.contains(&trashed.id.0);
        let due = self.state().trashed().filter(is_idle).filter(|it| it.is_final || it.until <= now || is_unwanted(it));
        let ids = Vec::from_iter(due.map(|trashed| trashed.id.clone()));
        if ids.is_empty() {
            return Ok(());
        }
        self.record(None, vec![Action::EmptyTrash(ids.clone())])?;
        let names = Vec::from_iter(BTreeSet::from_iter(ids.iter().map(|(name, _)| name.clone())));
        let in_use = if has_table { self.paths_in_use(&names)? } else { BTreeSet::new() };
        for Trashed { id, expired, .. } in self.state().trashed().filter(|it| it.is_final && ids.contains(&it.id)) {
            if !expired.is_set_aside
                || self.state().pending.values().flat_map(|it| &it.set_aside).any(|it| it.id == *id)
            {
                let mut files = expired.files.clone();
                files.retain(|folder, _| !in_use.contains(self.site.logged_folder(folder).path()));
                self.delete_expired(&id.0, &Expired { files, ..expired.clone() })?;
            }
            // Last, since another run may be setting them aside now.
            let folder = self.site.trash_folder(id);
            let files = Listing::of(self.site.storage.as_ref(), &folder)?.files;
            files.keys().try_for_each(|file| self.site.storage.delete(&folder.join(file)))?;
            self.delete_trash_folder(id)?;
        }
        self.record(None, vec![Action::TrashEmptied(ids)])
    }

    fn has_registered_table(&self) -> Result<bool> {
        self.site.catalog.as_ref().map_or(Ok(false), |catalog| Ok(catalog.table(&self.site.name)?.is_some()))
    }

    /// Takes expired Hive partitions out of the metastore again, if `MSCK` or a paused run has put them back. One that
    /// has gained files stays.
    pub(super) fn unregister_trashed(&self) -> Result<()> {
        let is_gone = |state: &State, name: &_| state.has_trash_in_place(name) && !state.partitions.contains_key(name);
        let names = Vec::from_iter(self.state().trash.keys().filter(|name| is_gone(self.state(), name)).cloned());
        let (Some(catalog), mut back) = (&self.site.catalog, Vec::new()) else { return Ok(()) };
        for (name, partition) in self.folders(&names)?.registered {
            let folder = self.site.as_logged(&partition.location);
            let trashed = self.state().trash[&name].iter().filter_map(|trashed| trashed.expired.files.get(&folder));
            let trashed = BTreeSet::from_iter(trashed.flatten());
            let listing = Listing::of(self.site.storage.as_ref(), &partition.location)?;
            back.extend(listing.files.keys().all(|file| trashed.contains(file)).then_some(name));
        }
        if back.is_empty() {
            return Ok(());
        }
        let (ahead, _) = self.log.look_ahead()?;
        back.retain(|name| is_gone(&ahead, name));
        catalog.drop_partitions(&self.site.name, &back)
    }

    pub(super) fn set_aside(&self, trashed: &Trashed) -> Result<()> {
        let (storage, expired) = (&self.site.storage, &trashed.expired);
        let (from, to) = (self.site.logged_folder(&expired.folder), self.site.trash_folder(&trashed.id));
        let files = self.unless_rewritten(&from, trashed.files(), expired.last_reusable)?;
        storage.move_files(&Vec::from_iter(files.into_iter().map(|file| (from.join(file), to.join(file)))))?;
        storage.sync_folders(&[to])?;
        // That leaves their checksum files, and the files that they had replaced.
        self.delete_expired(&trashed.id.0, expired)?;
        if expired.stays { Ok(()) } else { self.delete_generation_folder(from) }
    }

    /// Leaves one that holds files.
    pub(super) fn delete_trash_folder(&self, id: &TrashId) -> Result<()> {
        let (own, folders) =
            (self.site.own_folder(), std::iter::successors(Some(self.site.trash_folder(id)), Location::parent));
        folders
            .take_while(|folder| folder.below(&own).is_some())
            .try_for_each(|folder| self.site.storage.delete(&folder))
    }
}
