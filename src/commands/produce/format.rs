//! What the messages of a run have in common. A message has no header or schema beside it, so a load must be told.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::{Batch, CsvLayout, Decoding, Layout};
use crate::quoting::shell_word;

pub struct MessageFormat {
    /// The first file that has it.
    file: String,
    layout: Option<Layout>,
}

impl MessageFormat {
    pub fn of(batch: &Batch) -> Self {
        Self { file: batch.source.to_string(), layout: batch.layout.as_deref().cloned() }
    }

    /// Refuses a file whose records a load would misread if it took them for the first one's.
    pub fn take_in(&mut self, batch: &Batch, decoding: &Decoding) -> Result<()> {
        let mut step = "send it to a topic of its own";
        let difference = match (&mut self.layout, batch.layout.as_deref()) {
            (Some(Layout::Csv(first)), Some(Layout::Csv(other))) => {
                first.decimal_mark = first.decimal_mark.or(other.decimal_mark);
                csv_difference(first, other)
            }
            (Some(Layout::Avro { schema: first }), Some(Layout::Avro { schema })) => {
                step = "send it to a topic of its own, or give --schema-registry";
                let parsed = |text: &str| serde_json::from_str::<Value>(text).ok();
                (!decoding.has_registry() && first != schema && parsed(first) != parsed(schema))
                    .then_some("another schema")
            }
            (first, other) => (first.as_ref() != other).then_some("another format"),
        };
        difference.map_or(Ok(()), |what| {
            Err(Error::usage(format!("{} has {what} than {}", batch.source, self.file)).next(step))
        })
    }

    /// The flags with which `load` reads such messages.
    pub fn load_flags(&self, decoding: &Decoding, is_from_pipe: bool) -> Vec<String> {
        let mut flags: Vec<(&str, String)> = Vec::new();
        match &self.layout {
            Some(Layout::Csv(csv)) => {
                flags.push(("input", if csv.delimiter == b'\t' { "tsv" } else { "csv" }.into()));
                let delimiter = Some(csv.delimiter).filter(|sign| !b",\t".contains(sign));
                flags.extend(delimiter.map(|sign| ("csv-delimiter", char::from(sign).into())));
                // The column's name has `_` for a comma in any case.
                let names = Vec::from_iter(csv.names.iter().map(|name| name.replace(',', "_")));
                flags.push(("csv-header", if names.is_empty() { "NAME,...".into() } else { names.join(",") }));
                flags.extend(csv.null.clone().map(|text| ("csv-null", text)));
                let mark = csv.decimal_mark.map(|mark| if mark == b',' { "comma" } else { "point" });
                flags.extend(mark.map(|mark| ("csv-decimal", mark.into())));
                flags.extend(decoding.csv.escape.map(|escape| ("csv-escape", escape.name().into())));
            }
            Some(Layout::Avro { .. }) if let Some(urls) = decoding.registry.as_ref().filter(|it| !it.is_empty()) => {
                flags.push(("schema-registry", urls.join(",")));
            }
            Some(Layout::Avro { .. }) => {
                let is_readable = !is_from_pipe && !self.file.to_lowercase().ends_with(".gz");
                flags.push(("schema", if is_readable { self.file.clone() } else { "FILE.avsc".into() }));
            }
            Some(Layout::Protobuf) => {
                flags.push(("schema", decoding.schema.as_ref().map_or("FILE.proto".into(), ToString::to_string)));
                flags.extend(decoding.message.clone().map(|name| ("proto-message", name)));
            }
            Some(Layout::Text) => flags.push(("input", "text".into())),
            _ => {}
        }
        flags.into_iter().flat_map(|(name, value)| [format!("--{name}"), value]).collect()
    }
}

pub fn as_typed(flags: &[String]) -> String {
    Vec::from_iter(flags.iter().map(|word| shell_word(word))).join(" ")
}

fn csv_difference(first: &CsvLayout, other: &CsvLayout) -> Option<&'static str> {
    let names = |csv: &CsvLayout| Vec::from_iter(csv.names.iter().map(|name| name.to_lowercase()));
    if first.delimiter != other.delimiter {
        Some("another delimiter")
    } else if names(first) != names(other) {
        Some("another header")
    } else {
        other.decimal_mark.filter(|mark| first.decimal_mark != Some(*mark)).map(|_| "another decimal mark")
    }
}

/// What the offsets of a file's records count.
pub fn unit_of(batch: &Batch) -> &'static str {
    if matches!(batch.layout.as_deref(), Some(Layout::Avro { .. } | Layout::Protobuf)) { "record" } else { "line" }
}
