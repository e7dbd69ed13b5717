//! Reads an HDFS file one range at a time.

use std::io::{self, Read, Seek, SeekFrom};

use bytes::{Buf, Bytes};
use hdfs_native::HdfsError;
use hdfs_native::file::FileReader;

use super::connection::{in_time, runtime};
use super::errors::failure;
use crate::error::Result;
use crate::model::Location;

const RANGE_BYTES: usize = 2 << 20;

pub struct HdfsDownload {
    reader: FileReader,
    location: Location,
    position: usize,
    /// What was fetched from `position` on.
    ahead: Bytes,
}

impl HdfsDownload {
    pub fn new(reader: FileReader, location: Location) -> Self {
        Self { reader, location, position: 0, ahead: Bytes::new() }
    }

    fn fetch(&self, length: usize) -> Result<Bytes> {
        let range = runtime()?.block_on(in_time(&self.location, self.reader.read_range(self.position, length)))?;
        let whole = |range: Bytes| match range.len() == length {
            true => Ok(range),
            false => Err(HdfsError::DataTransferError("part of the file has no block".into())),
        };
        range.and_then(whole).map_err(failure("read", &self.location))
    }
}

impl Read for HdfsDownload {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining = self.reader.file_length().saturating_sub(self.position);
        if self.ahead.is_empty() && remaining > 0 {
            self.ahead = self.fetch(remaining.min(RANGE_BYTES)).map_err(io::Error::other)?;
        }
        let length = buffer.len().min(self.ahead.len());
        self.ahead.copy_to_slice(&mut buffer[..length]);
        self.position += length;
        Ok(length)
    }
}

impl Seek for HdfsDownload {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => (self.position as u64).checked_add_signed(offset),
            SeekFrom::End(offset) => (self.reader.file_length() as u64).checked_add_signed(offset),
        };
        let target = target.and_then(|target| usize::try_from(target).ok()).ok_or_else(|| {
            let outside = HdfsError::InvalidArgument("the position is outside the file".into());
            io::Error::other(failure("seek in", &self.location)(outside))
        })?;
        let skipped = target.checked_sub(self.position).unwrap_or(usize::MAX);
        self.ahead.advance(skipped.min(self.ahead.len()));
        self.position = target;
        Ok(target as u64)
    }
}
