//! `_SUCCESS`, which tells schedulers that a Hive partition's period has been loaded whole.

use std::collections::BTreeSet;

use super::{Folders, Listing, Site, Table};
use crate::error::Result;
use crate::events::Event;
use crate::log::{Action, HivePartitionState, Progress};
use crate::model::{HivePartitionName, Location};

pub const MARKER: &str = "_SUCCESS";
const DROP_CHECK_MILLIS: i64 = 60_000;

impl Table {
    /// Logs progress that comes with no records, unless a position has moved since it was worked out.
    pub fn note_progress(&mut self, progress: Progress) -> Result<()> {
        let seen = self.state().positions.topics.clone();
        match self.log.commit_if(None, vec![Action::Progress(progress)], |state| state.positions.topics == seen)? {
            Ok(_) => self.log.tidy().and_then(|()| self.finish()),
            Err(_) => Ok(()),
        }
    }

    /// Marks the Hive partitions that are complete and not yet marked, and unmarks those that too many rows with no
    /// time may belong to. Their files must be published.
    pub(super) fn seal(&self) -> Result<Vec<Action>> {
        let (state, undated) = (self.state(), self.state().undated());
        self.site.events.emit(Event::Undated { table: self.site.name.to_string(), rows: undated.rows });
        let is_held_back = |partition: &HivePartitionState| partition.period.is_some_and(|it| undated.hold_back(it));
        let named = |is_wanted: &dyn Fn(&HivePartitionState) -> bool| {
            Vec::from_iter(state.partitions.iter().filter(|(_, it)| is_wanted(it)).map(|(name, _)| name.clone()))
        };
        let partitions = named(&|it| it.is_sealed() && is_held_back(it));
        self.unmark(&partitions)?;
        let mut actions =
            Vec::from_iter((!partitions.is_empty()).then_some(Action::Unseal { partitions, are_dropped: false }));
        let Some(complete) = state.positions.complete() else { return Ok(actions) };
        // One that late rows have reopened is complete again, even if a gap has come after it since.
        let is_complete = |partition: &HivePartitionState| {
            partition.sealed_at.is_some() || partition.period.is_some_and(|period| complete.contains(period))
        };
        let partitions = named(&|it| !it.is_sealed() && !it.is_dropped && is_complete(it) && !is_held_back(it));
        self.mark(&partitions)?;
        actions.extend((!partitions.is_empty()).then_some(Action::Seal { partitions, as_of: state.number }));
        Ok(actions)
    }

    /// The Hive partitions of the log that a person has taken out of the metastore.
    pub fn dropped_partitions(&self) -> Result<BTreeSet<HivePartitionName>> {
        let state = self.state();
        let is_registered = state.metastore_version.is_some() && !state.partitions.is_empty();
        let Some(catalog) = self.site.catalog.as_ref().filter(|_| is_registered) else { return Ok(BTreeSet::new()) };
        let registered =
            catalog.table(&self.site.name)?.map(|_| catalog.partition_names(&self.site.name)).transpose()?;
        let (registered, pending) = (BTreeSet::from_iter(registered.into_iter().flatten()), state.pending_partitions());
        Ok(state
            .partitions
            .keys()
            .filter(|name| !registered.contains(*name) && !pending.contains(name))
            .cloned()
            .collect())
    }

    /// Hive leaves the folder of an external table's partition when it drops that, and so the marker. This takes it
    /// away, and puts it back once the partition is registered again.
    pub fn note_drops(&mut self) -> Result<()> {
        let (as_of, dropped) = (self.state().number, self.dropped_partitions()?);
        let known = || self.state().partitions.iter();
        let gone = Vec::from_iter(
            known().filter(|(name, it)| it.is_sealed() && dropped.contains(*name)).map(|it| it.0.clone()),
        );
        let back = Vec::from_iter(
            known().filter(|(name, it)| it.is_dropped && !dropped.contains(*name)).map(|it| it.0.clone()),
        );
        self.unmark(&gone)?;
        for (partitions, are_dropped) in
            [(gone, true), (back, false)].into_iter().filter(|(names, _)| !names.is_empty())
        {
            let unseal = Action::Unseal { partitions: partitions.clone(), are_dropped };
            if self.log.commit_if(None, vec![unseal], |state| state.is_settled(&partitions, as_of))?.is_err() {
                // Late rows have brought one back meanwhile.
                self.mark(&self.unmarked(&partitions, &self.folders(&partitions)?)?)?;
            }
            self.finish()?;
        }
        Ok(())
    }

