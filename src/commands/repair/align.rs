//! Makes what the metastore says of some Hive partitions true of their folders.

use std::collections::BTreeSet;

use super::measure::{Folder, Measured, deep_listing};
use super::options::RepairOptions;
use super::outcome::Outcome;
use crate::catalog::{CatalogPartition, Registration, RegistrationState, StatedColumns};
use crate::error::Result;
use crate::model::{Location, PartitionName};
use crate::pipeline::holding_claim;
use crate::pipeline::parallel::{WAITING_THREADS, each, working_threads};
use crate::statistics::Summaries;
use crate::table::hive::{KnownFiles, STATISTICS_WRITES};
use crate::table::{ClaimScope, Listing, Table, Tally};

/// When the metastore refuses so many Hive partitions in a row, the fault is not theirs.
const REFUSALS: usize = 5;
/// Bounds the memory that summaries take.
const SCANS_AT_A_TIME: usize = 32;

pub struct Target<'a> {
    pub name: PartitionName,
    pub location: Location,
    /// None if it is not registered.
    pub stated: Option<&'a CatalogPartition>,
    pub is_misplaced: bool,
}

type Seen<'a> = (Target<'a>, Listing);

pub struct Aligner<'a> {
    options: &'a RepairOptions,
    /// What a new Hive partition would be.
    pattern: Option<&'a CatalogPartition>,
    known: KnownFiles,
    /// Of all files seen.
    pub size: u64,
}

impl<'a> Aligner<'a> {
    pub fn new(options: &'a RepairOptions, pattern: Option<&'a CatalogPartition>) -> Self {
        Self { options, pattern, known: KnownFiles::default(), size: 0 }
    }

    pub fn align(&mut self, table: &mut Table, mut targets: Vec<Target>, outcome: &mut Outcome) -> Result<()> {
        let as_of = table.snapshot().version();
        if !outcome.dry_run {
            // A running load is about to register those.
            let pending = table.snapshot().pending_partitions();
            targets.retain(|target| !pending.contains(&target.name));
        }
        let list = |target: &Target| deep_listing(&table.context, &target.location);
        let seen = outcome.each_or_skip(targets, WAITING_THREADS, |target| &target.location, list)?;
        let seen = self.drop_missing(table, seen, outcome)?;
        self.size += seen.iter().flat_map(|(_, listing)| listing.files.values()).sum::<u64>();
        let measured = self.measure(table, &seen, as_of)?;
        let stated_columns = stated_columns(table, &seen, &measured)?;
        let mut wrong = Vec::new();
        for ((target, listing), measured) in seen.into_iter().zip(measured) {
            let columns = stated_columns.get(&target.name).map_or(&[][..], Vec::as_slice);
            let is_right =
                !target.is_misplaced && target.stated.is_some_and(|it| measured.is_stated_by(it, columns, &listing));
            let has_count =
                is_right && measured.totals.is_none() && target.stated.is_some_and(|it| it.statistics.rows.is_some());
            if let Some(problem) = measured.problem.as_ref().filter(|_| !has_count) {
                outcome.leave_uncounted(target.location.clone(), problem);
            }
            wrong.extend((!is_right).then_some(((target, listing), measured)));
        }
        let (mut written, measured): (Vec<_>, Vec<_>) = wrong.into_iter().unzip();
        if !outcome.dry_run {
            written = send(table, written, measured, outcome)?;
        }
        for (target, _) in &written {
            if target.stated.is_some() { &mut outcome.corrected } else { &mut outcome.added }.push(target.name.clone());
        }
        if outcome.dry_run { Ok(()) } else { self.look_again(table, written, outcome) }
    }

    /// Partitions have no compare-and-set, so what was written may have undone a load's statistics.
    fn look_again(&mut self, table: &mut Table, mut written: Vec<Seen>, outcome: &mut Outcome) -> Result<()> {
        for write in 2..=STATISTICS_WRITES {
            let list = |(target, _): &Seen| deep_listing(&table.context, &target.location);
            let listings = each(&written, WAITING_THREADS, list)?;
            let changed = written.into_iter().zip(listings).filter(|((_, before), now)| now.exists && before != now);
            let changed: Vec<_> =
                changed.map(|((target, _), now)| (Target { is_misplaced: false, ..target }, now)).collect();
            if changed.is_empty() {
                break;
            }
            table.refresh()?;
            self.known = KnownFiles::default();
            let measured = match write {
                STATISTICS_WRITES => changed.iter().map(|_| Measured::default()).collect(),
                _ => self.measure(table, &changed, 0)?,
            };
            written = send(table, changed, measured, outcome)?;
        }
        Ok(())
    }

