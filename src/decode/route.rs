//! Finds for each record the decoder of its format and schema.

use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::context::Context;
use super::csv::CsvDecoder;
use super::decoder::Inputs;
use super::frames::{message_indexes, with_fingerprint, with_id};
use super::mapping::in_payload;
use super::target::Target;
use super::typed::{self, Typed};
use crate::error::{Error, Result};
use crate::model::{
    Batch, CsvLayout, Decoding, Framing, InputFormat, Layout, SchemaKey, SchemaKind, SchemaText, Schemas, program,
};

/// Past this many schemas, those that are still in use are prepared again.
const MOST_KEPT: usize = 1000;

pub enum Routed<'a> {
    Json(&'a [u8]),
    Csv(&'a mut CsvDecoder),
    Typed(&'a mut Typed, &'a [u8]),
}

enum Mode {
    Json,
    /// Or Connect's envelope.
    Enveloped,
    FramedJson,
    Csv(Box<CsvDecoder>),
    Single(Box<Typed>),
    ById,
    /// With the decoder for messages that have no known fingerprint.
    ByFingerprint(Option<Box<Typed>>),
    /// With the JSON that it last gave.
    Supplied(Arc<dyn program::Decoder>, String),
    Refused(String),
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Named(SchemaKey, Vec<usize>),
    Inline(u128),
}

pub struct Router {
    pub decoding: Decoding,
    /// That which `mode` was chosen for.
    layout: Option<Option<Arc<Layout>>>,
    mode: Mode,
    texts: HashMap<SchemaKey, Option<Arc<SchemaText>>>,
    typed: HashMap<Key, Result<Typed, String>>,
}

impl Router {
    pub fn new(decoding: Decoding) -> Self {
        Self { decoding, layout: None, mode: Mode::Json, texts: HashMap::default(), typed: HashMap::default() }
    }

    /// Gets all schemas that the batch names, so that an outage fails the batch and rejects nothing.
    pub fn prepare(&mut self, batch: &Batch, inputs: &Inputs, target: &Target, context: &mut Context) -> Result<()> {
        let schemas = inputs.schemas.as_ref();
        if self.layout.as_ref() != Some(&batch.layout) {
            self.mode = match (&inputs.program.decoder, batch.layout.as_deref()) {
                (Some(decoder), None | Some(Layout::Text)) => Mode::Supplied(decoder.clone(), String::new()),
                _ => self.mode_for(batch, schemas, target, context)?,
            };
            self.layout = Some(batch.layout.clone());
        }
        let key_of = match self.mode {
            Mode::ById => |message| Some(with_id(message).ok()?.0),
            Mode::ByFingerprint(_) => |message| Some(with_fingerprint(message)?.0),
            _ => return Ok(()),
        };
        if self.texts.len() > MOST_KEPT {
            self.texts.clear();
        }
        for key in batch.records.iter().filter_map(|record| key_of(batch.value(record))) {
            if !self.texts.contains_key(&key) {
                self.texts.insert(key, schemas.find(&self.decoding, &batch.source, key)?);
            }
        }
        Ok(())
    }

    fn mode_for(&self, batch: &Batch, schemas: &dyn Schemas, target: &Target, context: &mut Context) -> Result<Mode> {
        let decoding = &self.decoding;
        let json = if decoding.framing == Some(Framing::Connect) || !target.mapping.record_path.is_empty() {
            Mode::Enveloped
        } else {
            Mode::Json
        };
        let single =
            |typed: Result<Typed, String>| typed.map_or_else(Mode::Refused, |typed| Mode::Single(typed.into()));
        let csv = |layout, context| {
            CsvDecoder::new(layout, decoding, target, context).map_or_else(Mode::Refused, |it| Mode::Csv(it.into()))
        };
        let implied = |context: &mut Context| {
            let Some(text) = schemas.find(decoding, &batch.source, SchemaKey::Implied)? else { return Ok(None) };
            let typed = Typed::of_schema(&text, &[], decoding.message.as_deref(), target, context);
            typed.map(|it| Some(Box::new(it))).map_err(|reason| {
                Error::usage(format!("cannot use the schema for {}: {reason}", batch.source)).next("check --schema")
            })
        };
        let lacking = || {
            Error::usage(format!("there is no schema for the records of {}", batch.source))
                .next("give --schema-registry URL, or --schema with a file or a folder that has TOPIC.avsc")
        };
        let has_schemas = decoding.has_registry() || decoding.schema.is_some() || schemas.is_supplied();
        let framing = decoding.framing.or(decoding.has_registry().then_some(Framing::Confluent));
        Ok(match (batch.layout.as_deref(), decoding.input, framing) {
            (Some(Layout::Stored | Layout::Json), ..) => Mode::Json,
            (Some(Layout::Stray(reason)), ..) => Mode::Refused(reason.clone()),
            (Some(Layout::Csv(layout)), ..) => csv(layout.clone(), context),
            (Some(Layout::Avro { schema }), ..) => single(Typed::of_avro(schema.as_bytes(), &[], target, context)),
            (Some(Layout::Protobuf), ..) => Mode::Single(implied(context)?.ok_or_else(lacking)?),
            (None, ..) if !batch.is_kafka => json,
            (Some(Layout::Text), ..) | (_, Some(InputFormat::Text), _) => single(Typed::of_line(target, context)),
            (_, Some(input @ (InputFormat::Csv | InputFormat::Tsv)), _) => {
                let names = decoding.csv.header.clone().ok_or_else(|| {
                    Error::usage(format!("nothing names the fields of the messages in {}", batch.source))
                        .next("give --csv-header NAME,... or --columns")
                })?;
                let delimiter = decoding.csv.delimiter.unwrap_or(if input == InputFormat::Csv { b',' } else { b'\t' });
                csv(CsvLayout { delimiter, names, ..CsvLayout::default() }, context)
            }
            (.., Some(Framing::Connect)) => json,
            (.., Some(Framing::Confluent | Framing::Camus)) if has_schemas => Mode::ById,
            (_, None | Some(InputFormat::Json), Some(Framing::Confluent | Framing::Camus)) => Mode::FramedJson,
            (.., Some(Framing::SingleObject)) if has_schemas => Mode::ByFingerprint(None),
            (_, Some(InputFormat::Json), _) => json,
            (_, None, None | Some(Framing::Plain)) if !has_schemas => json,
            (.., Some(_)) => Mode::Single(implied(context)?.ok_or_else(lacking)?),
            (.., None) => match implied(context)? {
                None if !has_schemas => return Err(lacking()),
                typed => Mode::ByFingerprint(typed),
            },
        })
    }

    #[inline]
    pub fn route<'a>(
        &'a mut self,
        record: &'a [u8],
        target: &Target,
        context: &mut Context,
    ) -> Result<Routed<'a>, String> {
        match self.by_format(record, target, context)? {
            Routed::Typed(typed, payload) if typed.has_row_as_json() => {
                typed.json_of(payload, context).map(Routed::Json)
            }
            routed => Ok(routed),
        }
    }

    #[inline(always)]
    fn by_format<'a>(
        &'a mut self,
        record: &'a [u8],
        target: &Target,
        context: &mut Context,
    ) -> Result<Routed<'a>, String> {
        let (key, mut payload) = match &mut self.mode {
            Mode::Json => return Ok(Routed::Json(record)),
            Mode::Supplied(decoder, json) => {
                *json = decoder.decode(record)?;
                return Ok(Routed::Json(json.as_bytes()));
            }
            Mode::Csv(decoder) => return Ok(Routed::Csv(decoder)),
            Mode::Single(typed) => return Ok(Routed::Typed(typed, record)),
            Mode::Refused(reason) => return Err(reason.clone()),
            Mode::Enveloped => return enveloped(&mut self.typed, &self.decoding, record, target, context),
            Mode::FramedJson => return Ok(Routed::Json(with_id(record)?.1)),
            // A topic may have had plain JSON before it had a registry.
            Mode::ById if record.starts_with(b"{") && matches!(self.decoding.input, None | Some(InputFormat::Json)) => {
                return Ok(Routed::Json(record));
            }
            Mode::ById => with_id(record)?,
            Mode::ByFingerprint(plain) => match (with_fingerprint(record), plain) {
                (Some((key, payload)), plain)
                    if plain.is_none() || self.texts.get(&key).is_some_and(Option::is_some) =>
                {
                    (key, payload)
                }
                (_, Some(plain)) => return Ok(Routed::Typed(plain, record)),
                _ => {
                    return Err(
                        "it has no schema's fingerprint, and --schema has no schema named after its topic".into()
                    );
                }
            },
        };
        let Some(Some(text)) = self.texts.get(&key) else {
            return Err(match key {
                SchemaKey::Id(id) => format!("no schema has the id {id}"),
                SchemaKey::Fingerprint(fingerprint) => format!("no schema has the fingerprint {fingerprint:016x}"),
                SchemaKey::Implied => "it has no schema".into(),
            });
        };
        let indexes = match text.kind {
            SchemaKind::Json => return Ok(Routed::Json(payload)),
            SchemaKind::Avro => Vec::new(),
            SchemaKind::Protobuf | SchemaKind::DescriptorSet => message_indexes(&mut payload)?,
        };
        let message = self.decoding.message.as_deref();
        let new = || {
            Typed::of_schema(text, &indexes, message, target, context)
                .map_err(|reason| format!("its schema cannot be used: {reason}"))
        };
        Ok(Routed::Typed(kept(&mut self.typed, Key::Named(key, indexes.clone()), new)?, payload))
    }
}

