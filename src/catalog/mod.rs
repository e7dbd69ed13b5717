//! The Hive metastore, in the terms that loads and repairs need.

mod address;
mod altering;
mod bounds;
mod calls;
mod columns;
mod conversion;
mod dialect;
mod failures;
mod figures;
mod http;
mod inserts;
mod metastore;
mod names;
mod probe;
mod register;
mod retry;
mod sasl;
mod site;
mod socket;
mod spark_schema;
mod statistics;
#[cfg(test)]
mod tests;
mod transport;
mod wire;
mod writable;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

pub use self::names::unregistrable_error;
pub use self::site::site_uris;
use crate::error::{Error, Result};
use crate::hadoop::SiteFiles;
use crate::model::{
    Buckets, Column, ColumnStatistics, Definition, Dialect, FileFormat, HivePartitionName, Location, TableName,
};
use crate::net::Trust;

/// The setting with which a metastore refuses changes inside structs.
pub const TYPE_CHECK: &str = "hive.metastore.disallow.incompatible.col.type.changes";

/// Reads the file that a table names as its Avro schema.
pub type ReadSchema = fn(&Location) -> Result<String>;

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
pub enum Counting {
    ParquetFooters,
    OrcFooters,
    AvroBlocks,
    Lines,
    #[default]
    Unknown,
}

#[derive(Clone, Debug)]
pub struct CatalogPartition {
    pub name: HivePartitionName,
    pub location: Location,
    /// Its own format, or why beekeep cannot write to it (archived, another SerDe).
    pub format: Result<FileFormat, String>,
    pub dialect: Dialect,
    pub clustering: Option<Clustering>,
    /// Its own columns, with types as the metastore spells them.
    pub columns: Vec<(String, String)>,
    pub counting: Counting,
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
pub type StatedColumns = BTreeMap<HivePartitionName, Vec<ColumnStatistics>>;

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
pub enum Standing {
    /// It was not there a moment ago, so adding it is tried first.
    New,
    Known,
    /// It takes the registration's folder, and the table's format and columns, in place of its own.
    Rewritten,
    /// It takes the registration's folder, and keeps its own format and columns.
    Moved,
}

impl Standing {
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
    pub name: HivePartitionName,
    /// The folder that was measured. A partition that has another is left alone, unless it is rewritten or moved.
    pub location: Location,
    pub standing: Standing,
    pub statistics: Statistics,
    pub columns: Vec<ColumnStatistics>,
}

/// Files that have come to a partition that was there before.
#[derive(Clone, Debug)]
pub struct Insert {
    pub partition: HivePartitionName,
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

/// Every call can be repeated, and changes only what it names. Calls take any number of partitions, and send them
/// in batches. In a table without partitions, the partition with the empty name is the table itself.
pub trait Catalog: Send + Sync {
    /// Where the database's external tables go. A usage error if there is no such database.
    fn database_location(&self, database: &str) -> Result<Location>;

    fn databases(&self) -> Result<Vec<String>>;

    fn tables_with(&self, property: &str, database: &str) -> Result<Vec<TableName>> {
        Ok(self.property_values(property, database)?.into_keys().collect())
    }

    /// The value of `property` in each table of the database that has it. It reads every table, since a metastore
    /// cannot filter by a property with a dot in its name.
    fn property_values(&self, _property: &str, _database: &str) -> Result<BTreeMap<TableName, String>> {
        Ok(BTreeMap::new())
    }

    /// A table of the database whose property has this value. The property's name must be one word.
    fn table_with(&self, _property: &str, _value: &str, _database: &str) -> Result<Option<TableName>> {
        Ok(None)
    }

    /// A usage error, which names the reason, if it is a table that beekeep cannot write correctly.
    fn table(&self, name: &TableName) -> Result<Option<CatalogTable>>;

    /// A usage error, which names the reason, if its rows are not simply those of the files in its folders.
    fn layout(&self, name: &TableName) -> Result<Option<TableLayout>>;

    /// Creates an external table, unless one of that name exists.
    fn create_table(&self, definition: &Definition, location: &Location, properties: &[(&str, &str)]) -> Result<()>;

    /// Appends those of `columns` that the table lacks, grows those that are narrower there, and sets or (with None)
    /// removes properties. A racing alter can undo this after it has returned, so pass all of the columns each time.
    fn extend_table(&self, name: &TableName, columns: &[Column], properties: &[(&str, Option<&str>)]) -> Result<()>;

