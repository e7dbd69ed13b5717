//! The `wait` command.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::locate::open_table;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Definition, Location, Millis, PartitionName, Period};
use crate::partition::{period_named, period_of_partition};
use crate::quoting::format_time;
use crate::report::{Report, counted};
use crate::table::{PartitionInfo, Snapshot, Table, Undated, hive};

pub const COMMAND: Command = Command::new(
    "wait",
    "Block until a period is complete",
    &[KAFKA, TABLE, "partition timeout allow-undated file location"],
    |settings, control, _| wait(settings, control).map(Some),
);

const LOOK_INTERVAL: Duration = Duration::from_millis(500);
/// While a person has to act, and each look asks the metastore.
const SLOW_LOOK_INTERVAL: Duration = Duration::from_secs(5);

/// Why a period is not complete.
struct Obstacle {
    reason: String,
    /// What a person has to do. None if loads will get past it.
    step: Option<String>,
}

/// Blocks until the period of `partition` is loaded whole, whether or not it has rows.
pub fn wait(settings: &Settings, control: &Control) -> Result<Report> {
    let (began, values) = (Instant::now(), &settings.values);
    let Some(name) = &values.partition else {
        return Err(Error::usage("wait needs --partition").next("name one, as in --partition partitiondate=2014-01-10"));
    };
    let mut table = open_table(&settings.table(), control)?;
    if values.timeout.is_none() {
        // With no end in sight, a mistyped table must not be waited for.
        table.definition()?;
    }
    let (context, mut has_warned) = (table.context.clone(), false);
    let undated = loop {
        let period = table.snapshot().definition().map(|it| period_of(&table, it, name)).transpose()?;
        let obstacle = match period {
            Some(period) => obstacle(&mut table, period, values.allow_undated)?,
            None => Some(Obstacle { reason: format!("nothing has been loaded at {}", context.location), step: None }),
        };
        let Some(Obstacle { reason, step }) = obstacle else {
            break period.map_or(0, |period| table.snapshot().undated().near(period));
        };
        let left = values.timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(began.elapsed()));
        if let Some(step) = step.as_ref().filter(|_| !left.is_zero() && !std::mem::replace(&mut has_warned, true)) {
            control.events.warn(format!("no load will complete {name}: {reason}; {step}"));
        }
        if left.is_zero() || !control.sleep(left.min(if has_warned { SLOW_LOOK_INTERVAL } else { LOOK_INTERVAL })) {
            let step = step.unwrap_or_else(|| format!("{} shows how far each source is", context.command("status")));
            return Err(Error::unavailable(format!("{name} of {} is not complete: {reason}", context.name)).next(step));
        }
        table.refresh()?;
    };
    let doubt = if undated > 0 { format!(", but for {}", undated_rows(undated)) } else { String::new() };
    let text = format!("{}: {name} is complete{doubt}\n", context.name);
    Ok(Report::about(&context.name, text, json!({ "partition": name, "complete": true, "undated_rows": undated })))
}

fn period_of(table: &Table, definition: &Definition, name: &str) -> Result<Period> {
    period_named(&definition.partitioning, name).ok_or_else(|| {
        let keys = Vec::from_iter(definition.partitioning.keys.iter().map(ToString::to_string)).join(",");
        Error::usage(format!("`{name}` is no period of {}, which is partitioned by '{keys}'", table.context.name))
            .next("name a partition as its folder is named, such as partitiondate=2014-01-10")
    })
}

fn undated_rows(rows: u64) -> String {
    format!("up to {} with no readable time, under 1970-01-01", counted(rows, "row"))
}

fn obstacle(table: &mut Table, period: Period, allows_undated: bool) -> Result<Option<Obstacle>> {
    let undated = table.snapshot().undated();
    if let Some(reason) = why_unread(table.snapshot(), period, &undated) {
        return Ok(Some(Obstacle { reason, step: None }));
    }
    if let Some(lacking) = taken_away(table, period)? {
        return Ok(Some(lacking));
    }
    let place = if table.snapshot().is_in_metastore() { "" } else { " --in-place" };
    let repartition = table.context.command(&format!("repair --repartition{place} --time-format PATTERN"));
    Ok((undated.hold_back(period) && !allows_undated).then(|| Obstacle {
        reason: format!("it lacks {}", undated_rows(undated.near(period))),
        step: Some(format!("file them with {repartition}, or do without them with --allow-undated")),
    }))
}

