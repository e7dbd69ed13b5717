//! The `seek` command.

use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::change::Change;
use crate::commands::common::input::open_topic;
use crate::commands::common::locate::open_table;
use crate::commands::common::offsets::{Request, as_flag};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kafka::Connection;
use crate::model::Zone;
use crate::options::SourceOptions;
use crate::pipeline::holding_claim;
use crate::report::Report;
use crate::table::{ClaimScope, Table, TopicPosition};

pub const COMMAND: Command = Command::new(
    "seek",
    "Set where the next load of a topic starts",
    &[KAFKA, TABLE, "dry-run file location start allow-duplicates claim-timeout"],
    |settings, control, _| seek(settings, control).map(Some),
);

/// Sets where the table's next load of a topic starts, as a logged step.
pub fn seek(settings: &Settings, control: &Control) -> Result<Report> {
    let job = settings.job();
    if job.offsets.start.is_none() {
        return Err(Error::usage("seek needs --start")
            .next("give earliest, latest, a time, PARTITION:OFFSET,... or group:NAME"));
    }
    let control = &control.without_repeats();
    let (mut table, change) = (open_table(&job.table, control)?, Change::of(&job.load));
    let (name, connection) = chosen_topic(&table, &job.source)?;
    let topic = open_topic(&connection, &name, &table.context.name)?;
    let inherits = table.foreign_file()?.is_some();
    // The offsets from which loading would go on, and the seek to them.
    let plan = |table: &Table| -> Result<_> {
        let (state, known) = (topic.describe()?, table.snapshot().topic(&name));
        let zone = table.snapshot().definition().map_or(Zone::UTC, |definition| definition.partitioning.zone);
        let request = Request::new(&job.offsets, zone, &connection.brokers, &topic, &state)?;
        let request = Request { start_flag: None, backfill: false, inherits, ..request };
        let (seek, warnings) = request.seek(known, &state, &|arguments| table.context.command(arguments))?;
        warnings.into_iter().for_each(|warning| control.events.warn(warning));
        Ok((TopicPosition::after(known, &seek).next_offsets(), seek))
    };
    let (mut positions, _) = plan(&table)?;
    if !change.dry_run {
        table.recover()?;
        if inherits {
            table.inherit()?;
        }
        let scope = ClaimScope::Topic { name: name.clone(), partitions: None };
        positions = holding_claim(&mut table, scope, change.claim_timeout, |table, claim| {
            let (positions, seek) = plan(table)?;
            table.seek(claim, seek).map(|()| positions)
        })?;
        if let Err(error) = topic.mirror(&positions) {
            control.events.warn(error.message());
        }
    }
    let verb = change.verb("goes on", "would go on");
    let text = format!("{}: topic `{name}` {verb} from {}\n", table.context.name, as_flag(&positions));
    Ok(change.report(&table.context.name, text, json!({ "topic": name, "positions": positions })))
}

fn chosen_topic(table: &Table, source: &SourceOptions) -> Result<(String, Connection)> {
    let topics = table.snapshot().topics();
    let name = source.topic.as_ref().or(topics.keys().next().filter(|_| topics.len() == 1));
    let brokers = source.brokers.as_ref().or_else(|| Some(&topics.get(name?)?.brokers));
    let unknown = || {
        Error::usage(format!("{} at {} has no one topic to seek in", table.context.name, table.context.location))
            .next("name it with --brokers and --topic")
    };
    name.zip(brokers).map(|(name, brokers)| (name.clone(), source.connection(brokers))).ok_or_else(unknown)
}
