//! Rows as lines of text in gzip members.

use super::members::{EMPTY_MEMBER, Members};
use crate::error::{Error, Result};
use crate::format::interface::{Chunk, ChunkEncoder, Header, Runs};
use crate::model::row::Cursor;

pub trait LineWriter: Send {
    /// Writes no line feed. `places` is scratch space. The error says why Hive would not read the row back.
    fn line<'a>(
        &self,
        row: &mut Cursor<'a>,
        places: &mut Vec<Option<Cursor<'a>>>,
        out: &mut Vec<u8>,
    ) -> Result<(), String>;
}

pub struct LineEncoder<W> {
    writer: W,
    members: Members,
}

impl<W> LineEncoder<W> {
    pub fn new(writer: W) -> Self {
        Self { writer, members: Members::new() }
    }

    fn end_member(&mut self, chunk: &mut Chunk) {
        chunk.raw_size += self.members.text.len() as u64;
        self.members.compress(&mut chunk.bytes);
    }
}

impl<W: LineWriter> ChunkEncoder for LineEncoder<W> {
    fn encode(&mut self, runs: Runs, chunk: &mut Chunk) -> Result<()> {
        let mut places = Vec::new();
        for mut rows in runs.map(Cursor) {
            while !rows.0.is_empty() {
                self.writer.line(&mut rows, &mut places, &mut self.members.text).map_err(Error::failed)?;
                self.members.text.push(b'\n');
                chunk.rows += 1;
                if self.members.is_full() {
                    self.end_member(chunk);
                }
            }
        }
        self.end_member(chunk);
        if chunk.rows == 0 {
            // Hive 4 fails on a gzip file of no bytes.
            chunk.layout = Box::new(Header(EMPTY_MEMBER.into()));
        }
        Ok(())
    }

    fn reserve(&mut self, bytes: usize) {
        self.members.text.reserve(bytes);
    }
}
