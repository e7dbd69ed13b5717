//! A leaf's values and levels as a column chunk of version-1 pages.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::codec::{Codec, Output};
use super::dictionary::Dictionary;
use super::hybrid::{Hybrid, bit_width};
use super::leaf::{Leaf, LeafType, PageEnd, Run};
use super::{gather, statistics};
use crate::model::{ParquetOptions, TimestampStorage};
use crate::statistics::Values;

pub struct PageEncoder {
    dictionary: Dictionary,
    page: Vec<u8>,
    codec: Codec,
    timestamps: TimestampStorage,
}

impl PageEncoder {
    pub fn new(ParquetOptions { compression, timestamps }: ParquetOptions) -> Self {
        Self { dictionary: Dictionary::default(), page: Vec::new(), codec: Codec::new(compression), timestamps }
    }

    pub fn encode(
        &mut self,
        leaf: &Leaf,
        column: &ColumnDescPtr,
        gathered: Option<&mut Values>,
        out: &mut Output,
    ) -> Result<ColumnChunkMetaData> {
        if let (LeafType::Timestamp, Some(unit)) = (leaf.kind, self.timestamps.nanos_a_unit()) {
            gathered.into_iter().for_each(|values| gather::from_leaf(leaf, None, values));
            return self.encode(&leaf.in_units_of(unit), column, None, out);
        }
        let Self { dictionary, page, codec, .. } = self;
        let start = out.bytes_written();
        let mut uncompressed = 0;
        let is_large = leaf.has_large_page() && leaf.kind != LeafType::Boolean;
        let has_dictionary = !is_large && dictionary.build(leaf.kind, &leaf.values);
        if let Some(values) = gathered {
            gather::from_leaf(leaf, has_dictionary.then_some(dictionary), values);
        }
        let encoding = if has_dictionary { Encoding::PLAIN_DICTIONARY } else { Encoding::PLAIN };
        if has_dictionary {
            let num_values = dictionary.count as u32;
            let header = |buf| Page::DictionaryPage { buf, num_values, encoding, is_sorted: false };
            uncompressed += codec.write_page(&dictionary.values, header, out)?;
        }

        let data_start = out.bytes_written();
        let (mut from, mut all_slots, mut all_values) = (PageEnd::default(), 0, 0);
        for to in leaf.cuts.iter().copied().chain([PageEnd { run: leaf.runs.len(), byte: leaf.values.len() }]) {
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
            } else if leaf.kind == LeafType::Boolean {
                page.extend(plain.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | bit)));
            } else if !is_large {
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
            uncompressed += match is_large {
                true => codec.write_large_page([page, plain], header, out)?,
                false => codec.write_page(page, header, out)?,
            };
            (from, all_slots, all_values) = (to, all_slots + slots as usize, all_values + values);
        }

        let metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression(codec.name())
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
