//! One look at the metastore, the folders and the log, in an order that a running load cannot upset.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Findings, Kind};
use super::remedies;
use crate::error::{ErrorKind, Result};
use crate::model::{HivePartitionName, Location};
use crate::options::PipelineOptions;
use crate::table::Snapshot;
use crate::table::hive::Folders;
use crate::table::{Commit, Ledger, Listing, Table};

pub struct Survey<'a> {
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
    pub fn take(table: &mut Table, pipeline: &'a PipelineOptions, findings: &mut Findings) -> Result<Self> {
        let is_registered = check_registered(table, findings)?;
        let before = table.clone();
        let mut names = BTreeSet::from_iter(before.snapshot().partition_names().cloned());
        let registered = if is_registered { table.context.registered_partitions()? } else { Vec::new() };
        names.extend(registered.iter().map(|partition| partition.name.clone()));
        let names = Vec::from_iter(names);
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
        let mut survey = Self { pipeline, before, ledger, is_registered, folders: known, listings, overwritten };
        let gained = BTreeSet::from_iter(survey.unknown_files().iter().filter_map(|(file, _)| file.parent()));
        let files = survey.settled().flat_map(|commit| &commit.append.files);
        let lost = files.map(|file| (survey.folders.of(&file.partition), file));
        let lost = lost.filter(|(folder, file)| survey.size(folder, &file.name).is_none()).map(|(folder, _)| folder);
        survey.overwritten = lost.filter(|folder| gained.contains(folder)).collect();
        Ok(survey)
    }

    pub fn before(&self) -> Snapshot<'_> {
        self.before.snapshot()
    }

    /// The commits that were finished before the look.
    pub fn settled(&self) -> impl Iterator<Item = &Commit> {
        self.ledger.commits.iter().filter(|commit| self.before().is_finished(commit.number))
    }

    /// The Hive partitions that a load may have been changing during the look.
    pub fn changing(&self) -> BTreeSet<&HivePartitionName> {
        let unsettled = self.ledger.commits.iter().filter(|commit| !self.before().is_finished(commit.number));
        let appended = unsettled.flat_map(|commit| &commit.append.files).map(|file| &file.partition);
        appended.chain(self.before().partitions_being_replaced()).collect()
    }

    /// The size of the file, if it is there.
    pub fn size(&self, folder: &Location, name: &str) -> Option<u64> {
        self.listings.get(folder)?.files.get(name).copied()
    }

    /// Whether both the metastore's partition and its folder are gone, which takes a person's decision.
    pub fn is_dropped(&self, name: &HivePartitionName) -> bool {
        self.is_registered
            && !self.folders.registered.contains_key(name)
            && self.listings.get(&self.folders.of(name)).is_none_or(|listing| !listing.exists)
    }

    /// Whether the files of its finished commits should be in its folder.
    pub fn should_have_files(&self, name: &HivePartitionName) -> bool {
        !self.is_dropped(name) && !self.before().partitions_being_replaced().contains(name)
    }

    /// The files that no commit names, and that no replacement has left behind, with their sizes.
    pub fn unknown_files(&self) -> Vec<(Location, u64)> {
        let mut known = self.before.hive().files_in_grace(&self.ledger, &self.folders, &self.listings);
        known.extend(self.ledger.data_files().map(|file| self.folders.of(&file.partition).join(&file.name)));
        let seen = self
            .listings
            .iter()
            .flat_map(|(folder, listing)| listing.files.iter().map(|(name, size)| (folder.join(name), *size)));
        seen.filter(|(file, _)| !known.contains(file)).collect()
    }
}

/// Says whether there is a metastore that has the table.
fn check_registered(table: &mut Table, findings: &mut Findings) -> Result<bool> {
    if table.context.catalog.is_none() {
        if table.snapshot().is_in_metastore() {
            findings.note("the table is in a metastore, which is compared only with --metastore");
        }
        return Ok(false);
    }
    match table.catalog_table().and_then(|found| table.check_identity().map(|()| found)) {
        Ok(Some(_)) => return Ok(true),
        Ok(None) => findings.add(Kind::Unregistered, "the metastore lacks the table", remedies::repair(table)),
        Err(error) if error.kind() == ErrorKind::Failed => {
            findings.add(Kind::Unregistered, error.message(), error.next_step().unwrap_or_default());
        }
        Err(error) => return Err(error),
    }
    Ok(false)
}
