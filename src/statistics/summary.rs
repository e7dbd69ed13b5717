//! What the values of each column add up to. Summaries merge, so a load need not read what is already in the table.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::sketch::Sketch;
use crate::model::{Column, ColumnStatistics, HiveType, TypedStatistics};

/// The metastore lists the accurate columns in one parameter of 4,000 characters, each as `"NAME":"true",`.
const ROOM_FOR_NAMES: usize = 3950;
const ROOM_AROUND_A_NAME: usize = 10;

/// The values of one column that are not null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Values {
    pub count: u64,
    /// Integers, days, seconds, unscaled decimals, floats as [`ordered`] has them, or lengths.
    pub bounds: Option<(i128, i128)>,
    /// The sum of the lengths, or the count of `true`.
    pub total: u64,
    pub distinct: Sketch,
}

/// A float as an integer of the same order, with NaNs at both ends.
#[inline(always)]
pub fn ordered(value: f64) -> i64 {
    flip(value.to_bits().cast_signed())
}

pub fn from_ordered(ordered: i64) -> f64 {
    f64::from_bits(flip(ordered).cast_unsigned())
}

#[inline(always)]
fn flip(bits: i64) -> i64 {
    bits ^ ((bits >> 63).cast_unsigned() >> 1).cast_signed()
}

impl Values {
    #[inline(always)]
    pub fn include(&mut self, low: i128, high: i128) {
        let bounds = self.bounds.get_or_insert((low, high));
        *bounds = (bounds.0.min(low), bounds.1.max(high));
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.total += other.total;
        other.bounds.into_iter().for_each(|(low, high)| self.include(low, high));
        self.distinct.merge(&other.distinct);
    }

    /// None where there is a NaN or an infinity, which a metastore's database cannot store.
    fn figures(&self, hive_type: &HiveType, rows: u64) -> Option<TypedStatistics> {
        Some(match hive_type {
            HiveType::Boolean => {
                TypedStatistics::Flags { trues: self.total, falses: self.count.checked_sub(self.total)? }
            }
            HiveType::Float | HiveType::Double => {
                let bounds = self.bounds.map(|(low, high)| (from_ordered(low as i64), from_ordered(high as i64)));
                bounds
                    .is_none_or(|(low, high)| low.is_finite() && high.is_finite())
                    .then_some(TypedStatistics::Real(bounds))?
            }
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary => {
                TypedStatistics::Lengths {
                    longest: self.bounds.map_or(0, |(_, high)| high as u64),
                    // Hive counts a null as a value of no length.
                    average: self.total as f64 / rows.max(1) as f64,
                }
            }
            _ => TypedStatistics::Whole(self.bounds),
        })
    }
}

/// Text that was summed up as a float has another value once its column is a double.
fn sums_alike(wide: &Column, narrow: &Column) -> bool {
    wide == narrow || (narrow.hive_type != HiveType::Float && wide.hive_type.covers(&narrow.hive_type))
}

/// Of some files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub rows: u64,
    /// With None for one whose values are not known.
    columns: Vec<(Column, Option<Values>)>,
    /// Whether the files may have values for columns that are not listed, as those of other writers may.
    pub may_have_more: bool,
}

impl Summary {
    /// `values` are by the index of their column, and were gathered for the first `gathered` columns.
    pub fn new(rows: u64, columns: &[Column], gathered: usize, values: Vec<Values>) -> Self {
        let values = values.into_iter().chain(std::iter::repeat_with(Values::default));
        let columns = columns.iter().zip(values).enumerate().map(|(index, (column, values))| {
            (column.clone(), (index < gathered && column.hive_type.is_primitive()).then_some(values))
        });
        Self { rows, columns: columns.collect(), may_have_more: false }
    }

    pub fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        let places = self.columns.iter().enumerate().map(|(index, (column, _))| (column.name.clone(), index));
        let mut places: HashMap<_, _> = places.collect();
        for (column, values) in other.columns {
            match (places.remove(&column.name).map(|index| &mut self.columns[index]), values) {
                (None, values) => self.columns.push((column, values.filter(|_| !self.may_have_more))),
                (Some((own_column, Some(own))), Some(values)) if sums_alike(own_column, &column) => own.merge(&values),
                (Some((own_column, Some(own))), Some(values)) if sums_alike(&column, own_column) => {
                    own.merge(&values);
                    *own_column = column;
                }
                (Some((_, own)), _) => *own = None,
            }
        }
        if other.may_have_more {
            places.into_values().for_each(|index| self.columns[index].1 = None);
            self.may_have_more = true;
        }
    }

    /// For those of the table's `columns` whose values are known, as far as a metastore can mark them accurate.
    pub fn statistics(&self, columns: &[Column]) -> Vec<ColumnStatistics> {
        let current: HashMap<_, _> = columns.iter().map(|column| (&column.name, column)).collect();
        let known = self.columns.iter().filter_map(|(summed, values)| {
            let column = *current.get(&summed.name).filter(|column| sums_alike(column, summed))?;
            let values = values.as_ref()?;
            Some(ColumnStatistics {
                column: column.clone(),
                nulls: self.rows.checked_sub(values.count)?,
                distinct: values.distinct.estimate().min(values.count),
                figures: values.figures(&column.hive_type, self.rows)?,
            })
        });
        let mut room_used = 0;
        let fits = |statistics: &ColumnStatistics| {
            room_used += statistics.column.name.len() + ROOM_AROUND_A_NAME;
            room_used <= ROOM_FOR_NAMES
        };
        known.take_while(fits).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(columns: &str, gathered: usize, value: i64) -> Summary {
        let mut values = Values { count: 1, bounds: Some((value.into(), value.into())), ..Values::default() };
        values.distinct.add(&value.to_le_bytes());
        let columns = Column::parse_list(columns).unwrap();
        Summary::new(1, &columns, gathered, vec![values; columns.len()])
    }

    fn told(summary: &Summary, columns: &str) -> Vec<(String, u64, TypedStatistics)> {
        let statistics = summary.statistics(&Column::parse_list(columns).unwrap());
        statistics.into_iter().map(|it| (it.column.name, it.nulls, it.figures)).collect()
    }

    #[test]
    fn a_column_is_null_in_files_from_before_it_and_unknown_once_its_type_has_changed() {
        let columns = "a bigint, b date, c int, d int";
        let mut merged = summary("a int, b int, c int", 2, 5);
        merged.merge(summary(columns, 4, -3));
        let expected = [
            ("a".into(), 0, TypedStatistics::Whole(Some((-3, 5)))),
            ("d".into(), 1, TypedStatistics::Whole(Some((-3, -3)))),
        ];
        assert_eq!(told(&merged, columns), expected);
        assert_eq!(told(&merged, "a string"), []);
    }

    #[test]
    fn a_column_is_unknown_where_a_file_of_others_may_have_it() {
        let parts = [Summary { may_have_more: true, ..summary("a int", 2, 5) }, summary("a int, b int", 2, 6)];
        for [first, second] in [[0, 1], [1, 0]] {
            let mut merged = parts[first].clone();
            merged.merge(parts[second].clone());
            assert_eq!(told(&merged, "a int, b int"), [("a".into(), 0, TypedStatistics::Whole(Some((5, 6))))]);
        }
    }

    #[test]
    fn what_a_metastore_cannot_store_is_left_out() {
        assert_eq!(told(&summary("a double", 1, ordered(f64::NAN)), "a double"), []);
        let wide = Vec::from_iter((0..100).map(|index| format!("c{index:089} int"))).join(",");
        assert_eq!(told(&summary(&wide, 100, 1), &wide).len(), 39);
    }
}
