//! The end of a round: workers encode what is left, while other threads wait for storage to make files durable.

use std::mem::take;
use std::sync::{Arc, mpsc};
use std::thread;

use parking_lot::Mutex;

use super::Staged;
use super::worker::{Shared, Worker};
use crate::error::Result;

/// They mostly wait, and a disk or a NameNode serves many at once nearly as fast as one.
const CLOSING_THREADS: usize = 16;

pub fn flush(shared: &Shared, workers: &mut [Worker], staged: &mut Staged) -> Result<()> {
    let Shared { crew, files, .. } = shared;
    let spilled = &take(&mut *shared.spill.lock()).finish()?;
    take(&mut *shared.rejects.lock()).finish(staged)?;
    let partitions = shared.buffers.lock().drain();
    let closing_threads = partitions.len().min(CLOSING_THREADS);
    let partitions = &Mutex::new(partitions.into_iter());
    thread::scope(|scope| {
        // With no queue, few files are open at once. Each side ends when the other has gone.
        let (sender, receiver) = mpsc::sync_channel(0);
        let receiver = Arc::new(Mutex::new(receiver));
        for receiver in std::iter::repeat_n(receiver, closing_threads) {
            crew.spawn(scope, move || {
                std::iter::from_fn(|| receiver.lock().recv().ok()).try_for_each(|file| files.make_durable(file))
            });
        }
        for worker in workers {
            let sender = sender.clone();
            crew.spawn(scope, move || {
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
    crew.outcome()?;
    (staged.files, staged.summaries) = (files.take_durable(), files.take_summaries());
    Ok(())
}
