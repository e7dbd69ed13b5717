//! An ORC file on storage: its footer, and the streams of a stripe.

use std::collections::HashMap;
use std::io::SeekFrom;

use prost::Message;

use super::compression::{Codec, within};
use super::messages::{
    DICTIONARY_DATA, Encoding, FileFooter, FooterCensus, MAGIC, PostScript, SECONDARY, StripeFooter, StripePlace,
};
use crate::error::{Error, Result};
use crate::format::{damaged, read_failure};
use crate::model::Totals;
use crate::storage::Download;

const LARGEST_FOOTER: usize = 16 << 20;
const MOST_STRIPES_AND_TYPES: usize = 500_000;
/// For the dictionaries of a stripe, and a block of each of its streams.
pub const STRIPE_ALLOWANCE: usize = 256 << 20;
/// What the length, the offsets and the number of a word in a dictionary take.
const WORD_BYTES: usize = 20;

pub struct OrcFile {
    file: Box<dyn Download>,
    pub codec: Codec,
    pub footer: FileFooter,
}

impl OrcFile {
    pub fn open(file: Box<dyn Download>, size: u64) -> Result<Self> {
        let mut opened = Self { file, codec: Codec::default(), footer: FileFooter::default() };
        // Hive leaves a file of no bytes for a bucket of no rows.
        if size > 0 {
            opened.read_tail(size)?;
        }
        Ok(opened)
    }

    fn read_tail(&mut self, size: u64) -> Result<()> {
        let not_orc = || damaged("it does not end as ORC does");
        let tail = self.read(size.saturating_sub(256), size.min(256))?;
        let (&length, rest) = tail.split_last().ok_or_else(not_orc)?;
        let start = rest.len().checked_sub(length.into()).ok_or_else(not_orc)?;
        let postscript = PostScript::decode(&rest[start..]).ok().filter(|it| it.magic == MAGIC).ok_or_else(not_orc)?;
        if postscript.version.first().is_some_and(|&major| major > 0) {
            return Err(Error::failed("beekeep reads only versions 0.11 and 0.12 of ORC"));
        }
        self.codec = Codec::of(&postscript)?;
        let start = (size - 1 - u64::from(length)).checked_sub(postscript.footer_length).ok_or_else(not_orc)?;
        let footer = self.read_footer(start, postscript.footer_length)?;
        let census = FooterCensus::decode(&footer[..]).map_err(damaged)?;
        if census.types.is_empty() || census.stripes.len() + census.types.len() > MOST_STRIPES_AND_TYPES {
            return Err(damaged("its footer lists no types, or too many stripes and types"));
        }
        self.footer = FileFooter::decode(&footer[..]).map_err(damaged)?;
        let (mut end, mut rows) = (MAGIC.len() as u64, 0);
        for stripe in &self.footer.stripes {
            let lengths = [stripe.index_length, stripe.data_length, stripe.footer_length];
            let previous_end =
                std::mem::replace(&mut end, lengths.into_iter().fold(stripe.offset, u64::saturating_add));
            if stripe.offset < previous_end || end > start {
                return Err(damaged("its stripes overlap or lie outside it"));
            }
            rows += u128::from(stripe.rows);
        }
        if rows != self.footer.rows.into() || rows > i64::MAX as u128 {
            return Err(damaged("its stripes do not add up to its row count"));
        }
        Ok(())
    }

    /// Fails if decoding it would take too much memory, which `orc-rust` does not ask.
    pub fn read_stripe(&mut self, place: StripePlace) -> Result<Stripe> {
        let end = place.offset + place.index_length + place.data_length;
        let footer = self.read_footer(end, place.footer_length)?;
        let StripeFooter { streams: places, encodings, time_zone } = Message::decode(&footer[..]).map_err(damaged)?;
        let (mut streams, mut offset) = (HashMap::new(), place.offset);
        for stream in places {
            if stream.length > end - offset {
                return Err(damaged("a stream lies outside its stripe"));
            }
            // Later kinds are indexes.
            if stream.kind <= SECONDARY && stream.length > 0 && (stream.column as usize) < self.footer.types.len() {
                streams.insert((stream.column as usize, stream.kind), self.read(offset, stream.length)?);
            }
            offset += stream.length;
        }
        let (mut dictionary_bytes, mut held) = (0, 0);
        for ((_, kind), stream) in &streams {
            let mut largest = 0;
            for size in self.codec.block_sizes(stream) {
                let size = size?;
                largest = largest.max(size);
                dictionary_bytes += if *kind == DICTIONARY_DATA { size } else { 0 };
                within(STRIPE_ALLOWANCE, dictionary_bytes)?;
            }
            held += largest;
        }
        let words: usize = encodings.iter().map(|encoding| encoding.dictionary_size as usize).sum();
        within(STRIPE_ALLOWANCE, held + dictionary_bytes + words * WORD_BYTES)?;
        Ok(Stripe {
            streams,
            codec: self.codec,
            dictionary_bytes,
            encodings,
            time_zone,
            calendar: self.footer.calendar,
        })
    }

    fn read_footer(&mut self, offset: u64, length: u64) -> Result<Vec<u8>> {
        if length > LARGEST_FOOTER as u64 {
            return Err(damaged(format!("a footer has {length} bytes")));
        }
        self.codec.unpack(&self.read(offset, length)?, LARGEST_FOOTER)
    }

    /// The range must lie within the file.
    fn read(&mut self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.file.seek(SeekFrom::Start(offset)).and_then(|_| self.file.read_exact(&mut bytes)).map_err(read_failure)?;
        Ok(bytes)
    }
}

pub struct Stripe {
    /// Still compressed, by column and kind.
    streams: HashMap<(usize, u32), Vec<u8>>,
    pub codec: Codec,
    /// Unpacked.
    pub dictionary_bytes: usize,
    pub encodings: Vec<Encoding>,
    pub time_zone: String,
    pub calendar: u32,
}

impl Stripe {
    /// Writers may leave out a stream that is empty.
    pub fn take(&mut self, column: usize, kind: u32) -> Option<Vec<u8>> {
        self.streams.remove(&(column, kind))
    }
}

/// From the footer alone. That does not say what the streams unpack to, so their stored length is the raw size.
pub fn count_rows(file: Box<dyn Download>, size: u64) -> Result<Totals> {
    let FileFooter { rows, stripes, .. } = OrcFile::open(file, size)?.footer;
    let stored: u64 = stripes.iter().map(|stripe| stripe.data_length).sum();
    Ok(Totals { files: 1, size, rows, raw_size: stored.max(rows) })
}
