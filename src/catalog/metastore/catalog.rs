//! The [`Catalog`] as a series of metastore calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::altering::update_partition;
use super::calls::{MAX_BATCH, Metastore, batch_size, keep_statistics};
use super::mapping::conversion::{self, catalog_partition, catalog_table, extend_fields};
use super::mapping::dialect::{AVRO_LITERAL, AVRO_URL, avro_property};
use super::mapping::{statistics, writable};
use super::rpc::{Client, refusal};
use super::wire::{self, DropPartitionsRequest, Exception, Partition, PartitionNames, Reply, ServerException, Table};
use crate::catalog::{
    Catalog, CatalogOptions, CatalogOutcome, CatalogPartition, CatalogTable, Insert, Registration, StatedColumns,
    TableLayout,
};
use crate::error::{Error, Result};
use crate::model::{Column, Definition, FileFormat, HiveType, Location, PartitionName, TableName};
use crate::net::Trust;

/// What one reply may carry, in columns of partitions. The rest of a partition weighs as much as twenty.
const MAX_REPLY_COLUMNS: usize = 400_000;
const NO_LIMIT: i16 = -1;

/// A client of the first of the URIs that answers. Each is `thrift://HOST[:PORT]`, and options on any hold for all:
/// `?transport=framed&protocol=compact&catalog=NAME&timeout=2m`. The site files give the other options, unless they
/// are about another metastore.
pub fn open(options: &CatalogOptions) -> Result<Arc<dyn Catalog>> {
    let trust = options.authorities.map(|file| Trust::only(file, "--metastore-ca")).transpose()?;
    Ok(Arc::new(Metastore::new(Client::new(options.uris, options.site, trust)?, options.read_schema)))
}

impl Catalog for Metastore {
    fn database_location(&self, database: &str) -> Result<Location> {
        match self.client.call(&wire::get_database(self.qualified(database)))? {
            Reply::Returned(found) => conversion::location(found.location.as_deref()).map_err(|reason| {
                Error::usage(format!("beekeep cannot put tables in the database `{database}`: {reason}"))
                    .next("say where the table goes with --warehouse")
            }),
            Reply::Threw(ServerException { exception: Some(Exception::NoSuchObject), .. }) => {
                Err(Error::usage(format!("the metastore has no database `{database}`"))
                    .next(format!("run CREATE DATABASE `{database}` in Hive, or name another in --table")))
            }
            Reply::Threw(thrown) => Err(refusal(&format!("describe the database `{database}`"), thrown)),
        }
    }

    fn databases(&self) -> Result<Vec<String>> {
        self.client.require("list the databases", &wire::get_databases(self.qualified("*")))
    }

