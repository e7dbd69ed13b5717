//! Reads and seeks in a file that a server gives one range at a time.

use std::io::{self, Read, Seek, SeekFrom};

use bytes::Bytes;

use crate::error::{Error, Result};

pub struct RangeReader<F> {
    name: String,
    size: u64,
    position: u64,
    /// The last range, and where it starts. It is kept whole, since readers of columns step back at each page.
    fetched: (u64, Bytes),
    fetch: F,
}

impl<F: Fn(u64) -> Result<Bytes>> RangeReader<F> {
    /// `start` is what is known of the file's beginning. `fetch` gives some bytes from a position before its end.
    pub fn new(name: String, size: u64, start: Bytes, fetch: F) -> Self {
        Self { name, size, position: 0, fetched: (0, start), fetch }
    }
}

impl<F: Fn(u64) -> Result<Bytes>> Read for RangeReader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, range) = &mut self.fetched;
        if self.position >= self.size {
            return Ok(0);
        }
        if !(*start..*start + range.len() as u64).contains(&self.position) {
            (*start, *range) = (self.position, (self.fetch)(self.position).map_err(io::Error::other)?);
        }
        let length = (&range[(self.position - *start) as usize..]).read(buffer)?;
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
        self.position = target;
        Ok(target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_back_inside_a_range_fetches_nothing() {
        let starts = std::cell::RefCell::new(Vec::new());
        let fetch = |start| {
            starts.borrow_mut().push(start);
            Ok(Bytes::from_iter((start as u8..25).take(10)))
        };
        let (mut reader, mut byte) = (RangeReader::new("f".into(), 25, Bytes::new(), fetch), [0]);
        for position in [3, 12, 4, 13, 24, 2] {
            reader.seek(SeekFrom::Start(position)).and_then(|_| reader.read_exact(&mut byte)).unwrap();
            assert_eq!(byte, [position as u8]);
        }
        assert_eq!(*starts.borrow(), [3, 13, 24, 2]);
    }
}