    pub(super) fn note_drops_now_and_then(&mut self) -> Result<()> {
        let now = self.site.ambient.now();
        let is_marked = |partition: &HivePartitionState| partition.is_sealed() || partition.is_dropped;
        let is_due = self.drops_checked_at.is_none_or(|then| now - then >= DROP_CHECK_MILLIS);
        self.drops_checked_at = if is_due { Some(now) } else { self.drops_checked_at };
        if is_due && self.state().partitions.values().any(is_marked) { self.note_drops() } else { Ok(()) }
    }

    fn unmark(&self, partitions: &[HivePartitionName]) -> Result<()> {
        let folders = self.folders(partitions)?;
        partitions.iter().try_for_each(|name| self.unseal(name, folders.of(name), true))
    }

    /// For a reset, after which nothing says that a period is complete. With no `log` to tell whose they are, all
    /// markers in the table's partitions go.
    pub fn unmark_all(site: &Site, log: Option<&Self>) -> Result<()> {
        let mut folders = Vec::new();
        if let Some(catalog) = &site.catalog
            && catalog.table(&site.name)?.is_some()
        {
            let registered = catalog.partitions(&site.name, &catalog.partition_names(&site.name)?)?;
            folders.extend(registered.into_iter().map(|partition| (Some(partition.name), partition.location)));
        }
        if let Some(table) = log.filter(|table| table.state().definition.is_some()) {
            let marked = table.state().partitions.iter().filter(|(_, known)| known.sealed_at.is_some());
            let names = BTreeSet::from_iter(marked.map(|(name, _)| name));
            folders.retain(|(name, _)| name.as_ref().is_some_and(|name| names.contains(name)));
            folders.extend(names.into_iter().map(|name| (None, table.default_folder(name))));
        } else {
            let mut below = vec![site.location.clone()];
            while let Some(folder) = below.pop() {
                below.extend(
                    Listing::of(site.storage.as_ref(), &folder)?.subfolders.iter().map(|name| folder.join(name)),
                );
                folders.push((None, folder));
            }
            folders.retain(|(_, folder)| *folder != site.location);
        }
        folders.iter().try_for_each(|(_, folder)| site.storage.delete(&folder.join(MARKER)))
    }

    /// The complete ones among these whose marker has gone, as when a paused run woke, took it away and died.
    pub fn unmarked(&self, names: &[HivePartitionName], folders: &Folders) -> Result<Vec<HivePartitionName>> {
        let sealed = names.iter().filter(|name| self.state().partitions.get(name).is_some_and(|it| it.is_sealed()));
        let mut unmarked = Vec::new();
        for name in sealed {
            let files = self.site.storage.list(&folders.of(name))?;
            unmarked.extend(files.filter(|files| files.iter().all(|file| file.name != MARKER)).map(|_| name.clone()));
        }
        Ok(unmarked)
    }

    pub fn mark(&self, partitions: &[HivePartitionName]) -> Result<()> {
        let folders = self.folders(partitions)?;
        let mut marked = Vec::new();
        for name in partitions {
            let folder = folders.of(name);
            // A partition that a person dropped stays dropped.
            let is_registered = self.site.catalog.is_none() || folders.registered.contains_key(name);
            if is_registered && self.site.storage.list(&folder)?.is_some() {
                for folder in self.marked_folders(name, folder) {
                    self.site.storage.put(&folder.join(MARKER), &[])?;
                    marked.push(folder);
                }
            }
        }
        self.site.storage.sync_folders(&marked)
    }

    /// Takes our marker away while files are moved in. That of a replaced Hive partition may be for another period.
    pub(super) fn unseal(&self, name: &HivePartitionName, folder: Location, is_replaced: bool) -> Result<()> {
        if is_replaced || self.state().partitions.get(name).is_some_and(|partition| partition.sealed_at.is_some()) {
            self.marked_folders(name, folder).try_for_each(|folder| self.site.storage.delete(&folder.join(MARKER)))?;
        }
        Ok(())
    }

    /// Schedulers go on watching the default folder of a Hive partition that has moved.
    fn marked_folders(&self, name: &HivePartitionName, folder: Location) -> impl Iterator<Item = Location> {
        (self.state().generation_of(name) > 0).then(|| self.default_folder(name)).into_iter().chain([folder])
    }
}
