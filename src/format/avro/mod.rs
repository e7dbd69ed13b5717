//! Avro container files with Snappy blocks.

mod datum;
mod time_units;

use std::sync::Arc;

use flate2::Crc;

pub use self::datum::DatumWriter;
pub use self::time_units::time_units;
use super::checksum::Sink;
use super::{Chunk, SPARK_KEY};
use crate::avro::binary::write_long;
use crate::avro::{SYNC_LENGTH, write_header};
use crate::error::{Error, Result};
use crate::model::row::Cursor;

const BLOCK_SIZE: usize = 256 << 10;

/// These keep Hive from shifting timestamps to its own zone, and old dates to the Julian calendar.
pub const TIME_KEYS: [(&str, &str); 3] =
    [("writer.time.zone", "UTC"), ("writer.proleptic", "true"), ("writer.zone.conversion.legacy", "false")];

/// The blocks in the bytes of a chunk. They lack the file's marker, which comes after each.
pub struct Layout {
    schema: Arc<str>,
    ends: Vec<usize>,
}

pub struct BlockEncoder {
    writer: DatumWriter,
    snappy: snap::raw::Encoder,
    block: Vec<u8>,
}

impl BlockEncoder {
    pub fn new(writer: DatumWriter) -> Self {
        Self { writer, snappy: snap::raw::Encoder::new(), block: Vec::new() }
    }

    pub fn reserve(&mut self, room: usize) {
        self.block.reserve(room);
    }

    pub fn encode<'a>(&mut self, runs: impl Iterator<Item = &'a [u8]>, chunk: &mut Chunk) -> Result<Layout> {
        let (mut ends, mut count, mut places) = (Vec::new(), 0, Vec::new());
        for mut rows in runs.map(Cursor) {
            while !rows.0.is_empty() {
                self.writer.write(&mut rows, &mut places, &mut self.block).map_err(Error::failed)?;
                count += 1;
                if self.block.len() >= BLOCK_SIZE {
                    ends.push(self.end_block(std::mem::take(&mut count), chunk)?);
                }
            }
        }
        if count > 0 {
            ends.push(self.end_block(count, chunk)?);
        }
        Ok(Layout { schema: self.writer.text.clone(), ends })
    }

    fn end_block(&mut self, count: u64, chunk: &mut Chunk) -> Result<usize> {
        let (packed, mut crc) = (self.snappy.compress_vec(&self.block).map_err(Error::failed)?, Crc::new());
        crc.update(&self.block);
        write_long(count as i64, &mut chunk.bytes);
        write_long(packed.len() as i64 + 4, &mut chunk.bytes);
        chunk.bytes.extend(packed);
        chunk.bytes.extend(crc.sum().to_be_bytes());
        (chunk.rows, chunk.raw_size) = (chunk.rows + count, chunk.raw_size + self.block.len() as u64);
        self.block.clear();
        self.block.shrink_to(4 * BLOCK_SIZE);
        Ok(chunk.bytes.len())
    }
}

pub struct Container {
    schema: Arc<str>,
    sync: [u8; SYNC_LENGTH],
}

impl Container {
    pub fn begin(layout: &Layout, sink: &mut Sink) -> Result<Self> {
        let mut sync = [0; SYNC_LENGTH];
        getrandom::fill(&mut sync).map_err(|error| Error::failed(format!("cannot get a random marker: {error}")))?;
        let own = [("avro.schema", &*layout.schema), ("avro.codec", "snappy"), SPARK_KEY];
        let metadata = [&own[..], &TIME_KEYS].concat();
        sink.write(&write_header(&metadata, &sync))?;
        Ok(Self { schema: layout.schema.clone(), sync })
    }

    pub fn accepts(&self, layout: &Layout) -> bool {
        self.schema == layout.schema
    }

    pub fn append(&self, layout: &Layout, bytes: &[u8], sink: &mut Sink) -> Result<()> {
        let starts = [0].into_iter().chain(layout.ends.iter().copied());
        starts
            .zip(&layout.ends)
            .try_for_each(|(start, end)| sink.write(&bytes[start..*end]).and_then(|()| sink.write(&self.sync)))
    }
}
