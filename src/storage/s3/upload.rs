//! Writes an object. A part must have 5 MiB, and many files are open at once, so parts wait on the local disk.

use std::fs::File;
use std::io::{self, Write};
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tokio::sync::Semaphore;

use super::bucket::Bucket;
use super::errors::spool_failure;
use super::multipart::{MOST_PARTS, Multipart};
use crate::error::{Error, Result};
use crate::net::Body;
use crate::storage::Upload;
use crate::storage::file_system::{CLEAR_THE_WAY, WriteMode};

/// A file that is no larger never touches the disk.
const MEMORY_BYTES: usize = 128 << 10;
const FIRST_PART_BYTES: u64 = 8 << 20;

/// When this many parts are being sent in the background, a writer sends its own.
static BACKGROUND: Semaphore = Semaphore::const_new(8);

/// Doubles with each thousand, so that S3's 10,000 parts of at most 5 GiB hold 7.8 TiB.
pub fn part_bytes(parts_before: u64) -> u64 {
    FIRST_PART_BYTES << (parts_before.min(MOST_PARTS - 1) / 1000)
}

/// The part being filled is what `file` has, and then `memory`.
#[derive(Default)]
struct Spool {
    file: Option<File>,
    memory: Vec<u8>,
    length: u64,
}

impl Spool {
    fn spill(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile().map_err(spool_failure)?),
        };
        file.write_all(&self.memory).map(|()| self.memory.clear()).map_err(spool_failure)
    }

    fn take(&mut self) -> Result<Body> {
        if self.file.is_some() {
            self.spill()?;
        }
        let Self { file, memory, length } = std::mem::take(self);
        Ok(file.map_or_else(|| Body::Memory(memory.into()), |file| Body::File(file.into(), length)))
    }
}

pub struct S3Upload {
    bucket: Arc<Bucket>,
    key: String,
    writing: WriteMode,
    spool: Spool,
    multipart: Option<Multipart>,
    tags: Vec<String>,
    /// The part after those of `tags`.
    sending: Option<JoinHandle<Result<String>>>,
    /// After a failure a part is missing, so nothing may succeed.
    outcome: Result<()>,
}

impl S3Upload {
    pub fn new(bucket: Arc<Bucket>, key: String, writing: WriteMode) -> Self {
        let spool = Spool::default();
        Self { bucket, key, writing, spool, multipart: None, tags: Vec::new(), sending: None, outcome: Ok(()) }
    }

    fn parts(&self) -> u64 {
        self.tags.len() as u64 + u64::from(self.sending.is_some())
    }

    fn make_room(&mut self) -> Result<()> {
        if self.spool.length == part_bytes(self.parts()) {
            self.send_part()
        } else if self.spool.memory.len() == MEMORY_BYTES {
            self.spool.spill()
        } else {
            Ok(())
        }
    }

    fn send_part(&mut self) -> Result<()> {
        self.await_part()?;
        let multipart = match &self.multipart {
            Some(multipart) => multipart.clone(),
            None => self.multipart.insert(Multipart::begin(&self.bucket, &self.key, &self.key)?).clone(),
        };
        let (bucket, number, content) = (self.bucket.clone(), self.parts() + 1, self.spool.take()?);
        let send = move || multipart.send_part(&bucket, number, content)?.ok_or_else(|| lost(&bucket, &multipart.key));
        match BACKGROUND.try_acquire() {
            Ok(permit) => {
                let thread = thread::Builder::new().spawn(move || send().inspect(|_| drop(permit)));
                self.sending = Some(thread.map_err(|error| Error::failed("cannot start a thread").because(error))?);
            }
            Err(_) => self.tags.push(send()?),
        }
        Ok(())
    }

    fn await_part(&mut self) -> Result<()> {
        if let Some(sending) = self.sending.take() {
            self.tags.push(sending.join().unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        Ok(())
    }

    fn finish_whole(&mut self) -> Result<()> {
        let (content, Self { bucket, key, writing, .. }) = (self.spool.take()?, &*self);
        match writing {
            WriteMode::Disposable => bucket.put(key, content),
            WriteMode::New if bucket.put_new(key, content)? => Ok(()),
            WriteMode::New => {
                Err(Error::failed(format!("{}: it exists", bucket.client.cannot("create", key))).next(CLEAR_THE_WAY))
            }
        }
    }
}

impl Write for S3Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.outcome.is_ok() && !bytes.is_empty() {
            self.outcome = self.make_room();
        }
        self.outcome.clone().map_err(io::Error::other)?;
        // Parts are multiples of the memory, so none is overfilled.
        let length = bytes.len().min(MEMORY_BYTES - self.spool.memory.len());
        self.spool.memory.extend_from_slice(&bytes[..length]);
        self.spool.length += length as u64;
        Ok(length)
    }

    /// Nobody reads a file before it is finished.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for S3Upload {
    fn finish(mut self: Box<Self>) -> Result<()> {
        self.outcome.clone()?;
        let Some(multipart) = self.multipart.clone() else { return self.finish_whole() };
        self.send_part()?;
        self.await_part()?;
        match multipart.complete(&self.bucket, &self.tags)? {
            true => self.bucket.delete(&multipart.note),
            false => Err(lost(&self.bucket, &self.key)),
        }
    }
}

fn lost(bucket: &Bucket, key: &str) -> Error {
    Error::unavailable(format!("{}: its upload was aborted, or its name taken", bucket.client.cannot("write", key)))
        .next("run again")
}
