//! Sends the lines of files, or sample events, to a topic.

mod generate;
mod sender;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use generate::Generator;
use sender::Sender;

use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::events::{Event, Events};
use crate::kafka::{Connection, Topic};
use crate::model::Batch;
use crate::model::{Decoding, InputFormat};
use crate::pipeline::{connection, counted, file_inputs, offset_files, write_offset_files};
use crate::report::Report;
use crate::source::{FileInput, FileSource, Read, ReadOptions, Source};

/// Sends the lines of `file`, or `generate` sample events, to `topic`. With `stdout`, writes them to `out` instead,
/// and has no report.
pub fn produce(settings: &Settings, control: &Control, out: &mut dyn Write) -> Result<Option<Report>> {
    let (task, source, record_bytes) = (&settings.task, &settings.source, settings.limits.record_bytes);
    let payload = match task.generate {
        Some(count) => Payload::Generated { count, seed: task.seed },
        None if source.files.is_empty() => {
            return Err(Error::usage("there is nothing to send").next("give --file PATH or --generate N"));
        }
        None => Payload::Files(file_inputs(settings)),
    };
    if task.stdout {
        return to_writer(&payload, record_bytes, out).map(|_| None);
    }
    let Some((brokers, topic)) = source.brokers.as_ref().zip(source.topic.as_ref()) else {
        return Err(Error::usage("no topic is named").next("give --brokers HOST:PORT --topic NAME, or --stdout"));
    };
    let connection = connection(settings, brokers);
    let records = to_topic(&connection, topic, task.partitions, &payload, record_bytes, &control.events)?;
    if let Some(folder) = &settings.span.offsets_in {
        // As KafkaETL's generator does, it leaves offset files from which a load reads the topic's beginning.
        let ids = Topic::open(&connection, topic, "")?.leaders()?.unwrap_or_default().into_keys();
        if offset_files(folder).is_err() && !folder.name().ends_with('*') {
            write_offset_files(folder, brokers, topic, &ids.map(|id| (id, -1)).collect())?;
        }
    }
    let text = format!("{topic}: {} sent\n", counted(records, "record"));
    Ok(Some(Report::new(text, serde_json::json!({ "topic": topic, "records": records }))))
}

/// What to send.
#[derive(Clone, Debug)]
pub enum Payload {
    /// One record a line.
    Files(Vec<FileInput>),
    /// Sample events, the same for the same seed.
    Generated { count: u64, seed: u64 },
}

/// Returns how many records the brokers acknowledged, which is all of them. A missing topic is created, with
/// `partitions` source partitions or else the brokers' default.
pub fn to_topic(
    connection: &Connection,
    topic: &str,
    partitions: Option<i32>,
    payload: &Payload,
    record_bytes: usize,
    events: &Events,
) -> Result<u64> {
    // First, so that a wrong path creates no topic.
    let mut source = open(payload, record_bytes, events)?;
    let mut sender = Sender::open(connection, topic, partitions, record_bytes, events)?;
    events.emit(Event::Started { table: topic.into(), total: source.total() });
    let sent = for_each_batch(&mut *source, |batch, progress| {
        sender.send(batch)?;
        events.emit(Event::Read { records: batch.records.len() as u64, progress });
        Ok(())
    });
    sender.finish(sent)
}

/// Writes one record a line, and returns how many. A reader that closes the pipe, as `head` does, is no error.
pub fn to_writer(payload: &Payload, record_bytes: usize, out: &mut dyn Write) -> Result<u64> {
    let mut source = open(payload, record_bytes, &Events::default())?;
    let (mut out, mut count, mut is_closed) = (BufWriter::with_capacity(64 << 10, out), 0, false);
    let written = for_each_batch(&mut *source, |batch, _| {
        let write_line = |record| out.write_all(batch.value(record)).and_then(|()| out.write_all(b"\n"));
        batch.records.iter().try_for_each(write_line).and_then(|()| out.flush()).map_err(|error| {
            is_closed = error.kind() == io::ErrorKind::BrokenPipe;
            Error::failed(format!("cannot write the records: {error}")).next("check where the output goes")
        })?;
        count += batch.records.len() as u64;
        Ok(())
    });
    if is_closed { Ok(count) } else { written.map(|()| count) }
}

fn open(payload: &Payload, record_bytes: usize, events: &Events) -> Result<Box<dyn Source>> {
    Ok(match payload {
        Payload::Files(inputs) => {
            let decoding = Decoding { input: Some(InputFormat::Json), ..Decoding::default() };
            let options = ReadOptions { record_bytes, events: events.clone(), decoding, ..ReadOptions::default() };
            Box::new(FileSource::open(inputs, &BTreeMap::new(), false, &options)?)
        }
        Payload::Generated { count, seed } => Box::new(Generator::new(*count, *seed)),
    })
}

/// While the source is idle, `visit` gets empty batches.
fn for_each_batch(source: &mut dyn Source, mut visit: impl FnMut(&Batch, u64) -> Result<()>) -> Result<()> {
    let mut batch = Batch::default();
    loop {
        match source.read(&mut batch)? {
            Read::Batch { progress } => visit(&batch, progress)?,
            Read::Idle => visit(&batch, 0)?,
            Read::End => return Ok(()),
        }
    }
}
