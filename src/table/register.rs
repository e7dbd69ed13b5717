//! Gives the metastore the Hive partitions, their folders and their statistics.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Folders, KnownFiles, Listing, Table};
use crate::catalog::{Registration, Standing};
use crate::error::Result;
use crate::model::HivePartitionName;

/// How often statistics are written for a folder that keeps changing, before its row count is left out.
pub const STATISTICS_WRITES: usize = 3;
/// Bounds the memory that column statistics take.
const PARTITIONS_AT_A_TIME: usize = 500;
/// How many of the last Hive partitions loaded each run checks.
const RECENT_PARTITIONS: usize = 100;

impl Table {
    /// Their files must be published. The metastore has no compare-and-set for partitions, so this looks at the
    /// folders again afterwards.
    pub(super) fn register(&self, names: &[HivePartitionName], folders: &Folders) -> Result<()> {
        if self.site.catalog.is_none() {
            return Ok(());
        }
        let replacements = self.state().pending.values().flat_map(|it| &it.replace).flat_map(|it| &it.partitions);
        let rewritten: BTreeSet<_> =
            replacements.filter(|(_, it)| !it.obsolete.is_empty()).map(|(name, _)| name).collect();
        let mut written: BTreeMap<&HivePartitionName, Listing> = BTreeMap::new();
        for write in 1..=STATISTICS_WRITES {
            let (mut known, mut is_settled) = (KnownFiles::default(), true);
            for names in names.chunks(PARTITIONS_AT_A_TIME) {
                let mut registrations = Vec::new();
                for name in names {
                    let location = folders.of(name);
                    let listing = Listing::of(self.site.storage.as_ref(), &location)?;
                    if !listing.exists || written.get(name) == Some(&listing) {
                        continue;
                    }
                    let totals = if write < STATISTICS_WRITES { self.count(name, &listing, &mut known)? } else { None };
                    let columns = totals.map(|_| self.column_statistics(name, &listing, &mut known)).transpose()?;
                    registrations.push(Registration {
                        name: name.clone(),
                        location,
                        standing: Standing::new(
                            write > 1 || folders.registered.contains_key(name),
                            folders.is_misplaced(name) || rewritten.contains(name),
                        ),
                        statistics: listing.statistics(totals),
                        columns: columns.unwrap_or_default(),
                    });
                    written.insert(name, listing);
                }
                is_settled &= registrations.is_empty();
                self.send_registrations(&registrations)?;
            }
            if is_settled {
                break;
            }
        }
        Ok(())
    }

    /// Column statistics that the metastore refuses stay absent, which is no reason to hold rows back.
    pub fn send_registrations(&self, registrations: &[Registration]) -> Result<()> {
        let Some(catalog) = &self.site.catalog else { return Ok(()) };
        if let Err(refusal) = catalog.register(&self.site.name, registrations)? {
            self.site.events.warn(format!("{}; --statistics-columns 0 does without them", refusal.message()));
        }
        Ok(())
    }

    /// Corrects what a paused run put back when it woke.
    pub fn mend_recent_statistics(&self) -> Result<()> {
        let mut recent: Vec<_> = self.state().partitions.iter().collect();
        recent.sort_by_key(|(_, partition)| Reverse(partition.appended_at));
        let recent = recent.into_iter().map(|(name, _)| name).take(RECENT_PARTITIONS);
        let names = BTreeSet::from_iter(recent.chain(self.state().expired.keys().rev().take(RECENT_PARTITIONS)));
        self.mend(names.into_iter().cloned().collect()).map(drop)
    }

    /// Registers again those whose folder or basic statistics the metastore has wrong, and gives their folders as
    /// they were before. One with a pending entry is left to whoever finishes that.
    pub(super) fn mend(&self, names: Vec<HivePartitionName>) -> Result<Folders> {
        let pending = self.state().pending_partitions();
        let (folders, mut stale) = (self.folders(&names)?, Vec::new());
        for (name, partition) in folders.registered.iter().filter(|(name, _)| !pending.contains(name)) {
            let listing = || Listing::of(self.site.storage.as_ref(), &partition.location);
            if folders.is_misplaced(name)
                || !(self.is_as_logged(partition) || listing()?.is_described_by(&partition.statistics))
            {
                stale.push(name.clone());
            }
        }
        // A run that was paused in an expiry may have dropped one that had come back.
        let has_come_back = |name: &&_| {
            self.state().expired_at(name) > 0
                && self.state().partitions.get(name).is_some_and(|it| it.ours.totals.files > 0)
        };
        let absent = names.iter().filter(|name| !pending.contains(name) && !folders.registered.contains_key(name));
        stale.extend(absent.filter(has_come_back).cloned());
        self.register(&stale, &folders).map(|()| folders)
    }
}
