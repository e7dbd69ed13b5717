//! The schemas that records were written with, and where they come from.

use std::sync::Arc;

use super::Decoding;
use crate::error::Result;
use crate::plugins::Schema;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchemaKind {
    Avro,
    /// The text of a `.proto` file.
    Protobuf,
    DescriptorSet,
    Json,
}

#[derive(Clone, Debug)]
pub struct SchemaText {
    pub kind: SchemaKind,
    pub content: Vec<u8>,
    /// Schemas that it may refer to, each with the name that an import gives it.
    pub references: Vec<(String, Vec<u8>)>,
    /// Whether it is a schema as its author wrote it, of which a serializer may have registered another spelling.
    pub is_source: bool,
}

impl SchemaText {
    pub fn new(kind: SchemaKind, content: Vec<u8>) -> Self {
        Self { kind, content, references: Vec::new(), is_source: false }
    }
}

impl From<Schema> for SchemaText {
    fn from(schema: Schema) -> Self {
        Self::new(if schema.is_protobuf { SchemaKind::Protobuf } else { SchemaKind::Avro }, schema.text.into())
    }
}

/// How a record names its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SchemaKey {
    Id(u32),
    Fingerprint(u64),
    /// It does not: its topic has just one.
    Implied,
}

pub trait Schemas: Send + Sync {
    /// None only if there certainly is no such schema, since its records then become rejects.
    fn find(&self, decoding: &Decoding, topic: &str, key: SchemaKey) -> Result<Option<Arc<SchemaText>>>;

    /// Whether it has a source of its own, though `decoding` names none.
    fn is_supplied(&self) -> bool {
        false
    }
}
