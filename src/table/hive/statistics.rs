//! Statistics that are true or absent: absolute values, for exactly the files that a folder holds.

use std::collections::BTreeMap;

use super::HiveTable;
use crate::catalog::CatalogPartition;
use crate::commit_log::{DataFile, PartitionState, State, Tally};
use crate::error::Result;
use crate::model::{ColumnStatistics, PartitionName, Totals};
use crate::table::summaries::SummaryReader;
use crate::table::{Ledger, Listing};

/// What is read when first needed, and kept from one partition to the next.
#[derive(Default)]
pub struct KnownFiles {
    history: Option<History>,
    /// The state at the log's end, and the files appended between the table's own state and that.
    ahead: Option<(State, Vec<DataFile>)>,
    summaries: SummaryReader,
}

struct History {
    /// May be later than the table's own state.
    partitions: BTreeMap<PartitionName, PartitionState>,
    tallies: BTreeMap<PartitionName, BTreeMap<String, Tally>>,
}

impl From<&Ledger> for KnownFiles {
    fn from(ledger: &Ledger) -> Self {
        let mut tallies: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for file in ledger.data_files() {
            tallies.entry(file.partition.clone()).or_default().insert(file.name.clone(), file.tally());
        }
        Self { history: Some(History { partitions: ledger.state.partitions.clone(), tallies }), ..Self::default() }
    }
}

impl KnownFiles {
    fn ahead(&mut self, table: &HiveTable) -> Result<&(State, Vec<DataFile>)> {
        let ahead = self.ahead.take().map_or_else(|| table.log.look_ahead(), Ok)?;
        Ok(self.ahead.insert(ahead))
    }

    /// Those of the files in `listing` that the log has, by name. It takes reading the whole history.
    fn logged(
        &mut self,
        table: &HiveTable,
        name: &PartitionName,
        listing: &Listing,
    ) -> Result<BTreeMap<String, Tally>> {
        if self.history.is_none() {
            self.history = Self::from(&Ledger::read(table.log)?).history;
        }
        let tallies = self.history.as_ref().and_then(|history| history.tallies.get(name));
        Ok(listing.files.keys().filter_map(|file| Some((file.clone(), *tallies?.get(file)?))).collect())
    }
}

impl HiveTable<'_> {
    /// What the files in `listing` add up to, if the log knows them all.
    pub fn count(&self, name: &PartitionName, listing: &Listing, known: &mut KnownFiles) -> Result<Option<Totals>> {
        let unknown = PartitionState::default();
        let partition = self.state.partitions.get(name).unwrap_or(&unknown);
        if listing.is_as_logged(partition) {
            return Ok(Some(partition.expected().totals));
        }
        if known.history.is_none() {
            if let Some(totals) = self.count_beside_others(name, listing, known)? {
                return Ok(Some(totals));
            }
            // Its history would only show that some files are of others: there are more than the log has, or one has a
            // name that could recur, and the log has counted none such.
            let later = known.ahead(self)?.0.partitions.get(name).unwrap_or(&unknown);
            if listing.files.len() as u64 > partition.ours.totals.files.max(later.ours.totals.files)
                || (listing.last_reusable.is_some() && later.others_counted_at.is_none())
            {
                return Ok(None);
            }
        }
        if !listing.could_be(partition) {
            return Ok(None);
        }
        // A person has deleted some files, or another run has replaced some.
        let present: Tally = known.logged(self, name, listing)?.into_values().sum();
        Ok((present.digest == listing.digest()).then_some(present.totals))
    }

    /// For a folder into which other runs are moving files, without reading the whole history.
    fn count_beside_others(
        &self,
        name: &PartitionName,
        listing: &Listing,
        known: &mut KnownFiles,
    ) -> Result<Option<Totals>> {
        let (state, later) = known.ahead(self)?;
        let recent = self.state.pending.values().flat_map(|pending| &pending.files).chain(later);
        let absent = recent.filter(|file| file.partition == *name && !listing.files.contains_key(&file.name));
        let absent = absent.map(DataFile::tally).sum();
        let partition = state.partitions.get(name).filter(|partition| listing.could_be(partition));
        let present = partition.and_then(|partition| partition.expected().without(absent));
        Ok(present.filter(|present| present.digest == listing.digest()).map(|present| present.totals))
    }

    /// Empty unless the log has a summary of exactly the files in `listing`.
    pub fn column_statistics(
        &self,
        name: &PartitionName,
        listing: &Listing,
        known: &mut KnownFiles,
    ) -> Result<Vec<ColumnStatistics>> {
        let later = known.history.as_ref().and_then(|history| history.partitions.get(name));
        let ahead = known.ahead.as_ref().and_then(|(state, _)| state.partitions.get(name));
        let mut states = later.into_iter().chain(ahead).chain(self.state.partitions.get(name));
        let state = states.find(|state| listing.is_as_logged(state));
        let Some((state, definition)) = state.zip(self.state.definition.as_ref()) else { return Ok(Vec::new()) };
        let summary = known.summaries.read(self.context, state)?;
        Ok(summary.map(|summary| summary.statistics(&definition.columns)).unwrap_or_default())
    }

    pub(super) fn is_as_logged(&self, partition: &CatalogPartition) -> bool {
        let logged = self.state.partitions.get(&partition.name).map(|known| known.expected().totals);
        logged.map(|totals| (totals.files, totals.size)) == partition.statistics.files.zip(partition.statistics.size)
    }

    /// The files of others in `partition`, if the log does not know them and Hive's statistics truly count them.
    pub(super) fn foreign_files(&self, partition: &CatalogPartition, known: &mut KnownFiles) -> Result<Option<Tally>> {
        let statistics = &partition.statistics;
        let Some(rows) = statistics.rows.filter(|_| statistics.accurate && !self.is_as_logged(partition)) else {
            return Ok(None);
        };
        let mut listing = self.context.list(&partition.location)?;
        if !listing.is_described_by(statistics) || !listing.subfolders.is_empty() {
            return Ok(None);
        }
        let all_digest = listing.digest();
        let name = &partition.name;
        let ours = self.state.partitions.get(name).map(|known| known.ours).unwrap_or_default();
        if listing.files.len() as u64 <= ours.totals.files {
            return Ok(None);
        }
        if ours.totals.files > 0 {
            // Loads that run side by side differ from the statistics all the time, and must not read the history for it.
            if !known.ahead(self)?.0.is_settled([name], self.state.number) {
                return Ok(None);
            }
            let logged = known.logged(self, name, &listing)?;
            listing.files.retain(|file, _| !logged.contains_key(file));
        }
        // Only if all our files are there is the rest of the count theirs.
        let adds_up = listing.digest().wrapping_add(ours.digest) == all_digest;
        Ok(rows.checked_sub(ours.totals.rows).filter(|_| adds_up && !listing.files.is_empty()).map(|rows| {
            let raw_size = statistics.raw_size.unwrap_or_default().saturating_sub(ours.totals.raw_size);
            let totals =
                Totals { files: listing.files.len() as u64, size: listing.files.values().sum(), rows, raw_size };
            Tally { totals, digest: listing.digest() }
        }))
    }
}
