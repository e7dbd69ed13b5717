//! Files that a load has written, and what they add up to.

use serde::{Deserialize, Serialize};

use super::{Bucket, FileFormat, Millis, PartitionName, Period};

/// A complete, durable data file in a staging folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StagedFile {
    pub partition: PartitionName,
    /// None where the partition does not stand for one stretch of time.
    pub period: Option<Period>,
    /// None where the table has no buckets.
    pub bucket: Option<Bucket>,
    pub format: FileFormat,
    /// Its name in the staging folder.
    pub handle: String,
    pub size: u64,
    /// XXH3-64 of the whole file.
    pub checksum: u64,
    pub rows: u64,
    /// The size of its rows before compression.
    pub raw_size: u64,
}

/// A complete, durable file of rejects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RejectsFile {
    /// Its name in the staging folder and, once published, in the rejects folder.
    pub handle: String,
    pub size: u64,
    /// XXH3-64 of the whole file.
    pub checksum: u64,
    pub records: u64,
    /// When its records were first rejected.
    pub time: Millis,
}

/// Hive's `numFiles`, `totalSize`, `numRows` and `rawDataSize`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub files: u64,
    pub size: u64,
    pub rows: u64,
    pub raw_size: u64,
}

impl std::ops::AddAssign for Totals {
    /// The footer of a foreign file may claim any number.
    fn add_assign(&mut self, other: Self) {
        self.files += other.files;
        self.size += other.size;
        self.rows = self.rows.saturating_add(other.rows);
        self.raw_size = self.raw_size.saturating_add(other.raw_size);
    }
}
