//! Claims keep two runs from doing the same work. They decide who goes first; the log's checks alone keep rows safe.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Table;
use super::context::as_millis;
use crate::ambient::Ambient;
use crate::commit_log::CommitOutcome::Committed;
use crate::commit_log::{Action, Claim, ClaimScope, Epoch};
use crate::error::{Error, Result};
use crate::model::{Location, Millis};
use crate::quoting::format_time;
use crate::storage::Storage;

const HEARTBEAT_FILE: &str = "alive";
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

pub struct HeldClaim {
    pub(super) epoch: Epoch,
    /// Where its owner stages files.
    pub staging: Location,
}

/// Tells newcomers that a claim's owner still works.
pub struct Heartbeat {
    storage: Arc<dyn Storage>,
    ambient: Arc<dyn Ambient>,
    file: Location,
}

impl Heartbeat {
    /// A beat that is lost can only make another run take over, which is safe.
    pub fn beat(&self) {
        let _ = self.storage.put(&self.file, self.ambient.new_id().as_bytes());
    }
}

/// A rival's heartbeat, timed by our own clock so that clocks need not agree.
struct RivalHeartbeat {
    beat: Option<Vec<u8>>,
    since: Millis,
    has_changed: bool,
}

impl Table {
    /// Claims `scope`, taking over from owners that have ended or gone silent. While one is at work, waits for
    /// `timeout` and then gives up.
    pub fn claim(&mut self, scope: ClaimScope, timeout: Duration) -> Result<HeldClaim> {
        let ambient = self.context.ambient.clone();
        let timeout_millis = as_millis(timeout);
        let began = ambient.now();
        let mut watches = BTreeMap::new();
        loop {
            let mut fences = Vec::new();
            let mut must_wait = false;
            for (&epoch, rival) in self.rivals(&scope) {
                if self.is_over(rival) || self.has_gone_silent(epoch, rival, &mut watches) {
                    fences.push(epoch);
                } else if ambient.now() - began >= timeout_millis && watches[&epoch].has_changed {
                    return Err(self.held_by(rival));
                } else {
                    must_wait = true;
                }
            }
            if !must_wait && let Some(claim) = self.log_claim(scope.clone(), timeout_millis, fences)? {
                return Ok(claim);
            }
            self.context.check_not_stopped()?;
            ambient.sleep(LOOK_INTERVAL);
            self.refresh()?;
        }
    }

    /// None if another run got in first. The entry also notes where the table is, if that is news.
    fn log_claim(&mut self, scope: ClaimScope, timeout_millis: i64, fences: Vec<Epoch>) -> Result<Option<HeldClaim>> {
        let (ambient, location) = (&self.context.ambient, &self.context.location);
        let claim = Claim { owner: ambient.this_process().clone(), scope, timeout_millis, time: ambient.now() };
        let is_news = self.state().moving_from.is_none() && !self.is_where_it_was();
        let located = is_news.then(|| Action::Locate { location: location.clone(), from: None });
        let actions = [Action::Claim { claim, fences }].into_iter().chain(located).collect();
        let Committed(epoch) = self.log.commit(None, actions)? else { return Ok(None) };
        tracing::debug!(table = %self.context.name, epoch, "claimed");
        Ok(Some(HeldClaim { epoch, staging: self.context.staging(epoch) }))
    }

    fn rivals(&self, scope: &ClaimScope) -> impl Iterator<Item = (&Epoch, &Claim)> {
        self.state().claims.iter().filter(|(_, rival)| rival.scope.overlaps(scope))
    }

    /// Whether another run has `scope`, and has shown life within `silence_millis`; or any run has more than that.
    pub(super) fn is_claimed(&self, scope: &ClaimScope, silence_millis: Millis) -> Result<bool> {
        for (&epoch, rival) in self.rivals(scope) {
            let is_over = match rival.scope == *scope {
                true => self.is_over(rival) || self.is_silent(epoch, rival, silence_millis)?,
                false => self.context.ambient.has_ended(&rival.owner),
            };
            if !is_over {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For upkeep, which is not what the run is for, and so never waits. None if it [is claimed](Self::is_claimed).
    pub(super) fn try_claim(
        &mut self,
        scope: ClaimScope,
        timeout_millis: Millis,
        silence_millis: Millis,
    ) -> Result<Option<HeldClaim>> {
        if self.is_claimed(&scope, silence_millis)? {
            return Ok(None);
        }
        let fences = self.rivals(&scope).map(|(epoch, _)| *epoch).collect();
        self.log_claim(scope, timeout_millis, fences)
    }

    /// Whether the claim is that of an ended process, or of an earlier attempt by this run.
    pub(super) fn is_over(&self, claim: &Claim) -> bool {
        claim.owner.run == self.context.ambient.this_process().run || self.context.ambient.has_ended(&claim.owner)
    }

    pub(super) fn is_silent(&self, epoch: Epoch, claim: &Claim, millis: i64) -> Result<bool> {
        let files = self.context.storage.list(&self.context.staging(epoch))?.unwrap_or_default();
        let last_beat = files.iter().find(|file| file.name == HEARTBEAT_FILE).map_or(claim.time, |file| file.modified);
        Ok(self.context.ambient.now() - last_beat > millis.max(claim.timeout_millis))
    }

    fn has_gone_silent(&self, epoch: Epoch, rival: &Claim, watches: &mut BTreeMap<Epoch, RivalHeartbeat>) -> bool {
        let now = self.context.ambient.now();
        // A file that is being replaced may fail to read, which is no reason to stop.
        let beat = self.context.storage.read(&self.context.staging(epoch).join(HEARTBEAT_FILE)).unwrap_or_default();
        let watch = watches.entry(epoch).or_insert_with(|| {
            self.context.events.notice(format!("waiting: {}", self.held_by(rival).message()));
            RivalHeartbeat { beat: beat.clone(), since: now, has_changed: false }
        });
        if watch.beat != beat {
            *watch = RivalHeartbeat { beat, since: now, has_changed: true };
        }
        now - watch.since >= rival.timeout_millis
    }

    fn held_by(&self, rival: &Claim) -> Error {
        let (owner, since) = (&rival.owner, format_time(rival.time));
        Error::unavailable(format!(
            "process {} on {} has been loading {} since {since}",
            owner.pid, owner.host, self.context.name
        ))
        .next("try again when it has finished")
    }

    pub fn heartbeat(&self, claim: &HeldClaim) -> Heartbeat {
        let file = claim.staging.join(HEARTBEAT_FILE);
        Heartbeat { storage: self.context.storage.clone(), ambient: self.context.ambient.clone(), file }
    }

    /// The handle and size of a durable copy, or None if there is no such file.
    pub fn stage_copy(&self, claim: &HeldClaim, file: &Location) -> Result<Option<(String, u64)>> {
        let handle = self.context.ambient.new_id();
        let Some(size) = self.context.copy(file, &claim.staging.join(&handle))? else { return Ok(None) };
        self.context.storage.sync_folders(std::slice::from_ref(&claim.staging))?;
        Ok(Some((handle, size)))
    }

    /// Whether another run has taken the claim over.
    pub fn has_lost(&mut self, claim: &HeldClaim) -> Result<bool> {
        self.refresh()?;
        Ok(!self.state().claims.contains_key(&claim.epoch))
    }

    /// Gives the claim up, and deletes what was staged under it and not committed.
    pub fn release(&mut self, claim: HeldClaim) -> Result<()> {
        self.record(vec![Action::Release { epoch: claim.epoch }])?;
        self.clean()
    }
}
