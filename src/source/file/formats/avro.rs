//! Cuts an Avro container file into records. A position is at a block, with a count of its records that are handed out.

use std::sync::Arc;

use super::batching::RecordReader;
use crate::avro::{Block, ContainerError, Header};
use crate::error::{Error, Result};
use crate::model::{Batch, Layout, Record};
use crate::source::file::content::cut_short;
use crate::source::file::skipped::START_BYTES;
use crate::source::file::stream::Stream;
use crate::source::{BATCH_BYTES, ReadOptions, too_long};

pub struct AvroReader {
    header: Header,
    layout: Arc<Layout>,
    /// The block at the start of what the stream carries.
    current: Option<Block>,
}

fn unreadable(uri: &str, fault: ContainerError, limit: usize) -> Error {
    match fault {
        ContainerError::TooLong => too_long(&format!("a block of {uri}"), limit),
        ContainerError::Damaged(cause) => Error::failed(format!("{uri} cannot be read as Avro"))
            .because(cause)
            .next("copy the file again, or check --input"),
        ContainerError::Incomplete => cut_short(uri, "its Avro data"),
    }
}

impl AvroReader {
    pub fn new(uri: &str, start: &[u8], is_whole: bool) -> Result<Self> {
        let header = Header::read(start).map_err(|fault| match fault {
            ContainerError::Incomplete if !is_whole => {
                unreadable(uri, ContainerError::Damaged(format!("its header is over {START_BYTES} bytes")), 0)
            }
            fault => unreadable(uri, fault, START_BYTES),
        })?;
        Ok(Self { layout: Arc::new(Layout::Avro { schema: header.schema_text.clone() }), header, current: None })
    }
}

impl RecordReader for AvroReader {
    fn read(&mut self, stream: &mut Stream, batch: &mut Batch, most: usize, options: &ReadOptions) -> Result<bool> {
        let record_bytes = options.record_bytes;
        batch.layout = Some(self.layout.clone());
        let is_flowing = stream.carry(BATCH_BYTES)?;
        let (mut start, block_bytes) =
            (if stream.offset == 0 { self.header.length } else { 0 }, record_bytes.max(START_BYTES));
        let is_full = |batch: &Batch| batch.records.len() == most || batch.bytes.len() >= BATCH_BYTES;
        let mut has_large_next = false;
        while start < stream.carried.len() && !is_full(batch) && !has_large_next {
            let next = self.current.take().map_or_else(|| self.header.block(&stream.carried[start..], block_bytes), Ok);
            let mut block = match next {
                Ok(block) => block,
                // The records before it are handed out first.
                Err(_) if start > 0 => break,
                Err(ContainerError::Incomplete) if !stream.is_drained() => {
                    let mut carried = std::mem::take(&mut stream.carried);
                    let is_flowing = stream.extend(&mut carried, block_bytes);
                    stream.carried = carried;
                    if is_flowing? { continue } else { return Ok(false) }
                }
                Err(fault) => return Err(unreadable(&stream.uri, fault, block_bytes)),
            };
            while (stream.unfinished as usize) < block.count() && !is_full(batch) {
                let mut value = block.record(stream.unfinished as usize);
                // A writer ends its block after a large record, which then needs no copy.
                if value.len() > BATCH_BYTES && stream.unfinished as usize + 1 == block.count() {
                    if !batch.records.is_empty() {
                        has_large_next = true;
                        break;
                    }
                    batch.bytes = std::mem::take(&mut block.content);
                } else {
                    value = batch.keep(&block.content[value]);
                }
                (stream.unfinished, stream.count) = (stream.unfinished + 1, stream.count + 1);
                if value.len() > record_bytes {
                    return Err(too_long(&format!("record {} of {}", stream.count, stream.uri), record_bytes));
                }
                batch.records.push(Record { value, source_partition: 0, offset: stream.count as i64, timestamp: None });
            }
            if (stream.unfinished as usize) < block.count() {
                self.current = Some(block);
            } else {
                (start, stream.unfinished) = (start + block.length, 0);
            }
        }
        let mut carried = std::mem::take(&mut stream.carried);
        stream.pass(carried.drain(..start).as_slice());
        // A large block's buffer is given back.
        stream.carried = if start > 2 * BATCH_BYTES { carried.as_slice().into() } else { carried };
        Ok(is_flowing || !batch.records.is_empty())
    }
}
