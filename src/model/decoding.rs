//! How the bytes of a source's records are to be read.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Batch, CsvOptions, Location, is_default};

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
    #[serde(rename = "camus")]
    IdPerTopic,
    /// Avro's own: two bytes and a schema's fingerprint.
    SingleObject,
    /// Kafka Connect's JSON with `schema` and `payload`.
    Connect,
}

impl Framing {
    /// Whether a zero byte and a schema's id stand before the record.
    pub fn has_schema_id(self) -> bool {
        matches!(self, Self::Confluent | Self::IdPerTopic)
    }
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

impl Decoding {
    /// `path` as it goes on from the row, which it may also name from the envelope.
    fn in_row<'a>(&self, path: &'a str) -> &'a str {
        let after = |path: &'a str, start: &str| {
            let (head, rest) = path.split_at_checked(start.len())?;
            rest.strip_prefix('.').filter(|_| head.eq_ignore_ascii_case(start))
        };
        let Some(row) = self.record_path.as_deref() else { return path };
        let row = row.strip_prefix("payload.").unwrap_or(row);
        after(path, row).or_else(|| after(after(path, "payload")?, row)).unwrap_or(path)
    }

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
                escape: own.csv.escape.or(earlier.csv.escape),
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

    /// What must be taken out of a record before it is kept: the excluded paths, and `*` for all that is not included.
    pub fn private_paths(&self) -> Vec<String> {
        let others = self.include.as_ref().filter(|paths| !paths.is_empty()).map(|_| "*".to_owned());
        self.exclude.iter().flatten().cloned().chain(others).collect()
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
    /// What holds for one source: `given` over its own settings, and the exclusions of all sources.
    pub fn with(&self, topic: Option<&str>, given: &Decoding) -> Decoding {
        let name = topic.unwrap_or_default();
        let mut decoding = self.0.get(name).map_or_else(|| given.clone(), |known| given.or(known));
        if given.exclude.as_ref().is_none_or(|paths| !paths.is_empty()) {
            let own = self.0.get(name).into_iter().flat_map(|known| known.exclude.iter().flatten());
            let all = given.exclude.iter().flatten().chain(own).cloned().chain(self.excluded());
            decoding.exclude = Some(Vec::from_iter(BTreeSet::from_iter(all))).filter(|paths| !paths.is_empty());
        }
        decoding
    }

    /// The paths, from the row, that any source excludes. An exclusion holds for the whole table.
    pub fn excluded(&self) -> Vec<String> {
        let paths = self.0.values().flat_map(|it| it.exclude.iter().flatten().map(|path| it.in_row(path).to_owned()));
        Vec::from_iter(BTreeSet::from_iter(paths))
    }

    /// Ends the exclusions that `is_lifted` picks by their path as given or from the row.
    pub fn unexclude(&mut self, is_lifted: impl Fn(&str) -> bool) {
        for decoding in self.0.values_mut() {
            let mut paths = decoding.exclude.take().unwrap_or_default();
            paths.retain(|path| !is_lifted(path) && !is_lifted(decoding.in_row(path)));
            decoding.exclude = Some(paths).filter(|paths| !paths.is_empty());
        }
        self.0.retain(|_, decoding| !is_default(decoding));
    }

    /// Those of each source, or the plain one where the table remembers none.
    pub fn each(&self) -> Vec<Decoding> {
        if self.0.is_empty() { vec![Decoding::default()] } else { self.0.values().cloned().collect() }
    }

    pub fn for_batch(&self, batch: &Batch, given: &Decoding) -> Decoding {
        self.with(batch.is_kafka.then_some(&batch.source), given)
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