    fn table_with(&self, property: &str, value: &str, database: &str) -> Result<Option<TableName>> {
        // Derby cannot test these for equality, and a pattern may match more.
        let pattern = value.replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', ".");
        let filter = format!("hive_filter_field_params__{property} LIKE \"{pattern}\"");
        let call = wire::get_table_names_by_filter(self.qualified(database), filter, NO_LIMIT);
        for table in self.client.require(&format!("search the database `{database}`"), &call)? {
            let name = TableName { database: database.into(), table };
            if self.find_table(&name)?.is_some_and(|found| found.parameters.get(property).is_some_and(|it| it == value))
            {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn property_values(&self, property: &str, database: &str) -> Result<BTreeMap<TableName, String>> {
        let action = format!("list the tables of the database `{database}`");
        let names = self.client.require(&action, &wire::get_all_tables(self.qualified(database)))?;
        let mut found = BTreeMap::new();
        for batch in names.chunks(MAX_BATCH) {
            let call = wire::get_table_objects_by_name_req(self.tables_request(database, batch));
            for mut table in self.client.require(&action, &call)?.tables {
                found.extend(table.parameters.remove(property).map(|value| (table.full_name(), value)));
            }
        }
        Ok(found)
    }

    fn table(&self, name: &TableName) -> Result<Option<CatalogTable>> {
        let Some(mut table) = self.find_table(name)? else { return Ok(None) };
        let url = avro_property(AVRO_URL, &table).filter(|_| avro_property(AVRO_LITERAL, &table).is_none());
        if let Some(url) = url.filter(|_| writable::table_format(&table) == Ok(FileFormat::Avro)) {
            // With no scheme, it is on the table's own file system.
            let home = conversion::location(table.storage.location.as_deref()).map_err(Error::usage)?;
            let path = url
                .strip_prefix("hdfs://")
                .filter(|path| path.starts_with('/') && home.scheme() == "hdfs")
                .unwrap_or(url);
            let whole = if path.starts_with('/') { format!("{}{path}", home.file_system()) } else { url.into() };
            let schema = whole.parse().map_err(Error::usage).and_then(|file| (self.read_schema)(&file));
            let schema = schema.map_err(|error| error.noting(format!("it is the {AVRO_URL} of {name}")))?;
            table.parameters.insert(AVRO_LITERAL.into(), schema);
        }
        catalog_table(table).map(Some)
    }

    fn layout(&self, name: &TableName) -> Result<Option<TableLayout>> {
        self.find_table(name)?.as_ref().map(conversion::layout).transpose()
    }

    fn create_table(&self, definition: &Definition, location: &Location, properties: &[(&str, &str)]) -> Result<()> {
        let mut table = conversion::new_table(definition, location, properties, &self.client.user()?);
        table.catalog = self.client.options.catalog.clone();
        let call = wire::create_table_with_environment_context(table, keep_statistics());
        let Reply::Threw(thrown) = self.client.call(&call)? else { return Ok(()) };
        // The loser of a race may get its database's error, and not "already exists".
        if thrown.exception == Some(Exception::AlreadyExists) || self.find_table(&definition.name)?.is_some() {
            return Ok(());
        }
        self.database_location(&definition.name.database)?;
        Err(refusal(&format!("create {} at {location}", definition.name), thrown))
    }

    fn extend_table(&self, name: &TableName, columns: &[Column], properties: &[(&str, Option<&str>)]) -> Result<()> {
        let fields: Vec<_> = columns.iter().map(|column| conversion::field(&column.name, &column.hive_type)).collect();
        self.change_table(name, |table| {
            if let Some(key) = table.partition_keys.iter().find(|key| fields.iter().any(|new| new.name == key.name)) {
                let message = format!("cannot add the column `{}` to {name}: it is a partition key", key.name);
                return Err(Error::usage(message).next("leave it out of the columns"));
            }
            if [AVRO_LITERAL, AVRO_URL].iter().all(|key| avro_property(key, table).is_none()) {
                extend_fields(&mut table.storage.columns, &fields);
            }
            for &(key, value) in properties {
                match value {
                    Some(value) => table.parameters.insert(key.into(), value.into()),
                    None => table.parameters.remove(key),
                };
            }
            Ok(())
        })?;
        if columns.is_empty() { Ok(()) } else { self.extend_all_partitions(name) }
    }

    /// From Hive 3 on, the check does not look inside them.
    fn grows_nested_types(&self) -> Result<bool> {
        Ok(self.release()? > 2 || self.allow_type_changes()?)
    }

    fn retype_table(&self, name: &TableName, columns: &[Column]) -> Result<()> {
        let retype = |table: &mut Table| {
            for field in &mut table.storage.columns {
                if let Some(wanted) = columns.iter().find(|it| it.name == field.name).map(|it| &it.hive_type)
                    && field.type_name.parse().is_ok_and(|own: HiveType| !wanted.covers(&own) && own.can_become(wanted))
                {
                    field.type_name = wanted.to_string();
                }
            }
            Ok(())
        };
        self.change_table(name, retype).map(drop)
    }

    fn takes_any_type(&self) -> Result<bool> {
        self.allow_type_changes()
    }

    fn hive_release(&self) -> Result<u8> {
        self.release()
    }

    fn unregistrable(&self, table: &TableName, names: &[PartitionName]) -> Result<BTreeMap<PartitionName, String>> {
        let Some(table) = self.find_table(table)? else { return Ok(BTreeMap::new()) };
        self.unregistrable_in(&table, &Vec::from_iter(names))
    }

    fn partition_names(&self, table: &TableName) -> Result<Vec<PartitionName>> {
        let table = self.fetch_table(table)?;
        if table.partition_keys.is_empty() {
            return Ok(vec![PartitionName::default()]);
        }
        let call = wire::get_partition_names(self.qualified(&table.database), table.name.clone(), NO_LIMIT);
        let names = self.call("list the partitions of", &table, &call)?;
        Ok(names.into_iter().map(PartitionName::from_escaped).collect())
    }

    fn partitions(&self, table: &TableName, names: &[PartitionName]) -> Result<Vec<CatalogPartition>> {
        self.visit_partitions(table, names, Self::fetch_table, |_, _| false)
    }

    fn all_partitions(&self, name: &TableName) -> Result<Option<Vec<CatalogPartition>>> {
        let table = self.fetch_table(name)?;
        if table.partition_keys.is_empty() {
            return Ok(None);
        }
        let (database, most) =
            (self.qualified(&table.database), MAX_REPLY_COLUMNS / (table.storage.columns.len() + 20));
        // A limit on the fetch itself would make the metastore sort, which takes longer than all the rest.
        let count = wire::get_num_partitions_by_filter(database.clone(), table.name.clone(), String::new());
        if self.client.call(&count)?.returned().is_none_or(|count| count as usize > most) {
            return Ok(None);
        }
        // A metastore may be set to refuse so many.
        let found = self.client.call(&wire::get_partitions(database, table.name.clone(), NO_LIMIT))?.returned();
        found.map(|found| found.into_iter().map(|partition| catalog_partition(partition, &table)).collect()).transpose()
    }

    fn prepare_partitions(&self, table: &TableName, names: &[PartitionName]) -> Result<Vec<CatalogPartition>> {
        self.visit_partitions(table, names, Self::table_to_change, |partition, table| {
            writable::partition_format(partition, table).is_ok()
                && update_partition(partition, table, statistics::invalidate)
        })
    }

    fn register_partitions(&self, name: &TableName, partitions: &[Registration]) -> Result<CatalogOutcome> {
        self.register_all(name, partitions)
    }

    fn fire_insert_events(&self, table: &TableName, inserts: &[Insert]) -> Result<CatalogOutcome> {
        self.fire_inserts(table, inserts)
    }

    fn column_statistics(
        &self,
        table: &TableName,
        names: &[PartitionName],
        columns: &[String],
    ) -> Result<StatedColumns> {
        if names.is_empty() || columns.is_empty() {
            return Ok(StatedColumns::new());
        }
        self.read_columns(&self.fetch_table(table)?, names, columns)
    }

    fn drop_partitions(&self, name: &TableName, names: &[PartitionName]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let table = self.table_to_change(name)?;
        names.chunks(batch_size(&table)).try_for_each(|batch| {
            // A name that the database takes for another's would drop that one.
            let existing = Vec::from_iter(self.fetch_partitions(&table, batch)?.into_iter().map(|it| it.values));
            let batch = batch.iter().filter(|name| existing.contains(&name.values()));
            let names = Vec::from_iter(batch.map(PartitionName::to_string));
            if names.is_empty() {
                return Ok(());
            }
            let request = DropPartitionsRequest {
                database: table.database.clone(),
                table: table.name.clone(),
                partitions: PartitionNames { names },
                delete_data: false,
                if_exists: true,
                catalog: table.catalog.clone(),
                need_result: false,
            };
            self.call("drop partitions of", &table, &wire::drop_partitions_req(request)).map(drop)
        })
    }

    /// Alters a partition that does not exist. A metastore looks at the permissions first.
    fn try_altering(&self, name: &TableName) -> Result<()> {
        let table = self.fetch_table(name)?;
        let values = table.partition_keys.iter().map(|_| format!("check{}", crate::ambient::random_id())).collect();
        let (database, absent) =
            (self.qualified(&table.database), Partition { values, ..conversion::table_as_partition(&table) });
        let call =
            wire::alter_partitions_with_environment_context(database, table.name, vec![absent], keep_statistics());
        match self.client.call(&call)? {
            Reply::Returned(())
            | Reply::Threw(ServerException { exception: Some(Exception::InvalidOperation), .. }) => Ok(()),
            Reply::Threw(thrown) => Err(refusal(&format!("change partitions of {name}"), thrown)),
        }
    }

    fn remove_spark_statistics(&self, table: &TableName) -> Result<()> {
        self.table_to_change(table).map(drop)
    }
}
