//! Takes partitions out of a table, and back in while their grace lasts.

use std::collections::BTreeMap;
use std::time::Duration;

use super::context::as_millis;
use super::{HeldClaim, Table};
use crate::commit_log::CommitOutcome::{Committed, Refused};
use crate::commit_log::{Action, CommitOutcome, Expired, Expiry, Refusal, Restoration};
use crate::error::{Error, Result};
use crate::model::{Location, Millis, PartitionName};

/// How often a load of late rows may get in first.
const TRIES: usize = 10;

/// What expiring one partition would do.
pub struct ExpiryPlan {
    pub name: PartitionName,
    pub folder: Location,
    /// The sizes of the data files to delete there, by name.
    pub deleted: BTreeMap<String, u64>,
    /// Of those files that the log knows.
    pub rows: u64,
    /// How many files and folders of others stay.
    pub spared: usize,
    pub(super) expired: Expired,
}

/// What restoring the files that one entry took from one partition would do.
pub struct RestorePlan {
    pub name: PartitionName,
    /// Where the files lie now.
    pub folder: Location,
    pub until: Millis,
    pub files: u64,
    pub bytes: u64,
    /// Of those files that the log knows.
    pub rows: u64,
    /// Why it cannot be done, if so.
    pub obstacle: Option<String>,
    /// Whether the table has been repartitioned since.
    pub is_placed_otherwise: bool,
    pub(super) restoration: Restoration,
}

impl Table {
    /// `with_foreign` says whether the files of others go too. What has a pending entry is left out.
    pub fn plan_expiry(&self, names: &[PartitionName], with_foreign: bool) -> Result<Vec<ExpiryPlan>> {
        self.context.format().plan_expiry(self, names, with_foreign)
    }

    /// Commits and publishes what [`Self::plan_expiry`] gives. `announce` hears of each plan before that.
    pub fn expire(
        &mut self,
        claim: &HeldClaim,
        names: &[PartitionName],
        with_foreign: bool,
        grace: Duration,
        announce: impl Fn(&ExpiryPlan) -> Result<()>,
    ) -> Result<Vec<ExpiryPlan>> {
        self.between_loads("old", |table| {
            let as_of = table.state().number;
            if !table.state().is_settled(names, as_of) {
                return Ok(Refused(Refusal::Outdated));
            }
            let plans = table.plan_expiry(names, with_foreign)?;
            if plans.is_empty() {
                return Ok(Committed(plans));
            }
            plans.iter().try_for_each(&announce)?;
            let partitions = plans.iter().map(|plan| (plan.name.clone(), plan.expired.clone())).collect();
            let expire = Action::Expire(Expiry { as_of, grace_millis: as_millis(grace), partitions });
            let outcome = table.log.commit(Some(claim.epoch), vec![expire])?;
            table.publish_if_committed(outcome.map(|_| plans))
        })
    }

    pub fn plan_restore(&mut self, is_wanted: &dyn Fn(&PartitionName) -> bool) -> Result<Vec<RestorePlan>> {
        let definition = self.current_definition()?;
        self.context.format().plan_restore(self, &definition, is_wanted)
    }

    /// Gives what [`Self::plan_restore`] does, having committed and published those plans that have no obstacle.
    pub fn restore(
        &mut self,
        claim: &HeldClaim,
        is_wanted: &dyn Fn(&PartitionName) -> bool,
    ) -> Result<Vec<RestorePlan>> {
        self.between_loads("expired", |table| {
            let (version, plans) = (table.state().definition_version, table.plan_restore(is_wanted)?);
            let possible = plans.iter().filter(|plan| plan.obstacle.is_none());
            let restorations = Vec::from_iter(possible.map(|plan| plan.restoration.clone()));
            if restorations.is_empty() {
                return Ok(Committed(plans));
            }
            let restore = vec![Action::Restore(restorations)];
            let outcome =
                table.log.commit_if(Some(claim.epoch), restore, |state| state.definition_version == version)?;
            table.publish_if_committed(outcome.map(|_| plans))
        })
    }

    /// Deletes the expired files whose grace is over, and those of the partitions that `is_unwanted` picks.
    pub fn empty_trash(&mut self, is_unwanted: &dyn Fn(&PartitionName) -> bool) -> Result<()> {
        self.context.format().empty_trash(self, is_unwanted)
    }

    /// Repeats `attempt` while loads change the partitions, which are `what`, before it can commit.
    fn between_loads<T>(&mut self, what: &str, attempt: impl Fn(&mut Self) -> Result<CommitOutcome<T>>) -> Result<T> {
        for _ in 0..TRIES {
            self.refresh()?;
            self.publish()?;
            match attempt(self)? {
                Refused(Refusal::Outdated) => {}
                outcome => return outcome.or_fail(),
            }
        }
        Err(Error::unavailable(format!("rows keep arriving for {what} partitions of {}", self.context.name))
            .next("run the command again"))
    }
}
