//! The commands that look after a table, one a module.

mod archive;
mod cat;
mod check;
mod data_files;
mod ddl;
mod mover;
mod parallel;
mod rejects;
mod repair;
mod reset;
mod seek;
mod status;
mod tasks;
mod verify;
mod wait;

pub use archive::archive;
pub use cat::cat;
pub use check::check;
pub use ddl::ddl;
pub use mover::move_files;
pub use rejects::rejects;
pub use repair::repair;
pub use reset::reset;
pub use seek::seek;
pub use status::status;
pub use tasks::plan;
pub use verify::verify;
pub use wait::wait;

use crate::config::Settings;
use crate::control::Control;
use crate::error::{ErrorKind, Result};
use crate::kafka::{Connection, Topic, TopicState};
use crate::log::TopicPosition;
use crate::model::TopicIdentity;
use crate::pipeline::{connection, locate};
use crate::table::Table;

fn open(settings: &Settings, control: &Control) -> Result<Table> {
    Table::open(locate(settings, &control.events)?)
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
