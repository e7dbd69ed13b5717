//! The `seek` command.

use serde_json::json;

use super::command::{Command, KAFKA, TABLE};
use crate::commands::common::input::open_topic;
use crate::commands::common::locate::open_table;
use crate::commands::common::offsets::{Request, as_flag};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kafka::{Connection, Topic};
use crate::model::Zone;
use crate::options::{OffsetOptions, SourceOptions};
use crate::pipeline::holding_claim;
use crate::report::Report;
use crate::table::{Scope, Seek, Table, TopicPosition};

pub const COMMAND: Command = Command::new(
    "seek",
    "Set where the next load of a topic starts",
    &[KAFKA, TABLE, "dry-run file location start allow-duplicates claim-timeout"],
    |settings, control, _| seek(settings, control).map(Some),
);

/// Sets where the table's next load of a topic starts, as a logged step.
pub fn seek(settings: &Settings, control: &Control) -> Result<Report> {
    let (options, values) = (settings.offsets(), &settings.values);
    if options.start.is_none() {
        return Err(Error::usage("seek needs --start")
            .next("give earliest, latest, a time, PARTITION:OFFSET,... or group:NAME"));
    }
    let control = &Control::new(control.events.without_repeats(), control.stop.clone());
    let mut table = open_table(&settings.table(), control)?;
    let (name, connection) = chosen_topic(&table, &settings.source())?;
    let topic = open_topic(&connection, &name, &table.context.name)?;
    let inherits = table.foreign_file()?.is_some();
    let plan = |table: &Table| planned(table, &options, &connection, &topic, inherits);
    let mut position = plan(&table)?.1;
    if !values.dry_run {
        table.recover()?;
        if inherits {
            table.inherit()?;
        }
        let scope = Scope::Topic { name: name.clone(), partitions: None };
        position = holding_claim(&mut table, scope, values.claim_timeout, |table, claim| {
            let (seek, position) = plan(table)?;
            table.seek(claim, seek).map(|()| position)
        })?;
        if let Err(error) = topic.mirror(&position.next_offsets()) {
            control.events.warn(error.message());
        }
    }
    let (dry_run, positions) = (values.dry_run, position.next_offsets());
    let verb = if dry_run { "would go on" } else { "goes on" };
    let text = format!("{}: topic `{name}` {verb} from {}\n", table.context.name, as_flag(&positions));
    Ok(Report::about(&table.context.name, text, json!({ "topic": name, "positions": positions, "dry_run": dry_run })))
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

/// The seek, and the position after it.
fn planned(
    table: &Table,
    options: &OffsetOptions,
    connection: &Connection,
    topic: &Topic,
    inherits: bool,
) -> Result<(Seek, TopicPosition)> {
    let state = topic.describe()?;
    let zone = table.snapshot().definition().map_or(Zone::UTC, |definition| definition.partitioning.zone);
    let request = Request::new(options, zone, &connection.brokers, topic, &state)?;
    let request = Request { start_flag: None, backfill: false, inherits, ..request };
    let known = table.snapshot().topic(&state.identity.name);
    let (seek, warnings) = request.seek(known, &state, &|arguments| table.context.command(arguments))?;
    warnings.into_iter().for_each(|warning| table.context.events.warn(warning));
    let position = TopicPosition::after(known, &seek);
    Ok((seek, position))
}
