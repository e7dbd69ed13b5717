//! The one place that orders claim, commit, publish, register and signal.
//!
//! Hive reads whatever lies in a partition's folder, so files are shown only after the log has taken them. All that
//! follows the commit can be done again, by any run.

mod adopt;
mod claim;
mod clean;
mod commit;
mod copy;
mod definition;
mod expire;
mod failures;
mod file_name;
mod fit;
mod folders;
mod forget;
mod home;
mod homecoming;
mod identity;
mod inherit;
mod listing;
mod publish;
mod register;
mod relocate;
mod replace;
mod restore;
mod seal;
#[cfg(test)]
mod simulation;
mod statistics;
mod summaries;
mod sweep;
mod trash;
mod undated;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use claim::HeldClaim;
pub use commit::Contribution;
use definition::Drift;
pub use definition::TABLE_ID_PROPERTY;
pub use expire::Expiring;
pub use failures::Failure;
pub use file_name::{FileLabel, is_unique};
pub use fit::misreading;
pub use folders::Folders;
pub use identity::{NAME_PROPERTY, was_renamed};
pub use listing::Listing;
pub use register::STATISTICS_WRITES;
pub use replace::Rewrite;
pub use restore::Restoring;
pub use seal::MARKER as SUCCESS_MARKER;
pub use statistics::KnownFiles;

use crate::ambient::Ambient;
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::log::{Action, Epoch, Ledger, Log, Refusal, Seek, State, TopicPosition};
use crate::model::{Definition, HivePartitionName, Location, Millis, RejectsFile, TableName, shell_word};
use crate::storage::{Download, Storage};

pub const OWN_FOLDER: &str = ".beekeep";

/// Where a table is, and the services that reach it.
#[derive(Clone)]
pub struct Site {
    pub name: TableName,
    pub location: Location,
    pub storage: Arc<dyn Storage>,
    /// With none, the log is the only catalog.
    pub catalog: Option<Arc<dyn Catalog>>,
    pub ambient: Arc<dyn Ambient>,
    pub events: Events,
    /// The flags that lead a command to this table.
    pub flags: String,
    /// Once set, waits and long copies end with an error.
    pub stop: Arc<AtomicBool>,
    /// The longest that replaced files stay, whatever grace their rewrite gave them.
    pub longest_grace: Option<Duration>,
}

impl Site {
    pub fn check_not_stopped(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::unavailable(format!("the work on {} was stopped before its end", self.name))
                .next("run the command again: it goes on from what is committed"));
        }
        Ok(())
    }

    /// A command line about this table, for a message. `arguments` begins with the command's name.
    pub fn command(&self, arguments: &str) -> String {
        format!("`beekeep {arguments} {}`", self.flags)
    }

    /// Like [`Self::command`], with one Hive partition as the value of the last flag in `arguments`.
    pub fn command_on(&self, arguments: &str, name: &HivePartitionName) -> String {
        self.command(&format!("{arguments} {}", shell_word(&name.as_selection())))
    }

    pub fn never_loaded(&self) -> Error {
        Error::usage(format!("beekeep has loaded no table {} at {}", self.name, self.location))
            .next("check --table, and --metastore or --warehouse; `beekeep load` makes a table")
    }

    fn own_folder(&self) -> Location {
        self.location.join(OWN_FOLDER)
    }

    fn staging_root(&self) -> Location {
        self.own_folder().join("staging")
    }

    pub fn staging(&self, epoch: Epoch) -> Location {
        self.staging_root().join(&epoch.to_string())
    }

    pub fn rejects_folder(&self) -> Location {
        self.own_folder().join("rejects")
    }
}

pub struct Table {
    pub site: Site,
    log: Log,
    /// When this run last looked for dropped Hive partitions.
    drops_checked_at: Option<Millis>,
}

impl Table {
    /// Reads the log, and changes nothing.
    pub fn open(site: Site) -> Result<Self> {
        let log = Log::open(site.storage.clone(), site.own_folder(), site.ambient.clone());
        // The log does not know the flags that lead to its table.
        let log = log.map_err(|error| match error.next_step() {
            Some(step) => error.clone().next(step.replace("`beekeep reset`", &site.command("reset"))),
            None => error,
        })?;
        Ok(Self { site, log, drops_checked_at: None })
    }

    pub fn state(&self) -> &State {
        self.log.state()
    }

    pub fn refresh(&mut self) -> Result<()> {
        self.log.refresh()
    }

    pub fn ledger(&self) -> Result<Ledger> {
        self.log.ledger()
    }

    /// Whether there is a log, however damaged.
    pub fn exists(site: &Site) -> Result<bool> {
        Ok(site.storage.list(&site.own_folder())?.is_some())
    }

    pub fn definition(&self) -> Result<&Definition> {
        self.state().definition.as_ref().ok_or_else(|| match self.state().reset_at {
            0 => self.site.never_loaded(),
            _ => Error::usage(format!("{} was reset, and has not been loaded since", self.site.name))
                .next("load it, with --start"),
        })
    }

    pub fn open_rejects(&self, file: &RejectsFile) -> Result<Box<dyn Download>> {
        let published = self.site.rejects_folder().join(&file.handle);
        let pending = self.state().pending.values().filter(|pending| pending.rejects.as_ref() == Some(file));
        let staged = pending.map(|pending| self.site.staging(pending.epoch).join(&file.handle));
        for location in staged.chain([published.clone()]) {
            if let Some(download) = self.site.storage.open(&location)? {
                return Ok(download);
            }
        }
        Err(Error::failed(format!("{published}, which held {} rejects, is missing", file.records)).next(format!(
            "restore it, or forget all rejects with {}",
            self.site.command("rejects --purge --older-than 0s")
        )))
    }

    /// Logs `seek` unless another run has moved its topic's position from `planned_for`, and says whether it did.
    pub fn seek(&mut self, claim: &HeldClaim, seek: Seek, planned_for: Option<&TopicPosition>) -> Result<bool> {
        let name = seek.topic.name.clone();
        let is_unmoved = |state: &State| state.positions.topics.get(&name) == planned_for;
        match self.log.commit_if(Some(claim.epoch), vec![Action::Seek(seek)], is_unmoved)? {
            Err(Refusal::Outdated) => Ok(false),
            outcome => outcome.map_err(Error::from).and_then(|_| self.log.tidy()).map(|()| true),
        }
    }

    /// Commits actions that need no files of their own.
    pub fn record(&mut self, claim: Option<&HeldClaim>, actions: Vec<Action>) -> Result<()> {
        self.log.commit(claim.map(|claim| claim.epoch), actions)??;
        self.log.tidy()
    }
}

fn as_millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}
