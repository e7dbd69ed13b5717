//! Merges the small files of Hive partitions, for `compact` and for `load --compact`.

mod obstacles;
mod plan;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use serde::Serialize;

pub(super) use self::obstacles::{obstacle, table_obstacle};
use self::plan::{Plan, Policy};
use super::data_files::{DataReader, Rewriting};
use super::replacing::{grace, replace};
use super::stage::{Fault, Merge, Merged, Sources, StageOptions};
use crate::control::Control;
use crate::error::Result;
use crate::events::Event;
use crate::model::{Definition, HivePartitionName, Location, Provenance, StagedFile, Summaries};
use crate::options::{PipelineOptions, ReplaceOptions};
use crate::table::CommitOutcome;
use crate::table::{HeldClaim, Ledger, Listing, Refusal, Rewrite, Table};

/// One commit takes Hive partitions until it has this many, or this many files or bytes. A failure loses no more work.
const PARTITIONS_A_COMMIT: usize = 100;
const FILES_A_COMMIT: usize = 20_000;
const BYTES_A_COMMIT: u64 = 8 << 30;

#[derive(Serialize)]
pub struct Compacted {
    pub partition: HivePartitionName,
    /// The files that went, with their rows and bytes.
    pub merged: u64,
    pub rows: u64,
    pub bytes: u64,
    /// The files that came. None in a dry run.
    pub files: Option<u64>,
}

/// A file or folder that a command has passed over.
#[derive(Serialize)]
pub struct Left {
    pub path: Location,
    pub reason: String,
}

impl Display for Left {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.path, self.reason)
    }
}

pub struct Compaction<'a> {
    options: &'a PipelineOptions,
    replace: ReplaceOptions,
    control: &'a Control,
    pub compacted: Vec<Compacted>,
    pub left: Vec<Left>,
    /// Why some were not committed, if another run got in first.
    pub refusal: Option<Refusal>,
}

/// A Hive partition whose folder has been looked at.
struct Ready<'a> {
    plan: &'a Plan,
    folder: Location,
    listing: Listing,
}

impl<'a> Compaction<'a> {
    pub fn new(options: &'a PipelineOptions, replace: ReplaceOptions, control: &'a Control) -> Self {
        Self { options, replace, control, compacted: Vec::new(), left: Vec::new(), refusal: None }
    }

    /// The complete Hive partitions that a load should compact. One whose last replaced files still wait for their
    /// grace does not count, so that a trickle of late rows cannot pile up copies.
    pub fn due(table: &Table, options: &PipelineOptions) -> BTreeSet<HivePartitionName> {
        let state = table.snapshot();
        let Some(definition) = state.definition() else { return BTreeSet::new() };
        let policy = policy(definition, options);
        let resting = state.partitions_in_grace();
        let due = state.partitions().filter(|it| it.is_sealed && policy.is_due(*it) && !resting.contains(it.name));
        due.map(|it| it.name.clone()).collect()
    }

    /// With no claim, it only says what it would do.
    pub fn run(
        &mut self,
        table: &mut Table,
        claim: Option<&HeldClaim>,
        names: &BTreeSet<HivePartitionName>,
    ) -> Result<()> {
        grace(table, self.replace)?;
        // In this order, so that the definition has each column of the ledger's files.
        let mut ledger = table.ledger()?;
        table.refresh()?;
        let definition = table.current_definition()?;
        let plans = policy(&definition, self.options).plans(&ledger, names);
        if !plans.is_empty()
            && let Some(reason) = table.catalog_table()?.as_ref().and_then(table_obstacle)
        {
            self.left.push(Left { path: table.context.location.clone(), reason });
            return Ok(());
        }
        if claim.is_some() && !plans.is_empty() {
            let total = plans.iter().flat_map(Plan::files).map(|file| file.size).sum();
            self.control.events.emit(Event::Started { table: table.context.name.to_string(), total: Some(total) });
        }
        for plans in commits(&plans) {
            let ready = self.look(table, &ledger, &definition, plans)?;
            match claim {
                Some(claim) => self.commit(table, claim, &mut ledger, &definition, ready)?,
                None => self.compacted.extend(ready.iter().map(|it| compacted(it.plan, &BTreeSet::new(), None))),
            }
        }
        Ok(())
    }

