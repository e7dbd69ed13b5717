//! A table as Hive's folders.

use crate::log::{Log, State};
use crate::table::{Table, TableContext};

/// It may change folders and the metastore, but not the log.
#[derive(Clone, Copy)]
pub struct HiveTable<'a> {
    pub(super) context: &'a TableContext,
    pub(super) log: &'a Log,
    pub(super) state: &'a State,
}

impl Table {
    pub fn hive(&self) -> HiveTable<'_> {
        HiveTable { context: &self.context, log: &self.log, state: self.state() }
    }
}
