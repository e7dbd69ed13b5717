//! Gives the metastore the partitions, their folders and their statistics.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Folders, HiveTable, KnownFiles};
use crate::catalog::CatalogOutcome::PartlyRefused;
use crate::catalog::{Insert, Registration, RegistrationState, unregistrable_error};
use crate::error::{Error, ErrorKind, Result};
use crate::model::PartitionName;
use crate::table::Listing;

/// How often statistics are written for a folder that keeps changing, before its row count is left out.
pub const STATISTICS_WRITES: usize = 3;
/// Bounds the memory that column statistics take.
const PARTITIONS_AT_A_TIME: usize = 500;
/// How many of the last partitions loaded each run checks.
const RECENT_PARTITIONS: usize = 100;

impl HiveTable<'_> {
    /// The reason for each of `names` that the metastore's database cannot hold, or takes for another's.
    pub(super) fn unregistrable(&self, names: &[PartitionName]) -> Result<BTreeMap<PartitionName, String>> {
        let mut keys = self.state.definition.iter().flat_map(|definition| &definition.partitioning.keys);
        let are_times = keys.all(|key| key.time_pattern().is_some_and(|pattern| pattern.is_ascii()));
        match self.context.catalog.as_ref().filter(|_| !are_times && !names.is_empty()) {
            Some(catalog) => catalog.unregistrable(&self.context.name, names),
            None => Ok(BTreeMap::new()),
        }
    }

    /// Their files must be published. Any that the metastore cannot have must not hold up the rest for ever, so they
    /// are left out, and the error about them is for the caller to give when it is done.
    pub(super) fn register(&self, names: &[PartitionName], folders: &Folders) -> Result<Option<Error>> {
        let (mut names, mut left_out) = (names.to_vec(), BTreeMap::new());
        while let Err(error) = self.register_all(&names, folders) {
            let reasons = if error.kind() == ErrorKind::Usage { self.unregistrable(&names)? } else { BTreeMap::new() };
            if reasons.is_empty() {
                return Err(error);
            }
            names.retain(|name| !reasons.contains_key(name));
            left_out.extend(reasons);
        }
        Ok(left_out.values().next().map(|reason| {
            let error = unregistrable_error(reason);
            let (cure, repair) = (error.next_step().unwrap_or_default(), self.context.command("repair"));
            Error::failed(format!(
                "{reason}; the rows of such partitions of {} ({} in all) are in their folders, where no query looks",
                self.context.name,
                left_out.len()
            ))
            .next(format!("{cure}, and run {repair}; until then, later rows for them become rejects"))
        }))
    }

    /// The metastore has no compare-and-set for partitions, so this looks at the folders again afterwards.
    fn register_all(&self, names: &[PartitionName], folders: &Folders) -> Result<()> {
        if self.context.catalog.is_none() {
            return Ok(());
        }
        let replacements = self.state.pending_replaces().flat_map(|it| &it.partitions);
        let rewritten: BTreeSet<_> =
            replacements.filter(|(_, it)| !it.obsolete.is_empty() && it.home.is_none()).map(|(name, _)| name).collect();
        let homecomings = self.state.pending_replaces().filter(|it| it.is_homecoming());
        let mut coming_home = BTreeSet::from_iter(homecomings.flat_map(|replace| replace.partitions.keys()));
        coming_home.retain(|name| folders.is_misplaced(name));
        let mut written: BTreeMap<&PartitionName, Listing> = BTreeMap::new();
        for write in 1..=STATISTICS_WRITES {
            let (mut known, mut is_settled) = (KnownFiles::default(), true);
            for names in names.chunks(PARTITIONS_AT_A_TIME) {
                let mut registrations = Vec::new();
                for name in names {
                    let location = folders.of(name);
                    let listing = self.context.list(&location)?;
                    if !listing.exists || written.get(name) == Some(&listing) {
                        continue;
                    }
                    let totals = if write < STATISTICS_WRITES { self.count(name, &listing, &mut known)? } else { None };
                    let columns = totals.map(|_| self.column_statistics(name, &listing, &mut known)).transpose()?;
                    registrations.push(Registration {
                        name: name.clone(),
                        location,
                        standing: match coming_home.contains(name) {
                            true => RegistrationState::Moved,
                            false => RegistrationState::new(
                                write > 1 || folders.registered.contains_key(name),
                                folders.is_misplaced(name) || rewritten.contains(name),
                            ),
                        },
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
        self.fire_insert_events(&written, folders)
    }

    /// Fires an insert event for each partition that pending entries have changed, unless adding it said all.
    fn fire_insert_events(&self, listings: &BTreeMap<&PartitionName, Listing>, folders: &Folders) -> Result<()> {
        let Some(catalog) = &self.context.catalog else { return Ok(()) };
        let pending = || self.state.pending.values();
        let replaced = BTreeSet::from_iter(pending().flat_map(|pending| pending.replaced()));
        let mut added: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for file in pending().flat_map(|pending| &pending.files) {
            added.entry(&file.partition).or_default().insert(&file.name);
        }
        let insert = |(&name, listing): (&&PartitionName, &Listing)| {
            let (replaces, folder) = (replaced.contains(name), folders.of(name));
            let is_new = |file: &&String| replaces || added.get(name).is_some_and(|added| added.contains(*file));
            let files = Vec::from_iter(listing.files.keys().filter(is_new).map(|file| folder.join(file)));
            // Whoever wrote the other files may have added the partition before ours were there.
            let was_there = folders.registered.contains_key(name) || files.len() < listing.files.len();
            (was_there && (replaces || !files.is_empty())).then(|| Insert { partition: name.clone(), files, replaces })
        };
        let inserts = Vec::from_iter(listings.iter().filter_map(insert));
        if let PartlyRefused(refusal) = catalog.fire_insert_events(&self.context.name, &inserts)? {
            self.context.events.warn(format!("{}; Impala needs a REFRESH to see the new files", refusal.message()));
        }
        Ok(())
    }

    /// Column statistics that the metastore refuses stay absent, which is no reason to hold rows back.
    pub fn send_registrations(&self, registrations: &[Registration]) -> Result<()> {
        let Some(catalog) = &self.context.catalog else { return Ok(()) };
        if let PartlyRefused(refusal) = catalog.register_partitions(&self.context.name, registrations)? {
            self.context.events.warn(format!("{}; --statistics-columns 0 does without them", refusal.message()));
        }
        Ok(())
    }

    /// Corrects what a paused run put back when it woke.
    pub(super) fn correct_recent_partitions(&self) -> Result<()> {
        let mut recent: Vec<_> = self.state.partitions.iter().collect();
        recent.sort_by_key(|(_, partition)| Reverse(partition.appended_at));
        let recent = recent.into_iter().map(|(name, _)| name).take(RECENT_PARTITIONS);
        let (now, expired) = (self.context.ambient.now(), self.state.expired.keys().rev());
        let expired = expired.filter(|name| self.state.has_lately_expired(name, now));
        let names = BTreeSet::from_iter(recent.chain(expired.take(RECENT_PARTITIONS)));
        self.correct_partitions(names.into_iter().cloned().collect()).map(drop)
    }

    /// Registers again those whose folder or basic statistics the metastore has wrong, and gives their folders as
    /// they were before. One with a pending entry is left to whoever finishes that.
    pub(super) fn correct_partitions(&self, names: Vec<PartitionName>) -> Result<Folders> {
        let pending = self.state.pending_partitions();
        let (folders, mut stale) = (self.folders(&names)?, Vec::new());
        for (name, partition) in folders.registered.iter().filter(|(name, _)| !pending.contains(name)) {
            let listing = || self.context.list(&partition.location);
            if folders.is_misplaced(name)
                || !(self.is_as_logged(partition) || listing()?.is_described_by(&partition.statistics))
            {
                stale.push(name.clone());
            }
        }
        // A run that was paused in an expiry may have dropped one that had come back.
        let has_come_back = |name: &&_| {
            self.state.has_lately_expired(name, self.context.ambient.now())
                && self.state.partitions.get(name).is_some_and(|it| it.ours.totals.files > 0)
        };
        let absent = names.iter().filter(|name| !pending.contains(name) && !folders.registered.contains_key(name));
        stale.extend(absent.filter(has_come_back).cloned());
        self.register(&stale, &folders).map(|_| folders)
    }
}
