//! Hadoop's SequenceFile, version 6: a header, then records or blocks of them, with sync markers between.
//!
//! It has no trailer, so a file cut exactly after a record or a block cannot be told from a whole one.

use std::io::Read;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use crate::hadoop::{Reader, write_length};
use crate::quoting::excerpt;

const MAGIC: &[u8] = b"SEQ";
const VERSION: u8 = 6;
/// Stands in place of a record's length before a sync marker.
const SYNC_ESCAPE: [u8; 4] = [0xff; 4];
/// Hadoop's are random, but any will do in a file that is never split.
const OUR_SYNC: &[u8; 16] = b"beekeep offsets\0";
/// For the whole file.
const MOST_UNPACKED_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    None,
    /// Each value by itself, and no key.
    Record,
    Block,
}

pub struct SequenceFile<'a> {
    pub key_class: String,
    pub value_class: String,
    compression: Compression,
    codec: String,
    sync: [u8; 16],
    body: Reader<'a>,
    unpacked_bytes: usize,
}

/// Looks past the magic, which text could begin with too.
pub fn is_sequence_file(file: &[u8]) -> bool {
    file.strip_prefix(MAGIC).is_some_and(|rest| rest.first().is_none_or(|&version| version <= VERSION))
}

impl<'a> SequenceFile<'a> {
    pub fn open(file: &'a [u8]) -> Result<Self, String> {
        let mut header = Reader::new("the header", file);
        if header.take(MAGIC.len())? != MAGIC {
            return Err("it does not begin as a SequenceFile does".into());
        }
        let [version] = header.array()?;
        if version != VERSION {
            return Err(format!("it is a SequenceFile of version {version}, not {VERSION}"));
        }
        let class = |header: &mut Reader| header.text().map(|name| String::from_utf8_lossy(name).into_owned());
        let (key_class, value_class) = (class(&mut header)?, class(&mut header)?);
        let compression = match (header.flag()?, header.flag()?) {
            (false, false) => Compression::None,
            (true, false) => Compression::Record,
            (true, true) => Compression::Block,
            (false, true) => return Err("the header has compressed blocks but no codec".into()),
        };
        let codec = if compression == Compression::None { String::new() } else { class(&mut header)? };
        for _ in 0..header.length()? {
            let _metadata = (header.text()?, header.text()?);
        }
        let sync = header.array()?;
        let body = Reader::new("the file", header.rest);
        Ok(Self { key_class, value_class, compression, codec, sync, body, unpacked_bytes: 0 })
    }

    /// Visits each key. Values that are compressed one by one are not unpacked, so their codec may be any.
    pub fn keys(self, mut visit: impl FnMut(&[u8]) -> Result<(), String>) -> Result<(), String> {
        self.records(false, |key, _| visit(key))
    }

    pub fn values(self, mut visit: impl FnMut(&[u8]) -> Result<(), String>) -> Result<(), String> {
        self.records(true, |_, value| visit(value))
    }

    fn records(
        mut self,
        needs_values: bool,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<(), String>,
    ) -> Result<(), String> {
        while !self.body.rest.is_empty() {
            let has_sync = self.skip_sync()?;
            if self.compression == Compression::Block {
                if !has_sync {
                    return Err("a block has no sync marker before it".into());
                }
                self.block(&mut visit)?;
                continue;
            }
            // Hadoop adds a marker as it appends a record, so a file that ends with one was cut.
            let (length, key_length) = (self.body.length()?, self.body.length()?);
            let record = self.body.take(length)?;
            let (key, value) = record.split_at_checked(key_length).ok_or("a key is longer than its record")?;
            if needs_values && self.compression == Compression::Record {
                visit(key, &self.unpack(value)?)?;
            } else {
                visit(key, value)?;
            }
        }
        Ok(())
    }

    fn skip_sync(&mut self) -> Result<bool, String> {
        let Some(rest) = self.body.rest.strip_prefix(&SYNC_ESCAPE) else { return Ok(false) };
        self.body.rest = rest;
        if self.body.array()? != self.sync {
            return Err("a sync marker is not that of the header".into());
        }
        Ok(true)
    }

    fn block(&mut self, visit: &mut impl FnMut(&[u8], &[u8]) -> Result<(), String>) -> Result<(), String> {
        let count = self.body.variable_length()?;
        let mut buffer = || self.body.text().and_then(|packed| self.unpack(packed));
        let buffers = [buffer()?, buffer()?, buffer()?, buffer()?];
        let mut readers = buffers.each_ref().map(|buffer| Reader::new("a block", buffer));
        let [key_lengths, keys, value_lengths, values] = &mut readers;
        for _ in 0..count {
            visit(keys.take(key_lengths.variable_length()?)?, values.take(value_lengths.variable_length()?)?)?;
        }
        readers.into_iter().try_for_each(Reader::finish)
    }

    fn unpack(&mut self, packed: &[u8]) -> Result<Vec<u8>, String> {
        let decoder: Box<dyn Read> = match self.codec.strip_prefix("org.apache.hadoop.io.compress.") {
            Some("DefaultCodec" | "DeflateCodec") => Box::new(ZlibDecoder::new(packed)),
            Some("GzipCodec") => Box::new(MultiGzDecoder::new(packed)),
            _ => return Err(format!("its codec `{}` is neither DefaultCodec nor GzipCodec", excerpt(&self.codec))),
        };
        let (room, mut content) = (MOST_UNPACKED_BYTES - self.unpacked_bytes, Vec::new());
        let read = decoder.take(room as u64 + 1).read_to_end(&mut content);
        if read.map_err(|error| format!("its compressed data is damaged: {error}"))? > room {
            return Err(format!("it unpacks to more than {} MiB", MOST_UNPACKED_BYTES >> 20));
        }
        self.unpacked_bytes += content.len();
        Ok(content)
    }
}

/// Begins an uncompressed file. The names must be under 128 bytes, so that a length takes one.
pub fn write_header(key_class: &'static str, value_class: &'static str, out: &mut Vec<u8>) {
    out.extend(MAGIC);
    out.push(VERSION);
    for class in [key_class, value_class] {
        out.push(class.len() as u8);
        out.extend(class.as_bytes());
    }
    // No compression of either kind, and no metadata.
    out.extend([0, 0]);
    write_length(0, out);
    out.extend(OUR_SYNC);
}

pub fn write_record(key: &[u8], value: &[u8], out: &mut Vec<u8>) {
    write_length(key.len() + value.len(), out);
    write_length(key.len(), out);
    out.extend(key);
    out.extend(value);
}
