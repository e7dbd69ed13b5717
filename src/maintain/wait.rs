//! The `wait` command.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Millis, Period, format_time};
use crate::partition::period_named;
use crate::report::Report;
use crate::table::Table;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

/// Blocks until the period of `partition` is loaded whole, whether or not it has rows.
pub fn wait(settings: &Settings, control: &Control) -> Result<Report> {
    let began = Instant::now();
    let Some(name) = &settings.task.partition else {
        return Err(Error::usage("wait needs --partition").next("name one, as in --partition partitiondate=2014-01-10"));
    };
    let mut table = super::open(settings, control)?;
    if settings.task.timeout.is_none() {
        // With no end in sight, a mistyped table must not be waited for.
        table.definition()?;
    }
    while let Some(reason) = why_incomplete(&table, name)? {
        let left = settings.task.timeout.map_or(LOOK_INTERVAL, |timeout| timeout.saturating_sub(began.elapsed()));
        if left.is_zero() || !control.sleep(left.min(LOOK_INTERVAL)) {
            return Err(Error::unavailable(format!("{name} of {} is not complete: {reason}", table.site.name))
                .next(format!("{} shows how far each source is", table.site.command("status"))));
        }
        table.refresh()?;
    }
    let text = format!("{}: {name} is complete\n", table.site.name);
    Ok(Report::about(&table.site.name, text, json!({ "partition": name, "complete": true })))
}

fn why_incomplete(table: &Table, name: &str) -> Result<Option<String>> {
    let state = table.state();
    let Some(definition) = &state.definition else {
        return Ok(Some(format!("nothing has been loaded at {}", table.site.location)));
    };
    let period = period_named(&definition.partitioning, name).ok_or_else(|| {
        let keys: Vec<_> = definition.partitioning.keys.iter().map(ToString::to_string).collect();
        Error::usage(format!(
            "`{name}` is no period of {}, which is partitioned by '{}'",
            table.site.name,
            keys.join(",")
        ))
        .next("name a partition as its folder is named, such as partitiondate=2014-01-10")
    })?;
    let within = || state.partitions.values().filter(|it| it.period.is_some_and(|own| period.contains(own)));
    let is_open = within().any(|partition| !partition.is_sealed());
    // A period that was complete stays so, whatever is passed over later.
    if !is_open && within().any(|partition| partition.period == Some(period)) {
        return Ok(None);
    }
    Ok(match state.positions.complete() {
        None | Some(Period { start: Millis::MAX, .. }) => Some("not every source has been read yet".into()),
        Some(complete) if complete.start > period.start => Some(format!(
            "loading began within or after it, at {}; `load --backfill` fills the gap",
            format_time(complete.start)
        )),
        Some(complete) if complete.end < period.end => {
            Some(format!("the table is complete only up to {}", format_time(complete.end)))
        }
        Some(_) => is_open.then(|| "its last rows are not yet published".into()),
    })
}
