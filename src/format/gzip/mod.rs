//! Lines of text as gzip members, which can be joined in any order.

mod deflate;
mod huffman;
mod matches;
#[cfg(test)]
mod tests;

use std::io::{BufRead, BufReader, Read};

use flate2::Crc;
use flate2::bufread::MultiGzDecoder;

use self::deflate::Deflater;
use super::read_failure;
use crate::error::Result;

const MEMBER_SIZE: usize = 1 << 20;
const READ_SIZE: usize = 256 << 10;
/// Deflate, with no name or time, from an unknown system.
const HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];

pub struct Members {
    /// Whole lines that wait to be compressed.
    pub text: Vec<u8>,
    deflater: Deflater,
}

impl Members {
    pub fn new() -> Self {
        Self { text: Vec::new(), deflater: Deflater::new() }
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= MEMBER_SIZE
    }

    /// Takes the text, and appends it to `out` as one member. No text gives no bytes.
    pub fn compress(&mut self, out: &mut Vec<u8>) {
        if self.text.is_empty() {
            return;
        }
        let mut crc = Crc::new();
        crc.update(&self.text);
        out.extend_from_slice(&HEADER);
        self.deflater.compress(&self.text, out);
        out.extend([crc.sum(), self.text.len() as u32].into_iter().flat_map(u32::to_le_bytes));
        self.text.clear();
        self.text.shrink_to(4 * MEMBER_SIZE);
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
