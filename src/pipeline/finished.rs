//! What the workers hand over at the end of a round.

use super::counts::Counts;
use super::rows::RowStats;
use crate::model::Offsets;
use crate::table::StagedBatch;

/// Its files are staged and durable, and it borrows nothing. Every record that the round read is a row in one of those
/// files, a reject, or a counted tombstone.
#[derive(Default)]
pub struct FinishedBatch {
    pub contribution: StagedBatch,
    pub counts: Counts,
    pub stats: RowStats,
    /// Where the first reject came from, and why it is one.
    pub first_reject: Option<String>,
    /// Of the rejects that came from Kafka.
    pub(super) rejected_offsets: Offsets,
    /// Whether the source has no more to give.
    pub source_ended: bool,
}
