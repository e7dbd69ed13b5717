//! One look at the metastore, the folders and the log, in an order that a running load cannot upset.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Findings, Kind};
use crate::catalog::CatalogPartition;
use crate::error::{ErrorKind, Result};
use crate::log::{Commit, Ledger, State};
use crate::model::{HivePartitionName, Location};
use crate::table::{Listing, Table};

pub struct Survey {
    /// The log before the look. What it had finished must have been seen.
    pub before: State,
    /// The log after the look. Whatever was seen must be in it.
    pub ledger: Ledger,
    /// None without a metastore that has the table.
    pub registered: Option<BTreeMap<HivePartitionName, CatalogPartition>>,
    /// The table's folder, those below it, and those of its registered partitions.
    pub listings: BTreeMap<Location, Listing>,
    table: Location,
}

impl Survey {
    pub fn take(table: &mut Table, findings: &mut Findings) -> Result<Self> {
        let is_registered = match table.site.catalog.is_some().then(|| table.catalog_table()) {
            None if table.state().metastore_version.is_none() => false,
            None => {
                findings.note("the table is in a metastore, which is compared only with --metastore");
                false
            }
            Some(Ok(Some(_))) => true,
            Some(Ok(None)) => {
                findings.add(
                    Kind::Unregistered,
                    format!("the metastore lacks the table; run {}", table.site.command("repair")),
                );
                false
            }
            Some(Err(error)) if error.kind() == ErrorKind::Failed => {
                findings
                    .add(Kind::Unregistered, format!("{}; {}", error.message(), error.next_step().unwrap_or_default()));
                false
            }
            Some(Err(error)) => return Err(error),
        };
        let before = table.state().clone();
        let mut registered = None;
        if let Some(catalog) = table.site.catalog.as_ref().filter(|_| is_registered) {
            registered = Some(table.folders(&catalog.partition_names(&table.site.name)?)?.registered);
        }
        let mut folders = vec![table.site.location.clone()];
        folders.extend(registered.iter().flat_map(BTreeMap::values).map(|partition| partition.location.clone()));
        let mut listings = BTreeMap::new();
        while let Some(folder) = folders.pop() {
            if let Entry::Vacant(entry) = listings.entry(folder.clone()) {
                let listing = Listing::of(table.site.storage.as_ref(), &folder)?;
                folders.extend(listing.subfolders.iter().map(|name| folder.join(name)));
                entry.insert(listing);
            }
        }
        table.refresh()?;
        Ok(Self { before, ledger: table.ledger()?, registered, listings, table: table.site.location.clone() })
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
        unsettled.flat_map(|commit| &commit.append.files).map(|file| &file.partition).collect()
    }

    pub fn folder(&self, name: &HivePartitionName) -> Location {
        let registered = self.registered.as_ref().and_then(|registered| registered.get(name));
        registered.map_or_else(|| self.table.join(name.as_str()), |partition| partition.location.clone())
    }

    /// The size of the file, if it is there.
    pub fn size(&self, folder: &Location, name: &str) -> Option<u64> {
        self.listings.get(folder)?.files.get(name).copied()
    }

    /// Whether both the metastore's partition and its folder are gone, which takes a person's decision.
    pub fn is_dropped(&self, name: &HivePartitionName) -> bool {
        self.registered.as_ref().is_some_and(|registered| !registered.contains_key(name))
            && !self.listings.contains_key(&self.folder(name))
    }

    /// The files that no commit names, with their sizes.
    pub fn unknown_files(&self) -> Vec<(Location, u64)> {
        let known: BTreeSet<_> =
            self.ledger.data_files().map(|file| self.folder(&file.partition).join(&file.name)).collect();
        let seen = self
            .listings
            .iter()
            .flat_map(|(folder, listing)| listing.files.iter().map(|(name, size)| (folder.join(name), *size)));
        seen.filter(|(file, _)| !known.contains(file)).collect()
    }
}
