//! The `repair` command.

mod adopt;
mod align;
mod discover;
mod files;

mod measure;
mod options;
mod outcome;
mod rebuild;
mod repartition;
mod rewrite;
mod stored_rows;
mod survey;

use std::time::Duration;

use options::{RewriteOptions, SurveyOptions};
use outcome::Outcome;
use serde_json::json;

use super::command::{Command, FIELDS, KAFKA, MEMORY, NESTING, PLACING, RECORDS, TABLE};
use crate::commands::common::definition::remember_exclusions;
use crate::commands::common::locate::locate_any;
use crate::commands::common::selection::selection;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::HivePartitionName;
use crate::options::PipelineOptions;
use crate::pipeline::compaction::Left;
use crate::report::{Report, counted};
use crate::table::{Table, TableContext, hive};

pub const COMMAND: Command = Command::new(
    "repair",
    "Make any table's partitions and statistics match its files, or write partitions anew",
    &[
        KAFKA,
        TABLE,
        RECORDS,
        FIELDS,
        PLACING,
        MEMORY,
        NESTING,
        "partition dry-run drop-missing scan adopt forget-lost rebuild rewrite repartition moved-from in-place grace",
        "file location statistics-columns file-size claim-timeout max-defaulted threads max-new-partitions",
    ],
    |settings, control, _| repair(settings, control).map(Some),
);

/// Makes the metastore's partitions and statistics match the files, in any table. In one that beekeep has loaded it
/// first finishes what earlier runs left; with `rebuild` or `repartition` it then writes partitions anew instead.
pub fn repair(settings: &Settings, control: &Control) -> Result<Report> {
    let context = TableContext { stop: control.stop.clone(), ..locate_any(&settings.table(), &control.events)? };
    let (values, claim_timeout, dry_run) = (&settings.values, settings.values.claim_timeout, settings.values.dry_run);
    let rewriting = &RewriteOptions {
        source: settings.source(),
        pipeline: settings.pipeline(),
        loader: settings.loader(),
        definition: settings.definition(),
        max_defaulted: values.max_defaulted,
        claim_timeout,
        dry_run,
    };
    let options = &SurveyOptions {
        drop_missing: values.drop_missing,
        scan: values.scan,
        pipeline: settings.pipeline(),
        claim_timeout,
        dry_run,
    };
    if let Some(old) = values.moved_from.clone().map_or_else(|| Table::evident_move(&context), Ok)? {
        let carried = hive::relocate(&context, &old, claim_timeout, dry_run)?;
        let (files, partitions) = (counted(carried.files, "file"), counted(carried.partitions, "partition"));
        let what = format!("the log, {files} and {partitions} from {old} to {}", context.location);
        if dry_run {
            let fields =
                json!({ "moved_from": old, "files": carried.files, "partitions": carried.partitions, "dry_run": true });
            return Ok(Report::about(&context.name, format!("{}: would carry {what}\n", context.name), fields));
        }
        control.events.notice(format!("carried {what}; the old files are yours to delete"));
    }
    let mut table = Table::open(context)?;
    if values.moved_from == Some(None) && !dry_run {
        table.definition()?;
        table.settle_here()?;
    }
    if table.snapshot().definition().is_some() && !dry_run {
        table.register_again()?;
        table.recover()?;
        table.clean()?;
        remember_exclusions(&mut table, &rewriting.definition, &rewriting.pipeline.decoding)?;
    }
    if let Some(text) = &values.rebuild {
        let selection = selection("--rebuild", text, &table.definition()?.partitioning.key_columns())?;
        return rebuild::rebuild(&mut table, &selection, rewriting, control);
    }
    if values.rewrite {
        return files::rewrite_files(&mut table, rewriting, control);
    }
    if values.repartition {
        return repartition::repartition(&mut table, rewriting, control);
    }
    let layout =
        table.context.catalog.as_ref().map(|catalog| catalog.layout(&table.context.name)).transpose()?.flatten();
    let keys = match (&layout, &table.context.catalog, table.definition()) {
        (Some(layout), ..) => layout.partition_keys.clone(),
        (None, Some(_), Err(_)) => {
            return Err(Error::usage(format!("the metastore has no table {}", table.context.name))
                .next("check --table; for one that beekeep loaded and that was dropped, add its --warehouse"));
        }
        (None, _, definition) => definition?.partitioning.key_columns(),
    };
    let selection = selection("--partition", values.partition.as_deref().unwrap_or("all"), &keys)?;
    let survey = survey::Survey { options, layout: layout.as_ref(), keys: &keys, selection: &selection };
    let mut outcome = Outcome::new(dry_run);
    if values.forget_lost {
        outcome.forgotten = table.forget_lost(|name| selection.has(name), dry_run)?;
    }
    let partitions = survey.run(&mut table, &mut outcome)?;
    if partitions.is_empty() && !selection.is_all() {
        control.events.warn(format!("--partition picks no partition of {}", table.context.name));
    }
    if values.adopt
        && !adopt::adopt(&mut table, &partitions, &options.pipeline, claim_timeout, &mut outcome)?
        && !dry_run
    {
        // The log cannot count a partition in which files were left.
        survey.run(&mut table, &mut Outcome::new(false))?;
    }
    if table.snapshot().definition().is_some() && !dry_run {
        hive::note_drops(&mut table)?;
        // What the survey has registered, or has struck from the log, may have kept a partition from coming home.
        if values.forget_lost || !outcome.added.is_empty() {
            table.sweep()?;
        }
    }
    Ok(outcome.report(&table.context.name))
}

/// Takes the files of others in these Hive partitions into the log, as far as they fit the table.
pub fn adopt_within(
    table: &mut Table,
    names: &[HivePartitionName],
    pipeline: &PipelineOptions,
    claim_timeout: Duration,
    dry_run: bool,
) -> Result<Adoption> {
    let folders = table.hive().folders(names)?;
    let placed = names.iter().map(|name| (name.clone(), folders.of(name))).collect();
    let mut outcome = Outcome::new(dry_run);
    adopt::adopt(table, &placed, pipeline, claim_timeout, &mut outcome)?;
    Ok(Adoption { taken: outcome.adopted.len() as u64, left: outcome.skipped })
}

pub struct Adoption {
    pub taken: u64,
    pub left: Vec<Left>,
}
