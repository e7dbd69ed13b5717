//! A table: the one place that orders claim, commit, publish and signal.
//!
//! The log decides what a table holds, and files are shown to readers only after it has taken them. All that follows a
//! commit can be done again, by any run. How readers are shown is up to the table's [format](interface::TableFormat).
//!
//! A [`Table`] has the operations, a [`Snapshot`] answers questions, and a [`Ledger`] lists every file.

mod append;
mod claim;
mod clean;
mod context;
mod definition;
mod expire;
mod failures;
mod file_label;
mod handle;
pub mod hive;
mod identity;
mod interface;
mod ledger;
mod list;
mod listing;
mod publish;
mod rejects;
mod replace;
mod reset;
#[cfg(test)]
mod simulation;
mod snapshot;
mod sources;
mod summaries;

pub use append::StagedBatch;
pub use claim::HeldClaim;
pub use context::{OWN_FOLDER, TableContext, TableType};
pub use expire::{ExpiryPlan, RestorePlan};
pub use failures::Failure;
pub use file_label::FileLabel;
pub use handle::Table;
pub use identity::{NAME_PROPERTY, TABLE_ID_PROPERTY, was_renamed};
pub use ledger::{Commit, Ledger};
pub use listing::Listing;
pub use replace::{Rewrite, Scanned};
pub use snapshot::{PartitionInfo, Snapshot, UnfinishedCommit};

pub use crate::commit_log::{
    ClaimScope, CommitOutcome, DataFile, Discard, EventTimeMark, Progress, Refusal, Seek, Tally, TopicPosition,
    Undated, safeguards,
};
