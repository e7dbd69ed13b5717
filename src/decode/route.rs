//! Finds for each record the decoder of its format and schema. [`Router::mode_for`] and [`compile`] list the formats.

use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::csv::CsvDecoder;
use super::envelope::{in_payload, message_indexes, with_fingerprint, with_id};
use super::inputs::Inputs;
use super::row::Context;
use super::target::Target;
use super::typed::{CompiledSchema, TypedDecoder};
use super::{avro, connect, protobuf, text};
use crate::error::{Error, Result};
use crate::model::{
    Batch, CsvLayout, Decoding, Framing, InputFormat, Layout, SchemaKey, SchemaKind, SchemaText, Schemas,
};
use crate::plugins;

/// Past this many schemas, those that are still in use are prepared again.
const MOST_KEPT: usize = 1000;
const REFUSED: &str = "the program's decoder refused it";

pub enum Routed<'a> {
    Json(&'a [u8]),
    Csv(&'a mut CsvDecoder),
    Typed(&'a mut TypedDecoder, &'a [u8]),
}

/// How the records of a batch are read.
pub enum Mode {
    Json,
    /// Or Connect's envelope.
    Enveloped,
    FramedJson,
    Csv(Box<CsvDecoder>),
    Single(Box<TypedDecoder>),
    ById,
    /// With the decoder for messages that have no known fingerprint.
    ByFingerprint(Option<Box<TypedDecoder>>),
    /// With the JSON that it last gave.
    Supplied(Arc<dyn plugins::Decoder>, String),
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
    pub mode: Mode,
    pub texts: HashMap<SchemaKey, Option<Arc<SchemaText>>>,
    typed: HashMap<Key, Result<TypedDecoder, String>>,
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
        let single = |schema: Result<CompiledSchema, String>, context: &mut Context| {
            let typed = schema.and_then(|schema| TypedDecoder::new(schema, target, context));
            typed.map_or_else(Mode::Refused, |typed| Mode::Single(typed.into()))
        };
        let csv = |layout, context| {
            CsvDecoder::new(layout, decoding, target, context).map_or_else(Mode::Refused, |it| Mode::Csv(it.into()))
        };
        let implied = |context: &mut Context| {
            let Some(text) = schemas.find(decoding, &batch.source, SchemaKey::Implied)? else { return Ok(None) };
            let schema = compile(&text, &[], decoding.message.as_deref());
            let typed = schema.and_then(|schema| TypedDecoder::new(schema, target, context));
            typed.map(|it| Some(Box::new(it))).map_err(|reason| {
                let error = Error::usage(format!("cannot use the schema for {}", batch.source)).because(reason);
                if decoding.schema.is_some() { error.next("check --schema") } else { error }
            })
        };
        let lacking = || no_schema(decoding, batch);
        let has_schemas = decoding.has_registry() || decoding.schema.is_some() || schemas.is_supplied();
        let framing = decoding.framing.or(decoding.has_registry().then_some(Framing::Confluent));
        Ok(match (batch.layout.as_deref(), decoding.input, framing) {
            (Some(Layout::Stored | Layout::Json), ..) => Mode::Json,
            (Some(Layout::Stray(reason)), ..) => Mode::Refused(reason.clone()),
            (Some(Layout::Csv(layout)), ..) => csv(layout.clone(), context),
            (Some(Layout::Avro { schema }), ..) => single(avro::reader(schema.as_bytes(), &[]), context),
            (Some(Layout::Protobuf), ..) => Mode::Single(implied(context)?.ok_or_else(lacking)?),
            (None, ..) if !batch.is_kafka => json,
            (Some(Layout::Text), ..) | (_, Some(InputFormat::Text), _) => single(Ok(text::reader()), context),
            (_, Some(input @ (InputFormat::Csv | InputFormat::Tsv)), _) => {
                let names = decoding.csv.header.clone().ok_or_else(|| {
                    Error::usage(format!("nothing names the fields of the messages in {}", batch.source))
                        .next("give --csv-header NAME,... or --columns")
                })?;
                let delimiter = decoding.csv.delimiter.unwrap_or(if input == InputFormat::Csv { b',' } else { b'\t' });
                csv(CsvLayout { delimiter, names, ..CsvLayout::default() }, context)
            }
            (.., Some(Framing::Connect)) => json,
            (.., Some(framing)) if framing.has_schema_id() && has_schemas => Mode::ById,
            (_, None | Some(InputFormat::Json), Some(framing)) if framing.has_schema_id() => Mode::FramedJson,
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

    /// JSON gets the fields of the directories above its file here, in `buffer`. Other formats add them by themselves.
    #[inline]
    pub fn route<'a>(
        &'a mut self,
        record: &'a [u8],
        target: &Target,
        context: &mut Context,
        buffer: &'a mut String,
    ) -> Result<Routed<'a>, String> {
        let json = match self.by_format(record, target, context)? {
            Routed::Json(json) => json,
            Routed::Typed(typed, payload) if typed.has_row_as_json() => typed.json_of(payload, context)?,
            other => return Ok(other),
        };
        Ok(Routed::Json(target.directories.add_to_json(json, target.depth, buffer)))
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
                // Nothing tells which part of a program's words is an excluded value.
                let is_private = || !self.decoding.private_paths().is_empty();
                *json = decoder.decode(record).map_err(|reason| if is_private() { REFUSED.into() } else { reason })?;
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
            let typed = compile(text, &indexes, message).and_then(|schema| TypedDecoder::new(schema, target, context));
            typed.map_err(|reason| format!("its schema cannot be used: {reason}"))
        };
        Ok(Routed::Typed(kept(&mut self.typed, Key::Named(key, indexes.clone()), new)?, payload))
    }
}

