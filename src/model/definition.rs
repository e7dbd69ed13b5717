//! What a table remembers about itself.

use serde::{Deserialize, Serialize};

use super::{
    Column, Decodings, Dialect, Encoding, FileFormat, HiveType, ParquetOptions, Partitioning, TableName, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub name: TableName,
    pub format: FileFormat,
    /// In the table's order, without the partition keys.
    pub columns: Vec<Column>,
    pub partitioning: Partitioning,
    /// Whether beekeep chose the columns, and so may add more.
    pub inferred: bool,
    /// Whether the columns of [`kafka_columns`] are filled from Kafka instead of from the record.
    pub kafka_columns: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dialect: Dialect,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parquet: ParquetOptions,
    #[serde(default, skip_serializing_if = "is_default")]
    pub decodings: Decodings,
}

impl Definition {
    pub fn new(name: TableName, format: FileFormat, columns: Vec<Column>, partitioning: Partitioning) -> Self {
        let (dialect, parquet, decodings) = Default::default();
        Self { name, format, columns, partitioning, inferred: false, kafka_columns: false, dialect, parquet, decodings }
    }

    /// For a table whose files were all placed by others.
    pub fn unplaced(name: TableName, format: FileFormat, columns: Vec<Column>, keys: &[Column]) -> Self {
        Self::new(name, format, columns, Partitioning::unknown(keys))
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding_as(self.format, &self.dialect)
    }

    /// For a Hive partition that has a format of its own.
    pub fn encoding_as(&self, format: FileFormat, dialect: &Dialect) -> Encoding {
        Encoding { format, dialect: dialect.clone(), parquet: self.parquet }
    }
}

/// What `--kafka-columns` adds: topic, partition, offset, timestamp, key and headers, in that order.
/// Keys and headers are text, since JSON tables cannot hold bytes; one that is not UTF-8 is `base64:` and its Base64.
pub fn kafka_columns() -> [Column; 6] {
    let header = ["key", "value"].map(|name| Column::new(name, HiveType::String));
    [
        Column::new("kafka_topic", HiveType::String),
        Column::new("kafka_partition", HiveType::Int),
        Column::new("kafka_offset", HiveType::BigInt),
        Column::new("kafka_timestamp", HiveType::Timestamp),
        Column::new("kafka_key", HiveType::String),
        Column::new("kafka_headers", HiveType::Array(Box::new(HiveType::Struct(header.into())))),
    ]
}
