//! The columns that all builders of a round write, as they grow.

use std::sync::Arc;

use parking_lot::Mutex;

use super::destination::PartitionRules;
use crate::decode::check_column_count;
use crate::error::Result;
use crate::evolution::grow;
use crate::format::check_columns;
use crate::model::{Column, Encoding, HiveType};

/// A packed row stays valid when columns are appended. Any other growth begins a version with its own files.
pub type ColumnsVersion = usize;

/// Those of each version.
pub struct SharedColumns(Mutex<Vec<Arc<Vec<Column>>>>);

impl SharedColumns {
    pub fn new(columns: &[Column]) -> Self {
        Self(Mutex::new(vec![Arc::new(columns.to_vec())]))
    }

    pub fn of(&self, version: ColumnsVersion) -> Arc<Vec<Column>> {
        self.0.lock()[version].clone()
    }

    pub fn current(&self) -> (ColumnsVersion, Arc<Vec<Column>>) {
        let versions = self.0.lock();
        (versions.len() - 1, versions[versions.len() - 1].clone())
    }

    /// Where another builder has added a name meanwhile, its type stands.
    pub(super) fn grow(&self, seen: &[Column], rules: &PartitionRules, limit: usize) -> Result<()> {
        let mut versions = self.0.lock();
        let current = versions[versions.len() - 1].clone();
        let mut grown = Vec::clone(&current);
        grow(&mut grown, seen);
        let mut nested = grown
            .iter_mut()
            .zip(current.iter())
            .filter(|(now, before)| *now != *before && !before.hive_type.is_primitive())
            .peekable();
        if nested.peek().is_some() && !rules.destination.grows_nested_types()? {
            nested.for_each(|(now, before)| now.clone_from(before));
        }
        let grown = carried(grown, &current, &rules.table);
        check_column_count(&grown, limit)?;
        if grown != *current {
            versions.pop_if(|_| grown.starts_with(&current));
            versions.push(Arc::new(grown));
        }
        Ok(())
    }
}

/// A new column that the format cannot have becomes a string. Other growth that it cannot have is left out.
fn carried(grown: Vec<Column>, earlier: &[Column], encoding: &Encoding) -> Vec<Column> {
    let fits = |column: &Column| check_columns(encoding, std::slice::from_ref(column)).is_ok();
    let fitted = |(index, column): (usize, Column)| match earlier.get(index) {
        Some(before) if column == *before || fits(&column) => Some(column),
        Some(before) => Some(before.clone()),
        None if fits(&column) => Some(column),
        None => Some(Column::new(column.name, HiveType::String)).filter(fits),
    };
    grown.into_iter().enumerate().filter_map(fitted).collect()
}
