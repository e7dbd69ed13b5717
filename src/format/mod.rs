//! Packed rows to files, and files back to rows or to what they add up to.
//!
//! Writing takes two steps, so that the heavy one needs no lock: an [`Encoder`] turns rows into a [`Chunk`] that
//! stands alone, and a [`FileWriter`] appends chunks in any order.

mod checksum;
mod gather;
mod gzip;
mod json;
mod lines;
mod packed;
mod parquet;
#[cfg(test)]
pub mod readback;
mod rejects;
#[cfg(test)]
pub mod samples;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;

use self::checksum::Sink;
pub use self::checksum::checksum;
pub use self::gather::from_rows as gather;
pub use self::json::RecordWriter;
pub use self::lines::Lines;
pub use self::parquet::{ParquetRows, columns_of as parquet_columns, count_rows as count_parquet_rows};
pub use self::rejects::{RejectsWriter, read_rejects};
use crate::error::{Cause, Error, Result};
use crate::model::{Column, FileFormat, SourcePartitionId, Values};
use crate::storage::{Download, Upload};

/// Encoded rows: Parquet row groups, or gzip members.
#[derive(Default)]
pub struct Chunk {
    bytes: Vec<u8>,
    rows: u64,
    raw_size: u64,
    /// What a Parquet footer has to say about `bytes`.
    layout: Option<parquet::Layout>,
    /// Of the first columns.
    values: Vec<Values>,
}

/// Keeps its buffers from one chunk to the next.
pub struct Encoder {
    format: FileFormat,
    chunk_size: usize,
    gathered: usize,
    chunk: Chunk,
    json: Option<json::LineEncoder>,
    parquet: Option<parquet::RowGroupEncoder>,
}

impl Encoder {
    /// Given `chunk_size` bytes of rows at a time, it needs about three times that much memory. It sums up the
    /// values of the first `gathered` columns.
    pub fn new(format: FileFormat, chunk_size: usize, gathered: usize) -> Self {
        Self { format, chunk_size, gathered, chunk: Chunk::default(), json: None, parquet: None }
    }

    /// Each of `runs` is whole packed rows, end to end. `columns` must hold every column that they use, and from call
    /// to call may only grow.
    pub fn encode<'a>(&mut self, columns: &Arc<Vec<Column>>, runs: impl Iterator<Item = &'a [u8]>) -> Result<&Chunk> {
        let mut bytes = std::mem::take(&mut self.chunk.bytes);
        bytes.clear();
        bytes.shrink_to(2 * self.chunk_size);
        let mut values = vec![Values::default(); self.gathered.min(columns.len())];
        self.chunk = Chunk { bytes, ..Chunk::default() };
        match self.format {
            FileFormat::Json => {
                let known = self.json.take().filter(|encoder| encoder.columns() == columns.len());
                let encoder = self.json.insert(known.unwrap_or_else(|| json::LineEncoder::new(columns)));
                encoder.encode(runs.inspect(|rows| _ = gather(columns, rows, &mut values)), &mut self.chunk);
                self.chunk.values = values;
            }
            FileFormat::Parquet => {
                let encoder = match self.parquet.take().filter(|encoder| encoder.columns() == columns.len()) {
                    Some(encoder) => encoder,
                    None => parquet::RowGroupEncoder::new(columns, self.chunk_size)?,
                };
                self.chunk.values = values;
                self.parquet.insert(encoder).encode(runs, &mut self.chunk)?;
            }
        }
        Ok(&self.chunk)
    }
}

/// A data file being written. It starts with a chunk, so it is never empty.
pub struct FileWriter {
    sink: Sink,
    footer: Option<parquet::Footer>,
    rows: u64,
    raw_size: u64,
    values: Vec<Values>,
}

/// What a finished file adds up to.
#[derive(Clone, Debug)]
pub struct Written {
    pub size: u64,
    /// XXH3-64 of the whole file.
    pub checksum: u64,
    pub rows: u64,
    /// The length of the JSON lines, or of the Parquet values in their plain encoding.
    pub raw_size: u64,
    /// Of the first columns.
    pub values: Vec<Values>,
}

impl FileWriter {
    pub fn new(upload: Box<dyn Upload>, first: &Chunk) -> Result<Self> {
        let mut sink = Sink::new(upload);
        let footer = first.layout.as_ref().map(|layout| parquet::Footer::begin(layout, &mut sink)).transpose()?;
        let mut writer = Self { sink, footer, rows: 0, raw_size: 0, values: Vec::new() };
        writer.append(first)?;
        Ok(writer)
    }

    /// Whether the chunk is in this file's format. The file has the columns of its widest chunk.
    pub fn accepts(&self, chunk: &Chunk) -> bool {
        self.footer.is_some() == chunk.layout.is_some()
    }

    pub fn append(&mut self, chunk: &Chunk) -> Result<()> {
        if !self.accepts(chunk) {
            return Err(Error::failed("cannot write Parquet and JSON to one file"));
        }
        match self.footer.as_mut().zip(chunk.layout.as_ref()) {
            Some((footer, layout)) => footer.append(layout, &chunk.bytes, &mut self.sink)?,
            None => self.sink.write(&chunk.bytes)?,
        }
        self.rows += chunk.rows;
        self.raw_size += chunk.raw_size;
        self.values.resize_with(self.values.len().max(chunk.values.len()), Values::default);
        self.values.iter_mut().zip(&chunk.values).for_each(|(own, more)| own.merge(more));
        Ok(())
    }

    pub fn size(&self) -> u64 {
        self.sink.size()
    }

    /// The memory that is held until the file is finished.
    pub fn footer_memory(&self) -> usize {
        let sketches: usize = self.values.iter().map(|values| values.distinct.memory()).sum();
        sketches + self.footer.as_ref().map_or(0, parquet::Footer::memory)
    }

    /// Completes the content. The file is durable once the upload is finished, which may take a while.
    pub fn finish(mut self) -> Result<(Written, Box<dyn Upload>)> {
        if let Some(footer) = self.footer {
            footer.write(&mut self.sink)?;
        }
        let (size, checksum) = (self.sink.size(), self.sink.checksum());
        Ok((
            Written { size, checksum, rows: self.rows, raw_size: self.raw_size, values: self.values },
            self.sink.into_upload(),
        ))
    }
}

/// What reading the whole of a file found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inspection {
    /// XXH3-64 of the whole file.
    pub checksum: u64,
    pub rows: u64,
}

/// Reads a data file of `size` bytes, a page or a line at a time, and tells `on_position` the `kafka_partition` and
/// `kafka_offset` of each row that has both. Errors about the content do not name the file.
pub fn inspect(
    format: FileFormat,
    name: &str,
    file: Box<dyn Download>,
    size: u64,
    on_position: &mut dyn FnMut(SourcePartitionId, i64),
) -> Result<Inspection> {
    match format {
        FileFormat::Json => json::inspect(name, file, size, on_position),
        FileFormat::Parquet => parquet::inspect(file, size, on_position),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the file is damaged: {cause}"))
}

/// Storage's own error if that is what stopped a read; anything else is the fault of the content.
fn read_failure(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged(error).caused_by(Cause::CutShort),
        _ => damaged(error),
    })
}
