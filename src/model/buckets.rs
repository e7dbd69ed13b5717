//! How a table that is `CLUSTERED BY` some columns spreads its rows over files.

use serde::{Deserialize, Serialize};

use super::{Column, HiveType};

/// Counted from 0.
pub type Bucket = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buckets {
    /// With their types, since a wider type has another hash.
    pub keys: Vec<Column>,
    pub count: u32,
    /// Hive's `bucketing_version`: 1 or 2.
    pub version: u8,
}

impl Buckets {
    pub const VERSION_PROPERTY: &str = "bucketing_version";

    /// Hive hashes other types from its own buffers, differently from version to version, and Trino refuses them.
    pub fn can_hash(hive_type: &HiveType) -> bool {
        use HiveType::*;
        match hive_type {
            Array(element) => Self::can_hash(element),
            Map(key, value) => Self::can_hash(key) && Self::can_hash(value),
            Boolean | TinyInt | SmallInt | Int | BigInt | Float | Double | String | Varchar(_) | Date => true,
            Decimal { .. } | Char(_) | Binary | Timestamp | Struct(_) => false,
        }
    }
}

/// What a file's name begins with, so that Hive and Trino take it for this bucket.
pub fn bucket_prefix(bucket: Bucket) -> String {
    format!("{bucket:06}_0_")
}

/// The bucket that Hive and Trino take a file of this name for.
pub fn bucket_named(file: &str) -> Option<Bucket> {
    let (bucket, attempt) = file.split_once('_')?;
    let is_number = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
    bucket.parse().ok().filter(|_| is_number(bucket) && is_number(attempt))
}
