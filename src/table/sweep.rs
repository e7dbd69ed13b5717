//! Does what waits for a grace to end. Replaced files go once the metastore is seen to point elsewhere.

use std::collections::BTreeSet;
use std::time::Duration;

use super::file_name::is_unique;
use super::seal::MARKER;
use super::{Folders, Listing, Table, as_millis};
use crate::error::Result;
use crate::log::{Action, Replace, Replacement, is_generation};
use crate::model::{HivePartitionName, Location, Millis};

/// Keeps a folder that has no data files in being. Without its default folder, `MSCK ... SYNC` drops a partition.
pub(super) const KEEPER: &str = ".beekeep-partition";

impl Table {
    pub fn sweep(&mut self) -> Result<()> {
        self.empty_trash(|_| false)?;
        if self.site.catalog.is_none() || self.state().metastore_version.is_none() {
            return Ok(());
        }
        self.bring_home()?;
        self.delete_replaced()?;
        self.note_drops_now_and_then()
    }

    pub(super) fn shortened(&self, grace_millis: Millis) -> Millis {
        self.site.longest_grace.map_or(grace_millis, |longest| grace_millis.min(as_millis(longest)))
    }

    pub(super) fn is_past_grace(&self, (switched, replace): &(Millis, Replace)) -> bool {
        // Another machine's clock may be ahead.
        (self.site.ambient.now() - switched).max(0) >= self.shortened(replace.grace_millis)
    }

    fn delete_replaced(&mut self) -> Result<()> {
        let due = Vec::from_iter(self.state().retired.iter().filter(|(_, retired)| self.is_past_grace(retired)));
        if due.is_empty() {
            return Ok(());
        }
        let names = BTreeSet::from_iter(due.iter().flat_map(|(_, (_, replace))| replace.partitions.keys().cloned()));
        let (folders, mut entries) = (self.mend(Vec::from_iter(names))?, Vec::new());
        let in_use = self.paths_in_use(&[])?;
        for (number, (switched, replace)) in due {
            // Readers may still be sent to the old folder of a misplaced one.
            if !replace.partitions.keys().any(|name| folders.is_misplaced(name)) {
                self.delete_obsolete(replace, &folders, &in_use, Some(*switched))?;
                entries.push(*number);
            }
        }
        if entries.is_empty() { Ok(()) } else { self.record(None, vec![Action::Swept { entries }]) }
    }

