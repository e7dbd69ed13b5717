//! An alter replaces the whole object, so each one starts from a fresh read and changes only what beekeep owns.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::calls::{Metastore, batch_size};
use super::mapping::conversion::{catalog_partition, extend_fields};
use super::mapping::{spark_schema, statistics, writable};
use super::wire::{Partition, Table};
use crate::catalog::{Catalog, CatalogPartition};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{FileFormat, PartitionName, TableName};

const ATTEMPTS: u32 = 6;
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(100);

impl Metastore {
    /// Repeats `attempt`, on a fresh read of the table, until it returns true. Refusals are tried again too, since a
    /// lost race looks like any other.
    pub fn until_done(
        &self,
        name: &TableName,
        table: &mut Table,
        mut attempt: impl FnMut(&Table) -> Result<bool>,
    ) -> Result<()> {
        for number in 1..=ATTEMPTS {
            match attempt(table) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) if error.kind() != ErrorKind::Failed || number == ATTEMPTS => return Err(error),
                // At random, so that two losers do not meet again.
                Err(_) => std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS.mul_f64(fastrand::f64()) * number),
            }
            *table = self.fetch_table(name)?;
        }
        Err(Error::unavailable(format!("the metastore does not keep the changes to {name}"))
            .next("look for another job that alters the table, then run again"))
    }

    /// Stores what `change` makes of the table, and keeps Spark's copy of the columns in step. Another client's alter
    /// can undo ours, so this ends only on reading back a table that needs no change, which it returns.
    pub fn change_table(&self, name: &TableName, change: impl Fn(&mut Table) -> Result<()>) -> Result<Table> {
        let mut last_read = self.fetch_table(name)?;
        self.until_done(name, &mut last_read, |stored| {
            let mut table = stored.clone();
            change(&mut table)?;
            spark_schema::follow_columns(&mut table);
            if table.storage.columns.iter().zip(&stored.storage.columns).any(|(now, before)| now != before) {
                self.allow_type_changes()?;
            }
            if table == *stored { Ok(true) } else { self.alter_table(table).map(|()| false) }
        })?;
        Ok(last_read)
    }

    /// The table, once it has none of Spark's totals over all partitions, which a change to any would make false.
    pub fn table_to_change(&self, name: &TableName) -> Result<Table> {
        self.change_table(name, |table| {
            statistics::remove_spark(&mut table.parameters);
            Ok(())
        })
    }

    /// Reads partitions in batches, and stores those for which `change` returns true.
    pub fn visit_partitions(
        &self,
        name: &TableName,
        names: &[PartitionName],
        fetch_table: fn(&Self, &TableName) -> Result<Table>,
        change: impl Fn(&mut Partition, &Table) -> bool,
    ) -> Result<Vec<CatalogPartition>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let mut table = fetch_table(self, name)?;
        let mut found = Vec::new();
        for batch in Vec::from_iter(BTreeSet::from_iter(names)).chunks(batch_size(&table)) {
            self.until_done(name, &mut table, |table| {
                let (mut described, mut changed) = (Vec::new(), Vec::new());
                for mut partition in self.fetch_partitions(table, batch.iter().copied())? {
                    if change(&mut partition, table) {
                        changed.push(partition.clone());
                    }
                    described.push(catalog_partition(partition, table)?);
                }
                self.alter_partitions(table, changed)?;
                found.append(&mut described);
                Ok(true)
            })?;
        }
        found.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(found)
    }

    /// Queries fail on a partition that has a narrower column than its table, or lacks a struct; and before Hive 4, on
    /// a JSON partition that lacks any column.
    pub fn extend_all_partitions(&self, name: &TableName) -> Result<()> {
        let mut table = self.fetch_table(name)?;
        if table.partition_keys.is_empty() {
            return Ok(());
        }
        let must_extend = |partition: &Partition, table: &Table| {
            let (own, all) = (&partition.storage.columns, &table.storage.columns);
            writable::partition_format(partition, table) == Ok(FileFormat::Json)
                || own.iter().zip(all).any(|(own, tables)| own.type_name != tables.type_name)
                || all.iter().skip(own.len()).any(|lacking| lacking.type_name.contains("struct<"))
        };
        for batch in self.partition_names(name)?.chunks(batch_size(&table)) {
            self.until_done(name, &mut table, |table| {
                let mut partitions = self.fetch_partitions(table, batch.iter())?;
                partitions.retain_mut(|partition| {
                    must_extend(partition, table) && update_partition(partition, table, |_| ())
                });
                self.alter_partitions(table, partitions).map(|()| true)
            })?;
        }
        Ok(())
    }
}

/// Changes a partition's parameters, and extends its columns to the table's. True if anything differs.
pub fn update_partition(
    partition: &mut Partition,
    table: &Table,
    change: impl FnOnce(&mut BTreeMap<String, String>),
) -> bool {
    let (parameters, columns) = (partition.parameters.clone(), partition.storage.columns.clone());
    change(&mut partition.parameters);
    // Where columns go by position, another order would show old values under new names.
    let is_in_order =
        || columns.iter().zip(&table.storage.columns).all(|(own, tables)| own.name.eq_ignore_ascii_case(&tables.name));
    if writable::partition_format(partition, table).is_ok_and(|format| !format.is_positional() || is_in_order()) {
        extend_fields(&mut partition.storage.columns, &table.storage.columns);
    }
    partition.parameters != parameters || partition.storage.columns != columns
}
