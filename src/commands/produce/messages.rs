//! Turns the records of files into messages that can be read without their file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::format::MessageFormat;
use super::generate::Generator;
use super::keys::Keys;
use super::options::ProduceOptions;
use crate::avro::{SINGLE_OBJECT_MARK, Schema, fingerprint};
use crate::csv::Cells;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::{Batch, CsvLayout, CsvOptions, Decoding, Escape, Framing, Layout};
use crate::quoting::excerpt;
use crate::report::counted;
use crate::schemas::SchemaStore;
use crate::source::{FileInput, FileSource, Read, ReadOptions, Source};

pub struct Messages<'a> {
    options: &'a ProduceOptions,
    decoding: Decoding,
    events: &'a Events,
    source: Box<dyn Source>,
    has_pipe: bool,
    /// That of the first records.
    form: Option<MessageFormat>,
    keys: Option<Keys>,
    /// The last Avro schema, and what stands before each of its records.
    frame: Option<(Arc<Layout>, Vec<u8>)>,
    /// Rows that were not sent, since they look like units or totals.
    pub held_back: u64,
}

impl<'a> Messages<'a> {
    pub fn open(options: &'a ProduceOptions, events: &'a Events) -> Result<Self> {
        // A configuration file may also say what a load does to the fields.
        let given = options.pipeline.decoding.clone();
        let decoding = Decoding { record_path: None, rename: None, include: None, exclude: None, ..given };
        let inputs = options.source.file_inputs();
        let reading = ReadOptions {
            record_bytes: options.pipeline.limits.record_bytes,
            decoding: decoding.clone(),
            is_passing_on: true,
            ..ReadOptions::default()
        };
        let source: Box<dyn Source> = match options.generate {
            Some(count) => Box::new(Generator::new(count, options.seed)),
            None if inputs.is_empty() => {
                return Err(Error::usage("there is nothing to send").next("give --file PATH or --generate N"));
            }
            None => {
                refuse_mixed_files(&inputs, &reading)?;
                let reading = ReadOptions { events: events.clone(), ..reading };
                Box::new(FileSource::open(&inputs, &BTreeMap::new(), false, &reading)?)
            }
        };
        let keys = options.key_field.as_ref().map(|path| Keys::new(path, decoding.clone(), &options.pipeline));
        Ok(Self {
            keys: keys.transpose()?,
            has_pipe: inputs.iter().any(FileInput::is_pipe),
            form: None,
            frame: None,
            held_back: 0,
            options,
            decoding,
            events,
            source,
        })
    }

    pub fn total(&self) -> Option<u64> {
        self.source.total()
    }

    pub fn load_flags(&self) -> Vec<String> {
        self.form.as_ref().map(|form| form.load_flags(&self.decoding, self.has_pipe)).unwrap_or_default()
    }

    /// Fills `batch`, and gives its progress; or None at the end. While a pipe is idle, batches are empty.
    pub fn next(&mut self, batch: &mut Batch) -> Result<Option<u64>> {
        let progress = match self.source.read(batch)? {
            Read::Batch { progress } => progress,
            Read::Idle => return Ok(Some(0)),
            Read::End => {
                if let Some(keyless @ 1..) = self.keys.take().map(|keys| keys.keyless) {
                    self.events.warn(format!("{} had no value at --key-field, and no key", counted(keyless, "record")));
                }
                return Ok(None);
            }
        };
        self.settle_doubt(batch);
        if !batch.records.is_empty() {
            self.form.get_or_insert_with(|| MessageFormat::of(batch)).take_in(batch, &self.decoding)?;
            self.keys.as_mut().map_or(Ok(()), |keys| keys.add_to(batch))?;
            match &batch.layout.clone() {
                Some(layout) if let Layout::Avro { schema } = &**layout => self.add_frames(layout, schema, batch)?,
                Some(layout) if let Layout::Csv(csv) = &**layout => make_plain(csv, &self.decoding, batch),
                _ => {}
            }
        }
        Ok(Some(progress))
    }

