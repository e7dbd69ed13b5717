//! The runtime and the clients that all HDFS calls share, and the time limit on each call.

use std::collections::BTreeMap;
use std::io;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use hdfs_native::{Client, ClientBuilder, HdfsError};
use tokio::runtime::{Builder, Runtime};

use super::errors::silence;
use crate::error::{Error, Result};
use crate::model::Location;

pub const TIME_LIMIT: Duration = Duration::from_secs(15);
const DEFAULT_PORT: u16 = 8020;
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
    let name_service = location.file_system();
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(client) = clients.get(name_service) {
        return Ok(client.clone());
    }
    let runtime = runtime()?;
    // As in Hadoop, a name with no port that is no configured name service is a host.
    let client = build(name_service, runtime)
        .or_else(|error| build(&format!("{name_service}:{DEFAULT_PORT}"), runtime).map_err(|_| error))
        .map_err(|error| {
            Error::usage(format!("cannot use {location}: {error}"))
                .next("write it as hdfs://HOST:PORT/PATH, or point HADOOP_CONF_DIR at the cluster's configuration")
        })?;
    clients.insert(name_service.into(), client.clone());
    Ok(client)
}

fn build(url: &str, runtime: &Runtime) -> Result<Client, HdfsError> {
    let name = url.trim_start_matches("hdfs://");
    let settings = [
        // Gives up in about three seconds, so that the error has the real cause and not our time limit.
        ("dfs.client.failover.max.attempts".to_owned(), "5"),
        ("dfs.client.failover.sleep.base.millis".to_owned(), "50"),
        // The client that replaces one stuck on a silent NameNode must be able to start with another.
        (format!("dfs.client.failover.random.order.{name}"), "true"),
    ];
    ClientBuilder::new().with_url(url).with_config(settings).with_io_runtime(runtime.handle().clone()).build()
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
