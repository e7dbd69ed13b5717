//! What a table remembers about itself.

use serde::{Deserialize, Serialize};

use super::{Column, HiveType, Partitioning, TableName};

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
}

impl Definition {
    /// For a table whose files were all placed by others.
    pub fn unplaced(name: TableName, format: FileFormat, columns: Vec<Column>, keys: &[Column]) -> Self {
        Self { name, format, columns, partitioning: Partitioning::unknown(keys), inferred: false, kafka_columns: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileFormat {
    Parquet,
    Json,
}

/// The Java classes with which Hive reads and writes a format.
pub struct StorageClasses {
    pub serde: &'static str,
    pub input: &'static str,
    pub output: &'static str,
}

impl FileFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Json => "json",
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Parquet => ".parquet",
            Self::Json => ".json.gz",
        }
    }

    pub fn classes(self) -> StorageClasses {
        match self {
            Self::Parquet => StorageClasses {
                serde: "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
                input: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
                output: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
            },
            Self::Json => StorageClasses {
                serde: "org.apache.hive.hcatalog.data.JsonSerDe",
                input: "org.apache.hadoop.mapred.TextInputFormat",
                output: "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
            },
        }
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
