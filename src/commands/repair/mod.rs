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

pub use adopt::adopt_within;
use options::RepairOptions;
use serde_json::json;

use super::command::{Command, FIELDS, KAFKA, MEMORY, NESTING, PLACING, RECORDS, TABLE};
use crate::commands::common::change::Change;
use crate::commands::common::definition::remember_exclusions;
use crate::commands::common::locate::locate_any;
use crate::commands::common::selection::selection;
use crate::config::Settings;
use crate::control::Control;
use crate::error::Result;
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
    let (values, job) = (&settings.values, settings.job());
    let context = TableContext { stop: control.stop.clone(), ..locate_any(&job.table, &control.events)? };
    let change @ Change { dry_run, claim_timeout } = Change::of(&job.load);
    let options = &RepairOptions {
        drop_missing: values.drop_missing,
        scan: values.scan,
        adopt: values.adopt,
        forget_lost: values.forget_lost,
        pipeline: job.pipeline,
        change,
        source: job.source,
        loader: job.loader,
        definition: job.definition,
        max_defaulted: job.load.max_defaulted,
    };
    if let Some(old) = values.moved_from.clone().map_or_else(|| Table::evident_move(&context), Ok)? {
        let carried = hive::relocate(&context, &old, claim_timeout, dry_run)?;
        let (files, partitions) = (counted(carried.files, "file"), counted(carried.partitions, "partition"));
        let what = format!("the log, {files} and {partitions} from {old} to {}", context.location);
        if dry_run {
            let fields = json!({ "moved_from": old, "files": carried.files, "partitions": carried.partitions });
            return Ok(change.report(&context.name, format!("{}: would carry {what}\n", context.name), fields));
        }
        control.events.notice(format!("carried {what}; the old files are yours to delete"));
    }
    let table = &mut Table::open(context)?;
    if values.moved_from == Some(None) && !dry_run {
        table.definition()?;
        table.settle_here()?;
    }
    if table.snapshot().definition().is_some() && !dry_run {
        table.register_again()?;
        table.recover()?;
        table.clean()?;
        remember_exclusions(table, &options.definition, &options.pipeline.decoding)?;
    }
    if let Some(text) = &values.rebuild {
        let selection = selection("--rebuild", Some(text), &table.definition()?.partitioning.key_columns())?;
        rebuild::rebuild(table, &selection, options, control)
    } else if values.rewrite {
        files::rewrite_files(table, options, control)
    } else if values.repartition {
        repartition::repartition(table, options, control)
    } else {
        survey::match_files(table, values.partition.as_deref(), options)
    }
}
