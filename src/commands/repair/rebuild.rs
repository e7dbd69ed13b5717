//! `repair --rebuild`: writes Hive partitions anew from Kafka.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use super::options::RepairOptions;
use super::rewrite::{Restaged, dropped, lacking_in_kafka, or_nothing_replaced, refuse_lost_fields};
use crate::commands::common::definition::wanted_definition;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{PartitionName, Provenance};
use crate::partition::Selection;
use crate::pipeline::Loader;
use crate::pipeline::replacing::{grace, replace};
use crate::report::{Report, counted};
use crate::table::hive::Folders;
use crate::table::{ClaimScope, Commit, DataFile, HeldClaim, Ledger, Rewrite, Table};

#[derive(Serialize)]
struct PartitionRebuild {
    partition: PartitionName,
    rows: u64,
    /// The names of the files whose rows came from Kafka.
    replaced: Vec<String>,
    #[serde(skip)]
    provenance: Vec<Provenance>,
}

impl PartitionRebuild {
    fn new(partition: &PartitionName, files: &[(&Commit, &DataFile)]) -> Self {
        let repeatable = || files.iter().filter(|(commit, _)| commit.is_repeatable());
        Self {
            partition: partition.clone(),
            rows: repeatable().map(|(_, file)| file.rows).sum(),
            replaced: repeatable().map(|(_, file)| file.name.clone()).collect(),
            provenance: Provenance::joined(repeatable().flat_map(|(commit, _)| &commit.append.provenance)),
        }
    }
}

pub fn rebuild(table: &mut Table, selection: &Selection, options: &RepairOptions, control: &Control) -> Result<Report> {
    grace(table, options.loader.replace)?;
    let mut ledger = table.ledger()?;
    let plans = plans(table, &ledger, selection)?;
    // Refuses a zone or a time field that is not the table's.
    wanted_definition(table, None, &options.definition, &options.pipeline, || Ok(Vec::new()))?;
    let provenance = provenance(table, &plans, options)?;
    let (definition, files) = (table.current_definition()?, ledger.by_partition());
    let replaced = plans.iter().flat_map(|plan| &files[&plan.partition]).filter(|(commit, _)| commit.is_repeatable());
    let replaced = Vec::from_iter(replaced.map(|(_, file)| (*file).clone()));
    refuse_lost_fields(table, &ledger, &definition, &replaced, options)?;
    let carried = options.change.claiming(table, ClaimScope::Shared, |table, claim| {
        let Some(claim) = claim else { return Ok(None) };
        let rewrite = stage(table, claim, &plans, provenance, options, control)?;
        or_nothing_replaced(replace(table, claim, &mut ledger, rewrite, &options.pipeline)?).map(Some)
    })?;
    let (name, verb) = (&table.context.name, options.change.verb("rebuilt", "would rebuild"));
    let line = |plan: &PartitionRebuild| {
        let (rows, replaced) = (counted(plan.rows, "row"), counted(plan.replaced.len() as u64, "file"));
        format!("{name}: {verb} {} with {rows} from Kafka, in place of {replaced}\n", plan.partition.described())
    };
    let kept = carried.filter(|files| *files > 0).map(|files| counted(files as u64, "other file"));
    let text = plans.iter().map(line).chain(kept.map(|files| format!("{name}: kept {files}\n"))).collect();
    Ok(options.change.report(name, text, json!({ "rebuilt": plans, "carried": carried })))
}

fn plans(table: &Table, ledger: &Ledger, selection: &Selection) -> Result<Vec<PartitionRebuild>> {
    let mut selected = ledger.by_partition();
    selected.retain(|name, _| selection.has(name));
    let names = Vec::from_iter(selected.keys().copied().cloned());
    let folders = table.hive().folders(&names)?;
    // To name just one is to ask for it back.
    for name in dropped(table, &folders, &names)?.into_iter().filter(|_| names.len() > 1) {
        table.context.events.warn(format!("partition {name} was dropped, and stays so"));
        selected.remove(name);
    }
    selected.iter().try_for_each(|(name, files)| refuse_overwritten(table, &folders, ledger, name, files))?;
    let (plans, others): (Vec<_>, Vec<_>) =
        selected.into_iter().map(|(name, files)| PartitionRebuild::new(name, &files)).partition(|it| it.rows > 0);
    let name = &table.context.name;
    for plan in &others {
        let problem = format!("no file in {} of {name} can be read again from Kafka", plan.partition.described());
        if plans.is_empty() {
            let forget = table.context.command("repair --forget-lost");
            let step = format!("if a file is lost, restore it or give it up with {forget}");
            return Err(Error::failed(problem).next(step));
        }
        table.context.events.warn(format!("{problem}, so it stays as it is"));
    }
    if plans.is_empty() {
        return Err(Error::usage(format!("beekeep has loaded no such partition of {name}"))
            .next(format!("{} lists those that it has", table.context.command("status"))));
    }
    Ok(plans)
}

