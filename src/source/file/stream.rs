//! The content of one file as it is handed out, with the position after the last record.

use std::collections::BTreeMap;
use std::io::{self, Read as _, Write};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::at_rest::RestWatch;
use super::content::{Content, Opener, head, unreadable};
use super::listing::ListedFile;
use super::skipped::Skipped;
use crate::error::{Error, Result};
use crate::model::FilePosition;
use crate::source::{BATCH_BYTES, too_long};

/// By the URI of each file.
pub type Positions = BTreeMap<String, FilePosition>;

/// What follows the bytes at hand.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    NotYet,
    /// Nothing, but a writer may be in the middle of a line.
    ForNow,
    Final,
}

#[derive(Default)]
pub struct Stream {
    pub uri: Arc<str>,
    /// None once it is drained.
    content: Option<Content>,
    /// How many bytes the content has given.
    received: u64,
    /// Read from the content and not yet passed.
    pub carried: Vec<u8>,
    pub skipped: Skipped,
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
    /// Until it has told whether the file is at rest.
    watch: Option<RestWatch>,
    may_grow: bool,
    /// The rotated copies of this file whose ends lie ahead, and those that were found to have the bytes passed.
    pub copies_ahead: Positions,
    pub copies_passed: Positions,
}

impl Stream {
    pub fn new(uri: &str, content: Content) -> Self {
        Self { uri: uri.into(), content: Some(content), ..Self::default() }
    }

    pub fn of_file(file: &ListedFile, opener: &Opener) -> Result<Self> {
        Ok(Self::new(&file.location.to_string(), opener.open(file)?))
    }

    /// Says that its content is a file, whose end may be only for now.
    pub fn watch(&mut self, watch: RestWatch) {
        self.listed_size = (!watch.file.is_gzip).then_some(watch.file.size);
        (self.watch, self.may_grow) = (Some(watch), true);
    }

    #[inline]
    pub fn end(&self) -> End {
        match (self.is_drained(), self.may_grow) {
            (false, _) => End::NotYet,
            (true, true) => End::ForNow,
            (true, false) => End::Final,
        }
    }

    #[inline]
    pub fn is_drained(&self) -> bool {
        self.content.is_none()
    }

    /// For a stream that is drained. None while it is too early to tell.
    pub fn is_at_rest(&mut self) -> Result<Option<bool>> {
        if let Some(watch) = &self.watch {
            let is_as_listed = self.listed_size.is_none_or(|size| size == self.received);
            let Some(verdict) = (if is_as_listed { watch.is_at_rest()? } else { Some(false) }) else { return Ok(None) };
            (self.watch, self.may_grow) = (None, !verdict);
        }
        Ok(Some(!self.may_grow))
    }

    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    /// Passes the bytes up to `position`, copying them to `copy`, and says whether they are the ones read before.
    pub fn skip_to(&mut self, position: &FilePosition, copy: &mut dyn Write, opener: &Opener) -> Result<bool> {
        let mut chunk = Vec::new();
        while self.offset < position.offset && !self.is_drained() {
            opener.check_stop()?;
            chunk.clear();
            self.append((position.offset - self.offset).min(BATCH_BYTES as u64) as usize, &mut chunk)?;
            copy.write_all(&chunk).map_err(|error| unreadable(&self.uri, error))?;
            self.skipped.add(&chunk);
            self.pass(&chunk);
        }
        (self.count, self.unfinished) = (position.lines, position.unfinished);
        Ok(self.offset == position.offset && (self.offset == 0 || self.hasher.digest() == position.hash))
    }

    /// Starts again, given the bytes that were passed.
    pub fn rewound(self, passed: impl io::Read + Send + 'static) -> Self {
        Self::new(&self.uri, Box::new(passed.chain(self.content.unwrap_or_else(|| Box::new(io::empty())))))
    }

    pub fn is_finished(&self) -> bool {
        self.is_drained() && self.carried.is_empty()
    }

    /// HDFS gives out the last block of a file only once that is closed.
    pub fn has_ended_short(&self) -> bool {
        self.is_finished() && self.listed_size.is_some_and(|size| self.received < size)
    }

    pub fn position(&self) -> FilePosition {
        let (offset, hash, lines, unfinished) = (self.offset, self.hasher.digest(), self.count, self.unfinished);
        FilePosition { offset, hash, head: self.head, lines, unfinished, ..FilePosition::default() }
    }

    /// Reads `count` bytes, or to the end. Returns false if a pipe fell silent first.
    pub fn append(&mut self, count: usize, bytes: &mut Vec<u8>) -> Result<bool> {
        let Some(content) = &mut self.content else { return Ok(true) };
        bytes.reserve(count);
        let before = bytes.len();
        let outcome = content.take(count as u64).read_to_end(bytes);
        self.received += (bytes.len() - before) as u64;
        match outcome {
            Ok(length) if length < count => self.content = None,
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
            Err(error) => return Err(unreadable(&self.uri, error)),
        }
        Ok(true)
    }

    /// Like [`Self::append`], for more of a record of up to `longest` bytes. The steps are long enough that searching it
    /// again after each stays cheap, and short enough that little is read ahead.
    pub fn extend(&mut self, bytes: &mut Vec<u8>, longest: usize) -> Result<bool> {
        if bytes.len() > BATCH_BYTES {
            // A buffer that grows step by step is copied each time, while pages that stay untouched cost nothing.
            let room = longest.saturating_add(longest / 8 + 2 * BATCH_BYTES).saturating_sub(bytes.len());
            let _else_it_grows = bytes.try_reserve_exact(room);
        }
        self.append((bytes.len() / 8).max(BATCH_BYTES), bytes)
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
        let end = self.offset + bytes.len() as u64;
        for (uri, copy) in self.copies_ahead.extract_if(.., |_, copy| copy.offset <= end) {
            let mut hasher = self.hasher.clone();
            hasher.update(&bytes[..(copy.offset - self.offset) as usize]);
            self.copies_passed.extend((hasher.digest() == copy.hash).then_some((uri, copy)));
        }
        self.hasher.update(bytes);
        self.offset += bytes.len() as u64;
        self.last_byte = bytes.last().copied().or(self.last_byte);
    }

    pub fn too_long(&self, record_bytes: usize) -> Error {
        too_long(&format!("line {} of {}", self.count + 1, self.uri), record_bytes)
    }
}
