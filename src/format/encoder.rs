//! The heavy step of writing, which needs no lock: rows become a chunk that stands alone.

use std::sync::Arc;

use super::avro::{BlockEncoder, DatumWriter};
use super::delimited::Delimited;
use super::gzip::Members;
use super::supplied::SuppliedWriter;
use super::{Chunk, Layout, gather, orc, parquet};
use crate::error::{Error, Result};
use crate::model::row::Cursor;
use crate::model::spelling::JsonShape;
use crate::model::{Column, Encoding, FileFormat, Values};

/// Keeps its buffers from one chunk to the next.
pub struct Encoder {
    chunk_size: usize,
    gathered: usize,
    chunk: Chunk,
    last: Option<(Encoding, Arc<Vec<Column>>, Method)>,
}

enum Method {
    Lines(Box<Line>, Members),
    Parquet(Box<parquet::RowGroupEncoder>),
    Avro(Box<BlockEncoder>),
    Orc(Box<orc::StripeEncoder>),
    Supplied(SuppliedWriter),
}

enum Line {
    Json(JsonShape),
    Delimited(Box<Delimited>),
}

impl Encoder {
    /// Given `chunk_size` bytes of rows at a time, it needs about three times that much memory. It sums up the
    /// values of the first `gathered` columns.
    pub fn new(chunk_size: usize, gathered: usize) -> Self {
        Self { chunk_size, gathered, chunk: Chunk::default(), last: None }
    }

    /// For one row of this [`super::Footprint`]. Room is made at once, since a buffer that doubles leaves copies behind.
    pub fn for_large_row(
        encoding: &Encoding,
        columns: &Arc<Vec<Column>>,
        footprint: usize,
        gathered: usize,
    ) -> Result<Self> {
        let (room, mut method) = (footprint + footprint / 4, Method::new(encoding, columns, footprint)?);
        match &mut method {
            Method::Lines(_, members) => members.text.reserve(room),
            Method::Avro(encoder) => encoder.reserve(room),
            _ => {}
        }
        let chunk = Chunk { bytes: Vec::with_capacity(room), ..Chunk::default() };
        Ok(Self { chunk_size: footprint, gathered, chunk, last: Some((encoding.clone(), columns.clone(), method)) })
    }

    /// Each of `runs` is whole packed rows, end to end, which have passed the format's [`super::RowCheck`].
    pub fn encode<'a>(
        &mut self,
        encoding: &Encoding,
        columns: &Arc<Vec<Column>>,
        runs: impl Iterator<Item = &'a [u8]>,
    ) -> Result<&Chunk> {
        let known = self.last.take().filter(|(same, own, _)| same == encoding && Arc::ptr_eq(own, columns));
        let new =
            || Ok::<_, Error>((encoding.clone(), columns.clone(), Method::new(encoding, columns, self.chunk_size)?));
        let (.., method) = self.last.insert(known.map_or_else(new, Ok)?);
        let mut bytes = std::mem::take(&mut self.chunk.bytes);
        bytes.clear();
        bytes.shrink_to(2 * self.chunk_size);
        let (chunk, mut values) = (&mut self.chunk, vec![Values::default(); self.gathered.min(columns.len())]);
        *chunk = Chunk { bytes, ..Chunk::default() };
        let mut gathering = |rows: &&[u8]| _ = gather(columns, rows, &mut values);
        chunk.layout = match method {
            Method::Parquet(encoder) => Layout::Parquet(encoder.encode(runs, &mut values, chunk)?),
            Method::Avro(encoder) => Layout::Avro(encoder.encode(runs.inspect(&mut gathering), chunk)?),
            Method::Orc(encoder) => {
                let stripe = encoder.encode(runs.inspect(&mut gathering), &mut chunk.bytes)?;
                (chunk.rows, chunk.raw_size) = (stripe.rows, stripe.raw_size);
                Layout::Orc(stripe)
            }
            Method::Supplied(writer) => writer.encode(runs.inspect(&mut gathering), chunk)?,
            Method::Lines(line, members) => {
                line.encode(runs.inspect(&mut gathering), members, chunk).map(|()| Layout::Lines)?
            }
        };
        chunk.values = values;
        Ok(chunk)
    }
}

impl Method {
    fn new(encoding: &Encoding, columns: &Arc<Vec<Column>>, chunk_size: usize) -> Result<Self> {
        let lines = |line: Line| Self::Lines(line.into(), Members::new());
        Ok(match encoding.format {
            FileFormat::Parquet => {
                Self::Parquet(parquet::RowGroupEncoder::new(columns, encoding.parquet, chunk_size)?.into())
            }
            FileFormat::Orc => Self::Orc(orc::StripeEncoder::new(columns)?.into()),
            FileFormat::Avro => Self::Avro(
                BlockEncoder::new(DatumWriter::new(columns, &encoding.dialect).map_err(Error::failed)?).into(),
            ),
            FileFormat::Program => Self::Supplied(SuppliedWriter::new(encoding, columns).map_err(Error::failed)?),
            FileFormat::Json => lines(Line::Json(JsonShape::of_row(columns, false))),
            FileFormat::Text => lines(Line::Delimited(
                Delimited::new(columns, encoding.dialect.delimiters()).map_err(Error::failed)?.into(),
            )),
        })
    }
}

impl Line {
    fn encode<'a>(&self, runs: impl Iterator<Item = &'a [u8]>, members: &mut Members, chunk: &mut Chunk) -> Result<()> {
        let (mut places, mut rows_written) = (Vec::new(), 0);
        let mut end_member = |members: &mut Members| {
            chunk.raw_size += members.text.len() as u64;
            members.compress(&mut chunk.bytes);
        };
        for mut rows in runs.map(Cursor) {
            while !rows.0.is_empty() {
                match self {
                    Self::Json(shape) => shape.write(&mut rows, &mut members.text),
                    Self::Delimited(writer) => {
                        writer.write(&mut rows, &mut places, &mut members.text).map_err(Error::failed)?
                    }
                }
                members.text.push(b'\n');
                rows_written += 1;
                if members.is_full() {
                    end_member(members);
                }
            }
        }
        end_member(members);
        chunk.rows = rows_written;
        Ok(())
    }
}
