//! Moves the files of one table. Each is staged as a copy, committed and published before its original is deleted, so
//! a run that dies leaves it either only waiting, or in the log, where the next run knows it by name and checksum.

use std::collections::{BTreeMap, BTreeSet};

use super::check::partition_of;
use super::new_table::definition_for;
use super::options::MoveOptions;
use super::outcome::{Outcome, Stay, TableMove};
use super::stager::{Logged, Stager};
use super::waiting::Waiting;
use crate::commands::common::locate::locate_named;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Definition, HivePartitionName, Location, Summaries, TableName};
use crate::pipeline::data_files::files_fault;
use crate::pipeline::holding_claim;
use crate::pipeline::parallel::{each, working_threads};
use crate::table::{HeldClaim, Scope, Table, TableContext};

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
    let context = locate_named(name, &options.table, &control.events)
        .map(|context| TableContext { stop: control.stop.clone(), ..context });
    let ended = context.and_then(Table::open).and_then(|table| delivery.run(table));
    let Delivery { moved, undecided, outcome, .. } = delivery;
    if let Err(error) = files_fault(ended)? {
        if undecided.is_empty() {
            return Err(error);
        }
        let reason = [Some(error.message()), error.next_step()].into_iter().flatten().collect::<Vec<_>>().join("; ");
        undecided.into_keys().for_each(|file| outcome.leave(file, Stay::Refused, &reason));
    }
    outcome.tables.push(moved);
    Ok(())
}

impl<'a> Delivery<'a> {
    fn run(&mut self, mut table: Table) -> Result<()> {
        table.context.refuse_inside(self.folder)?;
        if !self.outcome.dry_run {
            table.recover()?;
        }
        let Some(definition) = self.definition(&mut table)? else { return Ok(()) };
        if definition.buckets.is_some() {
            return Err(Error::usage(format!("{} is bucketed, and these files are not", table.context.name))
                .next("load their records instead"));
        }
        if self.outcome.dry_run {
            return self.move_all(&mut table, None, &definition);
        }
        if table.snapshot().definition().is_none() {
            table.define(definition)?;
            table.publish()?;
        }
        holding_claim(&mut table, Scope::Adoption, self.options.claim_timeout, |table, claim| {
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
            match definition_for(&table.context, file, self.options)? {
                Ok(definition) => return Ok(Some(definition)),
                Err(stay) => self.leave(file, stay),
            }
        }
        Ok(None)
    }

    fn leave(&mut self, file: &Waiting, (kind, reason): (Stay, String)) {
        self.undecided.remove(&file.location);
        self.outcome.leave(&file.location, kind, reason);
    }

    /// With no claim, only checks and counts.
    fn move_all(&mut self, table: &mut Table, claim: Option<&HeldClaim>, definition: &Definition) -> Result<()> {
        let ledger = table.ledger()?;
        let files =
            ledger.replaced.iter().map(|file| (file, false)).chain(ledger.data_files().map(|file| (file, true)));
        let logged: Logged = files.map(|entry| ((&entry.0.partition, entry.0.name.as_str()), entry)).collect();
        let (mut placed, expired) = (Vec::new(), table.snapshot().expired_partitions());
        for file in Vec::from_iter(self.undecided.values().copied()) {
            match partition_of(file, definition) {
                Ok(partition)
                    if expired.contains(&partition) && !logged.contains_key(&(&partition, &file.info.name)) =>
                {
                    self.leave(
                        file,
                        (Stay::Refused, format!("{partition} was expired, and does not come back by a move")),
                    );
                }
                Ok(partition) => placed.push((file, partition)),
                Err(stay) => self.leave(file, stay),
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
        placed: &[(&'a Waiting, HivePartitionName)],
    ) -> Result<()> {
        let names = Vec::from_iter(BTreeSet::from_iter(placed.iter().map(|(_, partition)| partition.clone())));
        let is_registered = table.snapshot().is_in_metastore();
        let folders = if is_registered {
            table.hive().folders(&names)?
        } else {
            table.hive().folders_given(&names, Vec::new())?
        };
        if let Some(name) = names.iter().find(|name| self.folder.lies_in(&folders.of(name))) {
            return Err(Error::usage(format!("{} is the folder of partition {name}", self.folder))
                .next(format!("take files in where they lie with {}", table.context.command("repair --adopt"))));
        }
        let stager = Stager::new(table, claim, definition, self.options, logged, &folders, &names)?;
        let (mut files, mut summaries, mut arrived) = (Vec::new(), Summaries::default(), Vec::new());
        for placed in placed.chunks(FILES_AT_A_TIME) {
            let verdicts = each(placed, working_threads(), |(file, partition)| stager.stage(file, partition))?;
            for (&(waiting, _), verdict) in placed.iter().zip(verdicts) {
                match verdict {
                    Ok(new) => {
                        if let Some((file, summary)) = new {
                            summaries.add(&file.partition, &summary.stored()?)?;
                            files.push(file);
                        }
                        arrived.push(waiting);
                    }
                    Err(stay) => self.leave(waiting, stay),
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
            let problem = match listed.get(&info.name) {
                Some(&now) if now != info => Some("it was written to after it was moved".to_owned()),
                _ => files_fault(table.context.storage.delete(location))?
                    .err()
                    .map(|it| format!("it is in the table, but {}", it.message())),
            };
            if let Some(problem) = problem {
                self.outcome.leave(location, Stay::Refused, problem);
            }
        }
        Ok(())
    }
}
