//! One column's statistics in one Hive partition, as a metastore keeps them.

use super::Column;

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnStatistics {
    pub column: Column,
    pub nulls: u64,
    /// An estimate, which leaves out null.
    pub distinct: u64,
    pub figures: TypedStatistics,
}

/// Bounds are None where all values are null.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypedStatistics {
    Flags {
        trues: u64,
        falses: u64,
    },
    /// Integers, days, seconds, or decimals at the column's scale.
    Whole(Option<(i128, i128)>),
    Real(Option<(f64, f64)>),
    /// In characters, or for binary in bytes.
    Lengths {
        longest: u64,
        average: f64,
    },
}
