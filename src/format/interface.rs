//! What a file format implements.

use std::any::Any;
use std::sync::Arc;

use super::arrow::FileRows;
use super::checksum::Sink;
use super::footprint::RowForm;
use super::hive_requirement::HiveRequirement;
use super::row_checks::{RowCheck, TimeUnit};
use crate::error::{Error, Result};
use crate::model::{Column, Encoding};
use crate::statistics::Values;
use crate::storage::Download;

pub trait Format {
    /// It will be given about `chunk_size` bytes of rows at a time.
    fn encoder(&self, encoding: &Encoding, columns: &Columns, chunk_size: usize) -> Result<Box<dyn ChunkEncoder>>;

    fn row_form(&self) -> RowForm;

    /// The error is the reason why no row could be written.
    fn check_columns(&self, _: &Encoding, _: &[Column]) -> Result<(), String> {
        Ok(())
    }

    /// None if every row can be carried. Rows that were JSON have no NaN or infinity.
    fn row_check(&self, encoding: &Encoding, columns: &[Column], were_json: bool) -> Result<Option<RowCheck>, String>;

    /// None if every time is kept whole.
    fn time_unit(&self, _: &Encoding) -> Option<TimeUnit> {
        None
    }

    /// The latest that the file uses, as far as a table with the columns reads it.
    fn hive_requirement(&self, _: Box<dyn Download>, _size: u64, _: &[Column]) -> Result<Option<HiveRequirement>> {
        Ok(None)
    }

    /// Reads a file in a table's columns, or with none in its own. Avro, JSON and text are left to the decoder.
    fn rows(&self, _: Box<dyn Download>, _size: u64, _: Option<&[Column]>) -> Result<FileRows> {
        Err(Error::failed("it is in a program's own format, which beekeep cannot read"))
    }
}

pub type Columns = Arc<Vec<Column>>;

/// Each is whole packed rows, end to end, which have passed the format's [`RowCheck`].
pub type Runs<'a, 'row> = &'a mut dyn Iterator<Item = &'row [u8]>;

pub trait ChunkEncoder: Send {
    /// Fills a chunk that has no rows.
    fn encode(&mut self, runs: Runs, chunk: &mut Chunk) -> Result<()>;

    /// Makes room for one large row at once, since a buffer that doubles leaves copies behind.
    fn reserve(&mut self, _bytes: usize) {}

    /// Whether it sums up the chunk's `values` itself, which is quicker once they lie in columns.
    fn gathers(&self) -> bool {
        false
    }
}

/// Encoded rows: row groups, stripes, blocks or gzip members.
pub struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) rows: u64,
    pub(super) raw_size: u64,
    pub(super) layout: Box<dyn Layout>,
    /// Of the first columns.
    pub(super) values: Vec<Values>,
}

impl Chunk {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, rows: 0, raw_size: 0, layout: Box::new(Header::default()), values: Vec::new() }
    }

    pub(super) fn layout<L: Layout>(&self) -> Result<&L> {
        (&*self.layout as &dyn Any).downcast_ref().ok_or_else(misfit)
    }
}

pub fn misfit() -> Error {
    Error::failed("cannot write two formats or schemas to one file")
}

/// What a file's header or footer has to say about the bytes of a chunk.
pub trait Layout: Any + Send + Sync {
    /// Starts a file that will have this chunk first.
    fn begin(&self, sink: &mut Sink) -> Result<Box<dyn Frame>>;
}

/// What a format puts around the chunks of one file.
pub trait Frame: Send {
    fn accepts(&self, chunk: &Chunk) -> bool;

    /// The chunk is accepted, and has rows.
    fn append(&mut self, chunk: &Chunk, sink: &mut Sink) -> Result<()> {
        sink.write(&chunk.bytes)
    }

    /// What it holds until the file is finished.
    fn memory(&self) -> usize {
        0
    }

    fn finish(self: Box<Self>, _: &mut Sink) -> Result<()> {
        Ok(())
    }
}

/// For a file that is these bytes and then its chunks, end to end.
#[derive(Default)]
pub struct Header(pub Vec<u8>);

impl Layout for Header {
    fn begin(&self, sink: &mut Sink) -> Result<Box<dyn Frame>> {
        sink.write(&self.0)?;
        Ok(Box::new(Self::default()))
    }
}

impl Frame for Header {
    fn accepts(&self, chunk: &Chunk) -> bool {
        chunk.layout::<Self>().is_ok()
    }
}
