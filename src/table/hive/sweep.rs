//! Does what waits for a grace to end. Replaced files go once the metastore is seen to point elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::homecoming::bring_home;
use super::publish::publish_unregistered;
use super::success::note_drops_now_and_then;
use super::{Folders, HiveTable};
use crate::commit_log::{Action, Replace, Replacement, is_generation};
use crate::error::{ErrorKind, Result};
use crate::model::{Location, Millis, PartitionName};
use crate::table::context::as_millis;
use crate::table::{Ledger, Listing, Table};

pub fn sweep(table: &mut Table) -> Result<()> {
    if table.context.catalog.is_none() || table.state().metastore_version.is_none() {
        // Nobody can have dropped a partition yet, which spares a first load the search for one.
        table.drops_checked_at = Some(table.context.ambient.now());
        return Ok(());
    }
    bring_home(table)?;
    let entries = table.hive().delete_replaced()?;
    if !entries.is_empty() {
        table.record(vec![Action::Swept { entries }])?;
    }
    note_drops_now_and_then(table)
}

/// Before a reset, after which nothing would know replaced and expired files from current ones: ends every grace.
pub fn wind_up(table: &mut Table) -> Result<()> {
    // Rows that are committed and still staged would otherwise go with the staging folders.
    match table.publish() {
        Err(error) if error.kind() != ErrorKind::Unavailable => publish_unregistered(table)?,
        outcome => outcome?,
    }
    table.context.longest_grace = Some(Duration::ZERO);
    table.empty_trash(&|_| true)?;
    if table.context.catalog.is_none() {
        return Ok(());
    }
    if table.state().metastore_version.is_some() && table.catalog_table().is_ok_and(|found| found.is_some()) {
        table.sweep()?;
    }
    table.hive().delete_all_replaced()
}

