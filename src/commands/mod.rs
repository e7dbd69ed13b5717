//! One module for each command.

mod archive;
mod cat;
mod check;
mod compact;
mod ddl;
mod expire;
mod mover;
mod plan;
mod produce;
mod rejects;
mod repair;
mod reset;
mod restore;
mod seek;
mod splits;
mod status;
mod verify;
mod wait;

pub use archive::archive;
pub use cat::cat;
pub use check::check;
pub use compact::compact;
pub use ddl::ddl;
pub use expire::expire;
pub use mover::move_files;
pub use plan::plan;
pub use produce::produce;
pub use rejects::rejects;
pub use repair::repair;
pub use reset::reset;
pub use restore::restore;
pub use seek::seek;
pub use splits::splits;
pub use status::status;
pub use verify::verify;
pub use wait::wait;

use std::collections::BTreeSet;

use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::kafka::{Connection, Topic, TopicState};
use crate::log::TopicPosition;
use crate::model::{Column, HivePartitionName, TopicIdentity};
use crate::partition::Selection;
use crate::pipeline::{connection, locate};
use crate::table::{Site, Table};

fn open(settings: &Settings, control: &Control) -> Result<Table> {
    Table::open(Site { stop: control.stop.clone(), ..locate(settings, &control.events)? })
}

fn selection(flag: &str, text: &str, keys: &[Column]) -> Result<Selection> {
    Selection::parse(text, keys).map_err(|problem| {
        Error::usage(format!("{flag}: {problem}")).next("write it like dt=2014-01-10, dt=2014-01-01..2014-01-31 or all")
    })
}

/// The Hive partitions of the log and of the metastore that `--partition` picks.
fn selected(table: &Table, keys: &[Column], settings: &Settings) -> Result<Vec<HivePartitionName>> {
    let selection = selection("--partition", settings.task.partition.as_deref().unwrap_or("all"), keys)?;
    let registered =
        table.site.catalog.as_ref().map(|catalog| catalog.partition_names(&table.site.name)).transpose()?;
    let mut names =
        BTreeSet::from_iter(registered.into_iter().flatten().chain(table.state().partitions.keys().cloned()));
    names.retain(|name| selection.has(name));
    if names.is_empty() && !selection.is_all() {
        table.site.events.warn(format!("--partition picks no partition of {}", table.site.name));
    }
    Ok(Vec::from_iter(names))
}

/// The brokers that the settings name, or else those from which the topic was last loaded.
fn connection_to(known: &TopicPosition, settings: &Settings) -> Connection {
    connection(settings, settings.source.brokers.as_ref().unwrap_or(&known.brokers))
}

/// None if the topic is gone, or is no longer the one that was `loaded`.
fn describe_if_same(topic: &Topic, loaded: &TopicIdentity) -> Result<Option<TopicState>> {
    match topic.describe() {
        Ok(state) if state.identity.is_same(loaded) => Ok(Some(state)),
        Err(error) if error.kind() != ErrorKind::Usage || topic.leaders()?.is_some() => Err(error),
        _ => Ok(None),
    }
}
