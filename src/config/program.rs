//! How a program gives its own parts to a load.

use std::sync::Arc;

use super::settings::Settings;
use crate::model::program::{Decoder, FileFormat, Partitioner, Program, SchemaSource, SuppliedFormat};

/// A table remembers which parts it was loaded with, and refuses a load, replay or rebuild that lacks one.
impl Settings {
    /// Reads records with `decoder`. A file is cut into lines for it.
    pub fn with_decoder(self, decoder: impl Decoder + 'static) -> Self {
        Self { program: Program { decoder: Some(Arc::new(decoder)), ..self.program }, ..self }
    }

    /// Fills the keys that `partition-by` has as `KEY=program`.
    pub fn with_partitioner(self, partitioner: impl Partitioner + 'static) -> Self {
        Self { program: Program { partitioner: Some(Arc::new(partitioner)), ..self.program }, ..self }
    }

    /// Takes schemas from `source`. For records that carry an id, also set `framing` to `confluent`.
    pub fn with_schemas(self, source: impl SchemaSource + 'static) -> Self {
        Self { program: Program { schemas: Some(Arc::new(source)), ..self.program }, ..self }
    }

    /// Writes data files in `format`.
    pub fn with_format(self, format: impl FileFormat + 'static) -> Self {
        Self { program: Program { format: Some(SuppliedFormat(Arc::new(format))), ..self.program }, ..self }
    }
}
