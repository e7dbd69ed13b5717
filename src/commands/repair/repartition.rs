//! `repair --repartition`: moves all rows that beekeep has placed to where another zone or time field puts them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::options::RepairOptions;
use super::rewrite::{Restaged, dropped, lacking_in_kafka, or_nothing_replaced, refuse_lost_fields};
use super::stored_rows::{Refiled, for_stored_rows};
use crate::commands::common::definition::wanted_partitioning;
use crate::commands::common::selection::distinct;
use crate::control::Control;
use crate::decode::Refiling;
use crate::error::{Error, Result};
use crate::model::{Definition, OnMissingTime, Partitioning, Provenance};
use crate::partition::{Partitioner, is_fallback, period_to_complete};
use crate::pipeline::Loader;
use crate::pipeline::data_files::{DataReader, RewriteReader, StoredRows};
use crate::pipeline::replacing::{grace, replace};
use crate::report::{Report, counted};
use crate::table::{ClaimScope, Commit, DataFile, HeldClaim, Ledger, Rewrite, Table};
use crate::time_formats::{either_format, swaps_day_and_month};

/// For an error after which no repartition can work.
const LOAD_ANEW: &str = "load the records again into a new --table";

struct Repartition {
    /// With the new partitioning.
    definition: Definition,
    files: Vec<DataFile>,
    /// Where their records came from.
    provenance: Vec<Provenance>,
    /// Why not all of those can be read from Kafka, if so.
    not_in_kafka: Option<String>,
    for_stored_rows: Result<(Partitioning, Option<Refiling>), String>,
}

pub fn repartition(table: &mut Table, options: &RepairOptions, control: &Control) -> Result<Report> {
    grace(table, options.loader.replace)?;
    // Loads would go on placing rows by the old rule, so none may run meanwhile.
    let (plan, carried) = options.change.claiming(table, ClaimScope::Table, |table, claim| {
        options.change.recover(table)?;
        let mut ledger = table.ledger()?;
        let mut plan = Repartition::new(table, &ledger, options)?;
        let Some(claim) = claim else { return Ok((plan, 0)) };
        let rewrite = plan.stage(table, claim, &ledger, options, control)?;
        Ok((plan, or_nothing_replaced(replace(table, claim, &mut ledger, rewrite, &options.pipeline)?)?))
    })?;
    if carried > 0 {
        control.events.warn(format!("{} of others stayed in the same partitions", counted(carried as u64, "file")));
    }
    let (name, rows, from_kafka) = (&table.context.name, plan.rows(), plan.not_in_kafka.is_none());
    let (verb, source) =
        (options.change.verb("placed", "would place"), if from_kafka { "Kafka" } else { "the table's files" });
    let text = format!("{name}: {verb} {} anew, read from {source}\n", counted(rows, "row"));
    Ok(options.change.report(name, text, json!({ "rows": rows, "from_kafka": from_kafka })))
}

impl Repartition {
    fn new(table: &mut Table, ledger: &Ledger, options: &RepairOptions) -> Result<Self> {
        let (found, old) = (table.catalog_table()?, table.current_definition()?);
        let mut partitioning =
            wanted_partitioning(table, found.as_ref(), &options.definition, &options.pipeline.decoding)?;
        partitioning.time_format = with_stated_format(old.partitioning.time_format.as_deref(), options);
        if partitioning.key_columns() != old.partitioning.key_columns() {
            return Err(Error::usage(format!("the partition keys of {} cannot get other names", table.context.name))
                .next("keep their names in --partition-by, or load into a new --table"));
        }
        Partitioner::new(&partitioning)?;
        let mut placed = Vec::from_iter(ledger.by_partition().into_values().flatten());
        placed.retain(|(_, file)| ledger.written_with(file).is_some());
        refuse_gaps(table, &placed)?;
        refuse_merged(ledger, &placed)?;
        let mut provenance = Provenance::joined(placed.iter().flat_map(|(commit, _)| &commit.append.provenance));
        provenance.iter_mut().for_each(|it| it.time_format = with_stated_format(it.time_format.as_deref(), options));
        let provenance = Provenance::joined(&provenance);
        let not_in_kafka = match placed.iter().find(|(commit, _)| !commit.is_repeatable()) {
            Some((_, file)) => Some(format!("the log has no Kafka offsets for {}", file.name)),
            None => lacking_in_kafka(table, &provenance, options)?.map(|it| format!("Kafka no longer has {it}")),
        };
        let plan = Self {
            provenance,
            not_in_kafka,
            for_stored_rows: for_stored_rows(&old, &partitioning),
            files: placed.into_iter().map(|(_, file)| file.clone()).collect(),
            definition: Definition { partitioning, ..old },
        };
        plan.check_has_source(table).map(|()| plan)
    }

    fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.rows).sum()
    }

    fn check_has_source(&self, table: &Table) -> Result<()> {
        let (Some(not_in_kafka), Err(not_stored)) = (&self.not_in_kafka, &self.for_stored_rows) else { return Ok(()) };
        let problem = format!("the rows of {} cannot be placed anew", table.context.name);
        Err(Error::failed(format!("{problem}: {not_in_kafka}, and {not_stored}")).next(LOAD_ANEW))
    }

    fn stage(
        &mut self,
        table: &Table,
        claim: &HeldClaim,
        ledger: &Ledger,
        options: &RepairOptions,
        control: &Control,
    ) -> Result<Rewrite> {
        let mut loader = Loader::restaging(&options.loader, &options.pipeline, control.clone());
        let (mut restaged, started) = (Restaged::default(), table.context.ambient.now());
        if self.not_in_kafka.is_none() {
            refuse_lost_fields(table, ledger, &self.definition, &self.files, options)?;
            restaged = Restaged::from_kafka(table, claim, options, &mut loader, &self.definition, &self.provenance)?;
            self.not_in_kafka = restaged.shortfall(restaged.rows, self.rows()).map(|it| format!("in Kafka, {it}"));
            self.check_has_source(table)?;
        }
        if let (Some(reason), Ok(placing)) = (&self.not_in_kafka, &self.for_stored_rows) {
            control.events.notice(format!("reading the table's own files, since {reason}"));
            restaged = self.stage_stored_rows(table, claim, ledger, &mut loader, placing)?;
            self.provenance.clear();
        }
        check_defaulted(&restaged, options, control)?;
        let mut partitions = BTreeMap::new();
        let new = restaged.files.iter().map(|file| (&file.partition, None));
        for (name, removed) in new.chain(self.files.iter().map(|file| (&file.partition, Some(file.name.clone())))) {
            let untouched = || (period_to_complete(&self.definition.partitioning, name), BTreeSet::new());
            partitions.entry(name.clone()).or_insert_with(untouched).1.extend(removed);
        }
        Ok(Rewrite {
            definition: self.definition.clone(),
            definition_version: table.snapshot().definition_version(),
            partitions,
            files: vec![(restaged.files, self.provenance.clone())],
            merged_from: BTreeMap::new(),
            summaries: restaged.summaries,
            is_repartition: true,
            grace: grace(table, options.loader.replace)?,
            started,
        })
    }

    fn stage_stored_rows(
        &self,
        table: &Table,
        claim: &HeldClaim,
        ledger: &Ledger,
        loader: &mut Loader,
        (partitioning, refiling): &(Partitioning, Option<Refiling>),
    ) -> Result<Restaged> {
        let folders = table.hive().folders(&distinct(self.files.iter().map(|it| &it.partition)))?;
        let reader = DataReader::new(table.context.storage.as_ref(), &self.definition, loader.pipeline);
        let files = self.files.iter().map(|file| {
            (folders.of(&file.partition), file, reader.within(folders.registered.get(&file.partition), file.format))
        });
        let whole = RewriteReader::new(reader.until(&table.context.stop), &self.definition, ledger);
        let mut source = Refiled(StoredRows::whole(whole, &partitioning.keys, files.collect()), refiling.as_ref());
        let definition =
            Definition { partitioning: partitioning.clone(), kafka_columns: false, ..self.definition.clone() };
        loader.on_missing_time = OnMissingTime::Epoch;
        let verify = |error: Error| {
            error.next(format!("{} says how to repair the table's files", table.context.command("verify --deep")))
        };
        let staged = loader.stage_as(table, claim, &definition, &mut source);
        let mut restaged = Restaged::default();
        restaged.add(staged.map_err(|error| if error.next_step().is_none() { verify(error) } else { error })?)?;
        self.refuse_lost_times(table, &restaged)?;
        match restaged.shortfall(restaged.rows, self.rows()) {
            Some(shortfall) => Err(verify(Error::failed(format!("nothing was replaced: {shortfall}")))),
            None => Ok(restaged),
        }
    }

    /// Where the time field has a key's name, a row may have its time in the name of its partition alone.
    fn refuse_lost_times(&self, table: &Table, restaged: &Restaged) -> Result<()> {
        let partitioning = &self.definition.partitioning;
        let untimed = self.files.iter().filter(|file| is_fallback(partitioning, &file.partition));
        let lost = restaged.defaulted_time.saturating_sub(untimed.map(|file| file.rows).sum());
        if lost == 0 || partitioning.time_column_beside_key().is_none() {
            return Ok(());
        }
        let (name, rows) = (&table.context.name, counted(lost, "row"));
        Err(Error::failed(format!("nothing was replaced: only the partitions of {name} hold the time of {rows}"))
            .next(LOAD_ANEW))
    }
}

