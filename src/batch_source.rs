//! Arrow record batches that a program supplies in place of a topic or files.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow::array::RecordBatch;

/// Any error of a program's own.
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

/// What a [`BatchSource`] has now, in order within each source partition.
pub type SourceBatches = Box<dyn Iterator<Item = Result<SourceBatch, SourceError>> + Send>;

/// Gives a load Arrow record batches. Their positions are committed with their rows, so each row is loaded once.
///
/// ```
/// use std::collections::BTreeMap;
/// use std::sync::Arc;
///
/// use beekeep::arrow::array::{Int64Array, RecordBatch};
/// use beekeep::{BatchSource, Control, Settings, SourceBatch, SourceBatches, SourceError};
///
/// /// The numbers below a limit, each at the position that it is.
/// struct Numbers(u64);
///
/// impl BatchSource for Numbers {
///     fn resume(&self, committed: &BTreeMap<String, u64>) -> Result<SourceBatches, SourceError> {
///         let positions = committed.get("numbers").copied().unwrap_or(0)..self.0;
///         let ids = Int64Array::from_iter_values(positions.clone().map(u64::cast_signed));
///         let rows = RecordBatch::try_from_iter([("id", Arc::new(ids) as _)])?;
///         Ok(Box::new(std::iter::once(Ok(SourceBatch::new("numbers", positions, rows)))))
///     }
/// }
///
/// # fn main() -> Result<(), SourceError> {
/// # let directory = tempfile::tempdir()?;
/// # let warehouse = directory.path().to_str().ok_or("not UTF-8")?;
/// let settings = Settings::new([("table", "numbers"), ("partition-by", "none"), ("warehouse", warehouse)])?;
/// beekeep::load(&settings.clone().with_batches(Numbers(3)), &Control::default())?;
/// beekeep::load(&settings.clone().with_batches(Numbers(5)), &Control::default())?;
///
/// let batches = beekeep::read(&settings)?.collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 5);
/// # Ok(())
/// # }
/// ```
pub trait BatchSource: Send + Sync {
    /// The batches from the `committed` position of each source partition on, and all of one that is not listed.
    ///
    /// A load may call this several times, and drop what it has not read. From one position it must always get the
    /// same rows in the same order, though they may be cut into other batches. The batches should end when no more are
    /// at hand: a load with `follow` asks again. An error ends the load as
    /// [`Unavailable`](crate::ErrorKind::Unavailable).
    fn resume(&self, committed: &BTreeMap<String, u64>) -> Result<SourceBatches, SourceError>;
}

/// Rows of a [`BatchSource`], with the positions that they use up.
#[derive(Clone, Debug)]
pub struct SourceBatch {
    pub(crate) partition: String,
    pub(crate) positions: Range<u64>,
    pub(crate) rows: RecordBatch,
}

impl SourceBatch {
    /// `partition` names a sequence of positions, such as a shard, a file or a change log. The name must be unique
    /// among all programs that load the table. Positions are any numbers that grow, and may have gaps: reading goes on
    /// from the end of `positions`.
    pub fn new(partition: impl Into<String>, positions: Range<u64>, rows: RecordBatch) -> Self {
        Self { partition: partition.into(), positions, rows }
    }
}
