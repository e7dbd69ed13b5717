//! An open table. Its operations are grouped by subject in the files beside this one.

use super::{Ledger, Snapshot, TableContext};
use crate::commit_log::{Action, Log, State};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Definition, Millis};

/// It knows the log up to its last [`Table::refresh`] or commit, and a clone stays at that point.
#[derive(Clone)]
pub struct Table {
    pub context: TableContext,
    pub(super) log: Log,
    /// When this run last looked for what people have taken out of the catalog.
    pub(super) drops_checked_at: Option<Millis>,
}

impl Table {
    /// Reads the log, and changes nothing.
    pub fn open(context: TableContext) -> Result<Self> {
        let log = Log::open(context.storage.clone(), context.own_folder(), context.ambient.clone());
        Ok(Self { log: log.map_err(|error| with_way_out(error, &context))?, context, drops_checked_at: None })
    }

    /// None if its log is damaged.
    pub(super) fn open_if_sound(context: &TableContext) -> Result<Option<Self>> {
        match Self::open(context.clone()) {
            Err(error) if error.code() == Some(&ErrorCode::DamagedLog) => Ok(None),
            table => table.map(Some),
        }
    }

    /// Whether there is a log, however damaged.
    pub fn exists(context: &TableContext) -> Result<bool> {
        Ok(context.storage.list(&context.own_folder())?.is_some())
    }

    /// Takes in what other runs have committed.
    pub fn refresh(&mut self) -> Result<()> {
        self.log.refresh().map_err(|error| with_way_out(error, &self.context))
    }

    pub fn snapshot(&self) -> Snapshot<'_> {
        Snapshot::of(self.state())
    }

    /// Reads the whole history.
    pub fn ledger(&self) -> Result<Ledger> {
        Ledger::read(&self.log).map_err(|error| with_way_out(error, &self.context))
    }

    pub fn definition(&self) -> Result<&Definition> {
        self.state().definition.as_ref().ok_or_else(|| match self.state().reset_at {
            0 => self.context.never_loaded(),
            _ => Error::usage(format!("{} was reset, and has not been loaded since", self.context.name))
                .next("load it, with --start"),
        })
    }

    pub(super) fn state(&self) -> &State {
        self.log.state()
    }

    /// Commits actions that need neither a claim nor files of their own.
    pub(super) fn record(&mut self, actions: Vec<Action>) -> Result<()> {
        self.log.commit(None, actions)?.or_fail()?;
        self.log.tidy()
    }
}

/// The log does not know the flags that lead to its table.
fn with_way_out(error: Error, context: &TableContext) -> Error {
    if error.code() != Some(&ErrorCode::DamagedLog) {
        return error;
    }
    error.next(format!(
        "restore that file from a backup, or start the table's history afresh with {}",
        context.command("reset")
    ))
}
