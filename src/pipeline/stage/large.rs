//! Finds the rows that are too large to wait in the buffers, and those too large for the budget.

use std::ops::Range;
use std::sync::Arc;

use super::worker::Shared;
use crate::format::Footprint;
use crate::model::Column;
use crate::pipeline::sorter::{Slot, SortedBatch};

pub struct LargeRow {
    pub slot: Slot,
    /// Its place among the placements, and among the bytes, of its sorted batch.
    pub index: usize,
    pub bytes: Range<usize>,
    pub footprint: usize,
}

#[derive(Default)]
pub struct Scales(Option<(Arc<Vec<Column>>, Footprint)>);

impl Scales {
    pub fn large_rows(&mut self, shared: &Shared, sorted: &SortedBatch) -> Vec<LargeRow> {
        let columns = shared.columns.of(sorted.era);
        self.0.take_if(|(known, _)| !Arc::ptr_eq(known, &columns));
        let (_, footprint) =
            self.0.get_or_insert_with(|| (columns.clone(), Footprint::new(shared.round.definition.format, &columns)));
        let (surely_small, mut start, mut large) = (shared.plan.large_row / footprint.expansion, 0, Vec::new());
        for (index, placement) in sorted.placements.iter().enumerate() {
            let bytes = std::mem::replace(&mut start, placement.end)..placement.end;
            if bytes.len() > surely_small
                && let footprint = footprint.of(&sorted.rows[bytes.clone()])
                && footprint > shared.plan.large_row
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
