//! One look at the metastore, the folders and the log, in an order that a running load cannot upset.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use crate::commands::common::selection::distinct;
use crate::error::Result;
use crate::model::{Location, PartitionName};
use crate::options::PipelineOptions;
use crate::table::hive::Folders;
use crate::table::{Commit, DataFile, Ledger, Listing, Snapshot, Table};

pub struct Survey<'a> {
    pub table: &'a Table,
    pub pipeline: &'a PipelineOptions,
    /// The log before the look. What it had finished must have been seen.
    before: Table,
    /// The log after the look. Whatever was seen must be in it.
    pub ledger: Ledger,
    /// Whether a metastore that has the table was asked.
    pub is_registered: bool,
    pub folders: Folders,
    /// The table's folder, those below it, and those of its registered partitions.
    pub listings: BTreeMap<Location, Listing>,
    /// The folders that have both lost a file and gained one of others.
    pub overwritten: BTreeSet<Location>,
}

impl<'a> Survey<'a> {
    pub fn take(table: &'a mut Table, pipeline: &'a PipelineOptions, is_registered: bool) -> Result<Self> {
        let before = table.clone();
        let registered = if is_registered { table.context.registered_partitions()? } else { Vec::new() };
        let names = distinct(before.snapshot().partition_names().chain(registered.iter().map(|it| &it.name)));
        let known = table.hive().folders_given(&names, registered)?;
        let mut folders = vec![table.context.location.clone()];
        let is_elsewhere = |name: &&_| known.registered.contains_key(*name) || before.snapshot().is_moved(name);
        folders.extend(names.iter().filter(is_elsewhere).map(|name| known.of(name)));
        let mut listings = BTreeMap::new();
        while let Some(folder) = folders.pop() {
            if let Entry::Vacant(entry) = listings.entry(folder.clone()) {
                let listing = table.context.list(&folder)?;
                folders.extend(listing.subfolders.iter().map(|name| folder.join(name)));
                entry.insert(listing);
            }
        }
        table.refresh()?;
        let (ledger, overwritten) = (table.ledger()?, BTreeSet::new());
        let mut survey = Self { table, pipeline, before, ledger, is_registered, folders: known, listings, overwritten };
        let gained = BTreeSet::from_iter(survey.unknown_files().iter().filter_map(|(file, _)| file.parent()));
        let lost = survey.settled_files().filter(|file| survey.size_of(file).is_none());
        survey.overwritten = &BTreeSet::from_iter(lost.map(|file| survey.folders.of(&file.partition))) & &gained;
        Ok(survey)
    }

    pub fn before(&self) -> Snapshot<'_> {
        self.before.snapshot()
    }

    /// The commits that were finished before the look.
    pub fn settled(&self) -> impl Iterator<Item = &Commit> {
        self.ledger.commits.iter().filter(|commit| self.before().is_finished(commit.number))
    }

    pub fn settled_files(&self) -> impl Iterator<Item = &DataFile> {
        self.settled().flat_map(|commit| &commit.append.files)
    }

    /// The Hive partitions that a load may have been changing during the look.
    pub fn changing(&self) -> BTreeSet<&PartitionName> {
        let unsettled = self.ledger.commits.iter().filter(|commit| !self.before().is_finished(commit.number));
        let appended = unsettled.flat_map(|commit| &commit.append.files).map(|file| &file.partition);
        appended.chain(self.before().partitions_being_replaced()).collect()
    }

    /// The size of the file in its partition's folder, if it is there.
    pub fn size_of(&self, file: &DataFile) -> Option<u64> {
        self.listings.get(&self.folders.of(&file.partition))?.files.get(&file.name).copied()
    }

    pub fn location_of(&self, file: &DataFile) -> Location {
        self.folders.of(&file.partition).join(&file.name)
    }

    /// Whether both the metastore's partition and its folder are gone, which takes a person's decision.
    fn is_dropped(&self, name: &PartitionName) -> bool {
        self.is_registered
            && !self.folders.registered.contains_key(name)
            && self.listings.get(&self.folders.of(name)).is_none_or(|listing| !listing.exists)
    }

    /// Whether the files of its finished commits should be in its folder.
    pub fn should_have_files(&self, name: &PartitionName) -> bool {
        !self.is_dropped(name) && !self.before().partitions_being_replaced().contains(name)
    }

    /// The files that no commit names, and that no replacement has left behind, with their sizes.
    pub fn unknown_files(&self) -> Vec<(Location, u64)> {
        let mut known = self.before.hive().files_in_grace(&self.ledger, &self.folders, &self.listings);
        known.extend(self.ledger.data_files().map(|file| self.location_of(file)));
        let seen = self.listings.iter().flat_map(|(folder, it)| it.files.iter().map(move |file| (folder, file)));
        seen.map(|(folder, (name, size))| (folder.join(name), *size))
            .filter(|(file, _)| !known.contains(file))
            .collect()
    }
}
