//! Does one job for many folders or files at once, since each mostly waits for storage.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::error::{Error, Result};

/// For listings and footers.
pub const WAITING_THREADS: usize = 8;
/// Decoders, encoders and readers recurse as deep as a type is nested.
pub const STACK_SIZE: usize = 16 << 20;

/// For reading whole files, each of which takes some tens of megabytes.
pub fn working_threads() -> usize {
    thread::available_parallelism().map_or(1, |cores| cores.get().min(4))
}

/// The results in the order of `items`. After an error, no further item is begun.
pub fn each<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let share = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = indexes.map_while(|index| Some(work(items.get(index)?).map(|result| (index, result))));
        done.collect::<Result<Vec<_>>>().inspect_err(|_| next.store(items.len(), Ordering::Relaxed))
    };
    let mut results = Vec::new();
    thread::scope(|scope| -> Result<()> {
        let spawn = |_| thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, share);
        for worker in Vec::from_iter((0..threads.min(items.len())).map(spawn)) {
            let worker = worker.map_err(|error| Error::failed(format!("cannot start a thread: {error}")))?;
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(())
    })?;
    results.sort_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
