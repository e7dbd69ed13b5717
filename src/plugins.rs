//! The parts of a load that a program may supply.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::batch_source::BatchSource;

/// Reads records of a format that beekeep does not know.
///
/// It is called from several threads, and may see a record more than once, so it must always give the same answer.
pub trait Decoder: Send + Sync {
    /// The value of a Kafka record, or a line of a file, as one JSON object. An error is the reason to keep it as a
    /// reject. With `exclude` or `include` its text is dropped, since it may quote a private value.
    fn decode(&self, record: &[u8]) -> Result<String, String>;
}

/// Gives the values of those partition keys that `partition-by` has as `KEY=program`.
///
/// It is called from several threads, and may see a row more than once, so it must always give the same answer.
pub trait Partitioner: Send + Sync {
    /// The empty text stands for null. An error is the reason to keep the row's record as a reject.
    fn value(&self, key: &str, row: &Row) -> Result<String, String>;
}

/// Stands in for a schema registry.
pub trait SchemaSource: Send + Sync {
    /// The schema with the `id` that a framed record carries, or with no id that of all the topic's records.
    ///
    /// `Ok(None)` makes rejects of the records that name it. An error ends the load as
    /// [`Unavailable`](crate::ErrorKind::Unavailable), and rejects nothing.
    fn schema(&self, topic: &str, id: Option<u32>) -> Result<Option<Schema>, String>;
}

/// Writes data files that are a header and then rows, each of which stands alone.
pub trait FileFormat: Send + Sync {
    /// How Hive reads the files.
    fn storage(&self) -> FileStorage;

    /// What each file begins with.
    fn header(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Appends a row, with whatever ends it. An error is the reason to keep the row's record as a reject.
    ///
    /// It is called from several threads, and more than once for a row, so it must always give the same answer.
    fn write(&self, row: &Row, out: &mut Vec<u8>) -> Result<(), String>;
}

/// What a [`SchemaSource`] finds.
#[derive(Clone, Debug)]
pub struct Schema {
    pub(crate) text: String,
    pub(crate) is_protobuf: bool,
}

impl Schema {
    /// From the JSON of an Avro schema.
    pub fn avro(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_protobuf: false }
    }

    /// From the text of a `.proto` file.
    pub fn protobuf(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_protobuf: true }
    }
}

/// The storage descriptor of a table in a program's own [`FileFormat`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileStorage {
    pub(crate) extension: String,
    pub(crate) serde: String,
    pub(crate) input: String,
    pub(crate) output: String,
    pub(crate) properties: BTreeMap<String, String>,
}

impl FileStorage {
    /// The SerDe's property that holds the extension, and so marks a table as a program's.
    pub(crate) const MARK: &str = "beekeep.extension";
    pub(crate) const LINES_INPUT: &str = "org.apache.hadoop.mapred.TextInputFormat";
    pub(crate) const LINES_OUTPUT: &str = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat";

    /// For files of lines, whose names end in a dot and `extension`, and which the Java class `serde` reads.
    pub fn new(extension: &str, serde: &str) -> Self {
        Self {
            extension: extension.trim_start_matches('.').into(),
            serde: serde.into(),
            input: Self::LINES_INPUT.into(),
            output: Self::LINES_OUTPUT.into(),
            properties: BTreeMap::new(),
        }
    }

    /// For files that are not lines: the Java classes of Hadoop's input and output formats.
    pub fn with_formats(self, input: &str, output: &str) -> Self {
        Self { input: input.into(), output: output.into(), ..self }
    }

    /// Sets a property of the SerDe.
    pub fn with_property(mut self, key: &str, value: &str) -> Self {
        self.properties.insert(key.into(), value.into());
        self
    }
}

/// A decoded row. Its values are text as Hive spells it: bytes in Base64, and arrays, maps and structs as JSON.
#[derive(Debug)]
pub struct Row {
    pub(crate) names: Vec<String>,
    pub(crate) values: Vec<Option<String>>,
}

impl Row {
    /// None for null, and if there is no such column.
    pub fn get(&self, column: &str) -> Option<&str> {
        self.iter().find(|(name, _)| name.eq_ignore_ascii_case(column))?.1
    }

    /// Each column's name and value, in the table's order and without the partition keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.names.iter().zip(&self.values).map(|(name, value)| (name.as_str(), value.as_deref()))
    }
}

#[derive(Clone, Default)]
pub struct Program {
    pub batches: Option<Arc<dyn BatchSource>>,
    pub decoder: Option<Arc<dyn Decoder>>,
    pub partitioner: Option<Arc<dyn Partitioner>>,
    pub schemas: Option<Arc<dyn SchemaSource>>,
    pub format: Option<SuppliedFormat>,
}

#[derive(Clone)]
pub struct SuppliedFormat(pub Arc<dyn FileFormat>);

/// A run has only one.
impl PartialEq for SuppliedFormat {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for SuppliedFormat {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.storage().fmt(out)
    }
}
