//! The heavy step of writing, which needs no lock: rows become a chunk that stands alone.

use std::sync::Arc;

use super::interface::{Chunk, ChunkEncoder, Columns};
use super::{gather, list};
use crate::error::Result;
use crate::model::Encoding;
use crate::statistics::Values;

/// Keeps its buffers from one chunk to the next.
pub struct Encoder {
    chunk_size: usize,
    gathered: usize,
    chunk: Chunk,
    last: Option<(Encoding, Columns, Box<dyn ChunkEncoder>)>,
}

impl Encoder {
    /// Given `chunk_size` bytes of rows at a time, it needs about three times that much memory. It sums up the
    /// values of the first `gathered` columns.
    pub fn new(chunk_size: usize, gathered: usize) -> Self {
        Self { chunk_size, gathered, chunk: Chunk::new(Vec::new()), last: None }
    }

    /// For one row of this [`super::Footprint`].
    pub fn for_large_row(encoding: &Encoding, columns: &Columns, footprint: usize, gathered: usize) -> Result<Self> {
        let room = footprint + footprint / 4;
        let mut encoder = list::of(encoding.format).encoder(encoding, columns, footprint)?;
        encoder.reserve(room);
        let last = Some((encoding.clone(), columns.clone(), encoder));
        Ok(Self { chunk_size: footprint, gathered, chunk: Chunk::new(Vec::with_capacity(room)), last })
    }

    /// Each of `runs` is whole packed rows, end to end, which have passed the format's [`super::RowCheck`].
    pub fn encode<'a>(
        &mut self,
        encoding: &Encoding,
        columns: &Columns,
        mut runs: impl Iterator<Item = &'a [u8]>,
    ) -> Result<&Chunk> {
        let known = self.last.take().filter(|(same, own, _)| same == encoding && Arc::ptr_eq(own, columns));
        let new = || {
            let encoder = list::of(encoding.format).encoder(encoding, columns, self.chunk_size);
            encoder.map(|encoder| (encoding.clone(), columns.clone(), encoder))
        };
        let (.., encoder) = self.last.insert(known.map_or_else(new, Ok)?);
        let mut bytes = std::mem::take(&mut self.chunk.bytes);
        bytes.clear();
        bytes.shrink_to(2 * self.chunk_size);
        let (chunk, mut values) = (&mut self.chunk, vec![Values::default(); self.gathered.min(columns.len())]);
        *chunk = Chunk::new(bytes);
        if encoder.gathers() {
            chunk.values = values;
            encoder.encode(&mut runs, chunk)?;
        } else {
            encoder.encode(&mut runs.inspect(|rows| _ = gather(columns, rows, &mut values)), chunk)?;
            chunk.values = values;
        }
        Ok(chunk)
    }
}
