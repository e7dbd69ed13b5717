//! Tables and partitions as a catalog describes them, and as it is told about them.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Error;
use crate::model::{
    Buckets, Column, ColumnStatistics, Definition, Dialect, FileFormat, Location, PartitionName, TableName,
};

/// A table that beekeep can write correctly.
#[derive(Clone, Debug)]
pub struct CatalogTable {
    pub location: Location,
    pub format: FileFormat,
    pub dialect: Dialect,
    pub columns: Vec<Column>,
    pub partition_keys: Vec<Column>,
    pub buckets: Option<Buckets>,
    pub properties: BTreeMap<String, String>,
}

impl CatalogTable {
    /// For a table whose files were all placed by others.
    pub fn unplaced(self, name: TableName) -> Definition {
        Definition {
            dialect: self.dialect,
            buckets: self.buckets,
            ..Definition::unplaced(name, self.format, self.columns, &self.partition_keys)
        }
    }
}

/// `CLUSTERED BY`, as a table or a partition has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Clustering {
    pub columns: Vec<String>,
    pub count: u32,
    pub is_sorted: bool,
}

impl From<&Buckets> for Clustering {
    fn from(buckets: &Buckets) -> Self {
        Self {
            columns: buckets.keys.iter().map(|key| key.name.clone()).collect(),
            count: buckets.count,
            is_sorted: false,
        }
    }
}

/// Any table whose partitions are folders and whose rows are all the files in them.
#[derive(Clone, Debug)]
pub struct TableLayout {
    pub location: Location,
    /// A type that beekeep does not know is a string here.
    pub partition_keys: Vec<Column>,
    /// What a new partition would be.
    pub pattern: CatalogPartition,
}

/// How the rows of a partition's files can be counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RowCountMethod {
    ParquetFooters,
    OrcFooters,
    AvroBlocks,
    Lines,
    #[default]
    Unknown,
}

#[derive(Clone, Debug)]
pub struct CatalogPartition {
    pub name: PartitionName,
    pub location: Location,
    /// Its own format, or why beekeep cannot write to it (archived, another SerDe).
    pub format: Result<FileFormat, String>,
    pub dialect: Dialect,
    pub clustering: Option<Clustering>,
    /// Its own columns, with types as the metastore spells them.
    pub columns: Vec<(String, String)>,
    pub counting: RowCountMethod,
    pub statistics: Statistics,
    /// The columns from whose statistics Hive may answer queries.
    pub accurate_columns: BTreeSet<String>,
    /// Spark's own, which it prefers to Hive's.
    pub spark_statistics: Statistics,
}

impl CatalogPartition {
    /// Whether it has just the buckets of this table, or like it none.
    pub fn is_bucketed_as(&self, definition: &Definition) -> bool {
        self.clustering == definition.buckets.as_ref().map(Clustering::from)
    }

    /// Those of its columns whose types beekeep knows.
    pub fn typed_columns(&self) -> Vec<Column> {
        let typed =
            |(name, type_name): &(String, String)| Some(Column::new(name.to_lowercase(), type_name.parse().ok()?));
        self.columns.iter().filter_map(typed).collect()
    }
}

/// Column statistics as the metastore has them, accurate or not.
pub type StatedColumns = BTreeMap<PartitionName, Vec<ColumnStatistics>>;

/// A partition's basic statistics. What is None is absent from the metastore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub files: Option<u64>,
    pub size: Option<u64>,
    pub rows: Option<u64>,
    pub raw_size: Option<u64>,
    /// Whether Hive may answer queries from them.
    pub accurate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegistrationState {
    /// It was not there a moment ago, so adding it is tried first.
    New,
    Known,
    /// It takes the registration's folder, and the table's format and columns, in place of its own.
    Rewritten,
    /// It takes the registration's folder, and keeps its own format and columns.
    Moved,
}

impl RegistrationState {
    pub fn new(is_registered: bool, is_rewritten: bool) -> Self {
        match (is_registered, is_rewritten) {
            (_, true) => Self::Rewritten,
            (true, _) => Self::Known,
            _ => Self::New,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Registration {
    pub name: PartitionName,
    /// The folder that was measured. A partition that has another is left alone, unless it is rewritten or moved.
    pub location: Location,
    pub standing: RegistrationState,
    pub statistics: Statistics,
    pub columns: Vec<ColumnStatistics>,
}

/// Files that have come to a partition that was there before.
#[derive(Clone, Debug)]
pub struct Insert {
    pub partition: PartitionName,
    pub files: Vec<Location>,
    /// Whether they are now all of its files.
    pub replaces: bool,
}

/// How a call ended of which a catalog may refuse a lesser part.
#[derive(Debug)]
#[must_use]
pub enum CatalogOutcome {
    Complete,
    /// All is done but what this error names.
    PartlyRefused(Error),
}
