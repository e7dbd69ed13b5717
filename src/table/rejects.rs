//! The files of rejects that a table keeps.

use super::Table;
use crate::commit_log::{Action, Discard};
use crate::error::{Error, Result};
use crate::model::RejectsFile;
use crate::storage::Download;

impl Table {
    pub fn open_rejects(&self, file: &RejectsFile) -> Result<Box<dyn Download>> {
        let published = self.context.rejects_folder().join(&file.handle);
        let pending = self.state().pending.values().filter(|pending| pending.rejects.as_ref() == Some(file));
        let staged = pending.map(|pending| self.context.staging(pending.epoch).join(&file.handle));
        for location in staged.chain([published.clone()]) {
            if let Some(download) = self.context.storage.open(&location)? {
                return Ok(download);
            }
        }
        Err(Error::failed(format!("{published}, which held {} rejects, is missing", file.records)).next(format!(
            "restore it, or forget all rejects with {}",
            self.context.command("rejects --purge --older-than 0s")
        )))
    }

    /// Takes them out of the log, and deletes them.
    pub fn purge_rejects(&mut self, rejects: Discard) -> Result<()> {
        self.record(vec![Action::Purge(rejects)])?;
        self.publish()
    }
}
