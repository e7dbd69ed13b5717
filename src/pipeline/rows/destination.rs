//! Which Hive partitions take rows, how each is written, and which rows it can carry.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::Result;
use crate::format::RowCheck;
use crate::model::{Column, Encoding, PartitionName};

/// What a round asks of its table.
pub trait Destination: Sync {
    /// Called for each Hive partition that gets a row. An error ends the round.
    fn admit(&self, name: &PartitionName) -> Result<()>;

    /// For those of `names` that are not written as their table is.
    fn own_encodings(&self, names: &[PartitionName]) -> Result<BTreeMap<PartitionName, Encoding>>;

    /// For those of `names` that are to get no rows, the reason to reject each.
    fn refusals(&self, _names: &[PartitionName]) -> Result<BTreeMap<PartitionName, String>> {
        Ok(BTreeMap::new())
    }

    fn grows_nested_types(&self) -> Result<bool>;
}

#[derive(Clone)]
pub struct PartitionRule {
    pub encoding: Arc<Encoding>,
    /// Why it takes no rows.
    pub refusal: Option<String>,
}

/// Asks the table about each Hive partition once, for all workers.
pub struct PartitionRules<'a> {
    pub table: Arc<Encoding>,
    pub destination: &'a dyn Destination,
    known: Mutex<HashMap<PartitionName, PartitionRule>>,
}

impl<'a> PartitionRules<'a> {
    pub fn new(table: Encoding, destination: &'a dyn Destination) -> Self {
        Self { table: table.into(), destination, known: Mutex::default() }
    }

    pub fn of(&self, names: &[PartitionName]) -> Result<Vec<PartitionRule>> {
        let mut known = self.known.lock();
        let new = Vec::from_iter(names.iter().filter(|name| !known.contains_key(*name)).cloned());
        if !new.is_empty() {
            let mut refusals = self.destination.refusals(&new)?;
            let taking = Vec::from_iter(new.iter().filter(|name| !refusals.contains_key(name)).cloned());
            let mut own = self.destination.own_encodings(&taking)?;
            for name in new {
                let encoding = own.remove(&name).map_or_else(|| self.table.clone(), Arc::new);
                let refusal = refusals.remove(&name);
                known.insert(name, PartitionRule { encoding, refusal });
            }
        }
        Ok(names.iter().map(|name| known[name].clone()).collect())
    }

    /// Those that differ from the table's.
    pub fn own_encodings(&self) -> BTreeMap<PartitionName, Encoding> {
        let known = self.known.lock();
        let own = known.iter().filter(|(_, rule)| !Arc::ptr_eq(&rule.encoding, &self.table));
        own.map(|(name, rule)| (name.clone(), Encoding::clone(&rule.encoding))).collect()
    }
}

/// For one set of columns.
#[derive(Default)]
pub struct RowChecks(Vec<(Arc<Encoding>, bool, Option<RowCheck>)>);

impl RowChecks {
    #[inline]
    pub fn check(
        &mut self,
        row: &[u8],
        was_json: bool,
        encoding: &Arc<Encoding>,
        columns: &[Column],
    ) -> Result<(), String> {
        let known = self
            .0
            .iter()
            .position(|(own, json, _)| *json == was_json && (Arc::ptr_eq(own, encoding) || own == encoding));
        let index = known.unwrap_or_else(|| {
            self.0.push((encoding.clone(), was_json, RowCheck::new(encoding, columns, was_json)));
            self.0.len() - 1
        });
        self.0[index].2.as_mut().map_or(Ok(()), |check| check.check(row))
    }
}
