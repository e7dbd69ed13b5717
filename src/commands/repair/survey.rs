//! Goes through the Hive partitions that the metastore has, and then through those that only storage or the log has.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::adopt::{Placed, adopt};
use super::align::{Aligner, Target};
use super::discover::discover;
use super::options::RepairOptions;
use super::outcome::Outcome;
use crate::catalog::{CatalogPartition, TableLayout};
use crate::commands::common::locate::registered_layout;
use crate::commands::common::selection::selection;
use crate::error::{Error, Result};
use crate::model::{Column, Location, PartitionName};
use crate::partition::{Selection, name_of};
use crate::report::Report;
use crate::table::{Table, hive};

/// Bounds the memory that listings and statistics take.
const PARTITIONS_AT_A_TIME: usize = 1000;

/// Makes the partitions that `partition` picks, and their statistics, match the files.
pub fn match_files(table: &mut Table, partition: Option<&str>, options: &RepairOptions) -> Result<Report> {
    let (name, layout, dry_run) =
        (table.context.name.clone(), registered_layout(&table.context)?, options.change.dry_run);
    let keys = &match (&layout, &table.context.catalog, table.definition()) {
        (Some(layout), ..) => layout.partition_keys.clone(),
        (None, Some(_), Err(_)) => {
            return Err(Error::usage(format!("the metastore has no table {name}"))
                .next("check --table; for one that beekeep loaded and that was dropped, add its --warehouse"));
        }
        (None, _, definition) => definition?.partitioning.key_columns(),
    };
    let selection = &selection("--partition", partition, keys)?;
    let (survey, mut outcome) = (Survey { options, layout, keys, selection }, Outcome::new(dry_run));
    if options.forget_lost {
        outcome.forgotten = table.forget_lost(|name| selection.has(name), dry_run)?;
    }
    let partitions = survey.run(table, &mut outcome)?;
    if partitions.is_empty() && !selection.is_all() {
        table.context.events.warn(format!("--partition picks no partition of {name}"));
    }
    if options.adopt && !adopt(table, &partitions, &options.pipeline, options.change, &mut outcome)? && !dry_run {
        // The log cannot count a partition in which files were left.
        survey.run(table, &mut Outcome::new(false))?;
    }
    if table.snapshot().definition().is_some() && !dry_run {
        hive::note_drops(table)?;
        // What the survey has registered, or has struck from the log, may have kept a partition from coming home.
        if options.forget_lost || !outcome.added.is_empty() {
            table.sweep()?;
        }
    }
    Ok(outcome.report(&name))
}

struct Survey<'a> {
    options: &'a RepairOptions,
    /// None without a metastore that has the table.
    layout: Option<TableLayout>,
    keys: &'a [Column],
    selection: &'a Selection,
}