/// After an INSERT OVERWRITE, the rows of the files that are gone may be in the one that has come.
fn refuse_overwritten(
    table: &Table,
    folders: &Folders,
    ledger: &Ledger,
    name: &PartitionName,
    files: &[(&Commit, &DataFile)],
) -> Result<()> {
    let mut others = table.context.list(&folders.of(name))?;
    let present = files.iter().filter(|(_, file)| others.files.remove(&file.name).is_some()).count();
    let replaced = ledger.replaced.iter().filter(|file| file.partition == *name && ledger.written_with(file).is_some());
    replaced.for_each(|file| _ = others.files.remove(&file.name));
    let are_known = ledger.snapshot().partition(name).is_some_and(|known| known.foreign.digest == others.digest());
    let is_in_doubt = present < files.len() && !are_known && !ledger.snapshot().pending_partitions().contains(name);
    let Some(other) = others.files.keys().next().filter(|_| is_in_doubt) else { return Ok(()) };
    let keep = table.context.command_on("repair --forget-lost --adopt --partition", name);
    Err(Error::failed(format!("{} has lost files and gained {other}, which may hold the same rows", folders.of(name)))
        .next(format!("if that has taken their place, run {keep}; else move it away until the rebuild is done")))
}

/// All that has to be read, if Kafka still has it.
fn provenance(table: &Table, plans: &[PartitionRebuild], options: &RepairOptions) -> Result<Vec<Provenance>> {
    let provenance = Provenance::joined(plans.iter().flat_map(|plan| &plan.provenance));
    let Some(lacking) = lacking_in_kafka(table, &provenance, options)? else { return Ok(provenance) };
    let forget = table.context.command("repair --forget-lost");
    Err(Error::failed(format!("Kafka no longer has {lacking}, so nothing of {} was rebuilt", table.context.name))
        .next(format!("name only later partitions; restore lost files from a backup, or give them up with {forget}")))
}

fn stage(
    table: &mut Table,
    claim: &HeldClaim,
    plans: &[PartitionRebuild],
    provenance: Vec<Provenance>,
    options: &RepairOptions,
    control: &Control,
) -> Result<Rewrite> {
    let mut loader = Loader::restaging(&options.loader, &options.pipeline, control.clone());
    let (definition, started) = (table.current_definition()?, table.context.ambient.now());
    loader.only = Some(plans.iter().map(|plan| plan.partition.clone()).collect());
    let restaged = Restaged::from_kafka(table, claim, options, &mut loader, &definition, &provenance)?;
    let mut staged = BTreeMap::new();
    for file in &restaged.files {
        staged.entry(&file.partition).or_insert((0, file.period)).0 += file.rows;
    }
    let mut partitions = BTreeMap::new();
    for plan in plans {
        let (rows, period) = staged.get(&plan.partition).copied().unwrap_or_default();
        if let Some(shortfall) = restaged.shortfall(rows, plan.rows) {
            let (name, partition) = (&table.context.name, plan.partition.described());
            return Err(Error::failed(format!("nothing of {name} was rebuilt: in {partition}, {shortfall}"))
                .next("if a column has become too narrow for them, widen it and run this again"));
        }
        partitions.insert(plan.partition.clone(), (period, plan.replaced.iter().cloned().collect()));
    }
    Ok(Rewrite {
        definition,
        definition_version: table.snapshot().definition_version(),
        partitions,
        files: vec![(restaged.files, provenance)],
        merged_from: BTreeMap::new(),
        summaries: restaged.summaries,
        is_repartition: false,
        grace: grace(table, options.loader.replace)?,
        started,
    })
}
