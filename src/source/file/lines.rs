//! Cuts content into lines, and keeps the position after the last one handed out.

use std::io::{self, Read as _, Write};
use std::ops::Range;
use std::sync::Arc;

use serde::de::IgnoredAny;
use xxhash_rust::xxh3::Xxh3;

use super::content::{Content, head, unreadable};
use super::shape::{self, BYTE_ORDER_MARK};
use crate::error::{Error, Result};
use crate::model::{Batch, FilePosition, Record};
use crate::source::{BATCH_BYTES, too_long};

pub struct Lines {
    pub uri: Arc<str>,
    content: Content,
    is_drained: bool,
    /// Read from the content and not yet passed.
    carried: Vec<u8>,
    /// Of the bytes passed. An unfinished line is not among them, so that reading resumes at its start.
    hasher: Box<Xxh3>,
    head: u64,
    offset: u64,
    line_feeds: u64,
    unfinished: u64,
}

impl Lines {
    pub fn new(uri: Arc<str>, content: Content) -> Self {
        let (carried, hasher) = (Vec::new(), Box::default());
        Self { uri, content, is_drained: false, carried, hasher, head: 0, offset: 0, line_feeds: 0, unfinished: 0 }
    }

    /// Passes the bytes up to `position`, copying them to `copy`, and says whether they are the ones read before.
    pub fn skip_to(&mut self, position: &FilePosition, copy: &mut dyn Write) -> Result<bool> {
        let mut chunk = Vec::new();
        while self.offset < position.offset && !self.is_drained {
            chunk.clear();
            self.append((position.offset - self.offset).min(BATCH_BYTES as u64) as usize, &mut chunk)?;
            copy.write_all(&chunk).map_err(|error| unreadable(&self.uri, error))?;
            self.pass(&chunk);
        }
        (self.line_feeds, self.unfinished) = (position.lines, position.unfinished);
        Ok(self.offset == position.offset && (self.offset == 0 || self.hasher.digest() == position.hash))
    }

    /// Starts again, given the bytes that were passed.
    pub fn rewound(self, passed: impl io::Read + Send + 'static) -> Self {
        Self::new(self.uri, Box::new(passed.chain(self.content)))
    }

    pub fn is_finished(&self) -> bool {
        self.is_drained && self.carried.is_empty()
    }

    pub fn position(&self) -> FilePosition {
        let (offset, hash, lines, unfinished) = (self.offset, self.hasher.digest(), self.line_feeds, self.unfinished);
        FilePosition { offset, hash, head: self.head, lines, unfinished, inode: None, read_whole: None }
    }

    /// Puts up to `most` lines into an empty batch. Returns false if a pipe had no whole line to give.
    pub fn read(&mut self, batch: &mut Batch, most: usize, record_bytes: usize) -> Result<bool> {
        batch.bytes.append(&mut self.carried);
        let has_line = self.gather(&mut batch.bytes, record_bytes)?;
        let (mut start, mut line_feeds) = (0, memchr::memchr_iter(b'\n', &batch.bytes));
        let mut unfinished = 0;
        while has_line && start < batch.bytes.len() && batch.records.len() < most {
            let line_feed = line_feeds.next();
            let Some(end) = line_feed.or(self.is_drained.then_some(batch.bytes.len())) else { break };
            let value = trimmed(&batch.bytes, start..end);
            if value.len() > record_bytes {
                // The lines before it are handed out first.
                if start == 0 { return Err(self.too_long(record_bytes)) } else { break }
            }
            let text = batch.bytes[value.clone()].trim_ascii_start();
            if line_feed.is_none() && !text.is_empty() && !is_complete(text) {
                unfinished = end - start;
            }
            // An unfinished line that has gained at most a line ending is the same broken record.
            let has_not_grown = self.unfinished > 0 && (value.end..=end).contains(&(start + self.unfinished as usize));
            let was_handed_out = has_not_grown && !is_complete(text);
            if !text.is_empty() && !was_handed_out {
                let offset = self.line_feeds as i64 + 1;
                batch.records.push(Record { value, source_partition: 0, offset, timestamp: None });
            }
            self.line_feeds += u64::from(line_feed.is_some());
            self.unfinished = unfinished as u64;
            start = end + usize::from(line_feed.is_some());
        }
        self.pass(&batch.bytes[..start - unfinished]);
        self.carried.extend_from_slice(&batch.bytes[start..]);
        batch.bytes.truncate(start);
        Ok(has_line)
    }

    /// Reads on until there is a batch's worth with a whole line in it. Says whether there is such a line, or the end.
    fn gather(&mut self, bytes: &mut Vec<u8>, record_bytes: usize) -> Result<bool> {
        let mut is_flowing = self.append(BATCH_BYTES.saturating_sub(bytes.len()), bytes)?;
        if self.offset == 0 {
            shape::check(&self.uri, bytes, self.is_drained)?;
        }
        let mut searched = 0;
        while !self.is_drained && memchr::memchr(b'\n', &bytes[searched..]).is_none() {
            if bytes.len() > record_bytes.saturating_add(BYTE_ORDER_MARK.len() + 1) {
                return Err(self.too_long(record_bytes));
            }
            if !is_flowing {
                return Ok(false);
            }
            searched = bytes.len();
            is_flowing = self.append(BATCH_BYTES, bytes)?;
        }
        Ok(true)
    }

    /// Reads `count` bytes, or to the end. Returns false if a pipe fell silent first.
    fn append(&mut self, count: usize, bytes: &mut Vec<u8>) -> Result<bool> {
        if self.is_drained {
            return Ok(true);
        }
        bytes.reserve(count);
        match self.content.by_ref().take(count as u64).read_to_end(bytes) {
            Ok(length) => self.is_drained = length < count,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(false),
            Err(error) => return Err(unreadable(&self.uri, error)),
        }
        Ok(true)
    }

    fn pass(&mut self, bytes: &[u8]) {
        if self.offset == 0 {
            self.head = head(bytes);
        }
        self.hasher.update(bytes);
        self.offset += bytes.len() as u64;
    }

    fn too_long(&self, record_bytes: usize) -> Error {
        too_long(&format!("line {} of {}", self.line_feeds + 1, self.uri), record_bytes)
    }
}

/// Whether more bytes could not belong to the same value, as they could to a number.
fn is_complete(text: &[u8]) -> bool {
    !text.last().is_some_and(u8::is_ascii_digit) && serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// Any line may have a byte order mark, since files get joined with `cat`.
fn trimmed(bytes: &[u8], line: Range<usize>) -> Range<usize> {
    let text = &bytes[line.clone()];
    let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    line.start + mark..line.end - usize::from(text.ends_with(b"\r"))
}
