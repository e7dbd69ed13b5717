//! Keeps the bounds of floats and doubles true in a metastore that rounds them to four decimals, as one on MySQL does.

use std::collections::BTreeSet;

use super::calls::{Metastore, batch_size};
use super::mapping::statistics;
use super::wire::Table;
use crate::catalog::Registration;
use crate::error::{ErrorKind, Result};
use crate::model::{ColumnStatistics, TypedStatistics};

impl Metastore {
    /// Where bounds have to be rounded, they are rounded outward and not marked accurate: Hive would give them as
    /// the answers to `min` and `max`.
    pub fn write_true_columns(&self, table: &Table, partitions: &[&Registration]) -> Result<()> {
        let mut at_risk = partitions.to_vec();
        at_risk.retain(|partition| !inexact_columns(partition).is_empty());
        if at_risk.is_empty() || self.rounds_bounds.get() == Some(&false) {
            return self.write_columns(table, partitions);
        }
        if self.rounds_bounds.get().is_none() && self.write_exactly(table, partitions, at_risk[0])? {
            return Ok(());
        }
        let rounded = Vec::from_iter(partitions.iter().map(|partition| Registration {
            columns: partition.columns.iter().filter_map(ColumnStatistics::rounded_outward).collect(),
            ..Registration::clone(partition)
        }));
        // Some may be stored and marked although others are refused.
        let written = self.write_columns(table, &Vec::from_iter(&rounded));
        at_risk.chunks(batch_size(table)).try_for_each(|batch| self.mark_inexact(table, batch)).and(written)
    }

    /// False unless the bounds of `sample` are seen to come back as they went.
    fn write_exactly(&self, table: &Table, partitions: &[&Registration], sample: &Registration) -> Result<bool> {
        let is_too_large = |it: &&Registration| it.columns.iter().any(|column| column.rounded_outward().is_none());
        match self.write_columns(table, partitions) {
            Err(error) if error.kind() == ErrorKind::Failed && partitions.iter().any(is_too_large) => return Ok(false),
            outcome => outcome?,
        }
        let names = Vec::from_iter(inexact_columns(sample).into_iter().cloned());
        let stated = self.read_columns(table, std::slice::from_ref(&sample.name), &names)?;
        let stated = Vec::from_iter(stated.into_values().flatten());
        let own = |it: &ColumnStatistics| sample.columns.iter().find(|own| own.column == it.column);
        let pairs = Vec::from_iter(stated.iter().filter_map(|it| Some((own(it)?.figures, it.figures))));
        let is_exact = !pairs.is_empty() && pairs.iter().all(|(own, stated)| own == stated);
        // Bounds that are far off may be another run's, and settle nothing.
        if is_exact || pairs.iter().any(|&(own, stated)| is_rounded(own, stated)) {
            self.rounds_bounds.get_or_init(|| !is_exact);
        }
        Ok(is_exact)
    }

    fn mark_inexact(&self, table: &Table, batch: &[&Registration]) -> Result<()> {
        // The marks of a table without partitions are among its own properties, which the write has changed.
        let table = &self.fetch_table(&table.full_name())?;
        let mut partitions = self.fetch_partitions(table, batch.iter().map(|wanted| &wanted.name))?;
        for partition in &mut partitions {
            let wanted = batch.iter().find(|wanted| wanted.name.values() == partition.values);
            statistics::mark_inexact(
                &mut partition.parameters,
                &wanted.map(|it| inexact_columns(it)).unwrap_or_default(),
            );
        }
        self.alter_partitions(table, partitions)
    }
}

fn inexact_columns(partition: &Registration) -> BTreeSet<&String> {
    partition.columns.iter().filter(|it| !it.fits_any_metastore()).map(|it| &it.column.name).collect()
}

fn is_rounded(own: TypedStatistics, stated: TypedStatistics) -> bool {
    let (TypedStatistics::Real(Some(own)), TypedStatistics::Real(Some(stated))) = (own, stated) else { return false };
    own != stated && (own.0 - stated.0).abs().max((own.1 - stated.1).abs()) < 0.0001
}
