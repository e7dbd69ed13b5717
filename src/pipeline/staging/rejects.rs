//! Streams the rejects of a round to one file.

use super::files::create;
use super::round::StagingRound;
use crate::error::Result;
use crate::format::RejectsWriter;
use crate::model::{Batch, Intervals, Offsets, Reject};
use crate::pipeline::finished::FinishedBatch;
use crate::pipeline::rows::describe_origin;

/// The log notes each run of rejected offsets, and an entry has to stay small.
const MOST_RUNS: usize = 500_000;

#[derive(Default)]
pub struct Rejects {
    file: Option<(String, RejectsWriter)>,
    /// With the number of its batch, since workers do not finish batches in the order in which they read them.
    first: Option<(u64, String)>,
    offsets: Offsets,
}

impl Rejects {
    /// Keeps the record at `index` of the round's batch number `turn`.
    pub fn keep(
        &mut self,
        round: &StagingRound,
        turn: u64,
        batch: &Batch,
        index: usize,
        reject: &Reject,
    ) -> Result<()> {
        if self.first.as_ref().is_none_or(|(first_turn, _)| turn < *first_turn) {
            self.first = Some((turn, format!("{}: {}", describe_origin(batch, index), reject.reason)));
        }
        if let Some(record) = batch.records.get(index).filter(|_| batch.is_kafka) {
            self.offsets.entry(record.source_partition).or_default().insert(record.offset..record.offset + 1);
        }
        // One that cannot be cleaned may come at any time.
        let is_private = || round.definition.has_private_fields() || reject.withheld || !reject.without.is_empty();
        let (_, writer) = match &mut self.file {
            Some(file) => file,
            None => {
                let (handle, upload) = create(round.storage, round.staging, is_private())?;
                self.file.insert((handle, RejectsWriter::new(upload)))
            }
        };
        writer.write(reject)
    }

    pub fn is_full(&self) -> bool {
        self.offsets.values().map(Intervals::runs).sum::<usize>() >= MOST_RUNS
    }

    pub fn finish(self, batch: &mut FinishedBatch) -> Result<()> {
        let now = chrono::Utc::now().timestamp_millis();
        batch.contribution.rejects = self.file.map(|(handle, writer)| writer.finish(handle, now)).transpose()?;
        batch.rejected_offsets = self.offsets;
        batch.first_reject = self.first.map(|(_, description)| description);
        Ok(())
    }
}
