//! Single calls that read or replace tables and partitions. A table without keys stands in for its one partition.

use std::sync::OnceLock;

use super::mapping::conversion;
use super::rpc::{Client, refusal};
use super::wire::{
    self, Call, ClientCapabilities, EnvironmentContext, Exception, GetTableRequest, GetTablesRequest, Partition, Reply,
    ServerException, Table, Wire,
};
use crate::catalog::ReadSchema;
use crate::error::{Error, Result};
use crate::model::TableName;

/// The setting with which a metastore refuses changes inside structs.
pub const TYPE_CHECK: &str = "hive.metastore.disallow.incompatible.col.type.changes";
/// Without this capability, an insert-only table cannot even be fetched to be refused.
const INSERT_ONLY_TABLES: i32 = 2;
pub const MAX_BATCH: usize = 100;
/// Each partition carries all of the table's columns, so wide tables get smaller batches.
const MAX_BATCH_COLUMNS: usize = 20_000;
/// The metastore sets this to the present when it is absent.
const LAST_CHANGED: &str = "transient_lastDdlTime";

pub struct Metastore {
    pub client: Client,
    pub read_schema: ReadSchema,
    release: OnceLock<u8>,
    /// Whether its database rounds the bounds of floats and doubles, once that has shown.
    pub rounds_bounds: OnceLock<bool>,
}

impl Metastore {
    pub fn new(client: Client, read_schema: ReadSchema) -> Self {
        Self { client, read_schema, release: OnceLock::new(), rounds_bounds: OnceLock::new() }
    }

    /// Hive 2.3 too gives its version as 3.0, but it has no catalogs.
    pub fn release(&self) -> Result<u8> {
        if let Some(release) = self.release.get() {
            return Ok(*release);
        }
        let is_before_4 = || {
            let version = self.client.call_if_known(&wire::getVersion())?;
            Ok::<_, Error>(version.and_then(Reply::returned).is_some_and(|version| version.starts_with("3.")))
        };
        let release = match self.client.call_if_known(&wire::get_catalogs())? {
            None => 2,
            Some(_) if is_before_4()? => 3,
            Some(_) => 4,
        };
        Ok(*self.release.get_or_init(|| release))
    }

    /// `action` is followed by the table's name in the error.
    pub fn call<T: Wire>(&self, action: &str, table: &Table, call: &Call<T>) -> Result<T> {
        self.client.require(&format!("{action} {}", table.full_name()), call)
    }

    /// The database's name for the calls that have no field for a catalog.
    pub fn qualified(&self, database: &str) -> String {
        self.client.options.catalog.as_ref().map_or_else(|| database.into(), |catalog| format!("@{catalog}#{database}"))
    }

    pub fn find_table(&self, name: &TableName) -> Result<Option<Table>> {
        let request = GetTableRequest {
            database: name.database.clone(),
            table: name.table.clone(),
            capabilities: capabilities(),
            catalog: self.client.options.catalog.clone(),
        };
        match self.client.call(&wire::get_table_req(request))? {
            Reply::Returned(result) => Ok(Some(result.table)),
            Reply::Threw(ServerException { exception: Some(Exception::NoSuchObject), .. }) => Ok(None),
            Reply::Threw(thrown) => Err(refusal(&format!("describe {name}"), thrown)),
        }
    }

    pub fn tables_request(&self, database: &str, names: &[String]) -> GetTablesRequest {
        GetTablesRequest {
            database: database.into(),
            tables: names.into(),
            capabilities: capabilities(),
            catalog: self.client.options.catalog.clone(),
        }
    }

    pub fn fetch_table(&self, name: &TableName) -> Result<Table> {
        self.find_table(name)?.ok_or_else(|| {
            Error::failed(format!("the table {name} is no longer in the metastore"))
                .next("find out who dropped or renamed it, then run again")
        })
    }

    pub fn alter_table(&self, mut table: Table) -> Result<()> {
        table.parameters.remove(LAST_CHANGED);
        let (database, name) = (self.qualified(&table.database), table.name.clone());
        let call = wire::alter_table_with_environment_context(database, name, table.clone(), keep_statistics());
        self.call("change", &table, &call)
    }

    /// A metastore refuses some changes of type, and that of Hive 2.3 any inside a struct, an array or a map. From Hive
    /// 3 on, a client may turn that check off for its connection, which the next call takes up. Says whether it is off.
    pub fn allow_type_changes(&self) -> Result<bool> {
        // Over HTTP it would be set for one of the server's threads, and so for other clients' calls but not for ours.
        let set = wire::setMetaConf(TYPE_CHECK.into(), "false".into());
        let get = wire::get_config_value(TYPE_CHECK.into(), "true".into());
        let is_set = !self.client.options.layers.http && self.client.call(&set)?.returned().is_some();
        Ok(is_set || self.client.call(&get)?.returned().is_some_and(|value| value == "false"))
    }

    /// Hive 4 holds this call too to `metastore.limit.partition.request`.
    pub fn fetch_named(&self, table: &Table, names: &[String]) -> Result<Vec<Partition>> {
        let call = wire::get_partitions_by_names(self.qualified(&table.database), table.name.clone(), names.into());
        match self.client.call(&call)? {
            Reply::Returned(found) => Ok(found),
            Reply::Threw(thrown) if names.len() > 1 && thrown.message.contains("exceeds limit") => {
                let (first, second) = names.split_at(names.len() / 2);
                Ok([self.fetch_named(table, first)?, self.fetch_named(table, second)?].concat())
            }
            Reply::Threw(thrown) => Err(refusal(&format!("describe partitions of {}", table.full_name()), thrown)),
        }
    }

    pub fn alter_partitions(&self, table: &Table, mut partitions: Vec<Partition>) -> Result<()> {
        let Some(first) = partitions.first() else { return Ok(()) };
        if table.partition_keys.is_empty() {
            return self.alter_table(Table { parameters: first.parameters.clone(), ..table.clone() });
        }
        for partition in &mut partitions {
            partition.parameters.remove(LAST_CHANGED);
        }
        let (database, name) = (self.qualified(&table.database), table.name.clone());
        let call = wire::alter_partitions_with_environment_context(database, name, partitions, keep_statistics());
        self.call("change partitions of", table, &call)
    }
}

fn capabilities() -> ClientCapabilities {
    ClientCapabilities { values: vec![INSERT_ONLY_TABLES] }
}

/// Stops the metastore from listing folders and replacing the statistics that were sent.
pub fn keep_statistics() -> EnvironmentContext {
    EnvironmentContext { properties: conversion::parameters(&[("DO_NOT_UPDATE_STATS", "true")]) }
}

pub fn batch_size(table: &Table) -> usize {
    (MAX_BATCH_COLUMNS / table.storage.columns.len().max(1)).clamp(1, MAX_BATCH)
}
