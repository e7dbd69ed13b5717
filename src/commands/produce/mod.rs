//! Sends the records of files, or sample events, to a topic.

mod ack_timeout;
mod deliveries;
mod format;
mod generate;
mod keys;
mod messages;
mod options;
mod sender;
#[cfg(test)]
mod tests;
mod topic;

use std::io::Write;

use messages::Messages;
use options::ProduceOptions;
use sender::Sender;
use serde_json::json;

use super::command::{Command, KAFKA, MEMORY, RECORDS};
use crate::commands::common::output::{add_values, print};
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::events::{Event, Events};
use crate::kafka::{Connection, Timeouts, Topic};
use crate::model::Batch;
use crate::report::{Report, counted};

pub const COMMAND: Command = Command::new(
    "produce",
    "Send files or sample events to a topic",
    &[KAFKA, RECORDS, MEMORY, "generate seed partitions key-field stdout file offsets-in"],
    produce,
)
.after_stop(Some("some records may have been sent, and running the command again sends them again"));

/// Sends the records of `file`, or `generate` sample events, to `topic`. With `stdout`, writes them to `out` instead,
/// and has no report.
pub fn produce(settings: &Settings, control: &Control, out: &mut dyn Write) -> Result<Option<Report>> {
    produce_within(Timeouts::DEFAULT, settings, &control.events, out)
}

fn produce_within(
    timeouts: Timeouts,
    settings: &Settings,
    events: &Events,
    out: &mut dyn Write,
) -> Result<Option<Report>> {
    let (values, job) = (settings.values.clone(), settings.job());
    let options = &ProduceOptions {
        source: job.source,
        pipeline: job.pipeline,
        generate: values.generate,
        seed: values.seed,
        key_field: values.key_field,
        partitions: values.partitions,
        stdout: values.stdout,
    };
    if options.pipeline.decoding.is_of_whole_files() {
        return Err(Error::usage("produce does not send whole files").next("load them with `beekeep load --file`"));
    }
    let (source, mut messages) = (&options.source, Messages::open(options, events)?);
    if options.stdout {
        let (mut batch, mut lines) = (Batch::default(), Vec::new());
        while messages.next(&mut batch)?.is_some() {
            add_values(&batch, &mut lines);
            if !print(&mut lines, out)? {
                break;
            }
        }
        return Ok(None);
    }
    let Some((brokers, topic)) = source.brokers.as_ref().zip(source.topic.as_ref()) else {
        return Err(Error::usage("no topic is named").next("give --brokers HOST:PORT --topic NAME, or --stdout"));
    };
    let connection = Connection { timeouts, ..source.connection(brokers) };
    let records = to_topic(&mut messages, &connection, topic, options, events)?;
    if let Some(files) = values.offsets_in {
        let leaders = Topic::open(&connection, topic, "")?.leaders()?.unwrap_or_default();
        files.seed(brokers, topic, leaders.into_keys().collect())?;
    }
    let (flags, mut text) = (messages.load_flags(), format!("{topic}: {} sent\n", counted(records, "record")));
    if !flags.is_empty() {
        text += &format!("`beekeep load` reads them with: {}\n", format::as_typed(&flags));
    }
    let json = json!({ "topic": topic, "records": records, "held_back": messages.held_back, "load_flags": flags });
    Ok(Some(Report::new(text, json)))
}

/// Returns how many records the brokers acknowledged, which is all of them. A missing topic is created.
fn to_topic(
    messages: &mut Messages,
    connection: &Connection,
    topic: &str,
    options: &ProduceOptions,
    events: &Events,
) -> Result<u64> {
    let mut batch = Batch::default();
    // First, so that a wrong file or flag creates no topic.
    let mut next = messages.next(&mut batch)?;
    let mut sender = Sender::open(connection, topic, options, events)?;
    events.emit(Event::Started { table: topic.into(), total: messages.total() });
    let mut send_all = || {
        while let Some(progress) = next {
            sender.send(&batch)?;
            events.emit(Event::Read { records: batch.records.len() as u64, progress });
            next = messages.next(&mut batch)?;
        }
        Ok(())
    };
    let outcome = send_all();
    sender.finish(outcome)
}
