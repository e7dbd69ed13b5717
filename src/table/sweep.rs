//! Deletes replaced files, once their grace is over and the metastore is seen to point elsewhere.

use std::collections::BTreeSet;

use super::file_name::{is_unique, may_be_ours};
use super::seal::MARKER;
use super::{Folders, Listing, Table};
use crate::error::Result;
use crate::log::{Action, Replace};
use crate::model::{Location, Millis};

/// Keeps a folder that has no data files in being. Without its default folder, `MSCK ... SYNC` drops a partition.
pub(super) const KEEPER: &str = ".beekeep-partition";

impl Table {
    pub fn sweep(&mut self) -> Result<()> {
        let (now, mut entries) = (self.site.ambient.now(), Vec::new());
        let retired = self.state().retired.iter().filter(|_| self.site.catalog.is_some());
        let due = Vec::from_iter(retired.filter(|(_, (switched, replace))| now - switched >= replace.grace_millis));
        let names = BTreeSet::from_iter(due.iter().flat_map(|(_, (_, replace))| replace.partitions.keys().cloned()));
        if names.is_empty() {
            return Ok(());
        }
        let folders = self.mend(Vec::from_iter(names))?;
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

    /// Before a reset, after which nothing would know replaced files from current ones: deletes the former, grace or
    /// not, and takes to their default folders the Hive partitions whose generation no metastore knows.
    pub fn wind_up_generations(&self) -> Result<()> {
        let moved = self.state().partitions.iter().filter(|(_, partition)| partition.moved.is_some());
        let names: Vec<_> = moved.map(|(name, _)| name.clone()).collect();
        let Some(catalog) = self.site.catalog.as_ref().filter(|_| !names.is_empty()) else { return Ok(()) };
        let (folders, in_use) = match catalog.table(&self.site.name)? {
            Some(_) => (self.mend(names.clone())?, self.paths_in_use(&[])?),
            None => (self.folders_given(&names, Vec::new())?, BTreeSet::new()),
        };
        // Those that are pending have been published, to a table that was dropped.
        let pending = self.state().pending.values().flat_map(|it| &it.replace).filter(|it| it.generation.is_some());
        let mut replaces = self.state().retired.values().map(|(_, replace)| replace).chain(pending);
        replaces.try_for_each(|replace| self.delete_obsolete(replace, &folders, &in_use, None))?;
        for name in names.iter().filter(|name| !folders.registered.contains_key(name)) {
            let (generation, home) = (folders.of(name), self.default_folder(name));
            for file in Listing::of(self.site.storage.as_ref(), &generation)?.files.keys() {
                self.site.storage.move_file(&generation.join(file), &home.join(file))?;
            }
            self.site.storage.sync_folders(&[home])?;
            self.delete_generation_folder(generation)?;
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
            let (old, home) = (self.site.logged_folder(&replacement.folder), self.default_folder(name));
            // S3 dates a file from the start of its upload, which may lie before the switch.
            let seen = switched.map(|switched| replacement.last_reusable.unwrap_or(switched));
            for (folder, files, since) in [(old, &replacement.obsolete, seen), (home, &replacement.originals, switched)]
            {
                // A person may have moved the Hive partition back, or pointed another at its folder.
                let is_read = folders.registered.get(name).is_some_and(|partition| folder.is_same(&partition.location));
                if !is_read && !in_use.contains(folder.path()) && !folder.is_same(&folders.of(name)) {
                    self.delete_unless_rewritten(&folder, files, since.unwrap_or(Millis::MAX))?;
                    self.delete_generation_folder(folder)?;
                }
            }
        }
        Ok(())
    }

    /// A job that still writes to the old folder may have used a name like `000000_0` again.
    fn delete_unless_rewritten(&self, folder: &Location, files: &[String], since: Millis) -> Result<()> {
        let listed = if files.iter().all(|file| is_unique(file)) { None } else { self.site.storage.list(folder)? };
        let rewritten = listed.iter().flatten().filter(|file| file.modified > since && !is_unique(&file.name));
        let rewritten = BTreeSet::from_iter(rewritten.map(|file| &file.name));
        files.iter().filter(|file| !rewritten.contains(file)).try_for_each(|file| self.delete_data_file(folder, file))
    }

    /// With the checksum file that Hadoop may have put beside it on a local disk.
    pub(super) fn delete_data_file(&self, folder: &Location, name: &str) -> Result<()> {
        if folder.scheme() == "file" && !may_be_ours(name) {
            self.site.storage.delete(&folder.join(&format!(".{name}.crc")))?;
        }
        self.site.storage.delete(&folder.join(name))
    }

    /// Leaves any other folder, and one that still holds files of others.
    fn delete_generation_folder(&self, folder: Location) -> Result<()> {
        let own = [folder.join(KEEPER), folder.join(MARKER)];
        let root = self.site.generations_root();
        if folder.below(&root).is_none() {
            return Ok(());
        }
        let folders = std::iter::successors(Some(folder), Location::parent).take_while(|it| it.below(&root).is_some());
        own.into_iter().chain(folders).try_for_each(|location| self.site.storage.delete(&location))
    }
}