impl Survey<'_> {
    /// Gives the selected Hive partitions.
    fn run(&self, table: &mut Table, outcome: &mut Outcome) -> Result<Placed> {
        let catalog = table.context.catalog.clone().filter(|_| self.layout.is_some());
        let all = catalog.as_ref().filter(|_| self.selection.is_all()).map(|it| it.all_partitions(&table.context.name));
        let by_name = |all: Vec<CatalogPartition>| BTreeMap::from_iter(all.into_iter().map(|it| (it.name.clone(), it)));
        let mut all = all.transpose()?.flatten().map(by_name);
        let registered = match &all {
            Some(all) => Some(Vec::from_iter(all.keys().cloned())),
            None => catalog.as_ref().map(|catalog| catalog.partition_names(&table.context.name)).transpose()?,
        };
        let (selected, others): (Vec<_>, Vec<_>) =
            registered.into_iter().flatten().partition(|it| self.selection.has(it));
        self.refuse_absent_disk(table, &selected)?;
        let pattern = self.layout.as_ref().map(|layout| &layout.pattern);
        let mut aligner = Aligner::new(self.options, pattern);
        let (mut placed, mut unmarked) = (Placed::new(), Vec::new());
        for names in selected.chunks(PARTITIONS_AT_A_TIME) {
            let fetched = all.as_mut().map(|all| names.iter().filter_map(|name| all.remove(name)).collect());
            let hive = table.hive();
            let folders = fetched.map_or_else(|| hive.folders(names), |fetched| hive.folders_given(names, fetched))?;
            unmarked.extend(table.hive().unmarked(names, &folders)?);
            let targets = folders.registered.iter().map(|(name, stated)| Target {
                name: name.clone(),
                location: folders.of(name),
                stated: Some(stated),
                is_misplaced: folders.is_misplaced(name),
            });
            let targets: Vec<_> = targets.collect();
            placed.extend(targets.iter().map(|target| (target.name.clone(), target.location.clone())));
            aligner.align(table, targets, outcome)?;
        }
        let new = self.unregistered(table, &placed, &others, outcome)?;
        let (names, has_metastore) = (Vec::from_iter(new.keys().cloned()), table.context.catalog.is_some());
        unmarked.extend(table.hive().unmarked(&names, &table.hive().folders_given(&names, Vec::new())?)?);
        for names in names.chunks(PARTITIONS_AT_A_TIME).filter(|_| has_metastore) {
            let target = |name: &PartitionName| Target {
                name: name.clone(),
                location: new[name].clone(),
                stated: None,
                is_misplaced: false,
            };
            aligner.align(table, names.iter().map(target).collect(), outcome)?;
        }
        if !outcome.dry_run {
            table.hive().mark(&unmarked)?;
            let is_stale = pattern.and_then(|it| it.spark_statistics.size).is_some_and(|size| size != aligner.size);
            if let Some(catalog) = catalog.filter(|_| others.is_empty() && is_stale) {
                catalog.remove_spark_statistics(&table.context.name)?;
            }
        }
        placed.extend(new);
        Ok(placed)
    }

    /// On another machine than the table's, every local folder would seem to be gone.
    fn refuse_absent_disk(&self, table: &Table, registered: &[PartitionName]) -> Result<()> {
        let (location, name) = (&table.context.location, &table.context.name);
        let is_in_doubt = location.scheme() == "file" && !registered.is_empty() && !self.options.drop_missing;
        if is_in_doubt && table.context.storage.list(location)?.is_none() {
            return Err(Error::failed(format!("{location}, the folder of {name}, is not on this machine"))
                .next("run this where the table's disk is; if the folder was deleted, add --drop-missing"));
        }
        Ok(())
    }

    /// The selected Hive partitions that the metastore lacks.
    fn unregistered(
        &self,
        table: &Table,
        placed: &Placed,
        others: &[PartitionName],
        outcome: &mut Outcome,
    ) -> Result<Placed> {
        let state = table.snapshot();
        let registered: HashMap<_, _> =
            placed.iter().map(|(name, at)| (name_of(self.keys, &name.values()), at)).collect();
        let mut taken: HashSet<_> = placed.values().map(|folder| folder.path().to_owned()).collect();
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for root in std::iter::once(table.context.location.clone()).chain(table.hive().forgotten_generations()?) {
            let is_taken = |folder: &Location| taken.contains(folder.path());
            for (name, folders) in discover(table, root, self.keys, self.selection, &is_taken, outcome)? {
                found.entry(name).or_default().extend(folders);
            }
        }
        // A rewritten one's default folder holds only what it has left behind, and an expired one's what is to go.
        found.retain(|name, _| !state.is_moved(name) && !state.has_trash_in_place(name));
        for names in others.chunks(PARTITIONS_AT_A_TIME).filter(|_| !found.is_empty()) {
            taken.extend(table.hive().folders(names)?.registered.values().map(|it| it.location.path().into()));
        }
        let mut new = Placed::new();
        for (name, mut folders) in found {
            folders.retain(|folder| !taken.contains(folder.path()));
            if folders.len() > 1 || registered.contains_key(&name) {
                folders = with_files(table, folders)?;
            }
            let problem = match (registered.get(&name), folders.as_slice()) {
                (Some(location), _) => format!("partition {name} is registered at {location}"),
                (None, [folder])
                    if table.context.catalog.is_some() || *folder == table.hive().default_folder(&name) =>
                {
                    new.insert(name, folder.clone());
                    continue;
                }
                (None, [_]) => format!("without a metastore, the folder of partition {name} must have just that name"),
                (None, _) => format!("{} folders stand for partition {name}", folders.len()),
            };
            folders.into_iter().for_each(|folder| outcome.skip(folder, &problem));
        }
        let moved = state.partitions().filter(|it| it.is_moved && it.ours.totals.files + it.foreign.totals.files > 0);
        let mut moved = Vec::from_iter(moved.map(|it| it.name.clone()));
        moved.retain(|name| self.selection.has(name) && !placed.contains_key(name));
        let folders = table.hive().folders_given(&moved, Vec::new())?;
        new.extend(moved.into_iter().map(|name| (name.clone(), folders.of(&name))));
        Ok(new)
    }
}

fn with_files(table: &Table, folders: Vec<Location>) -> Result<Vec<Location>> {
    let kept = |folder| Ok((!table.context.list(&folder)?.files.is_empty()).then_some(folder));
    folders.into_iter().filter_map(|folder| kept(folder).transpose()).collect()
}
