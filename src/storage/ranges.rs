//! Reads and seeks in a file that a server gives one range at a time.

use std::io::{self, Read, Seek, SeekFrom};

use bytes::{Buf, Bytes};

use crate::error::{Error, Result};

pub struct RangeReader<F> {
    name: String,
    size: u64,
    position: u64,
    /// What was fetched from `position` on.
    ahead: Bytes,
    fetch: F,
}

impl<F: Fn(u64) -> Result<Bytes>> RangeReader<F> {
    /// `start` is what is known of the file's beginning. `fetch` gives some bytes from a position before its end.
    pub fn new(name: String, size: u64, start: Bytes, fetch: F) -> Self {
        Self { name, size, position: 0, ahead: start, fetch }
    }
}

impl<F: Fn(u64) -> Result<Bytes>> Read for RangeReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ahead.is_empty() && self.position < self.size {
            self.ahead = (self.fetch)(self.position).map_err(io::Error::other)?;
        }
        let length = buffer.len().min(self.ahead.len());
        self.ahead.copy_to_slice(&mut buffer[..length]);
        self.position += length as u64;
        Ok(length)
    }
}

impl<F> Seek for RangeReader<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
        };
        let outside = || Error::failed(format!("cannot seek in {}: the position is outside the file", self.name));
        let target = target.ok_or_else(|| io::Error::other(outside()))?;
        let skipped = target.checked_sub(self.position).unwrap_or(u64::MAX);
        self.ahead.advance(skipped.min(self.ahead.len() as u64) as usize);
        self.position = target;
        Ok(target)
    }
}
