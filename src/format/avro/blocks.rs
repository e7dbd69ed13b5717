//! The blocks of an Avro data file, one at a time.

use std::io::Read;

use super::encoder::TIME_KEYS;
use crate::avro::{Block, ContainerError, Header};
use crate::error::{Error, ErrorCode, Result};
use crate::format::{Writer, damaged, read_failure};
use crate::model::Totals;

const READ_SIZE: usize = 256 << 10;

pub struct AvroBlocks {
    pub header: Header,
    bytes: Bytes,
}

struct Bytes {
    file: Box<dyn Read + Send>,
    held: Vec<u8>,
    start: usize,
    most: usize,
}

impl AvroBlocks {
    /// A block of more than `most` bytes is an error.
    pub fn open(file: Box<dyn Read + Send>, most: usize) -> Result<Self> {
        let mut bytes = Bytes { file, held: Vec::new(), start: 0, most };
        let header = bytes.next(Header::read)?.ok_or_else(|| damaged("it is empty"))?;
        bytes.start += header.length;
        Ok(Self { header, bytes })
    }

    /// A file that counts time as beekeep's do passes for one of them.
    pub fn writer(&self) -> Writer {
        let metadata = &self.header.metadata;
        match TIME_KEYS.iter().all(|(key, value)| metadata.get(*key).is_some_and(|own| own == value)) {
            true => Writer::Beekeep,
            false => Writer::Other(metadata.get(TIME_KEYS[0].0).cloned()),
        }
    }

    pub fn next_block(&mut self) -> Result<Option<Block>> {
        let most = self.bytes.most;
        let block = self.bytes.next(|bytes| self.header.block(bytes, most))?;
        Ok(block.inspect(|block| self.bytes.start += block.length))
    }

    pub fn count(mut self, size: u64) -> Result<Totals> {
        let mut totals = Totals { files: 1, size, ..Totals::default() };
        while let Some(block) = self.next_block()? {
            (totals.rows, totals.raw_size) =
                (totals.rows + block.count() as u64, totals.raw_size + block.content.len() as u64);
        }
        Ok(totals)
    }
}

impl Bytes {
    fn next<T>(&mut self, read: impl Fn(&[u8]) -> Result<T, ContainerError>) -> Result<Option<T>> {
        loop {
            match read(&self.held[self.start..]) {
                Ok(value) => return Ok(Some(value)),
                Err(ContainerError::Damaged(cause)) => return Err(damaged(cause)),
                Err(ContainerError::Incomplete)
                    if self.held.len() - self.start <= self.most.saturating_add(READ_SIZE) => {}
                Err(_) => {
                    return Err(Error::failed(format!(
                        "it has a block of over {} bytes, past --max-record-size",
                        self.most
                    )));
                }
            }
            self.held.drain(..std::mem::take(&mut self.start));
            let more = self.held.len().max(READ_SIZE) as u64;
            if (&mut self.file).take(more).read_to_end(&mut self.held).map_err(read_failure)? == 0 {
                return if self.held.is_empty() {
                    Ok(None)
                } else {
                    Err(damaged("it ends in a block").with_code(ErrorCode::CutShort))
                };
            }
        }
    }
}
