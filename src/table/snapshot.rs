//! What the log says of a table as of one entry.

use std::collections::{BTreeMap, BTreeSet};

use crate::ambient::Process;
use crate::commit_log::{PartitionState, Pending, Progress, State, Tally, TopicPosition, Undated};
use crate::model::{Definition, FilePosition, Millis, PartitionName, Period};

/// It asks no server, and lists no files.
#[derive(Clone, Copy)]
pub struct Snapshot<'a>(&'a State);

#[derive(Clone, Copy)]
pub struct PartitionInfo<'a> {
    pub name: &'a PartitionName,
    /// None where it does not stand for one stretch of time.
    pub period: Option<Period>,
    /// The files that are in the log, and those of others that have been counted.
    pub ours: Tally,
    pub foreign: Tally,
    /// The last entry that added or replaced a file.
    pub changed_at: u64,
    /// Whether it is signalled as complete, and whether it has ever been.
    pub is_sealed: bool,
    pub was_sealed: bool,
    /// Whether a person was seen to have taken it out of the catalog.
    pub is_dropped: bool,
    /// Whether a rewrite has it in another folder now, and whether one ever had.
    pub is_moved: bool,
    pub was_rewritten: bool,
}

/// An entry that is committed, and not yet both published and registered.
pub struct UnfinishedCommit<'a> {
    pub number: u64,
    pub files: u64,
    /// None once its claim is over.
    pub owner: Option<&'a Process>,
}

/// The table as a whole.
impl<'a> Snapshot<'a> {
    pub(super) fn of(state: &'a State) -> Self {
        Self(state)
    }

    /// The number of its last entry.
    pub fn version(self) -> u64 {
        self.0.number
    }

    pub fn table_id(self) -> Option<&'a str> {
        self.0.table_id.as_deref()
    }

    pub fn definition(self) -> Option<&'a Definition> {
        self.0.definition.as_ref()
    }

    pub fn definition_version(self) -> u32 {
        self.0.definition_version
    }

    pub fn is_in_metastore(self) -> bool {
        self.0.metastore_version.is_some()
    }

    /// Whether files have been written for its definition, which is then no longer free to change.
    pub fn has_rows(self) -> bool {
        self.0.has_rows()
    }

    /// Whether nothing has been loaded, and no start has been chosen.
    pub fn is_untouched(self) -> bool {
        self.0.is_untouched()
    }

    pub fn last_commit(self) -> Option<Millis> {
        self.0.last_commit
    }

    /// When beekeep took the table over, if it then held files of others.
    pub fn inherited_at(self) -> Option<Millis> {
        self.0.inherited
    }

    /// The number of its last reset, or 0.
    pub fn reset_at(self) -> u64 {
        self.0.reset_at
    }

    /// What it had excluded before its last reset, until it has a definition again.
    pub fn excluded_at_reset(self) -> &'a [String] {
        &self.0.excluded_at_reset
    }

    /// How many rejects are kept.
    pub fn rejects(self) -> u64 {
        self.0.rejects
    }

    /// Whether rejects were replayed or purged after entry `version`.
    pub fn has_discarded_rejects_since(self, version: u64) -> bool {
        self.0.rejects_discarded_at > version
    }

    pub fn claim_owners(self) -> impl Iterator<Item = &'a Process> {
        self.0.claims.values().map(|claim| &claim.owner)
    }

    pub fn unfinished_commits(self) -> impl Iterator<Item = UnfinishedCommit<'a>> {
        self.0.pending.iter().map(move |(&number, pending)| UnfinishedCommit {
            number,
            files: pending.files.len() as u64,
            owner: self.0.claims.get(&pending.epoch).map(|claim| &claim.owner),
        })
    }

    /// Whether it has this entry, published and registered.
    pub fn is_finished(self, number: u64) -> bool {
        number <= self.0.number && !self.0.pending.contains_key(&number)
    }
}

