//! Statistics that are true or absent: absolute values, for exactly the files that a folder holds.

use std::collections::BTreeMap;

use super::file_name::may_be_ours;
use super::summaries::SummaryReader;
use super::{Listing, Table};
use crate::catalog::CatalogPartition;
use crate::error::Result;
use crate::log::{DataFile, HivePartitionState, Ledger, State, Tally};
use crate::model::{ColumnStatistics, HivePartitionName, Totals};

/// What is read when first needed, and kept from one Hive partition to the next.
#[derive(Default)]
pub struct KnownFiles {
    history: Option<History>,
    /// The state at the log's end, and the files appended between the table's own state and that.
    ahead: Option<(State, Vec<DataFile>)>,
    summaries: SummaryReader,
}

struct History {
    /// May be later than the table's own state.
    partitions: BTreeMap<HivePartitionName, HivePartitionState>,
    tallies: BTreeMap<HivePartitionName, BTreeMap<String, Tally>>,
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

impl Table {
    /// What the files in `listing` add up to, if the log knows them all.
    pub fn count(&self, name: &HivePartitionName, listing: &Listing, known: &mut KnownFiles) -> Result<Option<Totals>> {
        let unknown = HivePartitionState::default();
        let partition = self.state().partitions.get(name).unwrap_or(&unknown);
        if listing.is_as_logged(partition) {
            return Ok(Some(partition.expected().totals));
        }
        if known.history.is_none()
            && let Some(totals) = self.count_beside_others(name, listing, known)?
        {
            return Ok(Some(totals));
        }
        if !listing.subfolders.is_empty() || !listing.files.keys().all(|name| may_be_ours(name)) {
            return Ok(None);
        }
        // A person has deleted some files, or another run has replaced some.
        if known.history.is_none() {
            known.history = KnownFiles::from(&self.ledger()?).history;
        }
        let tallies = known.history.as_ref().and_then(|history| history.tallies.get(name));
        let mut present = Tally::default();
        for tally in listing.files.keys().filter_map(|name| tallies?.get(name)) {
            present += *tally;
        }
        Ok((present.digest == listing.digest()).then_some(present.totals))
    }

    /// For a folder into which other runs are moving files, without reading the whole history.
    fn count_beside_others(
        &self,
        name: &HivePartitionName,
        listing: &Listing,
        known: &mut KnownFiles,
    ) -> Result<Option<Totals>> {
        let (state, later) = match &known.ahead {
            Some(ahead) => ahead,
            None => known.ahead.insert(self.log.look_ahead()?),
        };
        let recent = self.state().pending.values().flat_map(|pending| &pending.files).chain(later);
        let mut absent = Tally::default();
        for file in recent.filter(|file| file.partition == *name && !listing.files.contains_key(&file.name)) {
            absent += file.tally();
        }
        let partition = state.partitions.get(name).filter(|partition| listing.could_be(partition));
        let present = partition.and_then(|partition| partition.expected().without(absent));
        Ok(present.filter(|present| present.digest == listing.digest()).map(|present| present.totals))
    }

    /// Empty unless the log has a summary of exactly the files in `listing`.
    pub fn column_statistics(
        &self,
        name: &HivePartitionName,
        listing: &Listing,
        known: &mut KnownFiles,
    ) -> Result<Vec<ColumnStatistics>> {
        let later = known.history.as_ref().and_then(|history| history.partitions.get(name));
        let ahead = known.ahead.as_ref().and_then(|(state, _)| state.partitions.get(name));
        let mut states = later.into_iter().chain(ahead).chain(self.state().partitions.get(name));
        let state = states.find(|state| listing.is_as_logged(state));
        let Some((state, definition)) = state.zip(self.state().definition.as_ref()) else { return Ok(Vec::new()) };
        let summary = known.summaries.read(&self.site, state)?;
        Ok(summary.map(|summary| summary.statistics(&definition.columns)).unwrap_or_default())
    }

    pub(super) fn is_as_logged(&self, partition: &CatalogPartition) -> bool {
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
