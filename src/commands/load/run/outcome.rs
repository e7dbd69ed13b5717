//! Leaves word for `status` of a load that is stuck, and takes it back once the load works.

use super::Run;
use crate::error::{Error, ErrorKind};
use crate::table::Table;

impl Run<'_> {
    /// The run has its own error to give, so one from here is passed over.
    pub(super) fn note_outcome(&mut self, error: Option<&Error>) {
        let job = self.job;
        let topic = job.source.topic.as_deref();
        match error {
            _ if job.load.dry_run => {}
            // A run that reads nothing shows nothing.
            None if job.load.limit == Some(0) => {}
            None if !self.is_failure_cleared => self.is_failure_cleared = self.context.clear_failure(topic).is_ok(),
            Some(error) if self.is_stuck_on(error) => drop(self.context.note_failure(topic, error)),
            _ => {}
        }
    }

    /// Wrong settings count only for a topic that the table is loaded from: a mistyped one is never tried again.
    fn is_stuck_on(&self, error: &Error) -> bool {
        let is_known =
            |topic| Table::open(self.context.clone()).is_ok_and(|it| it.snapshot().topics().contains_key(topic));
        match error.kind() {
            ErrorKind::Failed => true,
            ErrorKind::Usage => self.job.source.topic.as_ref().is_some_and(is_known),
            ErrorKind::Unavailable => false,
        }
    }
}
