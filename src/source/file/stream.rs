//! The content of one file as it is handed out, with the position after the last record.

use std::io::{self, Read as _, Write};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::content::{Content, head, unreadable};
use crate::error::{Error, Result};
use crate::model::FilePosition;
use crate::source::{BATCH_BYTES, too_long};

/// How much of a file's start may be needed to read the rest.
pub const START_BYTES: usize = 4 << 20;

pub struct Stream {
    pub uri: Arc<str>,
    content: Content,
    pub is_drained: bool,
    /// How many bytes the content has given.
    received: u64,
    /// Read from the content and not yet passed.
    pub carried: Vec<u8>,
    /// The start of what an earlier run has read.
    pub skipped: Vec<u8>,
    /// Of the bytes passed. An unfinished line is not among them, so that reading resumes at its start.
    hasher: Box<Xxh3>,
    pub head: u64,
    pub offset: u64,
    pub last_byte: Option<u8>,
    /// Line feeds passed; or records, where there are no lines.
    pub count: u64,
    pub unfinished: u64,
    /// Whether a last line waits for its ending.
    pub has_left_a_line: bool,
    /// Of a file that is not packed, when the run began.
    pub listed_size: Option<u64>,
}

impl Stream {
    pub fn new(uri: Arc<str>, content: Content) -> Self {
        let (carried, skipped, hasher) = Default::default();
        Self {
            uri,
            content,
            is_drained: false,
            received: 0,
            carried,
            skipped,
            hasher,
            head: 0,
            offset: 0,
            last_byte: None,
            count: 0,
            unfinished: 0,
            has_left_a_line: false,
            listed_size: None,
        }
    }

    /// Passes the bytes up to `position`, copying them to `copy`, and says whether they are the ones read before.
    pub fn skip_to(&mut self, position: &FilePosition, copy: &mut dyn Write) -> Result<bool> {
        let mut chunk = Vec::new();
        while self.offset < position.offset && !self.is_drained {
            chunk.clear();
            self.append((position.offset - self.offset).min(BATCH_BYTES as u64) as usize, &mut chunk)?;
            copy.write_all(&chunk).map_err(|error| unreadable(&self.uri, error))?;
            self.skipped.extend_from_slice(&chunk[..chunk.len().min(START_BYTES - self.skipped.len())]);
            self.pass(&chunk);
        }
        (self.count, self.unfinished) = (position.lines, position.unfinished);
        Ok(self.offset == position.offset && (self.offset == 0 || self.hasher.digest() == position.hash))
    }

    /// Starts again, given the bytes that were passed.
    pub fn rewound(self, passed: impl io::Read + Send + 'static) -> Self {
        Self::new(self.uri, Box::new(passed.chain(self.content)))
    }

    pub fn is_finished(&self) -> bool {
        self.is_drained && self.carried.is_empty()
    }

    /// HDFS gives out the last block of a file only once that is closed.
    pub fn has_ended_short(&self) -> bool {
        self.is_finished() && self.listed_size.is_some_and(|size| self.received < size)
    }

    pub fn position(&self) -> FilePosition {
        let (offset, hash, lines, unfinished) = (self.offset, self.hasher.digest(), self.count, self.unfinished);
        FilePosition { offset, hash, head: self.head, lines, unfinished, inode: None, read_whole: None }
    }

    /// Reads `count` bytes, or to the end. Returns false if a pipe fell silent first.
    pub fn append(&mut self, count: usize, bytes: &mut Vec<u8>) -> Result<bool> {
        if self.is_drained {
            return Ok(true);
        }
        bytes.reserve(count);
        match self.content.by_ref().take(count as u64).read_to_end(bytes) {
            Ok(length) => (self.is_drained, self.received) = (length < count, self.received + length as u64),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
            Err(error) => return Err(unreadable(&self.uri, error)),
        }
        Ok(true)
    }

    /// Like [`Self::append`], until it carries `length` bytes.
    pub fn carry(&mut self, length: usize) -> Result<bool> {
        let mut carried = std::mem::take(&mut self.carried);
        let outcome = self.append(length.saturating_sub(carried.len()), &mut carried);
        self.carried = carried;
        outcome
    }

    pub fn pass(&mut self, bytes: &[u8]) {
        if self.offset == 0 && self.head == 0 && !bytes.is_empty() {
            self.head = head(bytes);
        }
        self.hasher.update(bytes);
        self.offset += bytes.len() as u64;
        self.last_byte = bytes.last().copied().or(self.last_byte);
    }

    pub fn too_long(&self, record_bytes: usize) -> Error {
        too_long(&format!("line {} of {}", self.count + 1, self.uri), record_bytes)
    }
}
