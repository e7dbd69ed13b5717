//! The columns that all sorters of a round write, as they grow.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Destination;

use crate::decode::check_column_count;
use crate::error::Result;
use crate::format::check_columns;
use crate::model::{Column, Encoding, HiveType, grow};

/// A packed row stays valid when columns are appended. Any other growth begins an era, whose rows get their own files.
pub type Era = usize;

/// Those of each era.
pub struct SharedColumns(Mutex<Vec<Arc<Vec<Column>>>>);

impl SharedColumns {
    pub fn new(columns: &[Column]) -> Self {
        Self(Mutex::new(vec![Arc::new(columns.to_vec())]))
    }

    pub fn of(&self, era: Era) -> Arc<Vec<Column>> {
        self.0.lock()[era].clone()
    }

    pub fn current(&self) -> (Era, Arc<Vec<Column>>) {
        let eras = self.0.lock();
        (eras.len() - 1, eras[eras.len() - 1].clone())
    }

    /// Where another sorter has added a name meanwhile, its type stands.
    pub(super) fn grow(
        &self,
        seen: &[Column],
        encoding: &Encoding,
        table: &dyn Destination,
        limit: usize,
    ) -> Result<()> {
        let mut eras = self.0.lock();
        let current = eras[eras.len() - 1].clone();
        let mut grown = Vec::clone(&current);
        grow(&mut grown, seen);
        let mut nested = grown
            .iter_mut()
            .zip(current.iter())
            .filter(|(now, before)| *now != *before && !before.hive_type.is_primitive())
            .peekable();
        if nested.peek().is_some() && !table.grows_nested_types()? {
            nested.for_each(|(now, before)| now.clone_from(before));
        }
        let grown = carried(grown, &current, encoding);
        check_column_count(&grown, limit)?;
        if grown != *current {
            eras.pop_if(|_| grown.starts_with(&current));
            eras.push(Arc::new(grown));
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
