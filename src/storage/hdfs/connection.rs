//! The clients that all HDFS calls share, and the time limit on each call.

use std::collections::BTreeMap;
use std::time::Duration;

use hdfs_native::{Client, HdfsError};
use parking_lot::Mutex;

use super::cluster;
use super::errors::{Fault, silence};
use crate::error::{Error, Result};
use crate::model::Location;
use crate::net::runtime;

pub const TIME_LIMIT: Duration = Duration::from_secs(15);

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
    tokio::time::timeout(TIME_LIMIT, call).await.map_err(|_| give_up(location, TIME_LIMIT))?.map_err(Fault::Hdfs)
}

/// Forgets the client, since a connection to a host that lost power never closes by itself.
pub fn give_up(location: &Location, waited: Duration) -> Error {
    CLIENTS.lock().remove(location.file_system());
    silence(location, waited)
}
