//! Answers what a round asks of its table.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;

use super::rows::Destination;
use crate::catalog::TYPE_CHECK;
use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::{Definition, Encoding, PartitionName, RESCUE_COLUMN};
use crate::partition::{is_fallback, period_to_complete};
use crate::report::counted;
use crate::table::Table;

pub struct TableDestination<'a> {
    pub table: &'a Table,
    pub definition: &'a Definition,
    /// Whether all files are to be in the table's own format.
    pub is_like_table: bool,
    /// Whether a row may bring an expired Hive partition back.
    pub takes_expired: bool,
    /// The Hive partitions that this run brings into being, and how many they may be.
    pub new_partitions: &'a Mutex<BTreeSet<PartitionName>>,
    pub limit: usize,
    pub events: &'a Events,
}

impl Destination for TableDestination<'_> {
    fn admit(&self, name: &PartitionName) -> Result<()> {
        let mut new = self.new_partitions.lock();
        if !self.table.snapshot().has_partition(name) && new.insert(name.clone()) && new.len() > self.limit {
            return Err(Error::failed(format!(
                "this run would make more than {} of {}, such as {name}; the batch is not committed",
                counted(self.limit as u64, "new partition"),
                self.table.context.name
            ))
            .next("check --partition-by and --time-field, or raise --max-new-partitions"));
        }
        Ok(())
    }

    fn own_encodings(&self, names: &[PartitionName]) -> Result<BTreeMap<PartitionName, Encoding>> {
        if self.is_like_table { Ok(BTreeMap::new()) } else { self.table.own_encodings(self.definition, names) }
    }

    fn refusals(&self, names: &[PartitionName]) -> Result<BTreeMap<PartitionName, String>> {
        let mut refusals = self.table.refused_partitions(names)?;
        let expired = if self.takes_expired { BTreeSet::new() } else { self.table.snapshot().expired_partitions() };
        if !expired.is_empty() {
            let period = |name: &_| period_to_complete(&self.definition.partitioning, name).map(|it| it.start);
            let live = BTreeSet::from_iter(self.table.snapshot().partition_names().filter_map(period));
            let gone =
                BTreeSet::from_iter(expired.iter().copied().filter_map(period).filter(|start| !live.contains(start)));
            let has_expired =
                |name: &&_| expired.contains(*name) || period(name).is_some_and(|start| gone.contains(&start));
            let reason = |name| format!("its partition {name} has expired; --allow-expired starts it anew");
            // Rows with no time have no other place.
            let expired =
                names.iter().filter(has_expired).filter(|name| !is_fallback(&self.definition.partitioning, name));
            refusals.extend(expired.map(|name| (name.clone(), reason(name))));
        }
        Ok(refusals)
    }

    fn grows_nested_types(&self) -> Result<bool> {
        let grows = self.table.context.catalog.as_ref().map_or(Ok(true), |catalog| catalog.grows_nested_types())?;
        if !grows {
            self.events.warn(format!(
                "the metastore lets no struct of {} change, so new fields go to `{RESCUE_COLUMN}`; set {TYPE_CHECK}=false there",
                self.table.context.name
            ));
        }
        Ok(grows)
    }
}
