//! `repair --adopt`: takes the files of others into the log, where they lie.

use std::collections::{BTreeMap, BTreeSet};

use super::outcome::Outcome;
use crate::commands::common::change::Change;
use crate::commands::common::selection::distinct;
use crate::error::Result;
use crate::model::{Location, PartitionName};
use crate::options::PipelineOptions;
use crate::partition::period_to_complete;
use crate::pipeline::data_files::DataReader;
use crate::pipeline::holding_claim;
use crate::pipeline::parallel::{WAITING_THREADS, each, working_threads};
use crate::statistics::Summaries;
use crate::table::{ClaimScope, HeldClaim, Listing, Table};

/// Bounds the memory that summaries take.
const FILES_AT_A_TIME: usize = 32;
const FILES_A_COMMIT: usize = 1000;

/// Hive partitions with their folders.
pub type Placed = BTreeMap<PartitionName, Location>;

struct Foreign<'a> {
    partition: &'a PartitionName,
    location: Location,
    size: u64,
}

/// Takes the files of others in these Hive partitions into the log, as far as they fit the table.
pub fn adopt_within(
    table: &mut Table,
    names: &[PartitionName],
    pipeline: &PipelineOptions,
    change: Change,
) -> Result<Outcome> {
    let (folders, mut outcome) = (table.hive().folders(names)?, Outcome::new(change.dry_run));
    let placed = names.iter().map(|name| (name.clone(), folders.of(name))).collect();
    adopt(table, &placed, pipeline, change, &mut outcome).map(|_| outcome)
}

/// Says whether it took all that it found.
pub fn adopt(
    table: &mut Table,
    partitions: &Placed,
    pipeline: &PipelineOptions,
    change: Change,
    outcome: &mut Outcome,
) -> Result<bool> {
    let found = table.catalog_table()?;
    let foreign = foreign_files(table, partitions)?;
    if change.dry_run || foreign.is_empty() {
        outcome.adopted.extend(foreign.into_iter().map(|file| file.location));
        return Ok(true);
    }
    if let Some(found) = found.filter(|_| table.snapshot().definition().is_none()) {
        table.define(found.unplaced(table.context.name.clone()))?;
        table.publish()?;
    }
    holding_claim(table, ClaimScope::Adoption, change.claim_timeout, |table, claim| {
        // The claim's last owner may have taken some.
        let foreign = foreign_files(table, partitions)?;
        foreign.chunks(FILES_A_COMMIT).try_for_each(|files| take(table, claim, files, pipeline, outcome))?;
        Ok(outcome.adopted.len() == foreign.len())
    })
}

fn foreign_files<'a>(table: &Table, partitions: &'a Placed) -> Result<Vec<Foreign<'a>>> {
    let current = table.hive().folders(&distinct(partitions.keys().filter(|it| table.snapshot().is_moved(it))))?;
    // One that has been rewritten since its folder was looked up has only replaced files there.
    let is_current =
        |(name, folder): &(&PartitionName, &Location)| !table.snapshot().is_moved(name) || current.of(name) == **folder;
    let partitions = Vec::from_iter(partitions.iter().filter(is_current));
    let list = |(_, folder): &(_, &Location)| match table.context.list(folder) {
        Err(error) if !error.is_transient() => Ok(Listing::default()),
        listed => listed,
    };
    let listings = each(&partitions, WAITING_THREADS, list)?;
    // Read after the listings, so that it has each file that a running load has put there.
    let (ledger, before) = (table.ledger()?, table.snapshot());
    let mut pending = before.pending_partitions();
    pending.extend(ledger.snapshot().pending_partitions());
    let is_changing =
        |name: &PartitionName| pending.contains(name) || ledger.snapshot().has_changed_since(name, before.version());
    // Once a replaced file has gone, Hive may give its name to another.
    let replaced =
        ledger.replaced.iter().filter(|file| !Listing::may_recur(&file.name) || is_changing(&file.partition));
    let known: BTreeSet<_> = ledger.data_files().chain(replaced).map(|file| (&file.partition, &file.name)).collect();
    let mut foreign = Vec::new();
    for ((partition, folder), listing) in partitions.into_iter().zip(&listings) {
        let files = listing.files.iter().filter(|(name, _)| !known.contains(&(partition, name)));
        foreign.extend(files.map(|(name, &size)| Foreign { partition, location: folder.join(name), size }));
    }
    Ok(foreign)
}

fn take(
    table: &mut Table,
    claim: &HeldClaim,
    foreign: &[Foreign],
    pipeline: &PipelineOptions,
    outcome: &mut Outcome,
) -> Result<()> {
    let (definition, context) = (table.definition()?.clone(), &table.context);
    let reader = DataReader::new(context.storage.as_ref(), &definition, pipeline);
    let own = table.own_encodings(&definition, &distinct(foreign.iter().map(|it| it.partition)))?;
    let describe = |&&Foreign { partition, ref location, size }: &&Foreign| {
        let place = (partition, period_to_complete(&definition.partitioning, partition));
        let own = own.get(partition).map(|own| DataReader { format: own.format, dialect: &own.dialect, ..reader });
        own.unwrap_or(reader).until(&context.stop).describe(location, size, place, location.name())
    };
    let (mut files, mut summaries, mut adopted) = (Vec::new(), Summaries::default(), Vec::new());
    for foreign in foreign.chunks(FILES_AT_A_TIME).map(Vec::from_iter) {
        for (found, (file, summary)) in outcome.each_or_skip(foreign, working_threads(), |it| &it.location, describe)? {
            summaries.add(&file.partition, &summary.stored()?)?;
            files.push(file);
            adopted.push(found.location.clone());
        }
    }
    if !files.is_empty() {
        table.adopt(claim, &definition, files, summaries)?;
        outcome.adopted.append(&mut adopted);
    }
    Ok(())
}
