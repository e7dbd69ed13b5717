//! The runtime and the clients that all HDFS calls share, and the time limit on each call.

use std::collections::BTreeMap;
use std::io;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use hdfs_native::Client;
use tokio::runtime::{Builder, Runtime};

use super::cluster;
use super::errors::silence;
use crate::error::{Error, Result};
use crate::model::Location;

pub const TIME_LIMIT: Duration = Duration::from_secs(15);

const MAX_THREADS: usize = 4;

static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    Builder::new_multi_thread().worker_threads(threads).thread_name("hdfs").enable_all().build()
});

static CLIENTS: Mutex<BTreeMap<String, Client>> = Mutex::new(BTreeMap::new());

pub fn runtime() -> Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|error| {
        Error::failed(format!("cannot start the threads for HDFS: {error}"))
            .next("raise this user's limits on processes and open files")
    })
}

pub fn client(location: &Location) -> Result<Client> {
    let clients = || CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(client) = clients().get(location.file_system()) {
        return Ok(client.clone());
    }
    // Not under the lock, since it may wait for a server.
    let client = cluster::connect(location, runtime()?)?;
    Ok(clients().entry(location.file_system().into()).or_insert(client).clone())
}

/// The outer error is silence; the inner one is the server's answer.
pub async fn in_time<T>(location: &Location, call: impl Future<Output = T>) -> Result<T> {
    tokio::time::timeout(TIME_LIMIT, call).await.map_err(|_| {
        // A connection to a host that lost power never closes by itself.
        CLIENTS.lock().unwrap_or_else(PoisonError::into_inner).remove(location.file_system());
        silence(location)
    })
}

/// Makes one call and waits for it. The outer error is silence; the inner one is the server's answer.
pub fn call<T>(location: &Location, call: impl AsyncFnOnce(&Client) -> T) -> Result<T> {
    let client = client(location)?;
    runtime()?.block_on(in_time(location, call(&client)))
}
