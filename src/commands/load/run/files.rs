//! One attempt at loading files, a pipe or a program's record batches.

use std::time::Duration;

use super::{LOOK_INTERVAL, Next, Run};
use crate::commands::common::foreign;
use crate::commands::common::input::Sampler;
use crate::commands::load::watermark;
use crate::error::{Error, ErrorCode, Result};
use crate::events::{Condition, Event};
use crate::model::{Decoding, Millis};
use crate::pipeline::{Ready, holding_claim};
use crate::source::{FileInput, FileSource, ProgramSource, ReadOptions, Source};
use crate::table::{HeldClaim, Progress, Scope, Table};

impl Run<'_> {
    pub(super) fn load_files(&mut self, table: &mut Table, inputs: &[FileInput]) -> Result<Next> {
        let outcome = self.load_finished_files(table, inputs);
        if let (Err(error), true) = (&outcome, self.job.load.follow)
            && let Some(ErrorCode::UnfinishedFile { uri }) = error.code()
        {
            self.loader.control.events.warn(format!("{}; it waits until it is whole", error.message()));
            let is_new = self.unfinished_files.insert(uri.clone());
            return Ok(Next::Again(if is_new { Duration::ZERO } else { LOOK_INTERVAL }));
        }
        self.unfinished_files.clear();
        if outcome.is_ok() {
            self.tell(Condition::Behind { lag: None, fresh_until: table.snapshot().files_reached() });
        }
        outcome
    }

    fn load_finished_files(&mut self, table: &mut Table, inputs: &[FileInput]) -> Result<Next> {
        let (job, control) = (self.job, self.loader.control.clone());
        let is_pipe = inputs.iter().any(FileInput::is_pipe);
        if is_pipe && job.load.follow {
            return Err(
                Error::usage("a pipe is committed once, at its end, so it cannot be followed").next("drop --follow")
            );
        }
        self.refuse_own_folder(inputs)?;
        let inherits = foreign::inherits(table, job)?;
        let (options, unfinished) = (self.file_options(table), self.unfinished_files.clone());
        let open = |table: &Table| {
            let known = table.snapshot().source_files();
            if let Some(batches) = &job.source.batches {
                return ProgramSource::open(batches.as_ref(), known, &options).map(Sampler::new);
            }
            FileSource::open_without(&unfinished, &control.stop, inputs, known, job.offsets.allow_duplicates, &options)
                .map(Sampler::new)
        };
        let mut first = match open(table) {
            Err(_) if control.is_stopped() => return self.stopped(),
            first => first?,
        };
        match self.define(table, || first.sample(&control)) {
            Ok(true) => {}
            // A sample that was cut short may have no record.
            _ if control.is_stopped() => return self.stopped(),
            outcome => return outcome.map(|_| self.idle()),
        }
        if inherits {
            table.inherit()?;
        }
        let timeout = job.load.claim_timeout;
        if is_pipe {
            return holding_claim(table, Scope::Shared, timeout, |table, claim| {
                self.read_pipe(table, claim, &mut first)
            });
        }
        if first.total() != Some(0) || !first.take_consumed()?.is_empty() {
            drop(first);
            // The claim's last owner may have read on meanwhile, so the files are opened anew.
            let read = |table: &mut Table, claim: &HeldClaim| match open(table) {
                Err(_) if control.is_stopped() => self.stopped().map(Some),
                source => self.read_files(table, claim, &mut source?),
            };
            if let Some(next) = holding_claim(table, Scope::Files, timeout, read)? {
                return Ok(next);
            }
        }
        Ok(match self.idle() {
            Next::Again(_) => Next::Again(job.load.flush_interval),
            Next::Done => Next::Done,
        })
    }

    /// What a load would read, with nothing logged.
    pub(super) fn unread_files(&self, table: &mut Table, inputs: &[FileInput]) -> Result<Sampler> {
        let job = self.job;
        self.refuse_own_folder(inputs)?;
        foreign::inherits(table, job)?;
        let known = table.snapshot().source_files();
        let options = self.file_options(table);
        match &job.source.batches {
            Some(batches) => ProgramSource::open(batches.as_ref(), known, &options).map(Sampler::new),
            None => FileSource::open(inputs, known, job.offsets.allow_duplicates, &options).map(Sampler::new),
        }
    }

    fn file_options(&self, table: &Table) -> ReadOptions {
        let job = self.job;
        let mut options = job.read_options(&self.loader.control.events, self.records_left());
        if let Some(known) = table.snapshot().definition() {
            let Decoding { input, include, exclude, .. } = known.decodings.with(None, &job.pipeline.decoding);
            options.decoding = Decoding { input, include, exclude, ..options.decoding };
        }
        options
    }

    fn refuse_own_folder(&self, inputs: &[FileInput]) -> Result<()> {
        for input in inputs {
            if let FileInput::Path(path) = input
                && path.lies_in(&self.context.location)
            {
                return Err(Error::usage(format!(
                    "{path} lies in the folder of {}, so its rows would be there twice",
                    self.context.name
                ))
                .next("choose another --table or --warehouse"));
            }
        }
        Ok(())
    }

    /// None at the end of the files.
    fn read_files(&mut self, table: &mut Table, claim: &HeldClaim, source: &mut dyn Source) -> Result<Option<Next>> {
        let options = &self.job.load;
        self.control.events.emit(Event::Started { table: self.context.name.to_string(), total: source.total() });
        table.publish()?;
        self.got_under_way();
        let mut latest = None;
        loop {
            let mut batch = self.loader.stage(table, claim, source, Some(options.flush_interval))?;
            latest = batch.event_times.values().map(|times| times.latest).max().max(latest);
            let has_ended = batch.source_ended;
            batch.contribution.progress = self.progress_at_end(&batch, latest);
            if !self.commit(table, claim, batch)? {
                return Ok(Some(Next::Again(Duration::ZERO)));
            }
            if has_ended {
                return Ok(None);
            }
            if self.control.is_stopped() {
                return self.stopped().map(Some);
            }
            table.recover()?;
        }
    }

    /// Files are seldom in order of time, so no period is complete before their end.
    pub(super) fn progress_at_end(&self, batch: &Ready, latest: Option<Millis>) -> Option<Progress> {
        let is_whole = batch.source_ended && self.records_left().is_none_or(|left| batch.counts.records() < left);
        latest
            .filter(|_| is_whole && self.unfinished_files.is_empty())
            .map(|time| watermark::of_files(time, &self.job.load))
    }
}
