//! How a program gives its own parts to a load.

use std::sync::Arc;

use super::conflicts::conflicts;
use super::settings::Settings;
use crate::batch_source::BatchSource;
use crate::error::{Error, Result};
use crate::plugins::{Decoder, FileFormat, Partitioner, Program, SchemaSource, SuppliedFormat};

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

impl Settings {
    /// Loads the record batches of `source` in place of a topic or files. The setting `table` names the table.
    pub fn with_batches(self, source: impl BatchSource + 'static) -> Self {
        Self { program: Program { batches: Some(Arc::new(source)), ..self.program }, ..self }
    }

    /// Batches are given after the settings are validated, and go with the same ones as files do.
    pub(crate) fn check_batches(&self) -> Result<()> {
        if self.program.batches.is_none() {
            return Ok(());
        }
        if self.has_files() || self.topic().is_some() || self.is_many() {
            let error = Error::usage("a load of record batches reads no topic and no file");
            return Err(error.next("drop `topic` and `file`"));
        }
        let mut with_a_file = self.values.clone();
        with_a_file.job.source.files.push(None);
        let problem = conflicts(&with_a_file, &self.given, false).next();
        problem.map_or(Ok(()), |problem| Err(Error::usage("record batches are loaded as files are").because(problem)))
    }
}
