//! A metastore in memory. Like the real one it has no compare-and-set: an alter writes back what was read earlier.

use std::collections::BTreeMap;

use super::world::Run;
use crate::catalog::*;
use crate::error::{Error, Result};
use crate::model::{Column, ColumnStatistics, Definition, FileFormat, Location, PartitionName, TableName};

#[derive(Clone, Default)]
pub struct Metastore {
    pub table: Option<CatalogTable>,
    pub partitions: BTreeMap<PartitionName, CatalogPartition>,
    /// Of those whose columns are marked accurate.
    pub columns: StatedColumns,
}

impl Run {
    fn store(&self, partitions: &[CatalogPartition], columns: &[ColumnStatistics]) -> Result<()> {
        self.call(|state| {
            state.metastore.table.as_ref().ok_or_else(|| Error::failed("there is no table"))?;
            for partition in partitions {
                state.disk.make_folder(&partition.location);
                state.metastore.columns.insert(partition.name.clone(), columns.to_vec());
                state.metastore.partitions.insert(partition.name.clone(), partition.clone());
            }
            Ok(())
        })
    }
}

impl Catalog for Run {
    fn database_location(&self, _: &str) -> Result<Location> {
        Err(Error::failed("the simulation has no databases"))
    }

    fn databases(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn table(&self, _: &TableName) -> Result<Option<CatalogTable>> {
        self.call(|state| Ok(state.metastore.table.clone()))
    }

    fn layout(&self, _: &TableName) -> Result<Option<TableLayout>> {
        Err(Error::failed("the simulation has no other tables"))
    }

    fn create_table(&self, definition: &Definition, location: &Location, properties: &[(&str, &str)]) -> Result<()> {
        let keys = definition.partitioning.keys.iter();
        let table = CatalogTable {
            location: location.clone(),
            format: definition.format,
            dialect: definition.dialect.clone(),
            buckets: None,
            columns: definition.columns.clone(),
            partition_keys: keys.map(|key| Column::new(&key.name, key.hive_type.clone())).collect(),
            properties: properties.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
        };
        self.call(|state| {
            state.metastore.table.get_or_insert(table);
            Ok(())
        })
    }

    fn extend_table(&self, name: &TableName, columns: &[Column], properties: &[(&str, Option<&str>)]) -> Result<()> {
        let mut table = self.table(name)?.ok_or_else(|| Error::failed("there is no table"))?;
        let lacking: Vec<_> = columns.iter().filter(|column| !table.columns.contains(column)).cloned().collect();
        table.columns.extend(lacking);
        for &(key, value) in properties {
            table.properties.remove(key);
            table.properties.extend(value.map(|value| (key.into(), value.into())));
        }
        self.call(|state| {
            state.metastore.table = Some(table);
            Ok(())
        })
    }

    fn retype_table(&self, _: &TableName, _: &[Column]) -> Result<()> {
        // No run here changes a type; this is reached only by one whose definition lacks a later column.
        Ok(())
    }

    fn grows_nested_types(&self) -> Result<bool> {
        Ok(true)
    }

    fn partition_names(&self, _: &TableName) -> Result<Vec<PartitionName>> {
        self.call(|state| Ok(state.metastore.partitions.keys().cloned().collect()))
    }

    fn partitions(&self, _: &TableName, names: &[PartitionName]) -> Result<Vec<CatalogPartition>> {
        self.call(|state| Ok(names.iter().filter_map(|name| state.metastore.partitions.get(name).cloned()).collect()))
    }

    fn all_partitions(&self, _: &TableName) -> Result<Option<Vec<CatalogPartition>>> {
        Ok(None)
    }

    fn prepare_partitions(&self, table: &TableName, names: &[PartitionName]) -> Result<Vec<CatalogPartition>> {
        let mut partitions = self.partitions(table, names)?;
        for partition in &mut partitions {
            partition.statistics = Statistics { rows: None, raw_size: None, accurate: false, ..partition.statistics };
        }
        self.store(&partitions, &[]).map(|()| partitions)
    }

    fn register_partitions(&self, table: &TableName, partitions: &[Registration]) -> Result<CatalogOutcome> {
        for Registration { name, location, standing, statistics, columns } in partitions {
            let stored = self
                .partitions(table, std::slice::from_ref(name))?
                .pop()
                .filter(|_| !matches!(standing, RegistrationState::Rewritten | RegistrationState::Moved));
            if stored.is_some_and(|stored| stored.location != *location) {
                continue;
            }
            let partition = CatalogPartition {
                name: name.clone(),
                location: location.clone(),
                format: Ok(FileFormat::Json),
                dialect: Default::default(),
                clustering: None,
                columns: Vec::new(),
                counting: RowCountMethod::Unknown,
                statistics: *statistics,
                accurate_columns: columns.iter().map(|it| it.column.name.clone()).collect(),
                spark_statistics: Statistics::default(),
            };
            self.store(&[partition], columns)?;
        }
        Ok(CatalogOutcome::Complete)
    }

    fn column_statistics(&self, _: &TableName, _: &[PartitionName], _: &[String]) -> Result<StatedColumns> {
        self.call(|state| Ok(state.metastore.columns.clone()))
    }

    fn drop_partitions(&self, _: &TableName, names: &[PartitionName]) -> Result<()> {
        self.call(|state| {
            state.metastore.partitions.retain(|name, _| !names.contains(name));
            Ok(())
        })
    }

    fn remove_spark_statistics(&self, _: &TableName) -> Result<()> {
        Ok(())
    }
}