    /// A load would keep such a row as a reject. Here its file keeps it, and so one from a pipe is sent.
    fn settle_doubt(&mut self, batch: &mut Batch) {
        let (Some(Layout::Csv(csv)), [record]) = (batch.layout.as_deref(), &batch.records[..]) else { return };
        let Some(doubt) = &csv.doubt else { return };
        let text = excerpt(&String::from_utf8_lossy(batch.value(record)));
        let row = format!("line {} of {}, `{text}`,", record.offset, batch.source);
        if self.has_pipe {
            self.events.warn(format!("{row} is sent, though {}", doubt.split(';').next().unwrap_or(doubt)));
            batch.layout = Some(Arc::new(Layout::Csv(CsvLayout { doubt: None, ..csv.clone() })));
        } else {
            self.events.warn(format!("{row} is not sent: {doubt}"));
            self.held_back += 1;
            batch.clear();
        }
    }

    fn add_frames(&mut self, layout: &Arc<Layout>, schema: &str, batch: &mut Batch) -> Result<()> {
        let frame = match self.frame.take() {
            Some((known, frame)) if known == *layout => frame,
            _ => self.frame_for(schema)?,
        };
        for record in &mut batch.records {
            let start = batch.bytes.len();
            batch.bytes.extend_from_slice(&frame);
            batch.bytes.extend_from_within(record.value.clone());
            record.value = start..batch.bytes.len();
        }
        self.frame = Some((layout.clone(), frame));
        Ok(())
    }

    fn frame_for(&self, schema: &str) -> Result<Vec<u8>> {
        let topic = self.options.source.topic.as_ref().filter(|_| !self.options.stdout);
        let Some(topic) = topic else {
            return Err(Error::usage("Avro records are binary, and cannot be printed as lines").next("drop --stdout"));
        };
        match (self.decoding.framing, self.decoding.registry.as_ref().filter(|urls| !urls.is_empty())) {
            (None | Some(Framing::Confluent), Some(urls)) => {
                let registry = SchemaStore::new(self.options.pipeline.registry_access.clone(), &self.decoding);
                let id = registry.register(urls, topic, schema)?;
                Ok([&[0][..], &id.to_be_bytes()].concat())
            }
            (None | Some(Framing::SingleObject), None) => {
                let schema = Schema::parse(schema.as_bytes(), []).map_err(Error::failed)?;
                Ok([&SINGLE_OBJECT_MARK[..], &fingerprint(&schema).to_le_bytes()].concat())
            }
            (Some(Framing::Plain), None) => Ok(Vec::new()),
            _ => Err(Error::usage("Avro cannot be sent with this --framing and --schema-registry")
                .next("use confluent with a registry; or single-object or plain without one")),
        }
    }
}

/// Looks at the start of every file, so that none is sent if one would have to be refused.
fn refuse_mixed_files(inputs: &[FileInput], options: &ReadOptions) -> Result<()> {
    let files = Vec::from_iter(inputs.iter().filter(|input| !input.is_pipe()).cloned());
    let mut source = FileSource::open(&files, &BTreeMap::new(), false, options)?;
    let (mut batch, mut form) = (Batch::default(), None);
    while source.read(&mut batch)? != Read::End {
        if !batch.records.is_empty() {
            form.get_or_insert_with(|| MessageFormat::of(&batch)).take_in(&batch, &options.decoding)?;
        }
        source.skip_file();
    }
    Ok(())
}

/// A message cannot show how its file pads, quotes and escapes. A row that a load would read otherwise without that is
/// written anew, unless the user names the escapes, and so can name them to the load too.
fn make_plain(csv: &CsvLayout, decoding: &Decoding, batch: &mut Batch) {
    let as_shown = CsvLayout { decimal_mark: None, notations: Vec::new(), ..csv.clone() };
    let mut as_message = csv.of_messages();
    as_message.overrule(&CsvOptions { escape: decoding.csv.escape, ..CsvOptions::default() });
    if as_shown == as_message || matches!(as_message.escape, Some(Escape::Backslash | Escape::Quote)) {
        return;
    }
    for index in 0..batch.records.len() {
        let Ok(line) = str::from_utf8(batch.value(&batch.records[index])) else { continue };
        if csv.names.is_empty() {
            let width = Cells::new(line.as_bytes(), csv.syntax()).leniently().count();
            as_message.names.resize(width, String::new());
        }
        let with_names = csv.names.is_empty().then(|| CsvLayout { names: as_message.names.clone(), ..csv.clone() });
        if let Ok(values) = with_names.as_ref().unwrap_or(csv).values(line)
            && as_message.values(line).ok().is_none_or(|read| read != values)
        {
            let row = csv.plain_row(&values);
            batch.records[index].value = batch.keep(row.as_bytes());
        }
    }
}
