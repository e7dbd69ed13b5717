//! Compresses pages, and writes them with their headers.

use std::io::Read;

use bytes::Bytes;
use parquet::basic::{Compression as Named, GzipLevel, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::Result;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use prost::encoding::{encode_varint, encoded_len_varint};

use crate::model::Compression;

/// How much of a large page is compressed to see whether the rest is worth it.
const SAMPLE: usize = 32 << 10;
const SNAPPY_BLOCK: usize = 64 << 10;
const GZIP_LEVEL: u32 = 3;
const ZSTD_LEVEL: i32 = 1;

pub type Output = TrackedWrite<Vec<u8>>;

pub struct Codec {
    compression: Compression,
    encoder: snap::raw::Encoder,
    /// For Snappy it only ever grows, so that it is not zeroed for each page.
    buffer: Vec<u8>,
}

impl Codec {
    pub fn new(compression: Compression) -> Self {
        Self { compression, encoder: snap::raw::Encoder::new(), buffer: Vec::new() }
    }

    pub fn name(&self) -> Named {
        match self.compression {
            Compression::Snappy => Named::SNAPPY,
            Compression::Gzip => Named::GZIP(GzipLevel::default()),
            Compression::Zstd => Named::ZSTD(ZstdLevel::default()),
        }
    }

    /// Returns the size of the page and its header before compression.
    pub fn write_page(
        &mut self,
        content: &[u8],
        header: impl FnOnce(Bytes) -> Page,
        out: &mut Output,
    ) -> Result<usize> {
        let length = self.compress(content)?;
        self.write_compressed(length, content.len(), header, out)
    }

    /// For a page whose values are too many to copy behind its levels.
    pub fn write_large_page(
        &mut self,
        [levels, values]: [&[u8]; 2],
        header: impl FnOnce(Bytes) -> Page,
        out: &mut Output,
    ) -> Result<usize> {
        let (size, content) = (levels.len() + values.len(), levels.chain(values));
        self.buffer = Vec::with_capacity(snap::raw::max_compress_len(size));
        match self.compression {
            Compression::Zstd => {
                let mut encoder = zstd::stream::read::Encoder::with_buffer(content, ZSTD_LEVEL)?;
                encoder.set_pledged_src_size(Some(size as u64))?;
                encoder.read_to_end(&mut self.buffer)?;
            }
            Compression::Gzip => {
                flate2::bufread::GzEncoder::new(content, flate2::Compression::new(GZIP_LEVEL))
                    .read_to_end(&mut self.buffer)?;
            }
            // Snappy is a length and then blocks that stand alone.
            Compression::Snappy => {
                encode_varint(size as u64, &mut self.buffer);
                for block in levels.chunks(SNAPPY_BLOCK).chain(values.chunks(SNAPPY_BLOCK)) {
                    let packed = self.encoder.compress_vec(block)?;
                    self.buffer.extend_from_slice(&packed[encoded_len_varint(block.len() as u64)..]);
                }
            }
        }
        self.write_compressed(self.buffer.len(), size, header, out)
    }

    fn write_compressed(
        &mut self,
        length: usize,
        uncompressed: usize,
        header: impl FnOnce(Bytes) -> Page,
        out: &mut Output,
    ) -> Result<usize> {
        // The crate wants to own the bytes; the buffer comes back uncopied once it has dropped them.
        let lent = Bytes::from(std::mem::take(&mut self.buffer));
        let page = CompressedPage::new(header(lent.slice(..length)), uncompressed);
        let written = SerializedPageWriter::new(out).write_page(page)?;
        self.buffer = lent.into();
        Ok(written.uncompressed_size)
    }

    fn compress(&mut self, content: &[u8]) -> Result<usize> {
        match self.compression {
            Compression::Snappy => return self.snappy(content),
            Compression::Zstd => self.buffer = zstd::bulk::compress(content, ZSTD_LEVEL)?,
            Compression::Gzip => {
                self.buffer.clear();
                flate2::bufread::GzEncoder::new(content, flate2::Compression::new(GZIP_LEVEL))
                    .read_to_end(&mut self.buffer)?;
            }
        }
        Ok(self.buffer.len())
    }

    fn snappy(&mut self, content: &[u8]) -> Result<usize> {
        self.buffer.resize(self.buffer.len().max(snap::raw::max_compress_len(content.len())), 0);
        // Snappy is at its slowest on ids and hashes, where it finds many matches too short to save much.
        if content.len() >= 4 * SAMPLE {
            let sample = &content[content.len() / 2..][..SAMPLE];
            if self.encoder.compress(sample, &mut self.buffer)? > SAMPLE / 8 * 7 {
                return Ok(self.store(content));
            }
        }
        Ok(self.encoder.compress(content, &mut self.buffer)?)
    }

    /// Writes Snappy that is all literals.
    fn store(&mut self, content: &[u8]) -> usize {
        const LITERAL_WITH_TWO_BYTE_LENGTH: u8 = 61 << 2;
        let mut length = 0;
        let mut put = |bytes: &[u8]| {
            self.buffer[length..length + bytes.len()].copy_from_slice(bytes);
            length += bytes.len();
        };
        let mut preamble = Vec::new();
        encode_varint(content.len() as u64, &mut preamble);
        put(&preamble);
        for literal in content.chunks(1 << 16) {
            let [low, high] = ((literal.len() - 1) as u16).to_le_bytes();
            put(&[LITERAL_WITH_TWO_BYTE_LENGTH, low, high]);
            put(literal);
        }
        length
    }
}
