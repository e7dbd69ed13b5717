//! The course of a round: the workers read until it ends, then they flush, and their work becomes a finished batch.

use std::mem::take;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use parking_lot::Mutex;

use super::round::StagingRound;
use super::source::SharedSource;
use super::worker::{Shared, Worker};
use crate::error::Result;
use crate::evolution::Growth;
use crate::pipeline::counts::Counts;
use crate::pipeline::finished::FinishedBatch;
use crate::pipeline::rows::{Occurrences, SharedColumns};
use crate::report::counted;
use crate::source::Source;

/// They mostly wait, and a disk or a NameNode serves many at once nearly as fast as one.
const CLOSING_THREADS: usize = 16;

impl StagingRound<'_> {
    /// The batch lacks what only its table and its source can say. On an error, what was staged is left for the table's
    /// cleaning.
    pub fn run(&self, source: &mut dyn Source) -> Result<FinishedBatch> {
        let (columns, began) = (SharedColumns::new(&self.definition.columns), Instant::now());
        let shared = Shared::new(self, &columns);
        let mut workers = (0..self.plan.threads).map(|at| Worker::new(&shared, at)).collect::<Result<Vec<_>>>()?;
        let source = Mutex::new(SharedSource::new(source, self));
        thread::scope(|scope| workers.iter_mut().for_each(|it| shared.threads.spawn(scope, || it.read(&source))));
        shared.threads.outcome()?;
        tracing::debug!(table = %self.definition.name, after = ?began.elapsed(), "read a batch");

        let SharedSource { tombstones, source_ended, .. } = *source.lock();
        let mut batch = FinishedBatch { source_ended, ..FinishedBatch::default() };
        batch.contribution.tombstones = tombstones;
        take(&mut *shared.rejects.lock()).finish(&mut batch)?;
        flush(&shared, &mut workers)?;
        workers.into_iter().for_each(|worker| batch.stats.add(worker.builder.stats));
        self.sum_up(&shared, &mut batch);
        if batch.counts.files + batch.counts.rejected > 0 {
            self.storage.sync_folders(std::slice::from_ref(self.staging))?;
        }
        tracing::debug!(folder = %self.staging, files = batch.counts.files, after = ?began.elapsed(), "staged a batch");
        Ok(batch)
    }

    fn sum_up(&self, shared: &Shared, FinishedBatch { contribution, counts, stats, .. }: &mut FinishedBatch) {
        let ((_, columns), (files, summaries)) = (shared.columns.current(), shared.files.take_durable());
        let Occurrences { rows: cut_times, first } = take(&mut *shared.cut_times.lock());
        if let Some(first) = first {
            let (rows, table) = (counted(cut_times, "row"), &self.definition.name);
            self.control.events.warn(format!("a time is cut short in {rows} of {table}, such as in {first}"));
        }
        let growth = Growth::between(&self.definition.columns, &columns);
        *counts = Counts {
            rows: files.iter().map(|file| file.rows).sum(),
            rejected: contribution.rejects.as_ref().map_or(0, |file| file.records),
            defaulted_time: stats.defaulted.rows,
            cut_times,
            future_time: stats.future.rows,
            rescued: stats.rescued.rows,
            tombstones: contribution.tombstones,
            files: files.len() as u64,
            partitions: files.iter().map(|file| file.partition.to_string()).filter(|name| !name.is_empty()).collect(),
            new_columns: growth.added,
            widened_columns: growth.widened,
            ignored_fields: take(&mut stats.ignored_fields),
            ..Counts::default()
        };
        contribution.lacked_columns = self.flush_interval.is_some()
            && (!counts.ignored_fields.is_empty() || counts.rescued + counts.rejected > 0);
        contribution.grown = (*columns != self.definition.columns).then(|| columns.to_vec());
        (contribution.files, contribution.summaries) = (files, summaries);
        (contribution.encodings, contribution.defaulted_time) = (shared.rules.own_encodings(), counts.defaulted_time);
    }
}

/// The workers encode what is left, while other threads wait for storage to make files durable.
fn flush(shared: &Shared, workers: &mut [Worker]) -> Result<()> {
    let Shared { threads, files, .. } = shared;
    let spilled = &take(&mut *shared.spill.lock()).finish()?;
    let partitions = shared.buffers.lock().drain();
    let closing_threads = partitions.len().min(CLOSING_THREADS);
    let partitions = &Mutex::new(partitions.into_iter());
    thread::scope(|scope| {
        // With no queue, few files are open at once. Each side ends when the other has gone.
        let (sender, receiver) = mpsc::sync_channel(0);
        let receiver = Arc::new(Mutex::new(receiver));
        for receiver in std::iter::repeat_n(receiver, closing_threads) {
            threads.spawn(scope, move || {
                std::iter::from_fn(|| receiver.lock().recv().ok()).try_for_each(|file| files.make_durable(file))
            });
        }
        for worker in workers {
            let sender = sender.clone();
            threads.spawn(scope, move || {
                for partition in std::iter::from_fn(|| partitions.lock().next()) {
                    let complete = worker.finish_partition(partition, spilled)?;
                    if complete.is_some_and(|file| sender.send(file).is_err()) {
                        break;
                    }
                }
                Ok(())
            });
        }
    });
    threads.outcome()
}
