//! Whether a metastore has, or could keep, the statistics of a column.

use crate::model::{ColumnStatistics, TypedStatistics};

impl ColumnStatistics {
    /// Whether Hive would answer a query alike from both. Engines differ in how they estimate, measure text, and
    /// bound a column of nulls.
    pub fn agrees_with(&self, stated: &Self) -> bool {
        let is_comparable = !matches!(
            self.figures,
            TypedStatistics::Lengths { .. } | TypedStatistics::Whole(None) | TypedStatistics::Real(None)
        );
        self.nulls == stated.nulls && (!is_comparable || self.figures == stated.figures)
    }

    /// Whether a metastore has these as well as it can. `is_marked` says whether it counts the column's as accurate.
    pub fn is_among(&self, stated: &[Self], is_marked: bool) -> bool {
        let has = |wanted: &Self| stated.iter().any(|it| it.column == wanted.column && wanted.agrees_with(it));
        if is_marked {
            has(self)
        } else {
            !self.fits_any_metastore() && self.rounded_outward().is_none_or(|it| has(&it))
        }
    }

    /// With bounds that a metastore on MySQL keeps as they are: rounded outward to four decimals. None if they are
    /// too large for it.
    pub fn rounded_outward(&self) -> Option<Self> {
        let TypedStatistics::Real(Some((low, high))) = self.figures else { return Some(self.clone()) };
        let figures = TypedStatistics::Real(Some((rounded_down(low)?, -rounded_down(-high)?)));
        Some(Self { figures, ..self.clone() })
    }

    /// Whether every metastore can keep its bounds.
    pub fn fits_any_metastore(&self) -> bool {
        self.rounded_outward().is_some_and(|rounded| rounded.figures == self.figures)
    }
}

/// For a column of the type `double(53,4)`.
fn rounded_down(bound: f64) -> Option<f64> {
    let nearest = |number: f64| format!("{number:.4}").parse::<f64>().ok();
    let rounded = nearest(bound).filter(|rounded| rounded.abs() < 1e49)?;
    if rounded <= bound { Some(rounded) } else { nearest(rounded - 0.0001).filter(|lower| *lower <= bound) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn bounds_are_rounded_away_from_the_values() {
        let rounded = [0.00001, -0.00001, 0.99996, 12.34, 1e20, 1e49, f64::NEG_INFINITY].map(rounded_down);
        assert_eq!(rounded, [Some(0.0), Some(-0.0001), Some(0.9999), Some(12.34), Some(1e20), None, None]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn a_rounded_bound_is_close_and_stays_as_it_is(digits in -1.0..1.0f64, exponent in -8..20i32) {
            let bound = digits * 10f64.powi(exponent);
            let rounded = rounded_down(bound).unwrap();
            prop_assert!((0.0..0.0002).contains(&(bound - rounded)));
            prop_assert_eq!(rounded_down(rounded), Some(rounded));
        }
    }
}