/// How far its sources are loaded.
impl<'a> Snapshot<'a> {
    pub fn topics(self) -> &'a BTreeMap<String, TopicPosition> {
        &self.0.positions.topics
    }

    pub fn topic(self, name: &str) -> Option<&'a TopicPosition> {
        self.topics().get(name)
    }

    /// By their URIs.
    pub fn source_files(self) -> &'a BTreeMap<String, FilePosition> {
        &self.0.positions.files
    }

    /// The latest event time that loads of files have read.
    pub fn files_reached(self) -> Option<Millis> {
        self.0.positions.files_reached
    }

    pub fn lateness_millis(self) -> i64 {
        self.0.positions.lateness_millis
    }

    /// The stretch of event time that has been read whole.
    pub fn complete_period(self) -> Option<Period> {
        self.0.positions.complete()
    }

    pub fn complete_period_after(self, progress: &Progress) -> Option<Period> {
        let mut positions = self.0.positions.clone();
        positions.advance(progress);
        positions.complete()
    }

    pub fn undated(self) -> Undated {
        self.0.undated()
    }
}

/// Its partitions.
impl<'a> Snapshot<'a> {
    pub fn partition_names(self) -> impl Iterator<Item = &'a PartitionName> {
        self.0.partitions.keys()
    }

    pub fn partitions(self) -> impl Iterator<Item = PartitionInfo<'a>> {
        self.0.partitions.iter().map(describe)
    }

    pub fn partition(self, name: &PartitionName) -> Option<PartitionInfo<'a>> {
        self.0.partitions.get_key_value(name).map(describe)
    }

    pub fn has_partition(self, name: &PartitionName) -> bool {
        self.0.partitions.contains_key(name)
    }

    pub fn period_of(self, name: &PartitionName) -> Option<Period> {
        self.0.period_of(name)
    }

    /// Whether a rewrite has it in another folder now.
    pub fn is_moved(self, name: &PartitionName) -> bool {
        self.0.generation_of(name) > 0
    }

    /// Those that unfinished commits change.
    pub fn pending_partitions(self) -> BTreeSet<&'a PartitionName> {
        self.0.pending_partitions()
    }

    /// Those from which unfinished commits take files, or to which they give some back.
    pub fn partitions_being_replaced(self) -> BTreeSet<&'a PartitionName> {
        self.0.pending.values().flat_map(Pending::replaced).collect()
    }

    /// Those whose replaced files still wait for their grace to end.
    pub fn partitions_in_grace(self) -> BTreeSet<&'a PartitionName> {
        self.0.retired.values().flat_map(|(_, replace)| replace.partitions.keys()).collect()
    }

    /// Whether an entry after `version` has given it files, or taken some away.
    pub fn has_changed_since(self, name: &PartitionName, version: u64) -> bool {
        self.0.has_changed_since(name, version)
    }

    pub fn has_changed_at_all_since(self, version: u64) -> bool {
        self.0.has_changed_at_all_since(version)
    }

    /// Whether these have no unfinished commit, and the files that they had at entry `version`.
    pub fn is_settled(self, names: &[PartitionName], version: u64) -> bool {
        self.0.is_settled(names, version)
    }

    /// Those that were expired, and have been neither restored nor let in again.
    pub fn expired_partitions(self) -> BTreeSet<&'a PartitionName> {
        self.0.expired.keys().filter(|name| !self.has_partition(name)).collect()
    }

    /// Those that have expired files which are not yet deleted.
    pub fn trashed_partitions(self) -> impl Iterator<Item = &'a PartitionName> {
        self.0.trash.keys()
    }

    pub fn is_restorable(self, name: &PartitionName) -> bool {
        self.0.trash.get(name).is_some_and(|all| all.iter().any(|trashed| !trashed.is_final))
    }

    /// Whether expired files lie in its folder, so that it must not be registered.
    pub fn has_trash_in_place(self, name: &PartitionName) -> bool {
        self.0.has_trash_in_place(name)
    }
}

fn describe<'a>((name, known): (&'a PartitionName, &PartitionState)) -> PartitionInfo<'a> {
    PartitionInfo {
        name,
        period: known.period,
        ours: known.ours,
        foreign: known.foreign,
        changed_at: known.appended_at,
        is_sealed: known.is_sealed(),
        was_sealed: known.sealed_at.is_some(),
        is_dropped: known.is_dropped,
        is_moved: known.moved.is_some(),
        was_rewritten: known.was_rewritten(),
    }
}
