//! Deletes what dead runs left. A file goes only when its claim is over and no entry needs it.

use std::collections::BTreeSet;

use super::Table;
use super::claim::HEARTBEAT_FILE;
use crate::error::Result;
use crate::log::{Action, Claim, Epoch, Pending};

/// A claim that nobody competes for is ended once its heartbeat is this old. Clocks that disagree cost a batch, no more.
const ABANDONED_AFTER_MILLIS: i64 = 60 * 60 * 1000;

impl Table {
    pub fn clean(&mut self) -> Result<()> {
        self.release_abandoned_claims()?;
        self.clean_staging()?;
        self.sweep()
    }

    pub(super) fn clean_staging(&self) -> Result<()> {
        let storage = self.site.storage.clone();
        let folders = storage.list(&self.site.staging_root())?.unwrap_or_default();
        // Up to our own last entry, a claim that is over stays over, and all that it committed is known to us.
        let is_over = |epoch: &Epoch| *epoch <= self.state().number && !self.state().claims.contains_key(epoch);
        for epoch in folders.iter().filter_map(|folder| folder.name.parse().ok()).filter(is_over) {
            let pending = self.state().pending.values().filter(|pending| pending.epoch == epoch);
            let needed: BTreeSet<_> = pending.flat_map(Pending::handles).collect();
            let folder = self.site.staging(epoch);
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
        if releases.is_empty() { Ok(()) } else { self.record(None, releases) }
    }

    pub(super) fn is_silent(&self, epoch: Epoch, claim: &Claim, millis: i64) -> Result<bool> {
        let files = self.site.storage.list(&self.site.staging(epoch))?.unwrap_or_default();
        let last_beat = files.iter().find(|file| file.name == HEARTBEAT_FILE).map_or(claim.time, |file| file.modified);
        Ok(self.site.ambient.now() - last_beat > millis.max(claim.timeout_millis))
    }
}
