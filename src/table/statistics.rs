//! Statistics that are true or absent: absolute values, for exactly the files that a folder holds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::file_name::may_be_ours;
use super::{Folders, Table};
use crate::catalog::{CatalogPartition, Registration, Statistics};
use crate::error::Result;
use crate::log::{Ledger, Tally};
use crate::model::{HivePartitionName, Location, Totals};
use crate::storage::{FileInfo, Storage};

/// How often statistics are written for a folder that keeps changing, before its row count is left out.
const WRITES: usize = 3;
/// How many of the last Hive partitions loaded each run checks.
const RECENT_PARTITIONS: usize = 100;

/// What readers see in a folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub exists: bool,
    /// Sizes by name.
    pub files: BTreeMap<String, u64>,
    /// Some readers look into these and some do not, so no count is right for all.
    pub subfolders: Vec<String>,
}

impl Listing {
    pub fn of(storage: &dyn Storage, folder: &Location) -> Result<Self> {
        let Some(found) = storage.list(folder)? else { return Ok(Self::default()) };
        let visible = found.into_iter().filter(|file| !file.name.starts_with(['_', '.']));
        let (folders, files): (Vec<FileInfo>, _) = visible.partition(|file| file.is_folder);
        let mut subfolders: Vec<_> = folders.into_iter().map(|folder| folder.name).collect();
        subfolders.sort();
        Ok(Self { exists: true, files: files.into_iter().map(|file| (file.name, file.size)).collect(), subfolders })
    }

    pub fn digest(&self) -> u64 {
        self.files.iter().fold(0, |sum, (name, &size)| sum.wrapping_add(Tally::digest_of(name, size)))
    }

    /// Whether `statistics` have the number and the size of these files.
    pub fn is_described_by(&self, statistics: &Statistics) -> bool {
        let own = self.statistics(None);
        (own.files, own.size) == (statistics.files, statistics.size)
    }

    pub fn statistics(&self, totals: Option<Totals>) -> Statistics {
        Statistics {
            files: Some(self.files.len() as u64),
            size: Some(self.files.values().sum()),
            rows: totals.map(|totals| totals.rows),
            raw_size: totals.map(|totals| totals.raw_size),
            accurate: totals.is_some(),
        }
    }
}

/// The tally of every file in the log, by name. It is read when first needed.
#[derive(Default)]
pub struct KnownFiles(Option<BTreeMap<String, Tally>>);

impl From<&Ledger> for KnownFiles {
    fn from(ledger: &Ledger) -> Self {
        Self(Some(ledger.data_files().map(|file| (file.name.clone(), file.tally())).collect()))
    }
}

impl Table {
    /// What the files in `listing` add up to, if the log knows them all.
    pub fn count(&self, name: &HivePartitionName, listing: &Listing, known: &mut KnownFiles) -> Result<Option<Totals>> {
        let expected = self.state().partitions.get(name).map(|partition| partition.expected()).unwrap_or_default();
        if !listing.subfolders.is_empty() {
            return Ok(None);
        }
        if listing.digest() == expected.digest {
            return Ok(Some(expected.totals));
        }
        if !listing.files.keys().all(|name| may_be_ours(name)) {
            return Ok(None);
        }
        // A person has deleted some files, or another run has added some.
        if known.0.is_none() {
            *known = KnownFiles::from(&self.ledger()?);
        }
        let mut present = Tally::default();
        for tally in listing.files.keys().filter_map(|name| known.0.as_ref()?.get(name)) {
            present += *tally;
        }
        Ok((present.digest == listing.digest()).then_some(present.totals))
    }