/// `indexes` or else `message` picks the message of a Protobuf schema.
fn compile(schema: &SchemaText, indexes: &[usize], message: Option<&str>) -> Result<CompiledSchema, String> {
    match schema.kind {
        SchemaKind::Avro => avro::reader(&schema.content, &schema.references),
        SchemaKind::Protobuf | SchemaKind::DescriptorSet => protobuf::reader(schema, indexes, message),
        SchemaKind::Json => Err("a JSON Schema is not needed to read JSON".into()),
    }
}

/// For records that need one schema for all of them, and have none.
fn no_schema(decoding: &Decoding, batch: &Batch) -> Error {
    let source = &batch.source;
    Error::usage(format!("there is no schema for the records of {source}")).next(match batch.is_kafka {
        false => "give --schema a .proto file or a descriptor set".into(),
        true if decoding.has_registry() => format!("give --schema a file, or register the subject {source}-value"),
        true => format!("give --schema-registry URL, or --schema with a file or a directory that has {source}.avsc"),
    })
}

#[inline]
fn kept(
    all: &mut HashMap<Key, Result<TypedDecoder, String>>,
    key: Key,
    new: impl FnOnce() -> Result<TypedDecoder, String>,
) -> Result<&mut TypedDecoder, String> {
    if all.len() > MOST_KEPT {
        all.clear();
    }
    all.entry(key).or_insert_with(new).as_mut().map_err(|reason| reason.clone())
}

fn enveloped<'a>(
    all: &'a mut HashMap<Key, Result<TypedDecoder, String>>,
    decoding: &Decoding,
    record: &'a [u8],
    target: &Target,
    context: &mut Context,
) -> Result<Routed<'a>, String> {
    let record_path = &target.mapping.record_path;
    match connect::parts(record, target.depth) {
        Some(("null", payload)) if in_payload(record_path) == record_path => Ok(Routed::Json(payload.as_bytes())),
        Some(("null", _)) => Ok(Routed::Json(record)),
        Some((schema, payload)) => {
            let new = || TypedDecoder::new(connect::reader(schema)?, target, context);
            Ok(Routed::Typed(kept(all, Key::Inline(xxh3_128(schema.as_bytes())), new)?, payload.as_bytes()))
        }
        None if decoding.framing == Some(Framing::Connect) => {
            Err("it is not JSON with just a `schema` and a `payload`".into())
        }
        None => Ok(Routed::Json(record)),
    }
}
