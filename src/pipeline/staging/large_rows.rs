//! Finds the rows that are too large to wait in the buffers, and those too large for the budget.

use std::ops::Range;
use std::sync::Arc;

use super::round::StagingRound;
use crate::format::Footprint;
use crate::model::Column;
use crate::pipeline::rows::{RowBatch, Slot};

pub struct LargeRow {
    pub slot: Slot,
    /// Its place among the placements, and among the bytes, of its batch of rows.
    pub index: usize,
    pub bytes: Range<usize>,
    pub footprint: usize,
}

#[derive(Default)]
pub struct RowSizer(Option<(Arc<Vec<Column>>, Footprint)>);

impl RowSizer {
    pub fn large_rows(&mut self, round: &StagingRound, columns: Arc<Vec<Column>>, built: &RowBatch) -> Vec<LargeRow> {
        self.0.take_if(|(known, _)| !Arc::ptr_eq(known, &columns));
        let (_, footprint) =
            self.0.get_or_insert_with(|| (columns.clone(), Footprint::new(round.definition.format, &columns)));
        let (surely_small, mut start, mut large) = (round.plan.large_row / footprint.expansion, 0, Vec::new());
        for (index, placement) in built.placements.iter().enumerate() {
            let bytes = std::mem::replace(&mut start, placement.end)..placement.end;
            if bytes.len() > surely_small
                && let footprint = footprint.of(&built.rows[bytes.clone()])
                && footprint > round.plan.large_row
            {
                large.push(LargeRow { slot: placement.slot, index, bytes, footprint });
            }
        }
        large
    }
}

impl LargeRow {
    /// The index of its record, given those of the batch's rejects in order.
    pub fn record(&self, rejected: impl Iterator<Item = usize>) -> usize {
        rejected.fold(self.index, |record, reject| record + usize::from(reject <= record))
    }
}
