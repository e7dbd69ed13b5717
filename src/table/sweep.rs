//! Deletes replaced files, once their grace is over and the metastore is seen to point elsewhere.

use super::Table;
use super::seal::MARKER;
use crate::error::Result;
use crate::log::{Action, Replace};
use crate::model::Location;

/// Keeps a folder that has no data files in being. Without its default folder, `MSCK ... SYNC` drops a partition.
pub(super) const KEEPER: &str = ".beekeep-partition";

impl Table {
    pub fn sweep(&mut self) -> Result<()> {
        let (now, mut entries) = (self.site.ambient.now(), Vec::new());
        for (number, (switched, replace)) in self.state().retired.iter().filter(|_| self.site.catalog.is_some()) {
            if now - switched >= replace.grace_millis && self.delete_replaced(replace)? {
                entries.push(*number);
            }
        }
        if entries.is_empty() { Ok(()) } else { self.record(None, vec![Action::Swept { entries }]) }
    }

    /// False, with nothing deleted, while readers may still be sent to the old folders.
    fn delete_replaced(&self, replace: &Replace) -> Result<bool> {
        let folders = self.mend(replace.partitions.keys().cloned().collect())?;
        if replace.partitions.keys().any(|name| folders.is_misplaced(name)) {
            return Ok(false);
        }
        for (name, replacement) in &replace.partitions {
            let old = self.site.logged_folder(&replacement.folder);
            // A person may have moved the Hive partition back.
            if !old.is_same(&folders.of(name)) {
                replacement.obsolete.iter().try_for_each(|file| self.site.storage.delete(&old.join(file)))?;
                self.delete_generation_folder(old)?;
            }
        }
        Ok(true)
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
