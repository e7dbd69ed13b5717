//! What a table format has to do, so that readers see what the log has taken.

use std::collections::BTreeMap;

use super::replace::Scan;
use super::{ExpiryPlan, HeldClaim, Ledger, RestorePlan, Rewrite, StagedBatch, Table, TableContext};
use crate::catalog::CatalogTable;
use crate::commit_log::{Action, CommitOutcome, Tally};
use crate::error::{Error, Result};
use crate::model::{ByPartition, Definition, Encoding, Location, Millis, PartitionName, StagedFile};

/// The core claims, commits, recovers and cleans, and leaves to the format all that a reader can see.
///
/// A run may die or pause in any call, and another then makes the same call, so each must be safe to repeat and to
/// finish late. No call may show a file whose entry is not in the log. A format keeps what it must remember in the log
/// or in the table. `simulation/contract.rs` has the tests that each format must pass.
pub trait TableFormat {
    // The definition.

    /// Creates the catalog's table, or gives `found` the columns and `properties` that it lacks.
    fn publish_definition(
        &self,
        context: &TableContext,
        definition: &Definition,
        found: Option<&CatalogTable>,
        properties: &[(&str, &str)],
    ) -> Result<()>;

    /// Called before the log takes the columns that `batch` has grown. False if the batch has to be read again.
    fn prepare_growth(&self, table: &mut Table, grown: &Definition, batch: &StagedBatch) -> Result<bool>;

    // Before a commit.

    /// The reason for each of `names` that the table cannot have.
    fn refused_partitions(&self, table: &Table, names: &[PartitionName]) -> Result<ByPartition<String>>;

    /// For each of `names`, how files for it are to be written, if that is not as for the table.
    fn own_encodings(
        &self,
        table: &Table,
        definition: &Definition,
        names: &[PartitionName],
    ) -> Result<ByPartition<Encoding>>;

    /// Fails if readers would misread new files in one of `names`. Gives the files of others that it can count there.
    fn prepare_append(
        &self,
        table: &Table,
        definition: &Definition,
        encodings: &ByPartition<Encoding>,
        names: &[PartitionName],
    ) -> Result<ByPartition<Tally>>;

    /// The name that the log is to have for a file from `source`. No second file may ever get it.
    fn file_name(&self, table: &Table, source: &str, file: &StagedFile, started: Millis) -> String;

    /// Works out what the rewrite's entry has to say, and commits that with [`Table::commit_rewrite`]. Gives the number
    /// of other files that had to be carried over.
    fn replace(
        &self,
        table: &mut Table,
        claim: &HeldClaim,
        ledger: &mut Ledger,
        rewrite: Rewrite,
        scan: Scan,
    ) -> Result<CommitOutcome<usize>>;

    /// Changes nothing. `with_foreign` says whether the files of others go too.
    fn plan_expiry(&self, table: &Table, names: &[PartitionName], with_foreign: bool) -> Result<Vec<ExpiryPlan>>;

    /// Changes nothing. `definition` is the table's current one.
    fn plan_restore(
        &self,
        table: &Table,
        definition: &Definition,
        is_wanted: &dyn Fn(&PartitionName) -> bool,
    ) -> Result<Vec<RestorePlan>>;

    // After a commit.

    /// Begins to publish the entries that are pending when it returns: makes way for their data files, and adds to
    /// `moves` where each goes. It may first log what recovery will need, such as the id of a transaction.
    fn begin_publishing(&self, table: &mut Table, moves: &mut Moves) -> Result<Box<dyn Publication>>;

    /// Tells schedulers which partitions are complete, once all is published. Gives what the log is to note of that.
    fn signal(&self, table: &Table) -> Result<Vec<Action>>;

    // What readers see.

    fn live_files(&self, table: &Table, names: &[PartitionName]) -> Result<ByPartition<LiveFiles>>;

    /// Any one data file with content. The log may have no definition yet.
    fn any_data_file(&self, table: &mut Table) -> Result<Option<Location>>;

    // Upkeep.

    /// Corrects what a paused run has put back in the catalog. It is called often, so it looks at recent commits alone.
    fn correct_catalog(&self, table: &Table) -> Result<()>;

    /// Deletes the expired files whose grace is over, and those of the partitions that `is_unwanted` picks.
    fn empty_trash(&self, table: &mut Table, is_unwanted: &dyn Fn(&PartitionName) -> bool) -> Result<()>;

    /// Does all else that waits for a grace to end, such as deleting replaced files.
    fn sweep(&self, table: &mut Table) -> Result<()>;

    /// Before a reset, after which the log knows no file: leaves just the current files, and no signal. `table` is
    /// None if its log is damaged.
    fn prepare_reset(&self, context: &TableContext, table: Option<&mut Table>) -> Result<()>;
}

/// One run's publishing of the entries that were pending when it began.
pub trait Publication {
    /// Tells the catalog of the files, which have been moved. Another run may have done so for some of the entries,
    /// and the log may not say so yet: a format that adds files to a list must ask the table which entries it has.
    ///
    /// Gives the error about any partitions that the catalog cannot have. They must not hold up the rest for ever, so
    /// the core reports that last.
    fn register(&self, table: &Table) -> Result<Option<Error>>;

    /// Called when the log has noted all this, and so has shown what others did meanwhile. Undoes any harm of having
    /// come late, and gives the partitions that were overtaken.
    fn correct(self: Box<Self>, table: &mut Table) -> Result<Vec<PartitionName>>;
}

/// The files that the core is to move, all in one go.
#[derive(Default)]
pub struct Moves {
    /// For each folder to fill: where each file lies now, and its name there.
    pub into: BTreeMap<Location, Vec<(Location, String)>>,
    /// The folders that this leaves empty, inner ones first.
    pub emptied: Vec<Location>,
}

impl Moves {
    pub fn add<'a>(&mut self, folder: Location, files: impl IntoIterator<Item = (Location, &'a String)>) {
        self.into.entry(folder).or_default().extend(files.into_iter().map(|(from, name)| (from, name.clone())));
    }
}

/// The data files that a query of one partition reads.
pub struct LiveFiles {
    pub folder: Location,
    /// By their names in `folder`.
    pub sizes: BTreeMap<String, u64>,
}
