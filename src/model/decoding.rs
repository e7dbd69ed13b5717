//! How the bytes of a source's records are to be read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Batch, Location, is_default};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputFormat {
    Json,
    Csv,
    Tsv,
    Avro,
    Protobuf,
    Text,
    /// Each file is one record.
    WholeFile,
}

impl InputFormat {
    /// The field in which a whole file's record has the time of its last change.
    pub const FILE_TIME_FIELD: &str = "time";
}

/// What stands before or around a record in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Framing {
    Plain,
    /// A zero byte and a schema's id.
    Confluent,
    /// The same, with ids that count within a topic.
    Camus,
    /// Avro's own: two bytes and a schema's fingerprint.
    SingleObject,
    /// Kafka Connect's JSON with `schema` and `payload`.
    Connect,
}

/// What is None was not said. An empty list or text was said to be none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decoding {
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<InputFormat>,
    #[serde(skip_serializing_if = "is_default")]
    pub framing: Option<Framing>,
    #[serde(skip_serializing_if = "is_default")]
    pub schema: Option<Location>,
    /// URLs with no credentials.
    #[serde(skip_serializing_if = "is_default")]
    pub registry: Option<Vec<String>>,
    /// The name of a Protobuf message.
    #[serde(skip_serializing_if = "is_default")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub csv: CsvOptions,
    #[serde(skip_serializing_if = "is_default")]
    pub record_path: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub rename: Option<Vec<(String, String)>>,
    #[serde(skip_serializing_if = "is_default")]
    pub include: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub exclude: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CsvOptions {
    pub delimiter: Option<u8>,
    pub header: Option<Vec<String>>,
    /// Lines above the header.
    pub skip: Option<u64>,
    pub null: Option<String>,
    pub decimal_mark: Option<u8>,
}

impl CsvOptions {
    /// Whether all below the header is to be taken for rows, with no guess at units or totals.
    pub fn states_the_rows(&self) -> bool {
        self.skip.is_some() || self.header.is_some()
    }
}

impl Decoding {
    /// With what it leaves unsaid from `earlier`. A new input format or source of schemas ends the old ones.
    pub fn or(&self, earlier: &Self) -> Self {
        let (own, mut earlier) = (self.clone(), earlier.clone());
        if own.input.is_some() && own.input != earlier.input && earlier.input.is_some() {
            earlier = earlier.of_fields();
        }
        if own.schema.is_some() || own.registry.is_some() {
            (earlier.schema, earlier.registry) = (None, None);
        }
        Self {
            input: own.input.or(earlier.input),
            framing: own.framing.or(earlier.framing),
            schema: own.schema.or(earlier.schema),
            registry: own.registry.or(earlier.registry),
            message: own.message.or(earlier.message),
            csv: CsvOptions {
                delimiter: own.csv.delimiter.or(earlier.csv.delimiter),
                header: own.csv.header.or(earlier.csv.header),
                skip: own.csv.skip,
                null: own.csv.null.or(earlier.csv.null),
                decimal_mark: own.csv.decimal_mark.or(earlier.csv.decimal_mark),
            },
            record_path: own.record_path.or(earlier.record_path),
            rename: own.rename.or(earlier.rename),
            include: own.include.or(earlier.include),
            exclude: own.exclude.or(earlier.exclude),
        }
    }

    /// Just what it says about fields, which holds whatever their format.
    pub fn of_fields(self) -> Self {
        let Self { record_path, rename, include, exclude, .. } = self;
        Self { record_path, rename, include, exclude, ..Self::default() }
    }

    pub fn is_of_whole_files(&self) -> bool {
        self.input == Some(InputFormat::WholeFile)
    }

    pub fn has_registry(&self) -> bool {
        self.registry.as_ref().is_some_and(|urls| !urls.is_empty())
    }
}

/// What a table remembers for each topic, and under the empty name for files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Decodings(BTreeMap<String, Decoding>);

impl Decodings {
    pub fn with(&self, topic: Option<&str>, given: &Decoding) -> Decoding {
        self.0.get(topic.unwrap_or_default()).map_or_else(|| given.clone(), |known| given.or(known))
    }

    pub fn for_batch(&self, batch: &Batch, given: &Decoding) -> Decoding {
        self.with(batch.is_kafka.then_some(&batch.source), given)
    }

    /// Whether some column may have another path than its field.
    pub fn map_fields(&self) -> bool {
        self.0.values().any(|decoding| decoding.record_path.is_some() || decoding.rename.is_some())
    }

    pub fn has_whole_files(&self) -> bool {
        self.0.values().any(Decoding::is_of_whole_files)
    }

    /// Each file says for itself what its format is, unless it is loaded whole.
    pub fn remember(&mut self, topic: Option<&str>, decoding: Decoding) {
        let input = decoding.input.filter(|_| decoding.is_of_whole_files());
        let mut decoding = if topic.is_some() { decoding } else { Decoding { input, ..decoding.of_fields() } };
        let name = topic.unwrap_or_default();
        decoding.input.take_if(|input| *input == InputFormat::Json);
        decoding.record_path.take_if(|path| path.is_empty());
        decoding.rename.take_if(|list| list.is_empty());
        [&mut decoding.include, &mut decoding.exclude]
            .into_iter()
            .for_each(|it| _ = it.take_if(|list| list.is_empty()));
        if is_default(&decoding) {
            self.0.remove(name)
        } else {
            self.0.insert(name.into(), decoding)
        };
    }
}

/// What a file says about the records in it. A reject keeps it, to be read again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Text,
    Csv(CsvLayout),
    Avro {
        schema: String,
    },
    Protobuf,
    /// JSON with the table's own names.
    Stored,
    /// Not a record at all, for this reason.
    Stray(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CsvLayout {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// Where every field has quotes, `""` is null and not the empty text.
    pub is_all_quoted: bool,
    /// With none, numbers have a point and no groups of digits.
    pub decimal_mark: Option<u8>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub null: Option<String>,
    /// Why the record is guessed not to be a row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubt: Option<String>,
}