fn why_unread(state: Snapshot, period: Period, undated: &Undated) -> Option<String> {
    let within = || state.partitions().filter(|it| it.period.is_some_and(|own| period.contains(own)));
    let pending = state.pending_partitions();
    let is_withheld = |it: PartitionInfo| it.is_dropped || it.period.is_some_and(|own| undated.hold_back(own));
    let is_open = within().any(|it| pending.contains(it.name) || !(it.is_sealed || is_withheld(it)));
    // A period that was complete stays so, whatever is passed over later.
    if !is_open && within().any(|partition| partition.period == Some(period) && partition.was_sealed) {
        return None;
    }
    match state.complete_period() {
        None | Some(Period { start: Millis::MAX, .. }) => Some("not every source has been read yet".into()),
        Some(complete) if complete.start > period.start => Some(format!(
            "loading began within or after it, at {}; `load --backfill` fills the gap",
            format_time(complete.start)
        )),
        Some(complete) if complete.end < period.end => {
            Some(format!("the table is complete only up to {}", format_time(complete.end)))
        }
        Some(_) => is_open.then(|| "its last rows are not yet published".into()),
    }
}

/// For a period that has been loaded: what has since been expired, dropped, deleted or forgotten.
fn taken_away(table: &mut Table, period: Period) -> Result<Option<Obstacle>> {
    let lacking = |reason, step| Ok(Some(Obstacle { reason, step: Some(step) }));
    if table.context.catalog.is_some() {
        table.catalog_table()?;
    }
    let partitioning = table.definition()?.partitioning.clone();
    let is_within = |name: &PartitionName| {
        period_of_partition(&partitioning, name).is_some_and(|own| own.start < period.end && period.start < own.end)
    };
    let state = table.snapshot();
    let expired = state.expired_partitions().into_iter().chain(state.trashed_partitions()).find(|name| is_within(name));
    if let Some(name) = expired {
        let step = match table.snapshot().is_restorable(name) {
            true => format!("bring it back with {}", table.context.command_on("restore --partition", name)),
            false => "load its records again".into(),
        };
        return lacking(format!("{name} was expired"), step);
    }
    if let Some(name) = table.hive().dropped_partitions()?.into_iter().find(is_within) {
        // Others watch its marker. This user may not be allowed to take that away.
        let _ = hive::note_drops(table);
        let repair = table.context.command("repair");
        return lacking(format!("{name} was dropped"), format!("register it again with {repair}"));
    }
    let names = Vec::from_iter(table.snapshot().partition_names().filter(|name| is_within(name)).cloned());
    // Only the metastore knows where the partitions of its tables are.
    if table.context.catalog.is_some() || !table.snapshot().is_in_metastore() {
        for (name, live) in table.live_files(&names)? {
            if table.snapshot().partition(&name).is_none_or(|known| live.sizes.len() as u64 >= known.ours.totals.files)
            {
                continue;
            }
            // Another job may have merged its files into fewer.
            let ledger = table.ledger()?;
            let logged =
                BTreeSet::from_iter(ledger.data_files().chain(&ledger.replaced).map(|file| (&file.name, &file.size)));
            if live.sizes.iter().all(|file| logged.contains(&file)) {
                let verify = table.context.command("verify");
                return lacking(format!("{name} has lost files"), format!("{verify} says what to do"));
            }
        }
    }
    match forgotten(table, &is_within)? {
        Some(file) => lacking(
            format!("nothing is known of its rows from before the reset, such as those in {file}"),
            format!("vouch for them with {}", table.context.command("repair --adopt")),
        ),
        None => Ok(None),
    }
}

/// A file of the period from before a reset, in a Hive partition that has had no row since.
fn forgotten(table: &Table, is_within: &dyn Fn(&PartitionName) -> bool) -> Result<Option<Location>> {
    if table.snapshot().reset_at() == 0 {
        return Ok(None);
    }
    let mut names = match &table.context.catalog {
        Some(catalog) => catalog.partition_names(&table.context.name)?,
        None => table.hive().partitions_on_storage()?,
    };
    names.retain(|name| is_within(name) && !table.snapshot().has_partition(name));
    let folders = table.hive().folders(&names)?;
    table.context.last_data_file(names.iter().map(|name| folders.of(name)).collect())
}
