//! The client against the real metastores of Hive 2.3, 3.1 and 4, with tables on the real HDFS.

/// Runs each check, which takes a [`Fixture`], on each version.
macro_rules! on_each_metastore {
    ($($check:ident,)*) => {
        on_each_metastore!(hive2 2 $($check)*);
        on_each_metastore!(hive3 3 $($check)*);
        on_each_metastore!(hive4 4 $($check)*);
    };
    ($module:ident $version:literal $($check:ident)*) => {
        mod $module {
            $(#[test] #[ignore = "needs servers"] fn $check() { super::$check(&super::Fixture::new($version)) })*
        }
    };
}

mod connections;
mod partitions;
mod servers;
mod tables;

use std::collections::BTreeSet;
use std::io::Write;

use super::calls::Metastore;
use super::mapping::conversion;
use super::rpc::Client;
use super::wire::{self, Partition, Table};
use crate::catalog::*;
use crate::hadoop::SiteFiles;
use crate::model::{
    Column, ColumnStatistics, Definition, FileFormat, KeyExpression, Location, PartitionKey, PartitionName,
    Partitioning, TableName, Zone,
};
use crate::testing::{Relay, Stack, assert_error, at_once, closed_port};
use crate::{Error, ErrorKind};

/// A client, and the name and folder of a table that does not exist yet.
struct Fixture {
    version: u8,
    uri: String,
    catalog: Metastore,
    name: TableName,
    folder: Location,
}

fn client(uris: &[&str]) -> Metastore {
    let uris = Vec::from_iter(uris.iter().map(|&uri| uri.into()));
    Metastore::new(Client::new(&uris, &SiteFiles::default(), None).unwrap(), crate::schemas::read_schema)
}

/// For the tests that are not about time, on a machine that they keep busy.
fn patient_client(uri: &str) -> Metastore {
    let mut catalog = client(&[uri]);
    catalog.client.options.time_limit = std::time::Duration::from_secs(180);
    catalog
}

impl Fixture {
    fn new(version: u8) -> Self {
        Self::at(version, &Stack::shared().metastore(version))
    }

    fn at(version: u8, uri: &str) -> Self {
        let name: TableName = format!("catalog_{:x}", getrandom::u64().unwrap()).parse().unwrap();
        let folder = format!("{}/tmp/{}", Stack::shared().hdfs(), name.table).parse().unwrap();
        Self { version, uri: uri.into(), catalog: patient_client(uri), name, folder }
    }

    fn definition(&self, keys: &str) -> Definition {
        let key = |Column { name, hive_type }| PartitionKey { name, hive_type, expression: KeyExpression::Date };
        let keys = if keys.is_empty() { Vec::new() } else { columns(keys).into_iter().map(key).collect() };
        let partitioning = Partitioning { keys, time_field: "time".into(), time_format: None, zone: Zone::UTC };
        Definition::new(self.name.clone(), FileFormat::Json, columns("id bigint"), partitioning)
    }

    fn create(&self, keys: &str) {
        self.catalog.create_table(&self.definition(keys), &self.folder, &[]).unwrap();
    }

    fn registration(&self, name: &str, statistics: Statistics) -> Registration {
        let location = self.folder.join(name);
        Registration {
            name: partition(name),
            location,
            standing: RegistrationState::Known,
            statistics,
            columns: Vec::new(),
        }
    }

    fn register(&self, name: &str, statistics: Statistics) {
        self.register_all(&[self.registration(name, statistics)]);
    }

    #[track_caller]
    fn register_all(&self, partitions: &[Registration]) {
        assert_complete(self.catalog.register_partitions(&self.name, partitions));
    }

    fn put_file(&self, relative: &str, content: &str) {
        let storage = crate::storage::for_table(&self.folder).unwrap();
        storage.put(&self.folder.join(relative.trim_start_matches('/')), content.as_bytes()).unwrap();
    }

    fn described(&self, name: &str) -> CatalogPartition {
        self.catalog.partitions(&self.name, &[partition(name)]).unwrap().remove(0)
    }

    fn stored_table(&self) -> Table {
        self.catalog.fetch_table(&self.name).unwrap()
    }

    fn stored_partition(&self, name: &str) -> Partition {
        self.catalog.fetch_partitions(&self.stored_table(), [&partition(name)]).unwrap().remove(0)
    }

    /// Does what another client might.
    fn change_partition(&self, name: &str, change: impl FnOnce(&mut Partition)) {
        let mut stored = self.stored_partition(name);
        change(&mut stored);
        self.catalog.alter_partitions(&self.stored_table(), vec![stored]).unwrap();
    }
}

fn columns(text: &str) -> Vec<Column> {
    Column::parse_list(text).unwrap()
}

fn partition(name: &str) -> PartitionName {
    PartitionName::from_escaped(name)
}

/// Numbers that no listing of the folder would give.
fn counted(rows: u64) -> Statistics {
    Statistics {
        files: Some(rows + 10),
        size: Some(rows + 20),
        rows: Some(rows),
        raw_size: Some(rows + 30),
        accurate: true,
    }
}

#[track_caller]
fn assert_complete(outcome: crate::Result<CatalogOutcome>) {
    assert!(matches!(outcome, Ok(CatalogOutcome::Complete)), "{outcome:?}");
}
