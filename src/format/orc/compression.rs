//! Streams as blocks that are compressed one by one, each after three bytes that give its length.

use std::io::Read;

use prost::Message;

use super::messages::{MAGIC, NO_COMPRESSION, PostScript, SNAPPY, ZLIB, ZSTD};
use crate::error::{Error, Result};
use crate::format::{cannot_compress, damaged};

/// Readers hold a block of every stream, and Snappy gains nothing from larger ones.
pub const BLOCK_SIZE: usize = 64 << 10;
const HEADER: usize = 3;
const FORMAT_VERSION: [u32; 2] = [0, 12];
/// Tells readers which faults of Java's early writers to work around. Other writers start at this one.
const WRITER_VERSION: u32 = 6;

fn header(length: usize, is_plain: bool) -> [u8; HEADER] {
    let [low, middle, high, ..] = (2 * length + usize::from(is_plain)).to_le_bytes();
    [low, middle, high]
}

pub fn compress(plain: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let mut snappy = snap::raw::Encoder::new();
    for block in plain.chunks(BLOCK_SIZE) {
        let start = out.len() + HEADER;
        out.resize(start + snap::raw::max_compress_len(block.len()), 0);
        let length = snappy.compress(block, &mut out[start..]).map_err(cannot_compress)?.min(block.len());
        let is_plain = length == block.len();
        out.truncate(start + length);
        if is_plain {
            out[start..].copy_from_slice(block);
        }
        out[start - HEADER..start].copy_from_slice(&header(length, is_plain));
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
pub struct Codec {
    kind: u32,
    block_size: usize,
}

impl Codec {
    /// That of [`compress`].
    pub const WRITTEN: Self = Self { kind: SNAPPY, block_size: BLOCK_SIZE };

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

    /// Appends `plain` in blocks that need no unpacking, and gives their length.
    pub fn store(self, plain: &[u8], out: &mut Vec<u8>) -> u64 {
        let start = out.len();
        for block in plain.chunks(BLOCK_SIZE) {
            if self.kind != NO_COMPRESSION {
                out.extend(header(block.len(), true));
            }
            out.extend_from_slice(block);
        }
        (out.len() - start) as u64
    }

    /// Appends the postscript, which follows a file's footer.
    pub fn end_file(self, footer_length: u64, out: &mut Vec<u8>) {
        let postscript = PostScript {
            footer_length,
            compression: self.kind,
            block_size: Some(self.block_size as u64),
            version: FORMAT_VERSION.into(),
            metadata_length: 0,
            writer_version: WRITER_VERSION,
            magic: MAGIC.into(),
        };
        out.extend(postscript.encode_to_vec());
        out.push(postscript.encoded_len() as u8);
    }

    /// All of a stream, unless it unpacks to more than `most` bytes.
    pub fn unpack(self, stream: &[u8], most: usize) -> Result<Vec<u8>> {
        let mut whole = Vec::new();
        for block in self.blocks(stream) {
            match block? {
                (block, true) => whole.extend_from_slice(block),
                (block, false) => whole.extend(self.unpack_block(block)?),
            }
            within(most, whole.len())?;
        }
        Ok(whole)
    }

    /// The size to which each block of a stream unpacks.
    pub fn block_sizes(self, stream: &[u8]) -> impl Iterator<Item = Result<usize>> {
        self.blocks(stream).map(move |block| match block? {
            (block, true) => Ok(block.len()),
            (block, false) if self.kind == SNAPPY => self.allowed(snap::raw::decompress_len(block).map_err(damaged)?),
            (block, false) => Ok(self.unpack_block(block)?.len()),
        })
    }

    /// Each with whether it is plain. It does not end after an error.
    fn blocks(self, mut stream: &[u8]) -> impl Iterator<Item = Result<(&[u8], bool)>> {
        std::iter::from_fn(move || {
            if self.kind == NO_COMPRESSION {
                return stream.split_off(..stream.len().clamp(1, BLOCK_SIZE)).map(|block| Ok((block, true)));
            }
            let &low = stream.first()?;
            let block = stream
                .split_off(..HEADER)
                .and_then(|header| stream.split_off(..u32::from_le_bytes([low, header[1], header[2], 0]) as usize / 2));
            Some(block.map(|block| (block, low % 2 == 1)).ok_or_else(|| damaged("a stream ends inside a block")))
        })
    }

    fn unpack_block(self, packed: &[u8]) -> Result<Vec<u8>> {
        let mut block = Vec::new();
        match self.kind {
            ZLIB => {
                let mut inflated = flate2::bufread::DeflateDecoder::new(packed).take(self.block_size as u64 + 1);
                inflated.read_to_end(&mut block).map_err(damaged)?;
            }
            ZSTD => block = zstd::bulk::decompress(packed, self.block_size).map_err(damaged)?,
            _ => {
                self.allowed(snap::raw::decompress_len(packed).map_err(damaged)?)?;
                block = snap::raw::Decoder::new().decompress_vec(packed).map_err(damaged)?;
            }
        }
        self.allowed(block.len()).map(|_| block)
    }

    fn allowed(self, size: usize) -> Result<usize> {
        if size > self.block_size { Err(damaged("a block is larger than its footer allows")) } else { Ok(size) }
    }
}

/// A few bytes can stand for a great many.
pub fn within(most: usize, bytes: usize) -> Result<()> {
    if bytes > most { Err(damaged(format!("a part of it unpacks to more than {} MiB", most >> 20))) } else { Ok(()) }
}
