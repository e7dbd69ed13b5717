//! What a file may use that some releases of Hive cannot read. One such file fails every query of its partition.

use crate::model::{Compression, ParquetOptions, TimestampStorage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HiveRequirement {
    /// The first major release of Hive that reads it.
    pub release: u8,
    pub what: &'static str,
}

impl HiveRequirement {
    pub const NO_RELEASE: u8 = u8::MAX;
    pub(super) const ZSTD: Self = Self::since(4, "zstd compression");
    pub(super) const INT64_TIMESTAMPS: Self = Self::since(4, "INT64 timestamps");

    pub(super) const fn since(release: u8, what: &'static str) -> Self {
        Self { release, what }
    }

    /// One that files written with `options` use, and those written with `earlier` did not.
    pub fn of_options(options: ParquetOptions, earlier: ParquetOptions) -> Option<Self> {
        let is_zstd = |it: ParquetOptions| it.compression == Compression::Zstd;
        let is_int64 = |it: ParquetOptions| it.timestamps != TimestampStorage::Int96;
        let zstd = (is_zstd(options) && !is_zstd(earlier)).then_some(Self::ZSTD);
        zstd.or((is_int64(options) && !is_int64(earlier)).then_some(Self::INT64_TIMESTAMPS))
    }
}