    fn look<'p>(
        &mut self,
        table: &mut Table,
        ledger: &Ledger,
        definition: &Definition,
        plans: &'p [Plan],
    ) -> Result<Vec<Ready<'p>>> {
        table.refresh()?;
        let folders = table.hive().folders(&Vec::from_iter(plans.iter().map(|plan| plan.partition.clone())))?;
        let (files, mut ready) = (ledger.finished_by_partition(), Vec::new());
        for plan in plans {
            let (name, folder) = (&plan.partition, folders.of(&plan.partition));
            let (partition, listing) = (folders.registered.get(name), table.context.list(&folder)?);
            if partition.is_none() && (table.context.catalog.is_some() || !listing.exists) {
                continue;
            }
            let logged = Vec::from_iter(files.get(name).into_iter().flatten().map(|(_, file)| *file));
            match obstacle(definition, partition, &listing, &logged) {
                None => ready.push(Ready { plan, folder, listing }),
                Some(_) if table.ledger()?.last_replace > ledger.last_replace => self.refusal = Some(Refusal::Outdated),
                Some(reason) => self.left.push(Left { path: folder, reason }),
            }
        }
        Ok(ready)
    }

    fn commit(
        &mut self,
        table: &mut Table,
        claim: &HeldClaim,
        ledger: &mut Ledger,
        definition: &Definition,
        ready: Vec<Ready>,
    ) -> Result<()> {
        let mut rewrite = Rewrite {
            definition: definition.clone(),
            definition_version: table.snapshot().definition_version(),
            partitions: BTreeMap::new(),
            files: Vec::new(),
            merged_from: BTreeMap::new(),
            summaries: Summaries::default(),
            is_repartition: false,
            grace: grace(table, self.replace)?,
            started: table.context.ambient.now(),
        };
        let (mut staged, mut faults, mut done) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), Vec::new());
        for is_repeatable in [true, false] {
            let merged = self.merge(table, claim, ledger, definition, &ready, is_repeatable)?;
            for file in merged.files {
                staged.entry((file.partition.clone(), is_repeatable)).or_default().push(file);
            }
            rewrite.summaries.add_all(merged.summaries)?;
            faults.extend(merged.faults);
        }
        let handles =
            Vec::from_iter(staged.values().flatten().map(|file| (file.partition.clone(), file.handle.clone())));
        let folders = BTreeMap::from_iter(ready.iter().map(|it| (&it.plan.partition, it.folder.clone())));
        for Ready { plan, listing, .. } in ready {
            let faults = Vec::from_iter(faults.iter().filter(|fault| fault.partition == plan.partition));
            let sets = [true, false].map(|kind| staged.remove(&(plan.partition.clone(), kind)).unwrap_or_default());
            done.extend(add_to(&mut rewrite, ledger, plan, listing, sets, &faults));
        }
        let mut committed = BTreeSet::from_iter(rewrite.partitions.keys().cloned());
        let outcome = if done.is_empty() {
            CommitOutcome::Committed(0)
        } else {
            replace(table, claim, ledger, rewrite, self.options)?
        };
        match outcome {
            CommitOutcome::Committed(_) => self.compacted.extend(done),
            CommitOutcome::Refused(refusal) => (self.refusal, committed) = (Some(refusal), BTreeSet::new()),
        }
        // A load's claim may last for months, and cleaning waits for its end.
        for (_, handle) in handles.iter().filter(|(name, _)| !committed.contains(name)) {
            table.context.storage.delete(&claim.staging.join(handle))?;
        }
        if !faults.is_empty() {
            // Another run may have moved or replaced them meanwhile.
            table.refresh()?;
            let now = table.hive().folders(&Vec::from_iter(folders.keys().copied().cloned()))?;
            if faults.extract_if(.., |it| now.of(&it.partition) != folders[&it.partition]).count() > 0 {
                self.refusal = Some(Refusal::Outdated);
            }
            let ledger = table.ledger()?;
            let current = BTreeSet::from_iter(ledger.data_files().map(|file| (&file.partition, &file.name)));
            let faults = faults.into_iter().filter(|fault| current.contains(&(&fault.partition, &fault.name)));
            self.left.extend(faults.map(|it| Left { path: folders[&it.partition].join(&it.name), reason: it.reason }));
        }
        Ok(())
    }

    fn merge(
        &self,
        table: &Table,
        claim: &HeldClaim,
        ledger: &Ledger,
        definition: &Definition,
        ready: &[Ready],
        is_repeatable: bool,
    ) -> Result<Merged> {
        let mut all = Vec::new();
        for Ready { plan, folder, .. } in ready {
            let period = table.snapshot().period_of(&plan.partition);
            all.extend(plan.groups.iter().filter(|group| group.is_repeatable == is_repeatable).map(|group| Sources {
                partition: &plan.partition,
                period,
                bucket: group.bucket,
                folder,
                files: group.files.iter().map(|(_, file)| file).collect(),
            }));
        }
        let mut options = StageOptions::new(self.options);
        if definition.buckets.is_some() {
            options.file_size = u64::MAX;
        }
        let reader = DataReader::new(table.context.storage.as_ref(), definition, self.options);
        let source = Rewriting::new(reader.until(&self.control.stop), definition, ledger);
        Merge { source, options: &options, staging: &claim.staging, control: self.control }.run(&all)
    }
}