impl HiveTable<'_> {
    pub(super) fn shortened(&self, grace_millis: Millis) -> Millis {
        self.context.longest_grace.map_or(grace_millis, |longest| grace_millis.min(as_millis(longest)))
    }

    pub(super) fn is_past_grace(&self, (switched, replace): &(Millis, Replace)) -> bool {
        // Another machine's clock may be ahead.
        (self.context.ambient.now() - switched).max(0) >= self.shortened(replace.grace_millis)
    }

    /// Gives the entries whose old files are now gone.
    fn delete_replaced(&self) -> Result<Vec<u64>> {
        let due = Vec::from_iter(self.state.retired.iter().filter(|(_, retired)| self.is_past_grace(retired)));
        if due.is_empty() {
            return Ok(Vec::new());
        }
        let names = BTreeSet::from_iter(due.iter().flat_map(|(_, (_, replace))| replace.partitions.keys().cloned()));
        let (folders, mut entries) = (self.correct_partitions(Vec::from_iter(names))?, Vec::new());
        let in_use = self.paths_in_use(&[])?;
        for (number, (switched, replace)) in due {
            // Readers may still be sent to the old folder of a misplaced one.
            if !replace.partitions.keys().any(|name| folders.is_misplaced(name)) {
                self.delete_obsolete(replace, &folders, &in_use, Some(*switched))?;
                entries.push(*number);
            }
        }
        Ok(entries)
    }

    /// Also of the partitions that could not come home.
    fn delete_all_replaced(&self) -> Result<()> {
        let names = self.state.partitions_where(|known| known.was_rewritten());
        if names.is_empty() {
            return Ok(());
        }
        let (folders, in_use) = match self.context.registered_table()? {
            Some(_) => (self.correct_partitions(names.clone())?, self.paths_in_use(&[])?),
            None => (self.folders_given(&names, Vec::new())?, BTreeSet::new()),
        };
        // Those that are pending have been published, to a table that was dropped.
        let pending = self.state.pending_replaces().filter(|it| it.generation.is_some());
        let mut replaces = self.state.retired.values().map(|(_, replace)| replace).chain(pending);
        replaces.try_for_each(|replace| self.delete_obsolete(replace, &folders, &in_use, None))?;
        let ledger = Ledger::read(self.log)?;
        for name in names.iter().filter(|name| self.context.generation_at(&folders.of(name)).is_some()) {
            let generation = folders.of(name);
            let files = self.context.list(&generation)?.files;
            let home = self.home(&ledger, name, &generation, &files)?;
            if !in_use.contains(home.folder.path()) {
                home.replaced.iter().try_for_each(|file| self.context.delete_data_file(&home.folder, file))?;
            }
            // No metastore knows its generation, so nothing would find that again.
            if !folders.registered.contains_key(name) {
                for file in files.keys().filter(|file| !home.doubtful.contains(file)) {
                    self.context.storage.move_file(&generation.join(file), &home.folder.join(file))?;
                }
                self.context.storage.sync_folders(&[home.folder])?;
                self.context.delete_generation_folder(generation)?;
            }
        }
        Ok(())
    }

    /// The files that are no longer in the log, and that may lie in their folders until a grace is over. `ledger` was
    /// read after `listings`, and those after this table's last entry.
    pub fn files_in_grace(
        &self,
        ledger: &Ledger,
        folders: &Folders,
        listings: &BTreeMap<Location, Listing>,
    ) -> BTreeSet<Location> {
        let (context, state, mut files) = (self.context, self.state, BTreeSet::new());
        for replace in state.pending_replaces().chain(state.retired.values().map(|(_, replace)| replace)) {
            for (name, Replacement { home, originals, folder, obsolete, .. }) in &replace.partitions {
                let home = home.as_ref().map_or_else(|| self.default_folder(name), |it| context.logged_folder(it));
                files.extend(originals.iter().map(|file| home.join(file)));
                files.extend(obsolete.iter().map(|file| context.logged_folder(folder).join(file)));
            }
        }
        let trashed = state.trashed().filter(|it| !it.expired.is_set_aside);
        let trashed = trashed.chain(state.pending.values().flat_map(|it| &it.set_aside)).map(|it| &it.expired);
        let expired = state.pending.values().flat_map(|it| it.expired.values()).chain(trashed);
        for (folder, names) in expired.flat_map(|it| &it.files) {
            files.extend(names.iter().map(|file| context.logged_folder(folder).join(file)));
        }
        // A rewritten partition's own folder stays as it was until it comes home.
        for name in state.partitions.keys().filter(|name| state.generation_of(name) > 0) {
            let (old, new) = (self.home_folder(ledger, name), folders.of(name));
            let left = ledger.departures.get(name).filter(|_| context.generation_at(&new).is_some());
            files.extend(left.iter().flat_map(|departure| &departure.files).map(|file| old.join(file)));
            if let (Some(there), Some(here), true) = (listings.get(&old), listings.get(&new), old != new) {
                let copied = there.files.iter().filter(|(file, size)| here.files.get(*file) == Some(size));
                files.extend(copied.map(|(file, _)| old.join(file)));
            }
        }
        files
    }

    /// With no time of the switch, a file goes even if it was written again.
    fn delete_obsolete(
        &self,
        replace: &Replace,
        folders: &Folders,
        in_use: &BTreeSet<String>,
        switched: Option<Millis>,
    ) -> Result<()> {
        for (name, replacement) in &replace.partitions {
            let (old, current) = (self.context.logged_folder(&replacement.folder), folders.of(name));
            // A person may have moved the partition back, or pointed another at its folder.
            let is_read = in_use.contains(old.path()) || old.path() == current.path();
            // Those who read by path keep the old files until the new ones come home.
            let is_home = !is_generation(&replacement.folder)
                && (self.context.generation_at(&current).is_some() || self.state.trash.contains_key(name));
            if !is_read && !is_home {
                // S3 dates a file from the start of its upload, which may lie before the switch.
                let since = switched.map(|switched| replacement.last_reusable.unwrap_or(switched));
                self.context.delete_unless_rewritten(&old, &replacement.obsolete, since)?;
                self.forward_stragglers(name, replacement, &current)?;
                self.context.delete_generation_folder(old)?;
            }
        }
        Ok(())
    }

    /// A job that began before a homecoming may have written to the generation after it.
    fn forward_stragglers(&self, name: &PartitionName, replacement: &Replacement, to: &Location) -> Result<()> {
        if replacement.home.is_none() || !self.state.partitions.contains_key(name) {
            return Ok(());
        }
        let from = self.context.logged_folder(&replacement.folder);
        for file in self.context.list(&from)?.files.keys() {
            if replacement.obsolete.contains(file) || self.context.list(to)?.files.contains_key(file) {
                let file = from.join(file);
                self.context
                    .events
                    .warn(format!("no query reads {file}, which came late; move it to {to}, or delete it"));
            } else {
                self.context.storage.move_file(&from.join(file), &to.join(file))?;
                self.correct_partitions(vec![name.clone()])?;
            }
        }
        Ok(())
    }
}