    /// Gives those that are, or are to be, registered.
    fn drop_missing<'t>(&self, table: &Table, mut seen: Vec<Seen<'t>>, outcome: &mut Outcome) -> Result<Vec<Seen<'t>>> {
        seen.retain(|(target, listing)| listing.exists || target.stated.is_some());
        let is_missing = |(target, listing): &Seen| !listing.exists && !target.name.is_whole_table();
        let missing = Vec::from_iter(seen.iter().filter(|it| is_missing(it)).map(|(target, _)| target.name.clone()));
        if !self.options.drop_missing {
            outcome.missing.extend(missing);
            return Ok(seen);
        }
        // One that has been given another folder since it was fetched is not missing.
        let current = table.hive().folders(&missing)?;
        let gone = seen.iter().filter(|it| is_missing(it) && current.of(&it.0.name) == it.0.location);
        let missing = Vec::from_iter(gone.map(|(target, _)| target.name.clone()));
        if let Some(catalog) = table.context.catalog.as_ref().filter(|_| !outcome.dry_run) {
            catalog.drop_partitions(&table.context.name, &missing)?;
        }
        outcome.dropped.extend(missing);
        seen.retain(|it| !is_missing(it));
        Ok(seen)
    }

    /// From the log where that knows the files, and else from the files. The folders were listed after entry `as_of`.
    fn measure(&mut self, table: &mut Table, seen: &[Seen], as_of: u64) -> Result<Vec<Measured>> {
        let (options, mut measured, mut unknown) = (self.options, Vec::new(), Vec::new());
        for (index, (target, listing)) in seen.iter().enumerate() {
            let totals = table.hive().count(&target.name, listing, &mut self.known)?;
            let columns = table.hive().column_statistics(&target.name, listing, &mut self.known)?;
            let lacks_columns = |partition: &CatalogPartition| {
                let wanted = partition.typed_columns().into_iter().take(options.pipeline.statistics_columns);
                !listing.files.is_empty() && columns.len() < wanted.filter(|it| it.hive_type.is_primitive()).count()
            };
            let needs_files = |partition: &&_| totals.is_none() || (options.scan && lacks_columns(partition));
            unknown.extend(target.stated.or(self.pattern).filter(needs_files).map(|partition| (index, partition)));
            measured.push(Measured { totals, columns, ..Measured::default() });
        }
        let (threads, at_a_time) =
            if options.scan { (working_threads(), SCANS_AT_A_TIME) } else { (WAITING_THREADS, usize::MAX) };
        for unknown in unknown.chunks(at_a_time) {
            let from_files = each(unknown, threads, |&(index, partition)| {
                let (target, listing) = &seen[index];
                Folder { context: &table.context, location: &target.location, listing, partition }.measure(options)
            })?;
            let (mut baselines, mut summaries) = (Vec::new(), Summaries::default());
            for (&(index, _), mut found) in unknown.iter().zip(from_files) {
                let (Target { name, .. }, listing) = &seen[index];
                let ours = table.snapshot().partition(name).map(|known| known.ours).unwrap_or_default();
                let foreign = found.totals.and_then(|totals| Tally { totals, digest: listing.digest() }.without(ours));
                if found.columns.len() <= measured[index].columns.len() && measured[index].totals.is_some() {
                    measured[index].problem = found.problem;
                    continue;
                }
                if let Some((summary, foreign)) = found.summary.take().zip(foreign) {
                    baselines.push((name.clone(), foreign));
                    summaries.add(name, &summary)?;
                }
                measured[index] = Measured { totals: measured[index].totals.or(found.totals), ..found };
            }
            // With these in the log, later loads keep the column statistics up.
            if table.snapshot().has_rows() && !baselines.is_empty() && !options.change.dry_run {
                let note = |table: &mut Table, claim: &_| table.note_scanned(claim, as_of, baselines, summaries);
                holding_claim(table, ClaimScope::Shared, options.change.claim_timeout, note)?;
            }
        }
        Ok(measured)
    }
}

/// Only of those for which there is something to compare.
fn stated_columns(table: &Table, seen: &[Seen], measured: &[Measured]) -> Result<StatedColumns> {
    let Some(catalog) = &table.context.catalog else { return Ok(Default::default()) };
    let (mut names, mut columns) = (Vec::new(), BTreeSet::new());
    for ((target, _), measured) in seen.iter().zip(measured) {
        if target.stated.is_some() && !measured.columns.is_empty() {
            names.push(target.name.clone());
            columns.extend(measured.columns.iter().map(|it| it.column.name.clone()));
        }
    }
    catalog.column_statistics(&table.context.name, &names, &Vec::from_iter(columns))
}

/// Gives those that the metastore took.
fn send<'a>(
    table: &Table,
    seen: Vec<Seen<'a>>,
    measured: Vec<Measured>,
    outcome: &mut Outcome,
) -> Result<Vec<Seen<'a>>> {
    let registrations = seen.iter().zip(measured).map(|((target, listing), measured)| Registration {
        name: target.name.clone(),
        location: target.location.clone(),
        standing: RegistrationState::new(target.stated.is_some(), target.is_misplaced),
        statistics: listing.statistics(measured.totals),
        columns: measured.columns,
    });
    let registrations: Vec<_> = registrations.collect();
    match table.hive().send_registrations(&registrations) {
        // One that it refuses fails its whole batch.
        Err(error) if !error.is_transient() => {}
        sent => return sent.map(|()| seen),
    }
    let (mut taken, mut refusals) = (Vec::new(), 0);
    for (seen, registration) in seen.into_iter().zip(registrations.chunks(1)) {
        match table.hive().send_registrations(registration) {
            Ok(()) => {
                taken.push(seen);
                refusals = 0;
            }
            Err(error) if error.is_transient() || refusals == REFUSALS => return Err(error),
            Err(error) => {
                outcome.skip(seen.0.location, error.message());
                refusals += 1;
            }
        }
    }
    Ok(taken)
}
