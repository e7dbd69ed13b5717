//! Sets of offsets.

use std::fmt::{self, Display};
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Sorted `[from, to)` intervals that neither touch nor overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intervals(Vec<(i64, i64)>);

impl Intervals {
    pub fn iter(&self) -> impl Iterator<Item = Range<i64>> {
        self.0.iter().map(|&(from, to)| from..to)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many offsets there are.
    pub fn count(&self) -> u64 {
        self.0.iter().map(|(from, to)| to.abs_diff(*from)).sum()
    }

    pub fn runs(&self) -> usize {
        self.0.len()
    }

    pub fn first(&self) -> Option<i64> {
        self.0.first().map(|interval| interval.0)
    }

    /// One past the highest offset.
    pub fn end(&self) -> Option<i64> {
        self.0.last().map(|interval| interval.1)
    }

    #[cfg(test)]
    pub fn contains(&self, offset: i64) -> bool {
        self.first_absent_from(offset) != offset
    }

    pub fn first_absent_from(&self, offset: i64) -> i64 {
        match self.0.get(self.0.partition_point(|&(_, to)| to <= offset)) {
            Some(&(from, to)) if from <= offset => to,
            _ => offset,
        }
    }

    pub fn insert(&mut self, range: Range<i64>) {
        if range.is_empty() {
            return;
        }
        let first = self.0.partition_point(|&(_, to)| to < range.start);
        let after = self.0.partition_point(|&(from, _)| from <= range.end);
        let merged = self.0[first..after].iter().fold((range.start, range.end), |a, b| (a.0.min(b.0), a.1.max(b.1)));
        self.0.splice(first..after, [merged]);
    }

    pub fn add(&mut self, other: &Self) {
        other.iter().for_each(|range| self.insert(range));
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for Range { start: mut from, end: to } in self.iter() {
            let first = other.0.partition_point(|&(_, end)| end <= from);
            for &(start, end) in other.0[first..].iter().take_while(|(start, _)| *start < to) {
                if from < start {
                    left.push((from, start));
                }
                from = end;
            }
            if from < to {
                left.push((from, to));
            }
        }
        Self(left)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }
}

impl From<Range<i64>> for Intervals {
    fn from(range: Range<i64>) -> Self {
        let mut intervals = Self::default();
        intervals.insert(range);
        intervals
    }
}

/// With both ends included, as people speak of offsets: `3, 10-29`.
impl Display for Intervals {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        for (index, &(from, to)) in self.0.iter().take(SHOWN).enumerate() {
            write!(out, "{}{from}", if index == 0 { "" } else { ", " })?;
            if to - 1 > from {
                write!(out, "-{}", to - 1)?;
            }
        }
        if self.0.len() > SHOWN {
            write!(out, " and {} more spans", self.0.len() - SHOWN)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn both_forms() -> impl Strategy<Value = (Intervals, BTreeSet<i64>)> {
        proptest::collection::vec((0..60i64, 0..8i64), 0..8).prop_map(|spans| {
            let mut intervals = Intervals::default();
            spans.iter().for_each(|&(from, length)| intervals.insert(from..from + length));
            (intervals, spans.iter().flat_map(|&(from, length)| from..from + length).collect())
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn behaves_as_a_set_of_offsets((a, plain_a) in both_forms(), (b, plain_b) in both_forms()) {
            let offsets = |intervals: &Intervals| intervals.iter().flatten().collect::<BTreeSet<_>>();
            prop_assert_eq!(&offsets(&a), &plain_a);
            prop_assert!(a.0.windows(2).all(|pair| pair[0].1 < pair[1].0));
            prop_assert_eq!(offsets(&a.without(&b)), &plain_a - &plain_b);
            prop_assert_eq!(offsets(&a.intersection(&b)), &plain_a & &plain_b);
            prop_assert!((0..70).all(|offset| a.contains(offset) == plain_a.contains(&offset)));
        }
    }
}
