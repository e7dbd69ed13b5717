//! A leaf's values and levels as a column chunk: version-1 pages, compressed with Snappy.

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::Dictionary;
use super::hybrid::{Hybrid, bit_width, write_varint};
use super::leaf::{Cut, Kind, Leaf, Run};
use super::{gather, statistics};
use crate::model::Values;

/// How much of a large page is compressed to see whether the rest is worth it.
const SAMPLE: usize = 32 << 10;

type Output = TrackedWrite<Vec<u8>>;

#[derive(Default)]
pub struct PageEncoder {
    dictionary: Dictionary,
    page: Vec<u8>,
    snappy: Snappy,
}

impl PageEncoder {
    pub fn encode(
        &mut self,
        leaf: &Leaf,
        column: &ColumnDescPtr,
        gathered: Option<&mut Values>,
        out: &mut Output,
    ) -> Result<ColumnChunkMetaData> {
        let Self { dictionary, page, snappy } = self;
        let start = out.bytes_written();
        let mut uncompressed = 0;
        let has_dictionary = dictionary.build(leaf.kind, &leaf.values);
        if let Some(values) = gathered {
            gather::from_leaf(leaf, has_dictionary.then_some(dictionary), values);
        }
        let encoding = if has_dictionary { Encoding::PLAIN_DICTIONARY } else { Encoding::PLAIN };
        if has_dictionary {
            let num_values = dictionary.count as u32;
            let header = |buf| Page::DictionaryPage { buf, num_values, encoding, is_sorted: false };
            uncompressed += snappy.write_page(&dictionary.values, header, out)?;
        }

        let data_start = out.bytes_written();
        let (mut from, mut all_slots, mut all_values) = (Cut::default(), 0, 0);
        for to in leaf.cuts.iter().copied().chain([Cut { run: leaf.runs.len(), byte: leaf.values.len() }]) {
            let (runs, plain) = (&leaf.runs[from.run..to.run], &leaf.values[from.byte..to.byte]);
            let slots: u32 = runs.iter().map(|run| run.slots).sum();
            let values: usize =
                runs.iter().filter(|run| run.definition == leaf.defined).map(|run| run.slots as usize).sum();
            page.clear();
            write_levels(runs, |run| run.repetition, column.max_rep_level(), page);
            write_levels(runs, |run| run.definition, column.max_def_level(), page);
            if has_dictionary {
                page.push(dictionary.index_width() as u8);
                let mut indexes = Hybrid::new(dictionary.index_width(), page);
                indexes.extend(&dictionary.indexes[all_values..all_values + values]);
                indexes.finish();
            } else if leaf.kind == Kind::Boolean {
                page.extend(plain.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit)));
            } else {
                page.extend_from_slice(plain);
            }
            let header = |buf| Page::DataPage {
                buf,
                num_values: slots,
                encoding,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::RLE,
                statistics: None,
            };
            uncompressed += snappy.write_page(page, header, out)?;
            (from, all_slots, all_values) = (to, all_slots + slots as usize, all_values + values);
        }

        let metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![encoding, Encoding::RLE])
            .set_num_values(all_slots as i64)
            .set_total_compressed_size((out.bytes_written() - start) as i64)
            .set_total_uncompressed_size(uncompressed as i64)
            .set_dictionary_page_offset(has_dictionary.then_some(start as i64))
            .set_data_page_offset(data_start as i64);
        let distinct = if has_dictionary { &dictionary.values } else { &leaf.values };
        match statistics::of(leaf.kind, distinct, (all_slots - all_values) as u64) {
            Some(statistics) => metadata.set_statistics(statistics).build(),
            None => metadata.build(),
        }
    }
}

fn write_levels(runs: &[Run], level: impl Fn(&Run) -> u16, highest: i16, page: &mut Vec<u8>) {
    if highest == 0 {
        return;
    }
    let start = page.len();
    page.extend_from_slice(&[0; 4]);
    let mut levels = Hybrid::new(bit_width(highest as u32), page);
    runs.iter().for_each(|run| levels.repeat(level(run).into(), run.slots as usize));
    levels.finish();
    let length = (page.len() - start - 4) as u32;
    page[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

struct Snappy {
    encoder: snap::raw::Encoder,
    /// Only ever grows, so that it is not zeroed for each page.
    buffer: Vec<u8>,
}

impl Default for Snappy {
    fn default() -> Self {
        Self { encoder: snap::raw::Encoder::new(), buffer: Vec::new() }
    }
}

impl Snappy {
    /// Returns the size of the page and its header before compression.
    fn write_page(&mut self, content: &[u8], header: impl FnOnce(Bytes) -> Page, out: &mut Output) -> Result<usize> {
        let length = self.compress(content)?;
        // The crate wants to own the bytes; the buffer comes back uncopied once it has dropped them.
        let lent = Bytes::from(std::mem::take(&mut self.buffer));
        let page = CompressedPage::new(header(lent.slice(..length)), content.len());
        let written = SerializedPageWriter::new(out).write_page(page)?;
        self.buffer = lent.into();
        Ok(written.uncompressed_size)
    }

    fn compress(&mut self, content: &[u8]) -> Result<usize> {
        self.buffer.resize(self.buffer.len().max(snap::raw::max_compress_len(content.len())), 0);
        // Snappy is at its slowest on ids and hashes, where it finds many matches too short to save much.
        if content.len() >= 4 * SAMPLE {
            let sample = &content[content.len() / 2..][..SAMPLE];
            if self.encoder.compress(sample, &mut self.buffer)? > SAMPLE / 8 * 7 {
                return Ok(self.store(content));
            }
        }
        Ok(self.encoder.compress(content, &mut self.buffer)?)
    }

    /// Writes Snappy that is all literals.
    fn store(&mut self, content: &[u8]) -> usize {
        const LITERAL_WITH_TWO_BYTE_LENGTH: u8 = 61 << 2;
        let mut length = 0;
        let mut put = |bytes: &[u8]| {
            self.buffer[length..length + bytes.len()].copy_from_slice(bytes);
            length += bytes.len();
        };
        let mut preamble = Vec::new();
        write_varint(content.len(), &mut preamble);
        put(&preamble);
        for literal in content.chunks(1 << 16) {
            let [low, high] = ((literal.len() - 1) as u16).to_le_bytes();
            put(&[LITERAL_WITH_TWO_BYTE_LENGTH, low, high]);
            put(literal);
        }
        length
    }
}
