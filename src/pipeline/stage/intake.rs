//! Hands out the batches of a round, and decides when there are no more.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::worker::Shared;
use crate::error::Result;
use crate::events::Event;
use crate::model::Batch;
use crate::source::{Read, Source};

pub struct Intake<'a> {
    source: &'a mut dyn Source,
    began: Instant,
    batches: u64,
    is_closed: bool,
    pub tombstones: u64,
    pub source_ended: bool,
}

impl<'a> Intake<'a> {
    pub fn new(source: &'a mut dyn Source) -> Self {
        Self { source, began: Instant::now(), batches: 0, is_closed: false, tombstones: 0, source_ended: false }
    }

    /// Fills `batch` and gives its number, or None once the round reads no more.
    pub fn next(&mut self, shared: &Shared, batch: &mut Batch) -> Result<Option<u64>> {
        let round = shared.round;
        let interval = round.options.flush_interval;
        let has_full_file =
            || interval.is_some() && (shared.files.has_full_file() || shared.has_many_rejects.load(Relaxed));
        while !(self.is_closed || round.stop.load(Relaxed) || shared.crew.has_failed() || has_full_file()) {
            let read = self.source.read(batch).inspect_err(|_| self.is_closed = true)?;
            self.source_ended = read == Read::End;
            // Looked at after the read, so that even the shortest interval makes progress.
            self.is_closed = self.source_ended || interval.is_some_and(|interval| self.began.elapsed() >= interval);
            if let Read::Batch { progress } = read {
                round.events.emit(Event::Read { records: batch.records.len() as u64 + batch.tombstones, progress });
                self.tombstones += batch.tombstones;
                self.batches += 1;
                return Ok(Some(self.batches));
            }
        }
        Ok(None)
    }
}
