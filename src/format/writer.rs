//! Appends chunks to a data file, in any order.

use super::checksum::Sink;
use super::{Chunk, Layout, avro, gzip, orc, parquet};
use crate::error::{Error, Result};
use crate::model::Values;
use crate::storage::Upload;

/// A data file being written. It starts with a chunk, which may have no rows.
pub struct FileWriter {
    sink: Sink,
    frame: Frame,
    rows: u64,
    raw_size: u64,
    values: Vec<Values>,
}

/// What a format puts around its chunks.
enum Frame {
    None,
    Parquet(parquet::Footer),
    Avro(avro::Container),
    Orc(orc::Footer),
}

/// What a finished file adds up to.
#[derive(Clone, Debug)]
pub struct Written {
    pub size: u64,
    /// XXH3-64 of the whole file.
    pub checksum: u64,
    pub rows: u64,
    /// The length of its lines or values before compression.
    pub raw_size: u64,
    /// Of the first columns.
    pub values: Vec<Values>,
}

impl FileWriter {
    pub fn new(upload: Box<dyn Upload>, first: &Chunk) -> Result<Self> {
        let mut sink = Sink::new(upload);
        let frame = match &first.layout {
            // Hive 4 fails on a gzip file of no bytes.
            Layout::Lines if first.rows == 0 => sink.write(&gzip::EMPTY_MEMBER).map(|()| Frame::None)?,
            Layout::Lines => Frame::None,
            Layout::Supplied { header } => sink.write(header).map(|()| Frame::None)?,
            Layout::Parquet(layout) => Frame::Parquet(parquet::Footer::begin(layout, &mut sink)?),
            Layout::Avro(layout) => Frame::Avro(avro::Container::begin(layout, &mut sink)?),
            Layout::Orc(layout) => Frame::Orc(orc::Footer::begin(layout, &mut sink)?),
        };
        let mut writer = Self { sink, frame, rows: 0, raw_size: 0, values: Vec::new() };
        writer.append(first)?;
        Ok(writer)
    }

    /// Only Parquet and lines take a chunk with more or fewer columns than the first.
    pub fn accepts(&self, chunk: &Chunk) -> bool {
        match (&self.frame, &chunk.layout) {
            (Frame::None, Layout::Lines | Layout::Supplied { .. }) | (Frame::Parquet(_), Layout::Parquet(_)) => true,
            (Frame::Avro(container), Layout::Avro(layout)) => container.accepts(layout),
            (Frame::Orc(footer), Layout::Orc(layout)) => footer.accepts(layout),
            _ => false,
        }
    }

    pub fn append(&mut self, chunk: &Chunk) -> Result<()> {
        if !self.accepts(chunk) {
            return Err(Error::failed("cannot write two formats or schemas to one file"));
        }
        match (&mut self.frame, &chunk.layout) {
            _ if chunk.rows == 0 => {}
            (Frame::Parquet(footer), Layout::Parquet(layout)) => footer.append(layout, &chunk.bytes, &mut self.sink)?,
            (Frame::Avro(container), Layout::Avro(layout)) => container.append(layout, &chunk.bytes, &mut self.sink)?,
            (Frame::Orc(footer), Layout::Orc(layout)) => footer.append(layout, &chunk.bytes, &mut self.sink)?,
            _ => self.sink.write(&chunk.bytes)?,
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
        match &self.frame {
            Frame::Parquet(footer) => sketches + footer.memory(),
            Frame::Orc(footer) => sketches + footer.memory(),
            Frame::None | Frame::Avro(_) => sketches,
        }
    }

    /// Completes the content. The file is durable once the upload is finished, which may take a while.
    pub fn finish(mut self) -> Result<(Written, Box<dyn Upload>)> {
        match self.frame {
            Frame::Parquet(footer) => footer.write(&mut self.sink)?,
            Frame::Orc(footer) => footer.write(&mut self.sink)?,
            Frame::None | Frame::Avro(_) => {}
        }
        let (size, checksum) = (self.sink.size(), self.sink.checksum());
        Ok((
            Written { size, checksum, rows: self.rows, raw_size: self.raw_size, values: self.values },
            self.sink.into_upload(),
        ))
    }
}
