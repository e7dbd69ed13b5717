//! The clients that all HDFS calls share, and the time limit on each call.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hdfs_native::{Client, HdfsError};
use parking_lot::Mutex;

use super::cluster;
use super::errors::{Fault, silence};
use crate::error::Result;
use crate::model::Location;
use crate::net::runtime;

const TIME_LIMIT: Duration = Duration::from_secs(15);
const BUSY_LIMIT: Duration = Duration::from_secs(10);
const BUSY_PAUSE: Duration = Duration::from_millis(500);

static CLIENTS: Mutex<BTreeMap<String, Client>> = Mutex::new(BTreeMap::new());

pub fn client(location: &Location) -> Result<Client> {
    if let Some(client) = CLIENTS.lock().get(location.file_system()) {
        return Ok(client.clone());
    }
    // Not under the lock, since it may wait for a server.
    let client = cluster::connect(location, runtime()?)?;
    Ok(CLIENTS.lock().entry(location.file_system().into()).or_insert(client).clone())
}

pub async fn in_time<T>(location: &Location, call: impl Future<Output = Result<T, HdfsError>>) -> Result<T, Fault> {
    let Ok(answer) = tokio::time::timeout(TIME_LIMIT, call).await else {
        // A connection to a host that lost power never closes by itself.
        CLIENTS.lock().remove(location.file_system());
        return Err(silence(location, TIME_LIMIT).into());
    };
    answer.map_err(Fault::Hdfs)
}

/// Makes one call and waits for it. `name` is for the debug log.
pub fn call<T>(
    name: &str,
    location: &Location,
    call: impl AsyncFn(&Client) -> Result<T, HdfsError>,
) -> Result<T, Fault> {
    let (client, began) = (client(location)?, Instant::now());
    loop {
        match runtime()?.block_on(in_time(location, call(&client))) {
            // The NameNode has done nothing: it is busy, or is just becoming active.
            Err(fault) if fault.is("RetriableException") && began.elapsed() < BUSY_LIMIT => {
                std::thread::sleep(BUSY_PAUSE)
            }
            outcome => {
                tracing::debug!(call = name, %location, ok = outcome.is_ok(), elapsed = ?began.elapsed(), "HDFS call");
                return outcome;
            }
        }
    }
}
