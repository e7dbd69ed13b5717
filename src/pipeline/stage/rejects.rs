//! Streams the rejects of a round to one file.

use super::files::create;
use super::{Round, Staged};
use crate::error::Result;
use crate::format::RejectsWriter;
use crate::model::{Batch, Reject};
use crate::pipeline::sorter::describe_origin;

#[derive(Default)]
pub struct Rejects {
    file: Option<(String, RejectsWriter)>,
    /// With the number of its batch, since workers do not finish batches in the order in which they read them.
    first: Option<(u64, String)>,
}

impl Rejects {
    /// Keeps the record at `index` of the round's batch number `turn`.
    pub fn keep(&mut self, round: &Round, turn: u64, batch: &Batch, index: usize, reason: String) -> Result<()> {
        if self.first.as_ref().is_none_or(|(first_turn, _)| turn < *first_turn) {
            self.first = Some((turn, format!("{}: {reason}", describe_origin(batch, index))));
        }
        let (_, writer) = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create(round).map(|(handle, upload)| (handle, RejectsWriter::new(upload)))?),
        };
        writer.write(&Reject::new(batch, index, reason))
    }

    pub fn finish(self, staged: &mut Staged) -> Result<()> {
        let now = chrono::Utc::now().timestamp_millis();
        staged.rejects = self.file.map(|(handle, writer)| writer.finish(handle, now)).transpose()?;
        staged.first_reject = self.first.map(|(_, description)| description);
        Ok(())
    }
}
