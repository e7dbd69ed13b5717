//! Ends a source early.

use super::{Read, Source};
use crate::error::Result;
use crate::model::{Batch, Consumed};

pub struct Until<Inner, Test> {
    inner: Inner,
    /// Is asked after each read.
    must_end: Test,
    pub was_cut_short: bool,
}

impl<Inner: Source, Test: Fn(Read) -> bool + Send> Until<Inner, Test> {
    pub fn new(inner: Inner, must_end: Test) -> Self {
        Self { inner, must_end, was_cut_short: false }
    }
}

impl<Inner: Source, Test: Fn(Read) -> bool + Send> Source for Until<Inner, Test> {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        if self.was_cut_short {
            return Ok(Read::End);
        }
        let read = self.inner.read(batch)?;
        self.was_cut_short = read != Read::End && (self.must_end)(read);
        Ok(read)
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        self.inner.take_consumed()
    }

    fn total(&self) -> Option<u64> {
        self.inner.total()
    }
}