fn policy<'a>(definition: &'a Definition, options: &PipelineOptions) -> Policy<'a> {
    Policy { buckets: definition.buckets.as_ref(), file_size: options.file_size }
}

fn commits(mut plans: &[Plan]) -> impl Iterator<Item = &[Plan]> {
    std::iter::from_fn(move || {
        let (mut files, mut bytes) = (0, 0);
        let has_room = |plan: &&Plan| {
            let has_room = files < FILES_A_COMMIT && bytes < BYTES_A_COMMIT;
            files += plan.files().count().max(plan.groups.len());
            bytes += plan.files().map(|file| file.size).sum::<u64>();
            has_room
        };
        let count = plans.iter().take(PARTITIONS_A_COMMIT).take_while(has_room).count();
        plans.split_off(..count).filter(|taken| !taken.is_empty())
    })
}

/// `sets` are the new files that can be rebuilt from Kafka, and the others. None if they are no gain.
fn add_to(
    rewrite: &mut Rewrite,
    ledger: &Ledger,
    plan: &Plan,
    listing: Listing,
    sets: [Vec<StagedFile>; 2],
    faults: &[&Fault],
) -> Option<Compacted> {
    let (name, staying) = (&plan.partition, BTreeSet::from_iter(faults.iter().map(|fault| &fault.name)));
    let outcome = compacted(plan, &staying, Some(sets.iter().flatten().count() as u64));
    let is_gain = faults.is_empty() || Some(outcome.merged) > outcome.files;
    if !is_gain || faults.iter().any(|fault| fault.spoils) {
        return None;
    }
    let merged = || plan.groups.iter().flat_map(|group| &group.files).filter(|(_, file)| !staying.contains(&file.name));
    let repeatable = merged().map(|(commit, _)| &ledger.commits[*commit]).filter(|commit| commit.is_repeatable());
    let provenance = Provenance::joined(repeatable.flat_map(|commit| &commit.append.provenance));
    rewrite.files.extend(sets.into_iter().zip([provenance, Vec::new()]).filter(|(files, _)| !files.is_empty()));
    let period = ledger.snapshot().period_of(name);
    rewrite.partitions.insert(name.clone(), (period, merged().map(|(_, file)| file.name.clone()).collect()));
    rewrite.merged_from.insert(name.clone(), listing);
    Some(outcome)
}

fn compacted(plan: &Plan, staying: &BTreeSet<&String>, files: Option<u64>) -> Compacted {
    let merged = || plan.files().filter(|file| !staying.contains(&file.name));
    Compacted {
        partition: plan.partition.clone(),
        merged: merged().count() as u64,
        rows: merged().map(|file| file.rows).sum(),
        bytes: merged().map(|file| file.size).sum(),
        files,
    }
}
