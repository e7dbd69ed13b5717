//! Deletes data files long after the decision, sparing those that have since taken their names.

use std::collections::BTreeSet;

use super::paths::{KEEPER, SUCCESS_MARKER, up_to};
use crate::error::Result;
use crate::model::{Location, Millis};
use crate::table::{Listing, TableContext};

impl TableContext {
    /// Leaves out those that are other files now, since a job has used a name like `000000_0` again after `since`.
    pub(super) fn unless_rewritten<'a>(
        &self,
        folder: &Location,
        files: &'a [String],
        since: Option<Millis>,
    ) -> Result<Vec<&'a String>> {
        let is_sure = since.is_none() || files.iter().all(|file| !Listing::may_recur(file));
        let listed = if is_sure { None } else { self.storage.list(folder)? };
        let rewritten =
            listed.iter().flatten().filter(|file| Some(file.modified) > since && Listing::may_recur(&file.name));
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
            self.storage.delete(&folder.join(&format!(".{name}.crc")))?;
        }
        self.storage.delete(&folder.join(name))
    }

    /// Leaves any other folder, and one that still holds files of others.
    pub(super) fn delete_generation_folder(&self, folder: Location) -> Result<()> {
        let own = [folder.join(KEEPER), folder.join(SUCCESS_MARKER)];
        let root = self.generations_root();
        if folder.below(&root).is_none() {
            return Ok(());
        }
        own.into_iter().chain(up_to(folder, &root)).try_for_each(|location| self.storage.delete(&location))
    }
}
