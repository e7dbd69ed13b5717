//! Lines of text as gzip members, which can be joined in any order.

use std::io::{BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use libdeflater::{CompressionLvl, Compressor};

use super::read_failure;
use crate::error::{Error, Result};

const MEMBER_SIZE: usize = 1 << 20;
const READ_SIZE: usize = 256 << 10;
const LEVEL: i32 = 1;

pub struct Members {
    /// Whole lines that wait to be compressed.
    pub text: Vec<u8>,
    member: Vec<u8>,
    compressor: Compressor,
}

impl Members {
    pub fn new() -> Self {
        let compressor = Compressor::new(CompressionLvl::new(LEVEL).unwrap_or_default());
        Self { text: Vec::new(), member: Vec::new(), compressor }
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= MEMBER_SIZE
    }

    /// Takes the text, as one member. No text gives no bytes.
    pub fn compress(&mut self) -> Result<&[u8]> {
        if self.text.is_empty() {
            return Ok(&[]);
        }
        let bound = self.compressor.gzip_compress_bound(self.text.len());
        self.member.resize(bound, 0);
        self.member.shrink_to(4 * MEMBER_SIZE);
        let length = self.compressor.gzip_compress(&self.text, &mut self.member);
        self.text.clear();
        self.text.shrink_to(4 * MEMBER_SIZE);
        Ok(&self.member[..length.map_err(|error| Error::failed(format!("cannot compress with gzip: {error}")))?])
    }
}

pub struct Lines<R> {
    text: BufReader<MultiGzDecoder<BufReader<R>>>,
    line: Vec<u8>,
}

impl<R: Read> Lines<R> {
    pub fn new(file: R) -> Self {
        let members = MultiGzDecoder::new(BufReader::with_capacity(READ_SIZE, file));
        Self { text: BufReader::with_capacity(READ_SIZE, members), line: Vec::new() }
    }

    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        self.line.clear();
        let length = self.text.read_until(b'\n', &mut self.line).map_err(read_failure)?;
        Ok((length > 0).then_some(&self.line))
    }
}
