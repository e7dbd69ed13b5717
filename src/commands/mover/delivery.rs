//! Moves the files of one table. Each is staged as a copy, committed and published before its original is deleted, so
//! a run that dies leaves it either only waiting, or in the log, where the next run knows it by name and checksum.

use std::collections::{BTreeMap, BTreeSet};

use super::check::partition_of;
use super::new_table::definition_for;
use super::options::MoveOptions;
use super::outcome::{NotMoved, NotMovedReason, Outcome, TableMove};
use super::stager::{Logged, Stager};
use super::waiting::Waiting;
use crate::commands::common::hive_versions::oldest_hive;
use crate::commands::common::locate::open_named;
use crate::commands::common::selection::distinct;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Definition, Location, PartitionName, TableName};
use crate::pipeline::data_files::DataReader;
use crate::pipeline::parallel::{each, working_threads};
use crate::statistics::Summaries;
use crate::table::{ClaimScope, HeldClaim, Table};

/// Bounds the memory that summaries take.
const FILES_AT_A_TIME: usize = 64;
/// Copies take room until their commit, and each commit lists the folders.
const MOST_COMMITS: usize = 20;

struct Delivery<'a> {
    folder: &'a Location,
    options: &'a MoveOptions,
    outcome: &'a mut Outcome,
    moved: TableMove,
    /// Those that are neither moved nor reported yet.
    undecided: BTreeMap<&'a Location, &'a Waiting>,
}

/// A table that refuses its files fails alone.
pub fn deliver(
    name: TableName,
    folder: &Location,
    files: &[Waiting],
    options: &MoveOptions,
    control: &Control,
    outcome: &mut Outcome,
) -> Result<()> {
    let moved = TableMove { table: name.clone(), rows: 0, files: 0, moved_before: 0, partitions: BTreeSet::new() };
    let undecided = files.iter().map(|file| (&file.location, file)).collect();
    let mut delivery = Delivery { folder, options, outcome, moved, undecided };
    let ended = open_named(name, &options.table, control).and_then(|table| delivery.run(table));
    let Delivery { moved, undecided, outcome, .. } = delivery;
    if let Err(error) = ended {
        if error.is_transient() || undecided.is_empty() {
            return Err(error);
        }
        let reason = [Some(error.message()), error.next_step()].into_iter().flatten().collect::<Vec<_>>().join("; ");
        undecided.into_keys().for_each(|file| outcome.leave(file, NotMovedReason::Refused, &reason));
    }
    outcome.tables.push(moved);
    Ok(())
}

impl<'a> Delivery<'a> {
    fn run(&mut self, mut table: Table) -> Result<()> {
        table.context.refuse_inside(self.folder)?;
        let change = self.options.change;
        change.recover(&mut table)?;
        let Some(definition) = self.definition(&mut table)? else { return Ok(()) };
        if definition.buckets.is_some() {
            return Err(Error::usage(format!("{} is bucketed, and these files are not", table.context.name))
                .next("load their records instead"));
        }
        if table.snapshot().definition().is_none() && !change.dry_run {
            table.define(definition.clone())?;
            table.publish()?;
        }
        change.claiming(&mut table, ClaimScope::Adoption, |table, claim| {
            let Some(claim) = claim else { return self.move_all(table, None, &definition) };
            table.publish()?;
            if !table.snapshot().has_rows() && table.foreign_file()?.is_some() {
                table.inherit()?;
            }
            let definition = table.definition()?.clone();
            self.move_all(table, Some(claim), &definition)
        })
    }

    /// The log's, else the metastore's, else that of the first file which is in order. None if no file is.
    fn definition(&mut self, table: &mut Table) -> Result<Option<Definition>> {
        let found = table.catalog_table()?.map(|found| found.unplaced(table.context.name.clone()));
        if let Some(definition) = table.snapshot().definition().cloned().or(found) {
            return Ok(Some(definition));
        }
        for file in Vec::from_iter(self.undecided.values().copied()) {
            match definition_for(&table.context, file, self.options) {
                Ok(definition) => return Ok(Some(definition)),
                Err(why) => self.leave(file, why)?,
            }
        }
        Ok(None)
    }

    fn leave(&mut self, file: &Waiting, why: NotMoved) -> Result<()> {
        match why {
            NotMoved::Stays(kind, reason) => self.outcome.leave(&file.location, kind, reason),
            NotMoved::Failed(error) => return Err(error),
        }
        self.undecided.remove(&file.location);
        Ok(())
    }

