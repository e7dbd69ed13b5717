//! One look at the metastore, the folders and the log, in an order that a running load cannot upset.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Findings, Kind};
use super::remedies;
use crate::error::{ErrorKind, Result};
use crate::log::{Commit, Ledger, State};
use crate::model::{HivePartitionName, Location};
use crate::options::PipelineOptions;
use crate::table::{Folders, Listing, Table};

pub struct Survey<'a> {
    pub pipeline: &'a PipelineOptions,
    /// The log before the look. What it had finished must have been seen.
    pub before: State,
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
        let before = table.state().clone();
        let mut names = BTreeSet::from_iter(before.partitions.keys().cloned());
        let mut registered = Vec::new();
        if let Some(catalog) = table.site.catalog.as_ref().filter(|_| is_registered) {
            registered = catalog.partitions(&table.site.name, &catalog.partition_names(&table.site.name)?)?;
            names.extend(registered.iter().map(|partition| partition.name.clone()));
        }
        let names = Vec::from_iter(names);
        let known = table.folders_given(&names, registered)?;
        let mut folders = vec![table.site.location.clone()];
        let is_elsewhere = |name: &&_| known.registered.contains_key(*name) || before.generation_of(name) > 0;
        folders.extend(names.iter().filter(is_elsewhere).map(|name| known.of(name)));
        let mut listings = BTreeMap::new();
        while let Some(folder) = folders.pop() {
            if let Entry::Vacant(entry) = listings.entry(folder.clone()) {
                let listing = Listing::of(table.site.storage.as_ref(), &folder)?;
                folders.extend(listing.subfolders.iter().map(|name| folder.join(name)));
                entry.insert(listing);
            }
        }
        table.refresh()?;
        let (ledger, overwritten) = (table.ledger()?, BTreeSet::new());
        let mut survey = Self { pipeline, before, ledger, is_registered, folders: known, listings, overwritten };
        let gained = BTreeSet::from_iter(survey.unknown_files(table).iter().filter_map(|(file, _)| file.parent()));
        let files = survey.settled().flat_map(|commit| &commit.append.files);
        let lost = files.map(|file| (survey.folders.of(&file.partition), file));
        let lost = lost.filter(|(folder, file)| survey.size(folder, &file.name).is_none()).map(|(folder, _)| folder);
        survey.overwritten = lost.filter(|folder| gained.contains(folder)).collect();
        Ok(survey)
    }

    fn is_settled(&self, commit: &Commit) -> bool {
        commit.number <= self.before.number && !self.before.pending.contains_key(&commit.number)
    }

    /// The commits that were finished before the look.
    pub fn settled(&self) -> impl Iterator<Item = &Commit> {
        self.ledger.commits.iter().filter(|commit| self.is_settled(commit))
    }

    /// The Hive partitions that a load may have been changing during the look.
    pub fn changing(&self) -> BTreeSet<&HivePartitionName> {
        let unsettled = self.ledger.commits.iter().filter(|commit| !self.is_settled(commit));
        let appended = unsettled.flat_map(|commit| &commit.append.files).map(|file| &file.partition);
        appended.chain(self.before.pending.values().flat_map(|pending| pending.replaced())).collect()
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
        !self.is_dropped(name) && !self.before.pending.values().any(|pending| pending.replaced().any(|it| it == name))
    }

    /// The files that no commit names, and that no replacement has left behind, with their sizes.
    pub fn unknown_files(&self, table: &Table) -> Vec<(Location, u64)> {
        let mut known: BTreeSet<_> =
            self.ledger.data_files().map(|file| self.folders.of(&file.partition).join(&file.name)).collect();
        let pending = self.before.pending.values().flat_map(|pending| &pending.replace);
        for replace in pending.chain(self.before.retired.values().map(|(_, replace)| replace)) {
            for (name, replacement) in &replace.partitions {
                let home = replacement
                    .home
                    .as_ref()
                    .map_or_else(|| table.default_folder(name), |it| table.site.logged_folder(it));
                known.extend(replacement.originals.iter().map(|file| home.join(file)));
                let folder = table.site.logged_folder(&replacement.folder);
                known.extend(replacement.obsolete.iter().map(|name| folder.join(name)));
            }
        }
        let trashed = self.before.trashed().filter(|it| !it.expired.is_set_aside);
        let trashed = trashed.chain(self.before.pending.values().flat_map(|it| &it.set_aside)).map(|it| &it.expired);
        let expired = self.before.pending.values().flat_map(|it| it.expired.values()).chain(trashed);
        for (folder, files) in expired.flat_map(|it| &it.files) {
            known.extend(files.iter().map(|file| table.site.logged_folder(folder).join(file)));
        }
        // A rewritten Hive partition's own folder stays as it was until it comes home.
        for name in self.before.partitions.keys().filter(|name| self.before.generation_of(name) > 0) {
            let (old, new) = (table.home_folder(&self.ledger, name), self.folders.of(name));
            let left = self.ledger.departures.get(name).filter(|_| table.site.generation_at(&new).is_some());
            known.extend(left.iter().flat_map(|departure| &departure.files).map(|file| old.join(file)));
            let files = self.listings.get(&old).filter(|_| old != new).into_iter().flat_map(|listing| &listing.files);
            known.extend(
                files.filter(|(file, size)| self.size(&new, file) == Some(**size)).map(|(file, _)| old.join(file)),
            );
        }
        let seen = self
            .listings
            .iter()
            .flat_map(|(folder, listing)| listing.files.iter().map(|(name, size)| (folder.join(name), *size)));
        seen.filter(|(file, _)| !known.contains(file)).collect()
    }
}

/// Says whether there is a metastore that has the table.
fn check_registered(table: &mut Table, findings: &mut Findings) -> Result<bool> {
    if table.site.catalog.is_none() {
        if table.state().metastore_version.is_some() {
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
