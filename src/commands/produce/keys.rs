//! Gives records the value of one of their fields as their key.

use super::format::unit_of;
use crate::decode::{Decoder, Inputs};
use crate::error::{Error, Result};
use crate::model::{Batch, Column, Decoding, Envelope, HiveType, KeyExpression, Layout, Partitioning};
use crate::options::PipelineOptions;

pub struct Keys {
    path: String,
    decoder: Decoder,
    inputs: Inputs,
    /// Records whose field is absent, null or empty.
    pub keyless: u64,
    has_found_one: bool,
}

impl Keys {
    pub fn new(path: &str, decoding: Decoding, options: &PipelineOptions) -> Result<Self> {
        // A decoder finds the field as it would for a partition key.
        let mut partitioning = Partitioning::unknown(&[Column::new("message_key", HiveType::String)]);
        partitioning.keys[0].expression = KeyExpression::Field(path.into());
        Ok(Self {
            path: path.into(),
            decoder: Decoder::new(&[], &partitioning, false, options.limits.depth)?,
            inputs: Inputs { given: decoding, ..options.inputs() },
            keyless: 0,
            has_found_one: false,
        })
    }

    /// Gives each record an envelope.
    pub fn add_to(&mut self, batch: &mut Batch) -> Result<()> {
        if matches!(batch.layout.as_deref(), Some(Layout::Csv(csv)) if csv.names.is_empty()) {
            return Err(Error::usage(format!("{} has no header in which to find --key-field", batch.source))
                .next("name its fields with --csv-header NAME,..."));
        }
        self.decoder.prepare(batch, &self.inputs)?;
        let mut row = Vec::new();
        for index in 0..batch.records.len() {
            row.clear();
            self.decoder.decode(batch, index, &mut row).map_err(|reason| {
                let (unit, number) = (unit_of(batch), batch.records[index].offset);
                Error::failed(format!("cannot take a key from {unit} {number} of {}: {reason}", batch.source))
                    .next("fix it, or drop --key-field")
            })?;
            let value = self.decoder.placing().key_values.first().filter(|value| !value.is_empty());
            let key = value.map(|value| batch.keep(value.as_bytes()));
            self.keyless += u64::from(key.is_none());
            self.has_found_one |= key.is_some();
            batch.envelopes.push(Envelope { key, headers: Vec::new() });
        }
        self.decoder.take_ignored_fields();
        if !self.has_found_one {
            return Err(Error::usage(format!("none of the first records of {} has `{}`", batch.source, self.path))
                .next("check --key-field"));
        }
        Ok(())
    }
}
