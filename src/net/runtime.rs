//! The one private Tokio runtime, behind the blocking calls to HDFS and to HTTP servers.

use std::io;
use std::sync::{Arc, LazyLock, mpsc};

use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};

const MAX_THREADS: usize = 4;

static RUNTIME: LazyLock<Result<Runtime, Arc<io::Error>>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    Builder::new_multi_thread().worker_threads(threads).thread_name("network").enable_all().build().map_err(Arc::new)
});

pub fn runtime() -> Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|error| {
        Error::failed("cannot start the threads for the network")
            .because(error.clone())
            .next("raise this user's limits on processes and open files")
    })
}

/// Runs `work` on the runtime's threads. Unlike `block_on`, it may be called from within any runtime's `block_on`.
pub fn wait_for<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<T> {
    let (sender, outcome) = mpsc::channel();
    runtime()?.spawn(async move { drop(sender.send(work.await)) });
    outcome.recv().map_err(|_| Error::failed("a call to a server ended in a panic"))
}
