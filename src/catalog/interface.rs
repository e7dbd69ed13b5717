//! What loads and repairs ask of a catalog.

use std::collections::BTreeMap;
use std::path::Path;

use super::values::{CatalogOutcome, CatalogPartition, CatalogTable, Insert, Registration, StatedColumns, TableLayout};
use crate::error::Result;
use crate::hadoop::SiteFiles;
use crate::model::{Column, Definition, Location, PartitionName, TableName};

/// Reads the file that a table names as its Avro schema.
pub type ReadSchema = fn(&Location) -> Result<String>;

/// What a catalog is opened with.
pub struct CatalogOptions<'a> {
    /// The addresses of one and the same catalog.
    pub uris: &'a [String],
    pub site: &'a SiteFiles,
    /// A PEM file of the authorities to trust.
    pub authorities: Option<&'a Path>,
    pub read_schema: ReadSchema,
}

/// Every call can be repeated, and changes only what it names. Calls take any number of partitions, and send them
/// in batches. In a table without partitions, the partition with the empty name is the table itself.
pub trait Catalog: Send + Sync {
    /// Where the database's external tables go. A usage error if there is no such database.
    fn database_location(&self, database: &str) -> Result<Location>;

    fn databases(&self) -> Result<Vec<String>>;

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
    fn unregistrable(&self, _table: &TableName, _names: &[PartitionName]) -> Result<BTreeMap<PartitionName, String>> {
        Ok(BTreeMap::new())
    }

    fn partition_names(&self, table: &TableName) -> Result<Vec<PartitionName>>;

    /// Those of `names` that exist.
    fn partitions(&self, table: &TableName, names: &[PartitionName]) -> Result<Vec<CatalogPartition>>;

    /// All of the table's partitions, in far less time than by their names. None if they are too many for that.
    fn all_partitions(&self, table: &TableName) -> Result<Option<Vec<CatalogPartition>>>;

    /// Readies those of `names` that exist for new files, and returns them: removes the row counts, the accuracy
    /// flags and Spark's statistics, and appends the table's columns that they lack. One that beekeep cannot
    /// write to is returned unchanged.
    fn prepare_partitions(&self, table: &TableName, names: &[PartitionName]) -> Result<Vec<CatalogPartition>>;

    /// Adds the partitions that are missing, and makes these the statistics of all. No other column's statistics stay
    /// marked accurate. The part that may be refused is the column statistics.
    fn register_partitions(&self, table: &TableName, partitions: &[Registration]) -> Result<CatalogOutcome>;

    /// Tells those who follow the catalog's events. If some are refused, the rest are still sent.
    fn fire_insert_events(&self, _table: &TableName, _inserts: &[Insert]) -> Result<CatalogOutcome> {
        Ok(CatalogOutcome::Complete)
    }

    fn column_statistics(
        &self,
        table: &TableName,
        names: &[PartitionName],
        columns: &[String],
    ) -> Result<StatedColumns>;

    /// Fails if this user may not change the partitions of a table that has partition keys. Changes nothing.
    fn try_altering(&self, _table: &TableName) -> Result<()> {
        Ok(())
    }

    /// Unregisters partitions, and deletes no file.
    fn drop_partitions(&self, table: &TableName, names: &[PartitionName]) -> Result<()>;

    /// Removes what Spark has stored about the table as a whole. Calls that change partitions do so too.
    fn remove_spark_statistics(&self, table: &TableName) -> Result<()>;
}