    /// Adds the Hive partitions and writes their statistics. The metastore has no compare-and-set for partitions, so
    /// it looks at the folders again afterwards.
    pub fn register(&self, names: &[HivePartitionName], folders: &Folders) -> Result<()> {
        let Some(catalog) = &self.site.catalog else { return Ok(()) };
        let mut written: BTreeMap<&HivePartitionName, Listing> = BTreeMap::new();
        for write in 1..=WRITES {
            let mut known = KnownFiles::default();
            let mut registrations = Vec::new();
            for name in names {
                let location = folders.of(name);
                let listing = Listing::of(self.site.storage.as_ref(), &location)?;
                if listing.exists && written.get(name) != Some(&listing) {
                    let totals = if write < WRITES { self.count(name, &listing, &mut known)? } else { None };
                    let statistics = listing.statistics(totals);
                    registrations.push(Registration { name: name.clone(), location, statistics });
                    written.insert(name, listing);
                }
            }
            if registrations.is_empty() {
                break;
            }
            catalog.register(&self.site.name, &registrations)?;
        }
        Ok(())
    }

    /// Writes zeros for those of the Hive partitions that are registered and have no folder.
    pub fn register_emptied(&self, folders: &Folders) -> Result<()> {
        let (Some(catalog), mut emptied) = (&self.site.catalog, Vec::new()) else { return Ok(()) };
        for CatalogPartition { name, location, .. } in folders.registered.values() {
            if self.site.storage.list(location)?.is_none() {
                let statistics = Listing::default().statistics(Some(Totals::default()));
                emptied.push(Registration { name: name.clone(), location: location.clone(), statistics });
            }
        }
        catalog.register(&self.site.name, &emptied)
    }

    /// Corrects statistics that a paused run put back when it woke.
    pub fn mend_recent_statistics(&self) -> Result<()> {
        let mut recent: Vec<_> = self.state().partitions.iter().collect();
        recent.sort_by_key(|(_, partition)| Reverse(partition.appended_at));
        let names: Vec<_> = recent.into_iter().take(RECENT_PARTITIONS).map(|(name, _)| name.clone()).collect();
        let folders = self.folders(&names)?;
        let mut stale = Vec::new();
        for (name, partition) in folders.registered.iter().filter(|(_, partition)| !self.is_as_logged(partition)) {
            if !Listing::of(self.site.storage.as_ref(), &partition.location)?.is_described_by(&partition.statistics) {
                stale.push(name.clone());
            }
        }
        self.register(&stale, &folders)
    }

    fn is_as_logged(&self, partition: &CatalogPartition) -> bool {
        let logged = self.state().partitions.get(&partition.name).map(|known| known.expected().totals);
        logged.map(|totals| (totals.files, totals.size)) == partition.statistics.files.zip(partition.statistics.size)
    }

    /// The files of others in `partition`, if the log does not know them and Hive's statistics truly count them.
    pub(super) fn foreign_files(&self, partition: &CatalogPartition) -> Result<Option<Tally>> {
        let statistics = &partition.statistics;
        let Some(rows) = statistics.rows.filter(|_| statistics.accurate && !self.is_as_logged(partition)) else {
            return Ok(None);
        };
        let mut listing = Listing::of(self.site.storage.as_ref(), &partition.location)?;
        if !listing.is_described_by(statistics) || !listing.subfolders.is_empty() {
            return Ok(None);
        }
        let all_digest = listing.digest();
        let ours = self.state().partitions.get(&partition.name).map(|known| known.ours).unwrap_or_default();
        if ours.totals.files > 0 {
            listing.files.retain(|name, _| !may_be_ours(name));
        }
        // Only if all our files are there, and no other of their kind, is the rest of the count theirs.
        let adds_up = listing.digest().wrapping_add(ours.digest) == all_digest;
        Ok(rows.checked_sub(ours.totals.rows).filter(|_| adds_up && !listing.files.is_empty()).map(|rows| {
            let raw_size = statistics.raw_size.unwrap_or_default().saturating_sub(ours.totals.raw_size);
            let totals =
                Totals { files: listing.files.len() as u64, size: listing.files.values().sum(), rows, raw_size };
            Tally { totals, digest: listing.digest() }
        }))
    }
}
