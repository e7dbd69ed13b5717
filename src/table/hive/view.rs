//! A table as Hive's folders.

use crate::commit_log::{Log, State};
use crate::table::{Table, TableContext, TableType};

/// It may change folders and the metastore, but not the log.
#[derive(Clone, Copy)]
pub struct HiveTable<'a> {
    pub(super) context: &'a TableContext,
    pub(super) log: &'a Log,
    pub(super) state: &'a State,
}

impl Table {
    pub fn hive(&self) -> HiveTable<'_> {
        match self.context.table_type {
            TableType::Hive => HiveTable { context: &self.context, log: &self.log, state: self.state() },
        }
    }
}
