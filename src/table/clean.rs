//! Deletes what dead runs left. A file goes only when its claim is over and no entry needs it.

use std::collections::BTreeSet;

use super::Table;
use crate::commit_log::{Action, Epoch, Pending};
use crate::error::Result;

/// A claim that nobody competes for is ended once its heartbeat is this old. Clocks that disagree cost a batch, no more.
const ABANDONED_AFTER_MILLIS: i64 = 60 * 60 * 1000;

impl Table {
    pub fn clean(&mut self) -> Result<()> {
        self.release_abandoned_claims()?;
        self.clean_staging()?;
        self.sweep()
    }

    /// Does what waits for a grace to end. The end of each claim does so too.
    pub fn sweep(&mut self) -> Result<()> {
        self.empty_trash(&|_| false)?;
        self.context.format().sweep(self)
    }

    /// Corrects what a paused run put back in the catalog when it woke.
    pub fn correct_catalog(&self) -> Result<()> {
        self.context.format().correct_catalog(self)
    }

    pub(super) fn clean_staging(&self) -> Result<()> {
        let storage = self.context.storage.clone();
        let folders = storage.list(&self.context.staging_root())?.unwrap_or_default();
        // Up to our own last entry, a claim that is over stays over, and all that it committed is known to us.
        let is_over = |epoch: &Epoch| *epoch <= self.state().number && !self.state().claims.contains_key(epoch);
        for epoch in folders.iter().filter_map(|folder| folder.name.parse().ok()).filter(is_over) {
            let pending = self.state().pending.values().filter(|pending| pending.epoch == epoch);
            let needed: BTreeSet<_> = pending.flat_map(Pending::handles).collect();
            let folder = self.context.staging(epoch);
            for file in storage.list(&folder)?.unwrap_or_default().iter().filter(|file| !needed.contains(&file.name)) {
                storage.delete(&folder.join(&file.name))?;
            }
            storage.delete(&folder)?;
        }
        self.clean_summaries(is_over)
    }

    fn release_abandoned_claims(&mut self) -> Result<()> {
        let mut releases = Vec::new();
        for (&epoch, claim) in &self.state().claims {
            if self.is_over(claim) || self.is_silent(epoch, claim, ABANDONED_AFTER_MILLIS)? {
                releases.push(Action::Release { epoch });
            }
        }
        if releases.is_empty() { Ok(()) } else { self.record(releases) }
    }
}