    /// With no claim, only checks and counts.
    fn move_all(&mut self, table: &mut Table, claim: Option<&HeldClaim>, definition: &Definition) -> Result<()> {
        let ledger = table.ledger()?;
        let files =
            ledger.replaced.iter().map(|file| (file, false)).chain(ledger.data_files().map(|file| (file, true)));
        let logged: Logged = files.map(|entry| ((&entry.0.partition, entry.0.name.as_str()), entry)).collect();
        let (mut placed, expired) = (Vec::new(), table.snapshot().expired_partitions());
        for file in Vec::from_iter(self.undecided.values().copied()) {
            let is_expired = |name: &_| expired.contains(name) && !logged.contains_key(&(name, &file.info.name));
            match partition_of(file, definition) {
                Ok(partition) if is_expired(&partition) => {
                    let reason = format!("{partition} was expired, and does not come back by a move");
                    self.leave(file, NotMovedReason::Refused.because(reason))?;
                }
                Ok(partition) => placed.push((file, partition)),
                Err(why) => self.leave(file, why)?,
            }
        }
        let files_a_commit = placed.len().div_ceil(MOST_COMMITS).max(FILES_AT_A_TIME);
        placed.chunks(files_a_commit).try_for_each(|files| self.move_some(table, claim, definition, &logged, files))
    }

    fn move_some(
        &mut self,
        table: &mut Table,
        claim: Option<&HeldClaim>,
        definition: &Definition,
        logged: &Logged,
        placed: &[(&'a Waiting, PartitionName)],
    ) -> Result<()> {
        let (names, context) = (distinct(placed.iter().map(|(_, partition)| partition)), &table.context);
        let folders = match table.snapshot().is_in_metastore() {
            true => table.hive().folders(&names)?,
            false => table.hive().folders_given(&names, Vec::new())?,
        };
        if let Some(name) = names.iter().find(|name| self.folder.lies_in(&folders.of(name))) {
            return Err(Error::usage(format!("{} is the folder of partition {name}", self.folder))
                .next(format!("take files in where they lie with {}", context.command("repair --adopt"))));
        }
        let reader = DataReader::new(context.storage.as_ref(), definition, &self.options.pipeline);
        let (listings, oldest_hive) = (folders.list(context, &names)?, oldest_hive(context, self.options.oldest_hive)?);
        let stager = Stager { table, claim, definition, reader, oldest_hive, logged, listings };
        let stage = |(file, partition): &(&Waiting, _)| match stager.stage(file, partition) {
            // No further file is begun.
            Err(NotMoved::Failed(error)) => Err(error),
            staged => Ok(staged),
        };
        let (mut files, mut summaries, mut arrived) = (Vec::new(), Summaries::default(), Vec::new());
        for placed in placed.chunks(FILES_AT_A_TIME) {
            for (&(waiting, _), staged) in placed.iter().zip(each(placed, working_threads(), stage)?) {
                match staged {
                    Ok(new) => {
                        if let Some((file, summary)) = new {
                            summaries.add(&file.partition, &summary.stored()?)?;
                            files.push(file);
                        }
                        arrived.push(waiting);
                    }
                    Err(why) => self.leave(waiting, why)?,
                }
            }
        }
        if let Some(claim) = claim.filter(|_| !files.is_empty()) {
            table.adopt(claim, definition, files.clone(), summaries)?;
        }
        self.moved.moved_before += (arrived.len() - files.len()) as u64;
        self.moved.files += files.len() as u64;
        self.moved.rows += files.iter().map(|file| file.rows).sum::<u64>();
        self.moved.partitions.extend(files.into_iter().map(|file| file.partition));
        arrived.iter().for_each(|file| _ = self.undecided.remove(&file.location));
        if claim.is_some() { self.delete_originals(table, &arrived) } else { Ok(()) }
    }

    fn delete_originals(&mut self, table: &Table, arrived: &[&Waiting]) -> Result<()> {
        let listed = table.context.storage.list(self.folder)?.unwrap_or_default();
        let listed = BTreeMap::from_iter(listed.iter().map(|info| (&info.name, info)));
        for Waiting { location, info, .. } in arrived {
            if listed.get(&info.name).is_some_and(|now| *now != info) {
                self.outcome.leave(location, NotMovedReason::Refused, "it was written to after it was moved");
            } else if let Err(error) = table.context.storage.delete(location) {
                if error.is_transient() {
                    return Err(error);
                }
                self.outcome.leave(
                    location,
                    NotMovedReason::Refused,
                    format!("it is in the table, but {}", error.message()),
                );
            }
        }
        Ok(())
    }
}
