//! Writes and reads column statistics. They are always absolute: the metastore's own merging counts a retry twice.

use std::collections::{BTreeMap, HashSet};

use super::calls::Metastore;
use super::mapping::column_statistics::{from_wire, to_wire};
use super::wire::{
    self, PartitionStatisticsRequest, SetStatisticsRequest, StatisticsTarget, Table, TableStatisticsRequest,
    TargetStatistics,
};
use crate::catalog::{Registration, StatedColumns};
use crate::error::{ErrorKind, Result};
use crate::model::PartitionName;

/// Hive 4 keeps statistics apart by engine, and Hive, Spark and Trino all read this one's.
const ENGINE: &str = "hive";
/// A metastore stores each with statements of its own, and a call has to end in time.
const COLUMNS_A_WRITE: usize = 1000;
const COLUMNS_A_READ: usize = 10_000;
/// Before Hive 4, longer lists of names make statements that some databases refuse.
const PARTITIONS_A_READ: usize = 100;

impl Metastore {
    /// The metastore marks these columns accurate as it stores them.
    pub fn write_columns(&self, table: &Table, partitions: &[&Registration]) -> Result<()> {
        const ACTION: &str = "store column statistics of";
        let current: HashSet<_> = table.storage.columns.iter().map(|it| (&it.name, &it.type_name)).collect();
        let targets = partitions.iter().map(|Registration { name, columns, .. }| TargetStatistics {
            target: StatisticsTarget {
                is_table: table.partition_keys.is_empty(),
                database: table.database.clone(),
                table: table.name.clone(),
                partition: (!table.partition_keys.is_empty()).then(|| name.to_string()),
                catalog: table.catalog.clone(),
            },
            columns: columns.iter().map(to_wire).filter(|it| current.contains(&(&it.name, &it.type_name))).collect(),
            engine: ENGINE.into(),
        });
        let targets: Vec<_> = targets.filter(|target| !target.columns.is_empty()).collect();
        let widest = targets.iter().map(|target| target.columns.len()).max().unwrap_or(1);
        targets.chunks((COLUMNS_A_WRITE / widest).max(1)).try_for_each(|targets| {
            let request = SetStatisticsRequest { targets: targets.to_vec(), merge: false, engine: ENGINE.into() };
            let store = || self.call(ACTION, table, &wire::set_aggr_stats_for(request.clone())).map(drop);
            match store() {
                // Where Hive 4 makes its own tables on first use, only the call for one partition makes this one.
                Err(error) if error.kind() == ErrorKind::Failed && !table.partition_keys.is_empty() => {
                    self.call(ACTION, table, &wire::update_partition_column_statistics(targets[0].clone()))?;
                    store()
                }
                outcome => outcome,
            }
        })
    }

    pub fn read_columns(&self, table: &Table, names: &[PartitionName], columns: &[String]) -> Result<StatedColumns> {
        const ACTION: &str = "give column statistics of";
        let mut found = BTreeMap::new();
        for names in names.chunks((COLUMNS_A_READ / columns.len().max(1)).clamp(1, PARTITIONS_A_READ)) {
            let (database, name, catalog) = (table.database.clone(), table.name.clone(), table.catalog.clone());
            let (columns, engine) = (columns.to_vec(), ENGINE.into());
            if table.partition_keys.is_empty() {
                let request = TableStatisticsRequest { database, table: name, columns, catalog, engine };
                found
                    .insert(String::new(), self.call(ACTION, table, &wire::get_table_statistics_req(request))?.columns);
            } else {
                let partitions = names.iter().map(PartitionName::to_string).collect();
                let request =
                    PartitionStatisticsRequest { database, table: name, columns, partitions, catalog, engine };
                found.extend(self.call(ACTION, table, &wire::get_partitions_statistics_req(request))?.partitions);
            }
        }
        let convert = |(name, columns): (String, Vec<_>)| {
            (PartitionName::from_escaped(name), columns.into_iter().filter_map(from_wire).collect())
        };
        Ok(found.into_iter().map(convert).collect())
    }
}
