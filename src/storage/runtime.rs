//! The one private Tokio runtime, behind the blocking calls to HDFS and S3.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};

const MAX_THREADS: usize = 4;

static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    Builder::new_multi_thread().worker_threads(threads).thread_name("storage").enable_all().build()
});

pub fn runtime() -> Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|error| {
        Error::failed(format!("cannot start the threads for storage: {error}"))
            .next("raise this user's limits on processes and open files")
    })
}
