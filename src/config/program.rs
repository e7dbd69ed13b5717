//! How a program gives its own parts to a load.

use std::sync::Arc;

use super::Settings;
use crate::model::program::{Decoder, FileFormat, Partitioner, Program, SchemaSource, SuppliedFormat};
use crate::model::{self, InputFormat};

/// A table remembers which parts it was loaded with, and refuses a load, replay or rebuild that lacks one.
impl Settings {
    /// Reads records with `decoder`. A file is cut into lines for it.
    pub fn with_decoder(self, decoder: impl Decoder + 'static) -> Self {
        let program = Program { decoder: Some(Arc::new(decoder)), ..self.program.clone() };
        self.supplying(program)
    }

    /// Fills the keys that `partition-by` has as `KEY=program`.
    pub fn with_partitioner(self, partitioner: impl Partitioner + 'static) -> Self {
        let program = Program { partitioner: Some(Arc::new(partitioner)), ..self.program.clone() };
        self.supplying(program)
    }

    /// Takes schemas from `source`. For records that carry an id, also set `framing` to `confluent`.
    pub fn with_schemas(self, source: impl SchemaSource + 'static) -> Self {
        let program = Program { schemas: Some(Arc::new(source)), ..self.program.clone() };
        self.supplying(program)
    }

    /// Writes data files in `format`.
    pub fn with_format(self, format: impl FileFormat + 'static) -> Self {
        let program = Program { format: Some(SuppliedFormat(Arc::new(format))), ..self.program.clone() };
        self.supplying(program)
    }

    pub(super) fn supplying(mut self, program: Program) -> Self {
        if program.decoder.is_some() && !self.source.files.is_empty() {
            self.decoding.input = Some(InputFormat::Text);
        }
        if program.format.is_some() {
            self.shape.format = Some(model::FileFormat::Program);
        }
        Self { program, ..self }
    }
}
