//! The REST calls of Confluent's registry, and of Avro's schema-repo.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::http::{Http, Reply};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{SchemaKind, SchemaText};
use crate::quoting::excerpt;

const ACCEPT: &str = "application/vnd.schemaregistry.v1+json, application/json";
/// No such subject, version or schema. Any other 404 comes from a wrong URL, for which no record may be rejected.
const NOT_REGISTERED: [u32; 3] = [40401, 40402, 40403];
const MOST_REFERENCES: usize = 1000;

pub struct Registry<'a> {
    pub http: &'a Http,
    pub urls: &'a [String],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Registered {
    schema: String,
    schema_type: Option<String>,
    /// Outside the default context, it is written `:.CONTEXT:NAME`.
    subject: Option<String>,
    references: Option<Vec<Reference>>,
}

#[derive(Deserialize)]
struct Reference {
    name: String,
    subject: String,
    version: i64,
}

#[derive(Deserialize)]
struct Version {
    subject: String,
}

#[derive(Deserialize)]
struct Refusal {
    error_code: u32,
}

impl Registry<'_> {
    /// Each context counts its own ids, so the topic's subject says which is meant.
    pub fn by_id(&self, topic: &str, id: u32) -> Result<Option<SchemaText>> {
        // Ids are signed there, and a registry answers a larger one as it does a wrong URL.
        if i32::try_from(id).is_err() {
            return Ok(None);
        }
        // A schema whose subject is named after its record is not under the topic's, and some registries mind that.
        for query in [format!("?subject={}-value", escaped(topic)), String::new()] {
            let Some(mut found) = self.get(&format!("schemas/ids/{id}{query}"))? else { continue };
            if found.subject.is_none() && found.references.as_ref().is_some_and(|all| !all.is_empty()) {
                found.subject = self.first_subject(&format!("schemas/ids/{id}/versions{query}"))?;
            }
            return self.with_references(found).map(Some);
        }
        Ok(None)
    }

    /// None from a registry that lacks this call, which has no contexts either.
    fn first_subject(&self, path: &str) -> Result<Option<String>> {
        match self.http.get(self.urls, path, ACCEPT) {
            Ok(reply) => {
                let versions = serde_json::from_str::<Vec<Version>>(&reply.body).unwrap_or_default();
                Ok(versions.into_iter().next().map(|version| version.subject))
            }
            Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
            Err(_) => Ok(None),
        }
    }

    pub fn latest(&self, topic: &str) -> Result<Option<SchemaText>> {
        let found = self.get(&format!("subjects/{}-value/versions/latest", escaped(topic)))?;
        found.map(|found| self.with_references(found)).transpose()
    }

    /// The id of an Avro schema for a topic's values, which is added unless it is there.
    pub fn register(&self, topic: &str, schema: &str) -> Result<u32> {
        let (path, body) = (format!("subjects/{}-value/versions", escaped(topic)), json!({ "schema": schema }));
        let reply = self.http.ask(self.urls, &path, ACCEPT, Some(&body.to_string()))?;
        let id = serde_json::from_str::<Value>(&reply.body).ok().and_then(|it| it["id"].as_u64()?.try_into().ok());
        id.filter(|_| reply.is_found).ok_or_else(|| not_a_registry(&reply))
    }

    pub fn in_schema_repo(&self, topic: &str, id: u32) -> Result<Option<SchemaText>> {
        let reply = self.http.get(self.urls, &format!("{}/id/{id}", escaped(topic)), "text/plain")?;
        if reply.is_found {
            return Ok(Some(SchemaText::new(SchemaKind::Avro, reply.body.into())));
        }
        let subject = self.http.get(self.urls, &escaped(topic), "text/plain")?;
        if subject.is_found { Ok(None) } else { Err(not_a_registry(&subject)) }
    }

    fn get(&self, path: &str) -> Result<Option<Registered>> {
        let reply = self.http.get(self.urls, path, ACCEPT)?;
        match serde_json::from_str::<Refusal>(&reply.body) {
            Ok(refusal) if NOT_REGISTERED.contains(&refusal.error_code) => Ok(None),
            _ => serde_json::from_str(&reply.body)
                .ok()
                .filter(|_| reply.is_found)
                .map(Some)
                .ok_or_else(|| not_a_registry(&reply)),
        }
    }

    fn with_references(&self, found: Registered) -> Result<SchemaText> {
        let Registered { schema, schema_type, subject, references } = found;
        let kind = match schema_type.as_deref() {
            Some("PROTOBUF") => SchemaKind::Protobuf,
            Some("JSON") => SchemaKind::Json,
            _ => SchemaKind::Avro,
        };
        let mut text = SchemaText::new(kind, schema.into());
        let mut waiting = in_context_of(&subject.unwrap_or_default(), references.filter(|_| kind != SchemaKind::Json));
        let mut names = HashSet::new();
        while let Some(Reference { name, subject, version }) = waiting.pop().filter(|_| names.len() < MOST_REFERENCES) {
            // One that is gone shows when the schema is used, and its records are kept as rejects.
            if names.insert(name.clone())
                && let Some(found) =
                    self.get(&format!("subjects/{}/versions/{version}?deleted=true", escaped(&subject)))?
            {
                text.references.push((name, found.schema.into()));
                waiting.extend(in_context_of(&subject, found.references));
            }
        }
        Ok(text)
    }
}

/// A reference that names no context is in that of the schema which has it.
fn in_context_of(subject: &str, references: Option<Vec<Reference>>) -> Vec<Reference> {
    let context = subject.strip_prefix(":.").and_then(|rest| rest.split_once(':')).map(|(context, _)| context);
    let qualified = |reference: Reference| match context {
        Some(context) if !reference.subject.starts_with(":.") => {
            Reference { subject: format!(":.{context}:{}", reference.subject), ..reference }
        }
        _ => reference,
    };
    references.into_iter().flatten().map(qualified).collect()
}

fn not_a_registry(reply: &Reply) -> Error {
    let what = if reply.is_found { format!("`{}`", excerpt(&reply.body)) } else { "404".into() };
    Error::usage(format!("{} answers with {what}, and not as a schema registry would", reply.url))
        .next("check the path in --schema-registry, and --framing")
}

/// Dots are escaped in a segment so short that it could be `.` or `..`.
fn escaped(segment: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    const ALL_BUT_DOTS: &AsciiSet = &ESCAPED.remove(b'.');
    utf8_percent_encode(segment, if segment.len() > 2 { ALL_BUT_DOTS } else { ESCAPED }).to_string()
}
