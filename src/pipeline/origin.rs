//! Opens the source that settings name, and takes its first records as a sample.

use std::collections::VecDeque;

use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kafka::{Connection, Topic};
use crate::model::{Batch, Consumed, Intervals, Offsets, TableName, TopicIdentity};
use crate::source::{FileInput, KafkaSource, Read, ReadOptions, Source};

/// A sample is full at either of these.
const SAMPLE_BYTES: usize = 8 << 20;
const SAMPLE_RECORDS: usize = 50_000;
/// With more, most of what is fetched for a sample would be thrown away.
const SAMPLE_FETCH_MEMORY: usize = 24 << 20;

pub enum Origin {
    Topic { connection: Connection, name: String },
    Files(Vec<FileInput>),
}

impl Origin {
    pub fn of(settings: &Settings) -> Result<Self> {
        let source = &settings.source;
        let refuse = |problem, step| Err(Error::usage(problem).next(step));
        match (&source.topic, &source.brokers, source.files.is_empty()) {
            (Some(name), Some(brokers), true) => {
                Ok(Self::Topic { connection: connection(settings, brokers), name: name.clone() })
            }
            (None, _, false) => Ok(Self::Files(file_inputs(settings))),
            (Some(_), None, true) => refuse("--topic needs --brokers", "add --brokers HOST:PORT"),
            (Some(_), _, false) => refuse("a load reads either a topic or files", "drop --topic or --file"),
            (None, _, true) if source.topics.is_many() => refuse("this command takes one topic", "give --topic NAME"),
            (None, _, true) => refuse("no source is named", "give --brokers HOST:PORT --topic NAME, or --file PATH"),
        }
    }
}

/// Any `brokers` but those of the settings get no login.
pub fn connection(settings: &Settings, brokers: &str) -> Connection {
    let is_remembered = settings.source.brokers.as_deref() != Some(brokers);
    Connection { is_remembered, ..Connection::new(brokers, settings.source.kafka_properties.clone()) }
}

pub fn file_inputs(settings: &Settings) -> Vec<FileInput> {
    let standard_input = || FileInput::StandardInput { source_id: settings.source.source_id.clone() };
    settings.source.files.iter().map(|file| file.clone().map_or_else(standard_input, FileInput::Path)).collect()
}

/// The topic as `table` reads it.
pub fn open_topic(connection: &Connection, name: &str, table: &TableName) -> Result<Topic> {
    Topic::open(connection, name, &format!("beekeep.{table}"))
}

pub fn read_options(settings: &Settings, control: &Control, limit: Option<u64>) -> ReadOptions {
    let (memory, record_bytes) = (settings.memory.for_source(), settings.limits.record_bytes);
    let (decoding, is_following) = (settings.decoding.clone(), settings.span.is_endless());
    ReadOptions {
        memory,
        record_bytes,
        limit,
        events: control.events.clone(),
        decoding,
        is_following,
        is_passing_on: false,
    }
}

/// The first records of `wanted`. Source partitions may hold records of different kinds, so each has its share.
pub fn sample_topic(
    connection: &Connection,
    topic: &TopicIdentity,
    wanted: &Offsets,
    settings: &Settings,
    control: &Control,
) -> Result<Vec<Batch>> {
    let share = (SAMPLE_RECORDS / wanted.len().max(1)).max(1) as i64;
    let head = |wanted: &Intervals| {
        let first = wanted.first().unwrap_or_default();
        wanted.intersection(&(first..first.saturating_add(share)).into())
    };
    let take = |wanted: &Offsets| {
        let options = read_options(settings, control, None);
        let options = ReadOptions { memory: options.memory.min(SAMPLE_FETCH_MEMORY), ..options };
        Sampler::new(KafkaSource::open(connection, topic.clone(), wanted.clone(), &options)?).sample(control)
    };
    let heads: Offsets = wanted.iter().map(|(&id, wanted)| (id, head(wanted))).collect();
    let sample = take(&heads)?;
    // Tombstones, aborted records and compaction may have left nothing there.
    if heads != *wanted && sample.iter().all(|batch| batch.records.is_empty()) { take(wanted) } else { Ok(sample) }
}

/// A source whose first records can be looked at, and are then still handed out.
pub struct Sampler {
    source: Box<dyn Source>,
    held: VecDeque<(Batch, u64)>,
}

impl Sampler {
    pub fn new(source: impl Source + 'static) -> Self {
        Self { source: Box::new(source), held: VecDeque::new() }
    }

    pub fn sample(&mut self, control: &Control) -> Result<Vec<Batch>> {
        let (mut bytes, mut records) = (0, 0);
        while bytes < SAMPLE_BYTES && records < SAMPLE_RECORDS && !control.is_stopped() {
            let mut batch = Batch::default();
            match self.source.read(&mut batch)? {
                Read::Batch { progress } => {
                    (bytes, records) = (bytes + batch.bytes.len(), records + batch.records.len());
                    batch.bytes.shrink_to_fit();
                    self.held.push_back((batch, progress));
                }
                Read::Idle => {}
                Read::End => break,
            }
        }
        Ok(self.held.iter().map(|(batch, _)| batch.clone()).collect())
    }
}

impl Source for Sampler {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        let Some((held, progress)) = self.held.pop_front() else { return self.source.read(batch) };
        *batch = held;
        Ok(Read::Batch { progress })
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        if !self.held.is_empty() {
            return Err(Error::unavailable("the load was stopped among its first records; none of them is committed"));
        }
        self.source.take_consumed()
    }

    fn total(&self) -> Option<u64> {
        self.source.total()
    }
}
