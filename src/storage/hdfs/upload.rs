//! Writes an HDFS file in the background.
//!
//! The client library keeps up to 13 MiB a file until the DataNodes confirm it, and only a sync tells when they have.
//! So a chunk counts against one shared budget from the moment it is handed over until the next sync of its file.

use std::future::poll_fn;
use std::io::{self, Write};
use std::pin::pin;
use std::sync::LazyLock;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::HdfsError;
use hdfs_native::file::FileWriter;
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, SemaphorePermit, mpsc, watch};
use tokio::task::JoinHandle;

use super::connection::in_time;
use super::errors::{Fault, failure};
use crate::error::{Error, Result};
use crate::model::Location;
use crate::net::runtime;
use crate::storage::Upload;
use crate::storage::file_system::WriteMode;

const CHUNK_BYTES: usize = 256 << 10;
const BUDGET_BYTES: usize = 32 << 20;
/// Divides the block sizes that NameNodes usually have, so that each block is synced before the library closes it.
const SYNC_EVERY_BYTES: u64 = 8 << 20;
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// The NameNode refuses to close a file until a DataNode has reported its last block, and the library then waits for
/// half a second. At full speed it nearly always asks too soon.
const CLOSING_PAUSE: Duration = Duration::from_millis(5);

static BUDGET: Semaphore = Semaphore::const_new(BUDGET_BYTES);
/// Asks all uploads to sync, and so to give back their share of the budget.
static BUDGET_WANTED: LazyLock<watch::Sender<()>> = LazyLock::new(|| watch::Sender::new(()));

struct Chunk {
    bytes: Vec<u8>,
    share: SemaphorePermit<'static>,
    is_last: bool,
}

pub struct HdfsUpload {
    runtime: &'static Runtime,
    filling: Vec<u8>,
    chunks: mpsc::UnboundedSender<Chunk>,
    /// None once its outcome is known.
    task: Option<JoinHandle<Result<()>>>,
    outcome: Result<()>,
    location: Location,
}

impl HdfsUpload {
    /// With no `block_size`, the file has the NameNode's.
    pub fn start(writer: FileWriter, location: Location, writing: WriteMode, block_size: Option<u64>) -> Result<Self> {
        let runtime = runtime()?;
        let (chunks, receiver) = mpsc::unbounded_channel();
        let block_size = block_size.unwrap_or(u64::MAX);
        let transfer = Transfer { writer, location: location.clone(), writing, block_size, written: 0 };
        let task = runtime.spawn(transfer.run(receiver));
        Ok(Self { runtime, filling: Vec::new(), chunks, task: Some(task), outcome: Ok(()), location })
    }

    fn hand_over(&mut self, is_last: bool) -> Result<()> {
        let bytes = std::mem::take(&mut self.filling);
        let length = bytes.len() as u32;
        while !self.chunks.is_closed() {
            let share = BUDGET.try_acquire_many(length).ok().or_else(|| {
                BUDGET_WANTED.send_replace(());
                let waiting = async { tokio::time::timeout(ASK_AGAIN_AFTER, BUDGET.acquire_many(length)).await };
                self.runtime.block_on(waiting).ok()?.ok()
            });
            if let Some(share) = share {
                return self.chunks.send(Chunk { bytes, share, is_last }).or_else(|_| self.wait());
            }
        }
        self.wait()
    }

    fn wait(&mut self) -> Result<()> {
        if let Some(task) = self.task.take() {
            self.outcome = self.runtime.block_on(task).unwrap_or_else(|error| {
                Err(Error::failed(format!("cannot write {}", self.location)).because(error).next("run again"))
            });
        }
        self.outcome.clone()
    }
}

impl Write for HdfsUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.filling.len() == CHUNK_BYTES {
            self.hand_over(false).map_err(io::Error::other)?;
            self.filling.reserve_exact(CHUNK_BYTES);
        }
        let length = bytes.len().min(CHUNK_BYTES - self.filling.len());
        self.filling.extend_from_slice(&bytes[..length]);
        Ok(length)
    }

    /// Nobody reads a file before it is finished.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for HdfsUpload {
    fn finish(mut self: Box<Self>) -> Result<()> {
        self.hand_over(true)?;
        self.wait()
    }
}

struct Transfer {
    writer: FileWriter,
    location: Location,
    writing: WriteMode,
    block_size: u64,
    written: u64,
}

impl Transfer {
    async fn run(mut self, mut chunks: mpsc::UnboundedReceiver<Chunk>) -> Result<()> {
        let mut budget_wanted = BUDGET_WANTED.subscribe();
        let mut unconfirmed = Vec::new();
        loop {
            tokio::select! {
                biased;
                chunk = chunks.recv() => {
                    let Some(Chunk { bytes, share, is_last }) = chunk else { return self.abandon().await };
                    unconfirmed.push(share);
                    self.send(bytes.into()).await?;
                    if is_last {
                        return self.close().await;
                    }
                    if !self.written.is_multiple_of(SYNC_EVERY_BYTES) {
                        continue;
                    }
                }
                _ = budget_wanted.changed(), if !unconfirmed.is_empty() => {}
            }
            self.sync().await?;
            unconfirmed.clear();
            budget_wanted.mark_unchanged();
        }
    }

    /// The library closes a full block without syncing it, once there is a byte for the next.
    async fn send(&mut self, mut bytes: Bytes) -> Result<()> {
        while !bytes.is_empty() {
            let in_block = self.written % self.block_size;
            if in_block == 0 && self.written > 0 {
                self.sync().await?;
            }
            let part = bytes.split_to((self.block_size - in_block).min(bytes.len() as u64) as usize);
            self.written += part.len() as u64;
            let sent = in_time(&self.location, self.writer.write_bytes(part)).await;
            self.check(sent)?;
        }
        Ok(())
    }

    async fn sync(&mut self) -> Result<()> {
        match in_time(&self.location, self.writer.hsync()).await {
            // HDFS cannot sync these; their parity blocks stand in for it.
            Err(Fault::Hdfs(HdfsError::OperationFailed(reason))) if reason.contains("erasure-coded") => Ok(()),
            result => self.check(result),
        }
    }

    async fn close(mut self) -> Result<()> {
        if self.writing == WriteMode::New && self.written > 0 {
            self.sync().await?;
        }
        let closed = in_time(&self.location, with_pauses(self.writer.close())).await;
        self.check(closed)
    }

    /// Closing frees the DataNodes' threads and the lease at once.
    async fn abandon(mut self) -> Result<()> {
        in_time(&self.location, self.writer.close()).await.map_err(failure("close", &self.location))
    }

    fn check<T>(&self, result: Result<T, Fault>) -> Result<()> {
        match result {
            // Another caller has replaced the file.
            Err(fault) if self.writing == WriteMode::Disposable && fault.is_not_found() => Ok(()),
            result => result.map(drop).map_err(failure("write", &self.location)),
        }
    }
}

/// Runs `work`, and holds it back for a moment each time that it could go on.
async fn with_pauses<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    loop {
        let mut was_polled = false;
        let until_woken = poll_fn(|context| match std::mem::replace(&mut was_polled, true) {
            false => work.as_mut().poll(context).map(Some),
            true => Poll::Ready(None),
        });
        match until_woken.await {
            Some(outcome) => return outcome,
            None => tokio::time::sleep(CLOSING_PAUSE).await,
        }
    }
}
