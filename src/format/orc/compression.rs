//! Streams as blocks that are compressed one by one, each after three bytes that give its length.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::messages::{NO_COMPRESSION, PostScript, SNAPPY, ZLIB, ZSTD};
use crate::error::{Error, Result};
use crate::format::damaged;

/// Readers hold a block of every stream, and Snappy gains nothing from larger ones.
pub const BLOCK_SIZE: usize = 64 << 10;
const HEADER: usize = 3;

pub fn compress(plain: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let mut snappy = snap::raw::Encoder::new();
    for block in plain.chunks(BLOCK_SIZE) {
        let start = out.len() + HEADER;
        out.resize(start + snap::raw::max_compress_len(block.len()), 0);
        let length = snappy.compress(block, &mut out[start..]).map_err(Error::failed)?.min(block.len());
        let is_plain = length == block.len();
        out.truncate(start + length);
        if is_plain {
            out[start..].copy_from_slice(block);
        }
        out[start - HEADER..start].copy_from_slice(&(2 * length + usize::from(is_plain)).to_le_bytes()[..HEADER]);
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
pub struct Codec {
    kind: u32,
    block_size: usize,
}

impl Codec {
    pub fn of(postscript: &PostScript) -> Result<Self> {
        const MOST_THAT_A_HEADER_HOLDS: u64 = 1 << 23;
        if ![NO_COMPRESSION, ZLIB, SNAPPY, ZSTD].contains(&postscript.compression) {
            return Err(Error::failed("beekeep unpacks only ORC with zlib, Snappy or zstd"));
        }
        let block_size = postscript.block_size.unwrap_or(256 << 10).min(MOST_THAT_A_HEADER_HOLDS) as usize;
        Ok(Self { kind: postscript.compression, block_size })
    }

    pub fn is_zstd(self) -> bool {
        self.kind == ZSTD
    }

    fn unpack(self, packed: &[u8]) -> Result<Vec<u8>> {
        let too_large = || damaged("a block is larger than its footer allows");
        let mut block = Vec::new();
        match self.kind {
            ZLIB => {
                let mut inflated = flate2::bufread::DeflateDecoder::new(packed).take(self.block_size as u64 + 1);
                inflated.read_to_end(&mut block).map_err(damaged)?;
            }
            ZSTD => block = zstd::bulk::decompress(packed, self.block_size).map_err(damaged)?,
            _ if snap::raw::decompress_len(packed).map_err(damaged)? > self.block_size => return Err(too_large()),
            _ => block = snap::raw::Decoder::new().decompress_vec(packed).map_err(damaged)?,
        }
        block.shrink_to_fit();
        if block.len() > self.block_size { Err(too_large()) } else { Ok(block) }
    }
}

/// The memory that several streams may unpack to between them, since a few bytes can stand for a great many.
#[derive(Clone)]
pub struct Allowance {
    most: usize,
    spent: Arc<AtomicUsize>,
}

impl Allowance {
    pub fn new(most: usize) -> Self {
        Self { most, spent: Arc::default() }
    }

    pub fn spend(&self, bytes: usize) -> Result<()> {
        if bytes > self.most || self.spent.fetch_add(bytes, Ordering::Relaxed) + bytes > self.most {
            return Err(damaged(format!("a part of it unpacks to more than {} MiB", self.most >> 20)));
        }
        Ok(())
    }
}

/// Unpacks a block at a time.
pub struct Stream {
    codec: Codec,
    allowance: Allowance,
    packed: Vec<u8>,
    next_block: usize,
    largest_block: usize,
    block: Vec<u8>,
    next_byte: usize,
}

impl Stream {
    pub fn new(bytes: Vec<u8>, codec: Codec, allowance: Allowance) -> Self {
        let (packed, block) = if codec.kind == NO_COMPRESSION { (Vec::new(), bytes) } else { (bytes, Vec::new()) };
        Self { codec, allowance, packed, next_block: 0, largest_block: 0, block, next_byte: 0 }
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        while self.next_byte == self.block.len() {
            self.unpack_block()?;
        }
        self.next_byte += 1;
        Ok(self.block[self.next_byte - 1])
    }

    pub fn copy(&mut self, mut length: usize, out: &mut Vec<u8>) -> Result<()> {
        loop {
            let piece = length.min(self.block.len() - self.next_byte);
            out.extend_from_slice(&self.block[self.next_byte..][..piece]);
            (self.next_byte, length) = (self.next_byte + piece, length - piece);
            if length == 0 {
                return Ok(());
            }
            self.unpack_block()?;
        }
    }

    pub fn whole(mut self) -> Result<Vec<u8>> {
        let mut whole = std::mem::take(&mut self.block);
        while self.next_block < self.packed.len() {
            // Every block is kept, so every one counts against the allowance.
            self.largest_block = 0;
            self.unpack_block()?;
            whole.append(&mut self.block);
        }
        Ok(whole)
    }

    fn unpack_block(&mut self) -> Result<()> {
        let ended = || damaged("a stream ends before its values do");
        let (&[low, middle, high], rest) = self.packed[self.next_block..].split_first_chunk().ok_or_else(ended)?;
        let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
        let packed = rest.get(..header / 2).ok_or_else(ended)?;
        self.block = if header % 2 == 1 { packed.to_vec() } else { self.codec.unpack(packed)? };
        (self.next_block, self.next_byte) = (self.next_block + HEADER + packed.len(), 0);
        let growth = self.block.len().saturating_sub(self.largest_block);
        self.largest_block += growth;
        self.allowance.spend(growth)
    }
}