#[inline]
fn kept(
    all: &mut HashMap<Key, Result<Typed, String>>,
    key: Key,
    new: impl FnOnce() -> Result<Typed, String>,
) -> Result<&mut Typed, String> {
    if all.len() > MOST_KEPT {
        all.clear();
    }
    all.entry(key).or_insert_with(new).as_mut().map_err(|reason| reason.clone())
}

fn enveloped<'a>(
    all: &'a mut HashMap<Key, Result<Typed, String>>,
    decoding: &Decoding,
    record: &'a [u8],
    target: &Target,
    context: &mut Context,
) -> Result<Routed<'a>, String> {
    let record_path = &target.mapping.record_path;
    match typed::connect_parts(record, target.depth) {
        Some(("null", payload)) if in_payload(record_path) == record_path => Ok(Routed::Json(payload.as_bytes())),
        Some(("null", _)) => Ok(Routed::Json(record)),
        Some((schema, payload)) => {
            let typed =
                kept(all, Key::Inline(xxh3_128(schema.as_bytes())), || Typed::of_connect(schema, target, context))?;
            Ok(Routed::Typed(typed, payload.as_bytes()))
        }
        None if decoding.framing == Some(Framing::Connect) => {
            Err("it is not JSON with just a `schema` and a `payload`".into())
        }
        None => Ok(Routed::Json(record)),
    }
}
