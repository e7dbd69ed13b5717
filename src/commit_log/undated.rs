//! Rows that lie under 1970-01-01 for want of a readable time, and the periods that they may belong to.

use std::collections::BTreeMap;

use super::State;
use crate::model::{Millis, Period};

/// A period is not complete while it may lack more than one row for so many that it has.
const ROWS_FOR_ONE_UNDATED: u64 = 100;

/// Made once for many questions.
#[derive(Default)]
pub struct Undated {
    /// How many there are.
    pub rows: u64,
    /// For each time, the rows of the spans that start, and of those that end, no later.
    starts: BTreeMap<Millis, u64>,
    ends: BTreeMap<Millis, u64>,
    /// The rows of all partitions of a period, by its start.
    dated: BTreeMap<Millis, u64>,
}

impl Undated {
    /// How many may belong to `period`.
    pub fn near(&self, period: Period) -> u64 {
        let begun = self.starts.range(..period.end).next_back().map_or(0, |(_, rows)| *rows);
        let ended = self.ends.range(..=period.start).next_back().map_or(0, |(_, rows)| *rows);
        begun.saturating_sub(ended).min(self.rows)
    }

    /// Whether they are too many for `period` to count as complete.
    pub fn hold_back(&self, period: Period) -> bool {
        let dated = || self.dated.range(period.start..period.end.max(period.start)).map(|(_, rows)| rows).sum::<u64>();
        self.rows > 0 && self.near(period).saturating_mul(ROWS_FOR_ONE_UNDATED) > dated()
    }
}

impl State {
    pub fn undated(&self) -> Undated {
        if self.undated.is_empty() {
            return Undated::default();
        }
        // A repartition or an expiry may have taken some since.
        let rows = self.undated.iter().map(|(_, rows)| rows).sum::<u64>().min(self.rows_with_no_period());
        let mut dated = BTreeMap::new();
        for (period, partition) in self.partitions.values().filter_map(|it| Some((it.period?, it))) {
            *dated.entry(period.start).or_default() += partition.expected().totals.rows;
        }
        let running = |edge: fn(&Period) -> Millis| {
            let mut edges = Vec::from_iter(self.undated.iter().map(|(span, rows)| (edge(span), *rows)));
            edges.sort_unstable();
            let sums = edges.into_iter().scan(0, |sum, (time, rows)| {
                *sum += rows;
                Some((time, *sum))
            });
            sums.collect()
        };
        Undated { rows, starts: running(|span| span.start), ends: running(|span| span.end), dated }
    }

    fn rows_with_no_period(&self) -> u64 {
        self.partitions.values().filter(|it| it.period.is_none()).map(|it| it.ours.totals.rows).sum()
    }

    /// Comes before the append that has the rows.
    pub(super) fn add_undated(&mut self, span: Period, rows: u64) {
        if self.rows_with_no_period() == 0 {
            self.undated.clear();
        }
        match self.undated.iter_mut().rfind(|(known, _)| *known == span) {
            Some((_, known)) => *known += rows,
            None => self.undated.push((span, rows)),
        }
    }
}
