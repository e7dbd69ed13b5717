//! The files that a query of any table would read now.

use crate::catalog::{CatalogPartition, Clustering};
use crate::commands::common::locate::locate_any;
use crate::commands::common::selection::selected;
use crate::error::{Error, ErrorKind, Result};
use crate::events::Events;
use crate::model::{Column, FileFormat, PartitionName};
use crate::options::TableOptions;
use crate::pipeline::parallel::{WAITING_THREADS, each};
use crate::table::{Listing, Table};
use crate::task::{FileTask, PartitionFiles};

/// What tasks need to know of a table.
pub struct TableFiles {
    table: Table,
    columns: Vec<Column>,
    keys: Vec<Column>,
    clustering: Option<Clustering>,
}

impl TableFiles {
    pub fn open(options: &TableOptions, events: &Events) -> Result<Self> {
        let table = Table::open(locate_any(options, events)?)?;
        let name = &table.context.name;
        let Some(catalog) = &table.context.catalog else {
            if table.snapshot().is_in_metastore() {
                return Err(Error::usage(format!("{name} is in a metastore, which alone knows all its partitions"))
                    .next("add --metastore"));
            }
            let known = table.definition()?;
            let (keys, clustering) = (known.partitioning.key_columns(), known.buckets.as_ref().map(Clustering::from));
            return Ok(Self { columns: known.columns.clone(), keys, clustering, table });
        };
        let absent = || Error::usage(format!("the metastore has no table {name}")).next("check --table");
        let layout = catalog.layout(name)?.ok_or_else(absent)?;
        let columns = match catalog.table(name) {
            // It knows the columns of an Avro table that has a schema in their place.
            Ok(Some(writable)) => writable.columns,
            Err(error) if error.kind() != ErrorKind::Usage => return Err(error),
            _ => layout.pattern.typed_columns(),
        };
        if columns.len() < layout.pattern.columns.len() {
            let problem = format!("{name} has a column of a type that beekeep cannot read");
            return Err(Error::usage(problem).next("read it with Hive"));
        }
        Ok(Self { table, columns, keys: layout.partition_keys, clustering: layout.pattern.clustering })
    }

    pub fn buckets(&self) -> Result<&Clustering> {
        let unbucketed = || Error::usage(format!("{} has no buckets", self.table.context.name));
        self.clustering.as_ref().ok_or_else(|| unbucketed().next("give --split-by size, or part"))
    }

    pub fn task(&self, number: u64, partitions: Vec<PartitionFiles>) -> FileTask {
        let table = self.table.context.name.clone();
        FileTask { table, number, partitions, columns: self.columns.clone(), keys: self.keys.clone() }
    }

    /// Those of the Hive partitions that `partition` picks.
    pub fn list(&self, partition: Option<&str>, by_bucket: Option<&Clustering>) -> Result<Vec<PartitionFiles>> {
        let (context, names) = (&self.table.context, selected(&self.table, &self.keys, partition)?);
        let folders = self.table.hive().folders(&names)?;
        let without_metastore = self.table.snapshot().definition().filter(|_| context.catalog.is_none());
        let list = |name: &PartitionName| {
            let refusal = |reason: &str| {
                Error::usage(format!("cannot split partition {name} of {}: {reason}", context.name))
                    .next("leave it out with --partition")
            };
            let (folder, format, dialect) = match (folders.registered.get(name), without_metastore) {
                (Some(CatalogPartition { location, format, dialect, clustering, .. }), _) => {
                    let is_alike = |wanted: &Clustering| {
                        clustering.as_ref().is_some_and(|it| (&it.columns, it.count) == (&wanted.columns, wanted.count))
                    };
                    if !by_bucket.is_none_or(is_alike) {
                        return Err(refusal("it is not bucketed as its table is"));
                    }
                    (location.clone(), *format.as_ref().map_err(|reason| refusal(reason))?, dialect.clone())
                }
                (None, Some(known)) => (folders.of(name), known.format, known.dialect.clone()),
                (None, None) => return Ok(None),
            };
            let Listing { files, subfolders, .. } = context.list(&folder)?;
            match subfolders.first() {
                Some(below) => {
                    Err(refusal(&format!("it holds the folder {below}, which some readers look into and some do not")))
                }
                None if format == FileFormat::Program => Err(refusal("it is in a program's own format")),
                None => Ok(Some(PartitionFiles { name: name.clone(), folder, format, dialect, files })),
            }
        };
        Ok(each(&names, WAITING_THREADS, list)?.into_iter().flatten().collect())
    }
}
