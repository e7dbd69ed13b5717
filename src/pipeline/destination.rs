//! Answers what a round asks of its table.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;

use super::report::counted;
use super::sorter::Destination;
use crate::catalog::TYPE_CHECK;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::{Definition, Encoding, HivePartitionName};
use crate::table::Table;

pub struct TableInRound<'a> {
    pub table: &'a Table,
    pub definition: &'a Definition,
    /// Whether all files are to be in the table's own format.
    pub is_like_table: bool,
    /// The Hive partitions that this run brings into being, and how many they may be.
    pub new_partitions: &'a Mutex<BTreeSet<HivePartitionName>>,
    pub limit: usize,
    pub events: &'a Events,
}

impl Destination for TableInRound<'_> {
    fn admit(&self, name: &HivePartitionName) -> Result<()> {
        let mut new = self.new_partitions.lock();
        if !self.table.state().partitions.contains_key(name) && new.insert(name.clone()) && new.len() > self.limit {
            return Err(Error::failed(format!(
                "this run would make more than {} of {}, such as {name}; the batch is not committed",
                counted(self.limit as u64, "new partition"),
                self.table.site.name
            ))
            .next("check --partition-by and --time-field, or raise --max-new-partitions"));
        }
        Ok(())
    }

    fn own_encodings(&self, names: &[HivePartitionName]) -> Result<BTreeMap<HivePartitionName, Encoding>> {
        if self.is_like_table { Ok(BTreeMap::new()) } else { self.table.own_encodings(self.definition, names) }
    }

    fn grows_nested_types(&self) -> Result<bool> {
        let grows = self.table.site.catalog.as_ref().map_or(Ok(true), |catalog| catalog.grows_nested_types())?;
        if !grows {
            self.events.warn(format!(
                "the metastore lets no struct of {} change; set {TYPE_CHECK}=false there",
                self.table.site.name
            ));
        }
        Ok(grows)
    }
}
