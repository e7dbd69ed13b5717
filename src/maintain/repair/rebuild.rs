//! `repair --rebuild`: writes Hive partitions anew from Kafka, one after another.

use serde::Serialize;
use serde_json::json;

use super::rewrite::{self, Restaged, grace, lacking_in_kafka};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::log::{Commit, DataFile, Ledger, Scope};
use crate::model::{HivePartitionName, Provenance};
use crate::partition::Selection;
use crate::pipeline::{Loader, counted, holding_claim, wanted_definition};
use crate::report::Report;
use crate::table::{HeldClaim, Rewrite, Table};

#[derive(Serialize)]
struct Plan {
    partition: HivePartitionName,
    rows: u64,
    /// The names of the files whose rows came from Kafka.
    replaced: Vec<String>,
    /// How many other files stay.
    carried: usize,
    #[serde(skip)]
    provenance: Vec<Provenance>,
}

impl Plan {
    fn new(partition: &HivePartitionName, files: &[(&Commit, &DataFile)]) -> Self {
        let repeatable = || files.iter().filter(|(commit, _)| commit.is_repeatable());
        Self {
            partition: partition.clone(),
            rows: repeatable().map(|(_, file)| file.rows).sum(),
            replaced: repeatable().map(|(_, file)| file.name.clone()).collect(),
            carried: files.len() - repeatable().count(),
            provenance: Provenance::joined(repeatable().flat_map(|(commit, _)| &commit.append.provenance)),
        }
    }

    fn what(&self) -> String {
        if self.partition.as_str().is_empty() { "the table".into() } else { format!("partition {}", self.partition) }
    }
}

pub fn rebuild(table: &mut Table, selection: &Selection, settings: &Settings, control: &Control) -> Result<Report> {
    grace(table, settings)?;
    let mut ledger = table.ledger()?;
    let mut plans = plans(table, &ledger, selection, settings)?;
    // Refuses a zone or a time field that is not the table's.
    wanted_definition(table, None, settings, || Ok(Vec::new()))?;
    let dry_run = settings.task.dry_run;
    if !dry_run {
        holding_claim(table, Scope::Shared, settings.batches.claim_timeout, |table, claim| {
            plans.iter_mut().try_for_each(|plan| rebuild_one(table, claim, &mut ledger, plan, settings, control))
        })?;
    }
    let line = |plan: &Plan| {
        let (verb, rows) = (if dry_run { "would rebuild" } else { "rebuilt" }, counted(plan.rows, "row"));
        let (replaced, carried) = (counted(plan.replaced.len() as u64, "file"), plan.carried);
        format!(
            "{}: {verb} {} with {rows} from Kafka, replacing {replaced} and keeping {carried}\n",
            table.site.name,
            plan.what()
        )
    };
    Ok(Report::about(
        &table.site.name,
        plans.iter().map(line).collect(),
        json!({ "rebuilt": plans, "dry_run": dry_run }),
    ))
}

/// Refuses all if one cannot be rebuilt.
fn plans(table: &Table, ledger: &Ledger, selection: &Selection, settings: &Settings) -> Result<Vec<Plan>> {
    let selected = ledger.by_partition().into_iter().filter(|(name, _)| selection.has(name));
    let (plans, others): (Vec<_>, Vec<_>) =
        selected.map(|(name, files)| Plan::new(name, &files)).partition(|it| it.rows > 0);
    let name = &table.site.name;
    for plan in &others {
        let problem = format!("no file in {} of {name} can be read again from Kafka", plan.what());
        if plans.is_empty() {
            let forget = table.site.command("repair --forget-lost");
            return Err(
                Error::failed(problem).next(format!("restore lost files from a backup, or give them up with {forget}"))
            );
        }
        table.site.events.warn(format!("{problem}, so it stays as it is"));
    }
    if plans.is_empty() {
        return Err(Error::usage(format!("beekeep has loaded no such partition of {name}"))
            .next(format!("{} lists those that it has", table.site.command("status"))));
    }
    let all = Provenance::joined(plans.iter().flat_map(|plan| &plan.provenance));
    match lacking_in_kafka(table, &all, settings)? {
        None => Ok(plans),
        Some(lacking) => Err(Error::failed(format!("Kafka no longer has {lacking}, so nothing of {name} was rebuilt"))
            .next(format!(
                "name only later partitions; restore lost files from a backup, or give them up with {}",
                table.site.command("repair --forget-lost")
            ))),
    }
}

fn rebuild_one(
    table: &mut Table,
    claim: &HeldClaim,
    ledger: &mut Ledger,
    plan: &mut Plan,
    settings: &Settings,
    control: &Control,
) -> Result<()> {
    let (definition, started) = (table.current_definition()?, table.site.ambient.now());
    let mut loader = Loader::new(settings, control.clone(), &table.site);
    (loader.only, loader.evolve) = (Some(plan.partition.clone()), Some(false));
    let restaged = Restaged::from_kafka(table, claim, &mut loader, &definition, &plan.provenance)?;
    if let Some(shortfall) = restaged.shortfall(plan.rows) {
        return Err(Error::failed(format!("{} of {} was left as it is: {shortfall}", plan.what(), table.site.name))
            .next("if a column has become too narrow for them, widen it and run this again"));
    }
    let period = restaged.files.first().and_then(|file| file.period);
    let rewrite = Rewrite {
        definition,
        definition_version: table.state().definition_version,
        partitions: [(plan.partition.clone(), (period, plan.replaced.iter().cloned().collect()))].into(),
        files: restaged.files,
        provenance: plan.provenance.clone(),
        summaries: restaged.summaries,
        is_repartition: false,
        grace: grace(table, settings)?,
        started,
    };
    plan.carried = rewrite::commit(table, claim, ledger, rewrite, settings)?;
    Ok(())
}
