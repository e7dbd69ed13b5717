//! The list of table formats.

use super::hive::Hive;
use super::interface::TableFormat;
use super::{TableContext, TableType};

impl TableContext {
    pub(super) fn format(&self) -> &'static dyn TableFormat {
        match self.table_type {
            TableType::Hive => &Hive,
        }
    }
}