/// From Kafka, rows that a person has dropped or overwritten would come back.
fn refuse_gaps(table: &Table, files: &[(&Commit, &DataFile)]) -> Result<()> {
    let names = distinct(files.iter().map(|(_, file)| &file.partition));
    let folders = table.hive().folders(&names)?;
    let listings = folders.list(&table.context, &names)?;
    let is_gone = |file: &&DataFile| !listings[&file.partition].files.contains_key(&file.name);
    let lost = files.iter().map(|(_, file)| *file).filter(is_gone).map(|file| &file.partition);
    let pending = table.snapshot().pending_partitions();
    let mut gaps = lost.filter(|name| !pending.contains(*name)).chain(dropped(table, &folders, &names)?);
    let Some(name) = gaps.next() else { return Ok(()) };
    let (verify, forget) = (table.context.command("verify"), table.context.command("repair --forget-lost"));
    Err(Error::failed(format!("partition {name} of {} was dropped, or has lost files", table.context.name))
        .next(format!("bring its rows back as {verify} says; or delete what is left of them, and run {forget}")))
}

/// A new pattern is tried before the `earlier` format, which still reads the other rows, unless it corrects that one.
fn with_stated_format(earlier: Option<&str>, options: &RepairOptions) -> Option<String> {
    let Some(stated) = options.definition.time_format.as_deref() else { return earlier.map(String::from) };
    let earlier = earlier.unwrap_or("auto");
    let replaces = stated.eq_ignore_ascii_case("auto") || swaps_day_and_month(stated, earlier);
    Some(if replaces { stated.into() } else { either_format(stated, earlier) })
}

/// A mistyped time field would send every row to 1970.
fn check_defaulted(restaged: &Restaged, options: &RepairOptions, control: &Control) -> Result<()> {
    let (Some(first), Restaged { rows, defaulted_time, .. }) = (&restaged.first_defaulted, restaged) else {
        return Ok(());
    };
    let problem = format!("{defaulted_time} of {rows} rows have no time; the first is {first}");
    if defaulted_time == rows || !options.max_defaulted.allows(*defaulted_time, *rows) {
        return Err(Error::usage(format!("nothing was replaced: {problem}"))
            .next("check --time-field and --time-format; if only some lack a time, raise --max-defaulted"));
    }
    control.events.warn(problem);
    Ok(())
}

/// Files that `compact --foreign` made have our names, but rows that others have placed.
fn refuse_merged(ledger: &Ledger, placed: &[(&Commit, &DataFile)]) -> Result<()> {
    let merged = ledger.replaced.iter().filter(|file| ledger.written_with(file).is_none());
    let merged = BTreeSet::from_iter(merged.map(|file| &file.partition));
    let mut partitions = placed.iter().filter(|(commit, _)| !commit.is_repeatable()).map(|(_, file)| &file.partition);
    let Some(name) = partitions.find(|name| merged.contains(name)) else { return Ok(()) };
    Err(Error::failed(format!("{name} holds merged rows of others, which would move too")).next(LOAD_ANEW))
}
