//! Counts and hashes the bytes of a file as they pass.

use std::io::{self, BufReader, Read};

use xxhash_rust::xxh3::Xxh3Default;

use super::{damaged, read_failure};
use crate::error::Result;
use crate::storage::{Upload, from_io};

/// What reading the whole of a file found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inspection {
    /// XXH3-64 of the whole file.
    pub checksum: u64,
    pub rows: u64,
}

pub struct Sink {
    upload: Box<dyn Upload>,
    hasher: Box<Xxh3Default>,
    size: u64,
}

impl Sink {
    pub fn new(upload: Box<dyn Upload>) -> Self {
        Self { upload, hasher: Box::default(), size: 0 }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        // In pieces, so that the write finds them in the processor's cache.
        for piece in bytes.chunks(256 << 10) {
            self.hasher.update(piece);
            self.upload.write_all(piece).map_err(from_io)?;
        }
        self.size += bytes.len() as u64;
        Ok(())
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn checksum(&self) -> u64 {
        self.hasher.digest()
    }

    pub fn into_upload(self) -> Box<dyn Upload> {
        self.upload
    }
}

/// The XXH3-64 of a file that should have `size` bytes.
pub fn checksum(file: impl Read, size: u64) -> Result<u64> {
    let mut whole = HashingReader::new(file);
    io::copy(&mut BufReader::with_capacity(1 << 20, &mut whole), &mut io::sink()).map_err(read_failure)?;
    whole.checksum(size)
}

pub struct HashingReader<R> {
    file: R,
    hasher: Xxh3Default,
    size: u64,
}

impl<R> HashingReader<R> {
    pub fn new(file: R) -> Self {
        Self { file, hasher: Xxh3Default::new(), size: 0 }
    }

    /// The checksum of a file that was read to its end.
    pub fn checksum(&self, expected_size: u64) -> Result<u64> {
        if self.size != expected_size {
            return Err(damaged(format!("it has {} bytes instead of {expected_size}", self.size)));
        }
        Ok(self.hasher.digest())
    }
}

impl<R: Read> Read for HashingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        self.size += length as u64;
        Ok(length)
    }
}
