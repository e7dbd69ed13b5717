//! How each Hive partition of a round is written, and which rows it can carry.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Destination;
use crate::error::Result;
use crate::format::RowCheck;
use crate::model::{Column, Encoding, HivePartitionName};

pub struct SharedEncodings<'a> {
    pub table: Arc<Encoding>,
    pub destination: &'a dyn Destination,
    known: Mutex<HashMap<HivePartitionName, Arc<Encoding>>>,
}

impl<'a> SharedEncodings<'a> {
    pub fn new(table: Encoding, destination: &'a dyn Destination) -> Self {
        Self { table: table.into(), destination, known: Mutex::default() }
    }

    pub fn of(&self, names: &[HivePartitionName]) -> Result<Vec<Arc<Encoding>>> {
        let mut known = self.known.lock();
        let new = Vec::from_iter(names.iter().filter(|name| !known.contains_key(*name)).cloned());
        let mut own = if new.is_empty() { BTreeMap::new() } else { self.destination.own_encodings(&new)? };
        for name in new {
            let encoding = own.remove(&name).map_or_else(|| self.table.clone(), Arc::new);
            known.insert(name, encoding);
        }
        Ok(names.iter().map(|name| known[name].clone()).collect())
    }

    /// Those that differ from the table's.
    pub fn own(&self) -> BTreeMap<HivePartitionName, Encoding> {
        let known = self.known.lock();
        known
            .iter()
            .filter(|(_, it)| !Arc::ptr_eq(it, &self.table))
            .map(|(name, it)| (name.clone(), Encoding::clone(it)))
            .collect()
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
