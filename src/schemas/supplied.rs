//! Schemas from the source that a program supplies.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::model::{Decoding, SchemaKey, SchemaText, Schemas};
use crate::plugins::SchemaSource;

pub struct SuppliedSchemas(pub Arc<dyn SchemaSource>);

impl Schemas for SuppliedSchemas {
    fn find(&self, _: &Decoding, topic: &str, key: SchemaKey) -> Result<Option<Arc<SchemaText>>> {
        let id = match key {
            SchemaKey::Id(id) => Some(id),
            SchemaKey::Implied => None,
            SchemaKey::Fingerprint(_) => return Ok(None),
        };
        let found = self.0.schema(topic, id).map_err(|cause| {
            Error::unavailable(format!("cannot get a schema for {topic}")).because(cause).next("run this again")
        })?;
        Ok(found.map(|schema| Arc::new(schema.into())))
    }

    fn is_supplied(&self) -> bool {
        true
    }
}