    /// Whether [`Self::extend_table`] can grow what is inside a struct, an array or a map.
    fn grows_nested_types(&self) -> Result<bool>;

    /// Gives the table's columns those types among `columns` that they can become. Its partitions keep their own
    /// until they are registered as rewritten.
    fn retype_table(&self, name: &TableName, columns: &[Column]) -> Result<()>;

    /// Whether [`Self::retype_table`] can make changes that Hive does not convert by itself, as of a boolean to text.
    fn takes_any_type(&self) -> Result<bool> {
        Ok(true)
    }

    /// The major release of the metastore's Hive: 2, 3, or 4 for that and later ones.
    fn hive_release(&self) -> Result<u8> {
        Ok(4)
    }

    /// The reason for each of `names` that the metastore's database cannot hold, or takes for a partition that it has.
    fn unregistrable(
        &self,
        _table: &TableName,
        _names: &[HivePartitionName],
    ) -> Result<BTreeMap<HivePartitionName, String>> {
        Ok(BTreeMap::new())
    }

    fn partition_names(&self, table: &TableName) -> Result<Vec<HivePartitionName>>;

    /// Those of `names` that exist.
    fn partitions(&self, table: &TableName, names: &[HivePartitionName]) -> Result<Vec<CatalogPartition>>;

    /// All of the table's partitions, in far less time than by their names. None if they are too many for that.
    fn all_partitions(&self, table: &TableName) -> Result<Option<Vec<CatalogPartition>>>;

    /// Readies those of `names` that exist for new files, and returns them: removes the row counts, the accuracy
    /// flags and Spark's statistics, and appends the table's columns that they lack. One that beekeep cannot
    /// write to is returned unchanged.
    fn open_partitions(&self, table: &TableName, names: &[HivePartitionName]) -> Result<Vec<CatalogPartition>>;

    /// Adds the partitions that are missing, and makes these the statistics of all. No other column's statistics stay
    /// marked accurate. The part that may be refused is the column statistics.
    fn register_partitions(&self, table: &TableName, partitions: &[Registration]) -> Result<CatalogOutcome> {
        Ok(self.register(table, partitions)?.map_or_else(CatalogOutcome::PartlyRefused, |()| CatalogOutcome::Complete))
    }

    fn register(&self, table: &TableName, partitions: &[Registration]) -> Result<Result<()>> {
        Ok(match self.register_partitions(table, partitions)? {
            CatalogOutcome::Complete => Ok(()),
            CatalogOutcome::PartlyRefused(error) => Err(error),
        })
    }

    /// Tells those who follow the catalog's events. If some are refused, the rest are still sent.
    fn fire_insert_events(&self, table: &TableName, inserts: &[Insert]) -> Result<CatalogOutcome> {
        Ok(self.announce(table, inserts)?.map_or_else(CatalogOutcome::PartlyRefused, |()| CatalogOutcome::Complete))
    }

    fn announce(&self, _table: &TableName, _inserts: &[Insert]) -> Result<Result<()>> {
        Ok(Ok(()))
    }

    fn column_statistics(
        &self,
        table: &TableName,
        names: &[HivePartitionName],
        columns: &[String],
    ) -> Result<StatedColumns>;

    /// Fails if this user may not change the partitions of a table that has partition keys. Changes nothing.
    fn try_altering(&self, _table: &TableName) -> Result<()> {
        Ok(())
    }

    /// Unregisters partitions, and deletes no file.
    fn drop_partitions(&self, table: &TableName, names: &[HivePartitionName]) -> Result<()>;

    /// Removes what Spark has stored about the table as a whole. Calls that change partitions do so too.
    fn remove_spark_statistics(&self, table: &TableName) -> Result<()>;
}

/// A client of the first of `uris` that answers. It connects when first used. Each is `thrift://HOST[:PORT]`, and
/// options on any hold for all: `?transport=framed&protocol=compact&catalog=NAME&timeout=2m`.
///
/// `site` gives the other options, unless it is about another metastore. `authorities` is a PEM file.
pub fn metastore(
    uris: &[String],
    site: &SiteFiles,
    authorities: Option<&Path>,
    read_schema: ReadSchema,
) -> Result<Arc<dyn Catalog>> {
    let trust = authorities.map(|file| Trust::only(file, "--metastore-ca")).transpose()?;
    Ok(Arc::new(calls::Metastore::new(retry::Client::new(uris, site, trust)?, read_schema)))
}
