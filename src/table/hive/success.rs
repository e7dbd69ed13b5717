//! `_SUCCESS`, which tells schedulers that a partition's period has been loaded whole.

use std::collections::BTreeSet;

use super::paths::SUCCESS_MARKER;
use super::{Folders, HiveTable};
use crate::commit_log::{Action, PartitionState};
use crate::error::Result;
use crate::events::Event;
use crate::model::{Location, PartitionName};
use crate::table::{Table, TableContext};

const DROP_CHECK_MILLIS: i64 = 60_000;

impl HiveTable<'_> {
    /// Marks the partitions that are complete and not yet marked, and unmarks those that too many rows with no
    /// time may belong to. Their files must be published.
    pub(super) fn seal(&self) -> Result<Vec<Action>> {
        let (state, undated) = (self.state, self.state.undated());
        self.context.events.emit(Event::Undated { table: self.context.name.to_string(), rows: undated.rows });
        let is_held_back = |partition: &PartitionState| partition.period.is_some_and(|it| undated.hold_back(it));
        let partitions = state.partitions_where(|it| it.is_sealed() && is_held_back(it));
        self.unmark(&partitions)?;
        let mut actions =
            Vec::from_iter((!partitions.is_empty()).then_some(Action::Unseal { partitions, are_dropped: false }));
        let Some(complete) = state.positions.complete() else { return Ok(actions) };
        // One that late rows have reopened is complete again, even if a gap has come after it since.
        let is_complete = |partition: &PartitionState| {
            partition.sealed_at.is_some() || partition.period.is_some_and(|period| complete.contains(period))
        };
        let partitions =
            state.partitions_where(|it| !it.is_sealed() && !it.is_dropped && is_complete(it) && !is_held_back(it));
        self.mark(&partitions)?;
        actions.extend((!partitions.is_empty()).then_some(Action::Seal { partitions, as_of: state.number }));
        Ok(actions)
    }

    /// The partitions of the log that a person has taken out of the metastore.
    pub fn dropped_partitions(&self) -> Result<BTreeSet<PartitionName>> {
        let state = self.state;
        if self.context.catalog.is_none() || state.metastore_version.is_none() || state.partitions.is_empty() {
            return Ok(BTreeSet::new());
        }
        let mut dropped = BTreeSet::from_iter(state.partitions.keys());
        if self.context.registered_table()?.is_some() {
            self.context.registered_names()?.iter().for_each(|name| _ = dropped.remove(name));
        }
        Ok(dropped.difference(&state.pending_partitions()).copied().cloned().collect())
    }

    fn unmark(&self, partitions: &[PartitionName]) -> Result<()> {
        let folders = self.folders(partitions)?;
        partitions.iter().try_for_each(|name| self.unseal(name, folders.of(name), true))
    }

    /// The complete ones among these whose marker has gone, as when a paused run woke, took it away and died.
    pub fn unmarked(&self, names: &[PartitionName], folders: &Folders) -> Result<Vec<PartitionName>> {
        let sealed = names.iter().filter(|name| self.state.partitions.get(name).is_some_and(|it| it.is_sealed()));
        let mut unmarked = Vec::new();
        for name in sealed {
            let files = self.context.storage.list(&folders.of(name))?;
            unmarked.extend(
                files.filter(|files| files.iter().all(|file| file.name != SUCCESS_MARKER)).map(|_| name.clone()),
            );
        }
        Ok(unmarked)
    }

    pub fn mark(&self, partitions: &[PartitionName]) -> Result<()> {
        let folders = self.folders(partitions)?;
        let mut marked = Vec::new();
        for name in partitions {
            let folder = folders.of(name);
            // A partition that a person dropped stays dropped.
            let is_registered = self.context.catalog.is_none() || folders.registered.contains_key(name);
            if is_registered && self.context.storage.list(&folder)?.is_some() {
                for folder in self.marked_folders(name, folder) {
                    self.context.storage.put(&folder.join(SUCCESS_MARKER), &[])?;
                    marked.push(folder);
                }
            }
        }
        self.context.storage.sync_folders(&marked)
    }

    /// Takes our marker away while files are moved in. That of a replaced partition may be for another period.
    pub(super) fn unseal(&self, name: &PartitionName, folder: Location, is_replaced: bool) -> Result<()> {
        if is_replaced || self.state.partitions.get(name).is_some_and(|partition| partition.sealed_at.is_some()) {
            self.marked_folders(name, folder)
                .try_for_each(|folder| self.context.storage.delete(&folder.join(SUCCESS_MARKER)))?;
        }
        Ok(())
    }

    /// Schedulers go on watching the default folder of a partition that has moved.
    fn marked_folders(&self, name: &PartitionName, folder: Location) -> impl Iterator<Item = Location> {
        (self.state.generation_of(name) > 0).then(|| self.default_folder(name)).into_iter().chain([folder])
    }
}

/// Hive leaves the folder of an external table's partition when it drops that, and so the marker. This takes it away,
/// and puts it back once the partition is registered again.
pub fn note_drops(table: &mut Table) -> Result<()> {
    let (state, dropped) = (table.state(), table.hive().dropped_partitions()?);
    let (mut gone, mut back) =
        (state.partitions_where(PartitionState::is_sealed), state.partitions_where(|it| it.is_dropped));
    gone.retain(|name| dropped.contains(name));
    back.retain(|name| !dropped.contains(name));
    let as_of = state.number;
    table.hive().unmark(&gone)?;
    for (partitions, are_dropped) in [(gone, true), (back, false)].into_iter().filter(|(names, _)| !names.is_empty()) {
        let unseal = Action::Unseal { partitions: partitions.clone(), are_dropped };
        if !table.log.commit_if(None, vec![unseal], |state| state.is_settled(&partitions, as_of))?.is_committed() {
            // Late rows have brought one back meanwhile.
            let hive = table.hive();
            hive.mark(&hive.unmarked(&partitions, &hive.folders(&partitions)?)?)?;
        }
        table.publish()?;
    }
    Ok(())
}

pub fn note_drops_now_and_then(table: &mut Table) -> Result<()> {
    let now = table.context.ambient.now();
    if table.drops_checked_at.is_some_and(|then| now - then < DROP_CHECK_MILLIS) {
        return Ok(());
    }
    table.drops_checked_at = Some(now);
    if table.state().partitions.values().any(|it| it.is_sealed() || it.is_dropped) { note_drops(table) } else { Ok(()) }
}

/// For a reset, after which nothing says that a period is complete. With no log to tell whose they are, all markers in
/// the table's partitions go.
pub fn unmark_all(context: &TableContext, table: Option<HiveTable>) -> Result<()> {
    let mut registered =
        if context.registered_table()?.is_some() { context.registered_partitions()? } else { Vec::new() };
    let mut folders = Vec::new();
    if let Some(table) = table.filter(|table| table.state.definition.is_some()) {
        let names = table.state.partitions_where(|known| known.sealed_at.is_some());
        registered.retain(|partition| names.binary_search(&partition.name).is_ok());
        folders.extend(names.iter().map(|name| table.default_folder(name)));
    } else {
        let mut below = vec![context.location.clone()];
        while let Some(folder) = below.pop() {
            below.extend(context.list(&folder)?.subfolders.iter().map(|name| folder.join(name)));
            folders.push(folder);
        }
        registered.retain(|partition| partition.location != context.location);
        folders.retain(|folder| *folder != context.location);
    }
    let mut folders = registered.into_iter().map(|partition| partition.location).chain(folders);
    folders.try_for_each(|folder| context.storage.delete(&folder.join(SUCCESS_MARKER)))
}
