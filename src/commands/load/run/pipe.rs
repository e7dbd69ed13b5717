//! Loads a pipe, which cannot be read again: all of it is committed or none.

use super::{Next, Run};
use crate::error::Result;
use crate::events::Event;
use crate::pipeline::kept_rejects::RejectsSource;
use crate::source::Source;
use crate::table::{Discard, HeldClaim, Table};

impl Run<'_> {
    pub(super) fn read_pipe(&mut self, table: &mut Table, claim: &HeldClaim, source: &mut dyn Source) -> Result<Next> {
        self.control.events.emit(Event::Started { table: self.context.name.to_string(), total: None });
        let mut batch = self.loader.stage(table, claim, source, None)?;
        if !batch.source_ended {
            return self.stopped();
        }
        let latest = batch.event_times.values().map(|times| times.latest).max();
        batch.contribution.progress = self.progress_at_end(&batch, latest);
        let mut widening = self.loader.widening(table.definition()?, &batch);
        let Some(rejects) = batch.contribution.rejects.clone().filter(|_| !widening.retypes.is_empty()) else {
            return self.commit_as_read(table, claim, batch)?.or_fail().map(|()| Next::Done);
        };

        // The records that need wider columns wait as rejects until the table has those.
        batch.contribution.progress = None;
        self.loader.commit(table, claim, batch)?.or_fail()?;
        widening.rebase(table)?;
        if self.loader.widen(table, claim, widening)? {
            let (files, as_of) = (vec![rejects], table.snapshot().version());
            let mut again = self.loader.stage(table, claim, &mut RejectsSource::new(table, files.clone()), None)?;
            if !again.source_ended {
                return self.stopped();
            }
            self.loader.committed.rejected -= again.counts.rows + again.counts.rejected;
            again.contribution.replayed = Some(Discard { files, as_of });
            self.loader.commit(table, claim, again)?.or_fail()?;
        }
        Ok(Next::Done)
    }
}
