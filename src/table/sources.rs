//! Where a table's loads begin, and how far they have got, as far as no append says so.

use super::{HeldClaim, Table};
use crate::commit_log::CommitOutcome::Refused;
use crate::commit_log::{Action, Progress, Refusal, Seek, State, TopicPosition};
use crate::error::Result;
use crate::model::Location;

impl Table {
    /// Sets where loading the topic goes on.
    pub fn seek(&mut self, claim: &HeldClaim, seek: Seek) -> Result<()> {
        self.log.commit(Some(claim.epoch), vec![Action::Seek(seek)])?.or_fail()?;
        self.log.tidy()
    }

    /// Seeks unless another run has moved the topic's position from `planned_for`, and says whether it did.
    pub fn seek_from(&mut self, claim: &HeldClaim, seek: Seek, planned_for: Option<&TopicPosition>) -> Result<bool> {
        let name = seek.topic.name.clone();
        let is_unmoved = |state: &State| state.positions.topics.get(&name) == planned_for;
        match self.log.commit_if(Some(claim.epoch), vec![Action::Seek(seek)], is_unmoved)? {
            Refused(Refusal::Outdated) => Ok(false),
            outcome => outcome.or_fail().and_then(|_| self.log.tidy()).map(|()| true),
        }
    }

    /// Logs progress that comes with no records, unless a position has moved since it was worked out.
    pub fn note_progress(&mut self, progress: Progress) -> Result<()> {
        let seen = self.state().positions.topics.clone();
        let is_unmoved = |state: &State| state.positions.topics == seen;
        if self.log.commit_if(None, vec![Action::Progress(progress)], is_unmoved)?.is_committed() {
            self.log.tidy()?;
            self.publish()?;
        }
        Ok(())
    }

    /// One of the data files that the table holds though beekeep has loaded nothing into it.
    pub fn foreign_file(&mut self) -> Result<Option<Location>> {
        if !self.state().is_untouched() {
            return Ok(None);
        }
        let file = self.context.format().any_data_file(self)?;
        // The file may be that of another first load, running beside this one.
        self.refresh()?;
        Ok(file.filter(|_| self.state().is_untouched()))
    }

    /// Notes that the files now in the table belong there, though the log does not know them.
    pub fn inherit(&mut self) -> Result<()> {
        self.record(vec![Action::Inherit])
    }
}
