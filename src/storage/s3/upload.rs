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
use crate::storage::file_system::{CLEAR_THE_WAY, Writing};

/// A file that is no larger never touches the disk.
const MEMORY_BYTES: usize = 128 << 10;
const FIRST_PART_BYTES: u64 = 8 << 20;

/// When this many parts are being sent in the background, a writer sends its own.
static BACKGROUND: Semaphore = Semaphore::const_new(8);

/// Doubles with each thousand, so that S3's 10,000 parts of at most 5 GiB hold 7.8 TiB.
pub fn part_bytes(parts_before: u64) -> u64 {
    FIRST_PART_BYTES << (parts_before.min(MOST_PARTS - 1) / 1000)
}

pub struct S3Upload {
    bucket: Arc<Bucket>,
    key: String,
    writing: Writing,
    /// The part being filled is what `spool` has, and then `memory`.
    spool: Option<File>,
    memory: Vec<u8>,
    length: u64,
    multipart: Option<Multipart>,
    tags: Vec<String>,
    /// The part after those of `tags`.
    sending: Option<JoinHandle<Result<String>>>,
    /// After a failure a part is missing, so nothing may succeed.
    outcome: Result<()>,
}

impl S3Upload {
    pub fn new(bucket: Arc<Bucket>, key: String, writing: Writing) -> Self {
        let (memory, tags) = (Vec::new(), Vec::new());
        Self {
            bucket,
            key,
            writing,
            spool: None,
            memory,
            length: 0,
            multipart: None,
            tags,
            sending: None,
            outcome: Ok(()),
        }
    }

    fn parts(&self) -> u64 {
        self.tags.len() as u64 + u64::from(self.sending.is_some())
    }

    fn make_room(&mut self) -> Result<()> {
        if self.length == part_bytes(self.parts()) {
            self.send_part()
        } else if self.memory.len() == MEMORY_BYTES {
            self.spill().map_err(spool_failure)
        } else {
            Ok(())
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        let spool = match &mut self.spool {
            Some(spool) => spool,
            None => self.spool.insert(tempfile::tempfile()?),
        };
        spool.write_all(&self.memory).map(|()| self.memory.clear())
    }

    fn take_content(&mut self) -> Result<Body> {
        if self.spool.is_some() {
            self.spill().map_err(spool_failure)?;
        }
        let length = std::mem::take(&mut self.length);
        Ok(match self.spool.take() {
            Some(spool) => Body::File(spool.into(), length),
            None => Body::Memory(std::mem::take(&mut self.memory).into()),
        })
    }

    fn send_part(&mut self) -> Result<()> {
        self.await_part()?;
        let multipart = match &self.multipart {
            Some(multipart) => multipart.clone(),
            None => self.multipart.insert(Multipart::begin(&self.bucket, &self.key, &self.key)?).clone(),
        };
        let (bucket, number, content) = (self.bucket.clone(), self.parts() + 1, self.take_content()?);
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
        let (content, Self { bucket, key, writing, .. }) = (self.take_content()?, &*self);
        match writing {
            Writing::Disposable => bucket.put(key, content),
            Writing::New if bucket.put_new(key, content)? => Ok(()),
            Writing::New => {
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
        let length = bytes.len().min(MEMORY_BYTES - self.memory.len());
        self.memory.extend_from_slice(&bytes[..length]);
        self.length += length as u64;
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