    /// Before a reset, after which nothing would know replaced and expired files from current ones: ends every grace.
    pub fn wind_up(&mut self) -> Result<()> {
        self.site.longest_grace = Some(Duration::ZERO);
        self.empty_trash(|_| true)?;
        let Some(catalog) = self.site.catalog.clone() else { return Ok(()) };
        if self.state().metastore_version.is_some() && self.catalog_table().is_ok_and(|found| found.is_some()) {
            self.sweep()?;
        }
        let rewritten = self.state().partitions.iter().filter(|(_, partition)| partition.was_rewritten());
        let names: Vec<_> = rewritten.map(|(name, _)| name.clone()).collect();
        if names.is_empty() {
            return Ok(());
        }
        let (folders, in_use) = match catalog.table(&self.site.name)? {
            Some(_) => (self.mend(names.clone())?, self.paths_in_use(&[])?),
            None => (self.folders_given(&names, Vec::new())?, BTreeSet::new()),
        };
        // Those that are pending have been published, to a table that was dropped.
        let pending = self.state().pending.values().flat_map(|it| &it.replace).filter(|it| it.generation.is_some());
        let mut replaces = self.state().retired.values().map(|(_, replace)| replace).chain(pending);
        replaces.try_for_each(|replace| self.delete_obsolete(replace, &folders, &in_use, None))?;
        let ledger = self.ledger()?;
        for name in names.iter().filter(|name| self.site.generation_at(&folders.of(name)).is_some()) {
            let generation = folders.of(name);
            let files = Listing::of(self.site.storage.as_ref(), &generation)?.files;
            let home = self.home(&ledger, name, &generation, &files)?;
            if !in_use.contains(home.folder.path()) {
                home.replaced.iter().try_for_each(|file| self.delete_data_file(&home.folder, file))?;
            }
            // No metastore knows its generation, so nothing would find that again.
            if !folders.registered.contains_key(name) {
                for file in files.keys().filter(|file| !home.doubtful.contains(file)) {
                    self.site.storage.move_file(&generation.join(file), &home.folder.join(file))?;
                }
                self.site.storage.sync_folders(&[home.folder])?;
                self.delete_generation_folder(generation)?;
            }
        }
        Ok(())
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
            let (old, current) = (self.site.logged_folder(&replacement.folder), folders.of(name));
            // A person may have moved the Hive partition back, or pointed another at its folder.
            let is_read = in_use.contains(old.path()) || old.path() == current.path();
            // Those who read by path keep the old files until the new ones come home.
            let is_home = !is_generation(&replacement.folder)
                && (self.site.generation_at(&current).is_some() || self.state().trash.contains_key(name));
            if !is_read && !is_home {
                // S3 dates a file from the start of its upload, which may lie before the switch.
                let since = switched.map(|switched| replacement.last_reusable.unwrap_or(switched));
                self.delete_unless_rewritten(&old, &replacement.obsolete, since)?;
                self.forward_stragglers(name, replacement, &current)?;
                self.delete_generation_folder(old)?;
            }
        }
        Ok(())
    }

    /// A job that began before a homecoming may have written to the generation after it.
    fn forward_stragglers(&self, name: &HivePartitionName, replacement: &Replacement, to: &Location) -> Result<()> {
        if replacement.home.is_none() || !self.state().partitions.contains_key(name) {
            return Ok(());
        }
        let (storage, from) = (self.site.storage.as_ref(), self.site.logged_folder(&replacement.folder));
        for file in Listing::of(storage, &from)?.files.keys() {
            if replacement.obsolete.contains(file) || Listing::of(storage, to)?.files.contains_key(file) {
                let file = from.join(file);
                self.site.events.warn(format!("no query reads {file}, which came late; move it to {to}, or delete it"));
            } else {
                storage.move_file(&from.join(file), &to.join(file))?;
                self.mend(vec![name.clone()])?;
            }
        }
        Ok(())
    }

    /// Leaves out those that are other files now, since a job has used a name like `000000_0` again after `since`.
    pub(super) fn unless_rewritten<'a>(
        &self,
        folder: &Location,
        files: &'a [String],
        since: Option<Millis>,
    ) -> Result<Vec<&'a String>> {
        let is_sure = since.is_none() || files.iter().all(|file| is_unique(file));
        let listed = if is_sure { None } else { self.site.storage.list(folder)? };
        let rewritten = listed.iter().flatten().filter(|file| Some(file.modified) > since && !is_unique(&file.name));
        let rewritten = BTreeSet::from_iter(rewritten.map(|file| &file.name));
        Ok(files.iter().filter(|file| !rewritten.contains(file)).collect())
    }

    pub(super) fn delete_unless_rewritten(
        &self,
        folder: &Location,
        files: &[String],
        since: Option<Millis>,
    ) -> Result<()> {
        self.unless_rewritten(folder, files, since)?
            .into_iter()
            .try_for_each(|file| self.delete_data_file(folder, file))
    }

    /// With the checksum file that Hadoop may have put beside it on a local disk.
    pub(super) fn delete_data_file(&self, folder: &Location, name: &str) -> Result<()> {
        if folder.scheme() == "file" {
            self.site.storage.delete(&folder.join(&format!(".{name}.crc")))?;
        }
        self.site.storage.delete(&folder.join(name))
    }

    /// Leaves any other folder, and one that still holds files of others.
    pub(super) fn delete_generation_folder(&self, folder: Location) -> Result<()> {
        let own = [folder.join(KEEPER), folder.join(MARKER)];
        let root = self.site.generations_root();
        if folder.below(&root).is_none() {
            return Ok(());
        }
        let folders = std::iter::successors(Some(folder), Location::parent).take_while(|it| it.below(&root).is_some());
        own.into_iter().chain(folders).try_for_each(|location| self.site.storage.delete(&location))
    }
}
