//! A rejects file: gzip JSON Lines of [`Reject`].

use std::io::{self, Write};

use super::checksum::Sink;
use super::damaged;
use super::gzip::Members;
use super::lines::Lines;
use crate::error::{Error, Result};
use crate::model::{Millis, Reject, RejectsFile};
use crate::storage::{Download, Upload};

pub struct RejectsWriter {
    sink: Sink,
    members: Members,
    records: u64,
}

impl RejectsWriter {
    /// Start one only when there is a reject to write: a file of no bytes is not gzip.
    pub fn new(upload: Box<dyn Upload>) -> Self {
        Self { sink: Sink::new(upload), members: Members::new(), records: 0 }
    }

    pub fn write(&mut self, reject: &Reject) -> Result<()> {
        serde_json::to_writer(&mut *self, reject).map_err(|error| {
            let error = io::Error::from(error);
            error.downcast().unwrap_or_else(|error| Error::failed("cannot write a reject as JSON").because(error))
        })?;
        self.members.text.push(b'\n');
        self.records += 1;
        Ok(())
    }

    fn end_member(&mut self) -> Result<()> {
        let mut member = Vec::new();
        self.members.compress(&mut member);
        self.sink.write(&member)
    }

    /// Makes the content durable.
    pub fn finish(mut self, handle: String, time: Millis) -> Result<RejectsFile> {
        self.end_member()?;
        let (size, checksum) = (self.sink.size(), self.sink.checksum());
        self.sink.into_upload().finish()?;
        Ok(RejectsFile { handle, size, checksum, records: self.records, time })
    }
}

/// A line may span members, so a large record is never held whole as JSON.
impl Write for RejectsWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.members.is_full() {
            self.end_member().map_err(io::Error::other)?;
        }
        self.members.text.write(&bytes[..bytes.len().min(64 << 10)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Ends after the first error. Errors about the content do not name the file.
pub fn read_rejects(file: Box<dyn Download>) -> impl Iterator<Item = Result<Reject>> + Send {
    let mut lines = Some(Lines::gzipped(file));
    std::iter::from_fn(move || {
        let line = lines.as_mut()?.next_line().transpose()?;
        let reject = line.and_then(|line| serde_json::from_slice(line).map_err(damaged));
        if reject.is_err() {
            lines = None;
        }
        Some(reject)
    })
}
