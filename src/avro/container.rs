//! The header and blocks of a container file.

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;

use flate2::Crc;

use super::binary::{DatumError, Reader, write_bytes, write_long};
use super::schema::Schema;
use crate::quoting::excerpt;

pub const MAGIC: &[u8] = b"Obj\x01";
pub const SYNC_LENGTH: usize = 16;
const CODECS: [&str; 6] = ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"];
/// What xz's strongest setting needs.
const XZ_MEMORY_KIB: u32 = 66 << 10;

/// Why the start of some bytes is not a header or a block.
#[derive(Debug, PartialEq)]
pub enum ContainerError {
    /// More bytes may make it one.
    Incomplete,
    TooLong,
    Damaged(String),
}

impl From<DatumError> for ContainerError {
    fn from(flaw: DatumError) -> Self {
        if flaw == DatumError::CutShort { Self::Incomplete } else { Self::Damaged(flaw.to_string()) }
    }
}

pub struct Header {
    pub schema: Schema,
    pub schema_text: String,
    pub length: usize,
    pub codec: String,
    /// All but the schema and the codec.
    pub metadata: HashMap<String, String>,
    sync: Vec<u8>,
}

#[derive(Default)]
pub struct Block {
    /// How many bytes of the file it takes.
    pub length: usize,
    pub content: Vec<u8>,
    /// Where in `content` each record ends.
    ends: Vec<u32>,
}

impl Header {
    pub fn read(bytes: &[u8]) -> Result<Self, ContainerError> {
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(ContainerError::Damaged("it does not begin as an Avro container file does".into()));
        }
        let (mut reader, mut schema, mut codec) = (Reader::new(bytes), &[][..], &b"null"[..]);
        let (text, mut metadata) = (|bytes| String::from_utf8_lossy(bytes).into_owned(), HashMap::new());
        reader.take(MAGIC.len())?;
        reader.items(|reader| {
            match (reader.bytes()?, reader.bytes()?) {
                (b"avro.schema", value) => schema = value,
                (b"avro.codec", value) => codec = value,
                (key, value) => _ = metadata.insert(text(key), text(value)),
            }
            Ok(())
        })?;
        let (sync, codec) = (reader.take(SYNC_LENGTH)?.to_vec(), text(codec));
        if !CODECS.contains(&&*codec) {
            return Err(ContainerError::Damaged(format!(
                "its codec `{}` is none of {}",
                excerpt(&codec),
                CODECS.join(", ")
            )));
        }
        Ok(Self {
            schema: Schema::parse(schema, [])
                .map_err(|reason| ContainerError::Damaged(format!("in its schema, {reason}")))?,
            schema_text: text(schema),
            length: bytes.len() - reader.rest.len(),
            codec,
            metadata,
            sync,
        })
    }

    /// Reads the block at the start of `bytes`, unless it unpacks to more than `most` of them.
    pub fn block(&self, bytes: &[u8], most: usize) -> Result<Block, ContainerError> {
        let (mut reader, most) = (Reader::new(bytes), most.min(u32::MAX as usize));
        let (count, size) = (reader.length()?, reader.length()?);
        if size > most {
            return Err(ContainerError::TooLong);
        }
        let packed = reader.take(size)?;
        if reader.take(SYNC_LENGTH)? != self.sync {
            return Err(ContainerError::Damaged("a block does not end with the file's marker".into()));
        }
        let content = self.unpacked(packed, most)?;
        let (mut records, mut ends) = (Reader::new(&content), Vec::new());
        let in_record = |flaw: DatumError| ContainerError::Damaged(format!("in a record, {flaw}"));
        records.count_values(count).map_err(in_record)?;
        for _ in 0..count {
            records.skip(&self.schema, self.schema.root, 0).map_err(in_record)?;
            ends.push((content.len() - records.rest.len()) as u32);
        }
        if !records.rest.is_empty() {
            return Err(ContainerError::Damaged("a block has more bytes than its records".into()));
        }
        Ok(Block { length: bytes.len() - reader.rest.len(), content, ends })
    }

    fn unpacked(&self, packed: &[u8], most: usize) -> Result<Vec<u8>, ContainerError> {
        let damaged =
            |cause: &dyn std::fmt::Display| ContainerError::Damaged(format!("a block is not {}: {cause}", self.codec));
        let stream: Box<dyn Read> = match &*self.codec {
            "deflate" => Box::new(flate2::bufread::DeflateDecoder::new(packed)),
            "zstandard" => Box::new(zstd::Decoder::with_buffer(packed).map_err(|error| damaged(&error))?),
            "bzip2" => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            "xz" => Box::new(lzma_rust2::XzReader::new_mem_limit(packed, true, XZ_MEMORY_KIB)),
            "snappy" => {
                let (packed, checksum) = packed.split_last_chunk().ok_or_else(|| damaged(&"it has no checksum"))?;
                if snap::raw::decompress_len(packed).is_ok_and(|length| length > most) {
                    return Err(ContainerError::TooLong);
                }
                let content = snap::raw::Decoder::new().decompress_vec(packed).map_err(|error| damaged(&error))?;
                let mut crc = Crc::new();
                crc.update(&content);
                return if crc.sum() == u32::from_be_bytes(*checksum) {
                    Ok(content)
                } else {
                    Err(damaged(&"its checksum is wrong"))
                };
            }
            _ => return Ok(packed.to_vec()),
        };
        let mut content = Vec::new();
        stream.take(most as u64 + 1).read_to_end(&mut content).map_err(|error| damaged(&error))?;
        if content.len() > most { Err(ContainerError::TooLong) } else { Ok(content) }
    }
}

impl Block {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Where in `content` the record at `index` is.
    pub fn record(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..self.ends[index] as usize
    }
}

pub fn write_header(metadata: &[(&str, &str)], sync: &[u8; SYNC_LENGTH]) -> Vec<u8> {
    let mut header = MAGIC.to_vec();
    write_long(metadata.len() as i64, &mut header);
    metadata.iter().flat_map(|(key, value)| [key, value]).for_each(|text| write_bytes(text.as_bytes(), &mut header));
    write_long(0, &mut header);
    header.extend(sync);
    header
}
