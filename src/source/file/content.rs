//! The bytes of a file or pipe, unpacked.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use flate2::bufread::MultiGzDecoder;

use super::listing::{ListedFile, is_gzip_name};
use crate::error::{Error, ErrorCode, Result};
use crate::model::Location;
use crate::source::IDLE_WAIT;
use crate::storage::{self, Storage};

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 32;
/// Part of the stored format.
const HEAD_BYTES: usize = 1 << 10;

/// It fails with `WouldBlock` when a pipe has been silent for a while or the run is to stop, and can then be read on.
pub type Content = Box<dyn Read + Send>;

/// Opens content, counts the bytes that are read of it before unpacking, and knows whether the run is to stop.
#[derive(Clone)]
pub struct Opener {
    pub storage: Arc<dyn Storage>,
    bytes: Arc<AtomicU64>,
    stop: Arc<AtomicBool>,
}

impl Opener {
    pub fn new(stop: &Arc<AtomicBool>) -> Self {
        Self { storage: storage::read_only(), bytes: Arc::default(), stop: stop.clone() }
    }

    pub fn take_count(&self) -> u64 {
        self.bytes.swap(0, Ordering::Relaxed)
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn check_stop(&self) -> Result<()> {
        match self.is_stopped() {
            true => Err(Error::unavailable("the run was stopped while it compared files").next("run this again")),
            false => Ok(()),
        }
    }

    pub fn open(&self, file: &ListedFile) -> Result<Content> {
        let location = &file.location;
        let moved =
            || Error::unavailable(format!("{location} was moved or deleted during the run")).next("run this again");
        let raw: Content = match file.inode {
            None => self.storage.open(location)?.ok_or_else(moved)?,
            Some(inode) => {
                match File::open(location.path()).and_then(|opened| Ok((opened.metadata()?.ino(), opened))) {
                    // What a log gains after the listing may also be in a copy that the listing lacks.
                    Ok((found, opened)) if found == inode && !file.is_gzip => Box::new(opened.take(file.size)),
                    Ok((found, opened)) if found == inode => Box::new(opened),
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(unreadable(location, error)),
                    _ => return Err(moved()),
                }
            }
        };
        Ok(unpacked(Box::new(Metered(raw, self.clone())), file.is_gzip))
    }

    /// Whatever lies there now, uncounted. None if there is no such file.
    pub fn open_at(&self, location: &Location, is_gzip: bool) -> Result<Option<Content>> {
        Ok(self.storage.open(location)?.map(|raw| unpacked(raw, is_gzip)))
    }

    pub fn head_of(&self, file: &ListedFile) -> Result<u64> {
        self.start_of(file, HEAD_BYTES).map(|start| head(&start))
    }

    /// Shorter if the file is, or is still being packed. Empty if it has gone.
    pub fn start_of(&self, file: &ListedFile, length: usize) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        match self.open_at(&file.location, file.is_gzip)?.map(|it| it.take(length as u64).read_to_end(&mut start)) {
            Some(Err(error)) if error.kind() != io::ErrorKind::UnexpectedEof || start.is_empty() => {
                Err(unreadable(&file.location, error))
            }
            _ => Ok(start),
        }
    }

    /// A thread does the waiting, so that a silent pipe holds up neither a commit nor a shutdown.
    pub fn open_pipe(&self, path: Option<PathBuf>) -> io::Result<Content> {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        let unstoppable = Self { stop: Arc::default(), ..self.clone() };
        let pump = move || unstoppable.pump(path, &sender).map_err(|error| sender.send(Err(error)));
        std::thread::Builder::new().name("pipe".into()).spawn(pump)?;
        Ok(Box::new(Pipe { chunks, chunk: Cursor::default(), waited: Duration::ZERO }))
    }

    fn pump(self, path: Option<PathBuf>, sender: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
        let is_gzip = path.as_ref().is_some_and(|path| is_gzip_name(&path.to_string_lossy()));
        let raw: Content = match path {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        };
        let (mut content, mut chunk) = (unpacked(Box::new(Metered(raw, self)), is_gzip), vec![0; CHUNK_BYTES]);
        loop {
            match content.read(&mut chunk) {
                Ok(length) if length > 0 && sender.send(Ok(chunk[..length].to_vec())).is_ok() => {}
                Ok(_) => return Ok(()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // Another program made the pipe non-blocking.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => std::thread::sleep(IDLE_WAIT / 10),
                Err(error) => return Err(error),
            }
        }
    }
}

/// The hash of the first line of content that begins with `start`.
pub fn head(start: &[u8]) -> u64 {
    let start = &start[..start.len().min(HEAD_BYTES)];
    xxhash_rust::xxh3::xxh3_64(&start[..memchr::memchr(b'\n', start).unwrap_or(start.len())])
}

pub fn unreadable(uri: impl Display, error: io::Error) -> Error {
    use io::ErrorKind::*;
    error.downcast().unwrap_or_else(|error| match error.kind() {
        UnexpectedEof => cut_short(uri, "its gzip data"),
        InvalidInput | InvalidData => Error::failed(format!("{uri} is not valid gzip"))
            .because(error)
            .next("copy the file again, or drop `.gz` from its name if it is not packed"),
        _ => Error::failed(format!("cannot read {uri}")).because(error).next("check the file and its permissions"),
    })
}

pub fn cut_short(uri: impl Display, part: impl Display) -> Error {
    Error::failed(format!("{uri} is cut short: {part} has no end"))
        .next("wait until the file is complete; if it is, copy it again or fix it")
        .with_code(ErrorCode::UnfinishedFile { uri: uri.to_string() })
}

fn unpacked(raw: Content, is_gzip: bool) -> Content {
    if is_gzip { Box::new(MultiGzDecoder::new(BufReader::with_capacity(CHUNK_BYTES, raw))) } else { raw }
}

struct Metered(Content, Opener);

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Unpacking may read on for long before it has a byte to give.
        if self.1.is_stopped() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.0.read(buffer).inspect(|&length| _ = self.1.bytes.fetch_add(length as u64, Ordering::Relaxed))
    }
}

struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    /// Summed over reads, or a steady trickle would be held back until it filled a batch.
    waited: Duration,
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let started = Instant::now();
            match self.chunks.recv_timeout(IDLE_WAIT.saturating_sub(self.waited)) {
                Ok(chunk) => (self.chunk, self.waited) = (Cursor::new(chunk?), self.waited + started.elapsed()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
                Err(RecvTimeoutError::Timeout) => {
                    self.waited = Duration::ZERO;
                    return Err(io::ErrorKind::WouldBlock.into());
                }
            }
        }
        self.chunk.read(buffer)
    }
}
