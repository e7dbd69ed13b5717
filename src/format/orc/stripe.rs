//! Sorts packed rows into columns, and encodes those as one stripe.

use std::iter;

use prost::Message;

use super::compression::{BLOCK_SIZE, compress};
use super::footer::StripeLayout;
use super::messages::{DATA, DIRECT, Encoding, LENGTH, PRESENT, SECONDARY, StreamPlace, StripeFooter};
use super::{time, types, write_runs};
use crate::error::{Error, Result};
use crate::format::interface::{Chunk, ChunkEncoder, Columns, Runs};
use crate::model::row::Cursor;
use crate::model::{Column, HiveType};

pub struct StripeEncoder {
    columns: Columns,
}

impl StripeEncoder {
    pub fn new(columns: &Columns) -> Result<Self> {
        types::describe(columns).map(|_| Self { columns: columns.clone() })
    }
}

impl ChunkEncoder for StripeEncoder {
    fn encode(&mut self, runs: Runs, chunk: &mut Chunk) -> Result<()> {
        let (mut gathered, mut rows) = (vec![Gathered::default(); self.columns.len()], 0);
        for mut run in runs.map(Cursor) {
            while !run.0.is_empty() {
                while let Some(index) = run.field() {
                    gathered[index].push(rows, take_value(&mut run, &self.columns[index].hive_type));
                }
                rows += 1;
            }
        }
        chunk.rows = rows as u64;
        chunk.raw_size = gathered.iter().map(|column| column.values.len()).sum::<usize>().max(rows) as u64;
        let value_counts = gathered.iter().map(|column| column.count as u64).collect();
        let mut streams = Streams { bytes: &mut chunk.bytes, places: Vec::new(), column: 0 };
        for (gathered, column) in gathered.into_iter().zip(self.columns.iter()) {
            streams.add_column(column, &gathered, rows)?;
        }
        let encodings = vec![Encoding { kind: DIRECT, dictionary_size: 0 }; 1 + self.columns.len()];
        let footer = StripeFooter { streams: streams.places, encodings, time_zone: "UTC".into() };
        let data_length = chunk.bytes.len() as u64;
        chunk.layout = Box::new(StripeLayout { columns: self.columns.clone(), value_counts, data_length });
        compress(&footer.encode_to_vec(), &mut chunk.bytes)
    }
}

#[inline]
fn take_value<'a>(packed: &mut Cursor<'a>, hive_type: &HiveType) -> &'a [u8] {
    let start = packed.0;
    packed.skip(hive_type);
    &start[..start.len() - packed.0.len()]
}

/// The values of a column, still packed. Nulls take no memory.
#[derive(Clone, Default)]
struct Gathered {
    values: Vec<u8>,
    count: usize,
    /// For each value, a varint of the number of nulls just before it.
    gaps: Vec<u8>,
    next_row: usize,
}

impl Gathered {
    #[inline]
    fn push(&mut self, row: usize, value: &[u8]) {
        write_runs::varint((row - self.next_row) as u128, &mut self.gaps);
        self.values.extend_from_slice(value);
        (self.count, self.next_row) = (self.count + 1, row + 1);
    }

    fn rows_with_values(&self) -> impl Iterator<Item = usize> {
        let (mut gaps, mut next_row) = (&self.gaps[..], 0);
        iter::repeat_n((), self.count).map_while(move |()| {
            next_row += prost::decode_length_delimiter(&mut gaps).ok()? + 1;
            Some(next_row - 1)
        })
    }

    fn values(&self, hive_type: &HiveType) -> impl Iterator<Item = &[u8]> {
        let mut rest = Cursor(&self.values);
        iter::repeat_with(move || take_value(&mut rest, hive_type)).take(self.count)
    }

    fn fixed<const N: usize>(&self) -> impl Iterator<Item = [u8; N]> {
        self.values.as_chunks().0.iter().copied()
    }
}

struct Streams<'a> {
    bytes: &'a mut Vec<u8>,
    places: Vec<StreamPlace>,
    column: u32,
}

impl Streams<'_> {
    fn add(&mut self, kind: u32, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let mut plain = Vec::new();
        write(&mut plain);
        self.add_pieces(kind, [&plain[..]].into_iter())
    }

    /// Joins no more than a block of the pieces at a time, since one column may be nearly all of the stripe.
    fn add_pieces<'a>(&mut self, kind: u32, pieces: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        let (start, mut block) = (self.bytes.len(), Vec::new());
        for piece in pieces.flat_map(|piece| piece.chunks(BLOCK_SIZE)) {
            if block.len() + piece.len() > BLOCK_SIZE {
                compress(&block, self.bytes)?;
                block.clear();
            }
            block.extend_from_slice(piece);
        }
        compress(&block, self.bytes)?;
        self.places.push(StreamPlace { kind, column: self.column, length: (self.bytes.len() - start) as u64 });
        Ok(())
    }

    fn add_column(&mut self, Column { name, hive_type }: &Column, gathered: &Gathered, rows: usize) -> Result<()> {
        use write_runs::{bits, bytes, signed, signed_varint, unsigned};
        self.column += 1;
        if gathered.count < rows {
            self.add(PRESENT, |out| bits(rows, gathered.rows_with_values(), out))?;
        }
        let values = || gathered.values(hive_type);
        match *hive_type {
            HiveType::Boolean => {
                let truths = (0..gathered.count).filter(|&index| gathered.values[index] != 0);
                self.add(DATA, |out| bits(gathered.count, truths, out))
            }
            HiveType::TinyInt => self.add(DATA, |out| bytes(gathered.fixed().map(|[low, _, _, _]| low), out)),
            HiveType::SmallInt | HiveType::Int | HiveType::Date => {
                self.add(DATA, |out| signed(gathered.fixed().map(i32::from_le_bytes).map(i64::from), out))
            }
            HiveType::BigInt => self.add(DATA, |out| signed(gathered.fixed().map(i64::from_le_bytes), out)),
            HiveType::Float | HiveType::Double => self.add_pieces(DATA, [&gathered.values[..]].into_iter()),
            HiveType::Decimal { scale, .. } => {
                let unscaled = gathered.fixed().map(i128::from_le_bytes);
                self.add(DATA, |out| unscaled.for_each(|number| signed_varint(number, out)))?;
                self.add(SECONDARY, |out| signed(iter::repeat_n(scale.into(), gathered.count), out))
            }
            HiveType::Timestamp => {
                if values().any(|value| time::stored_seconds(value).is_none()) {
                    return Err(Error::failed(format!("cannot write the column `{name}`: {}", time::LAST_SECOND)));
                }
                self.add(DATA, |out| signed(values().filter_map(time::stored_seconds), out))?;
                self.add(SECONDARY, |out| unsigned(values().map(time::stored_nanos), out))
            }
            // A char is not padded: readers take the padding off.
            _ => {
                let contents = || values().map(|value| &value[size_of::<u32>()..]);
                self.add_pieces(DATA, contents())?;
                self.add(LENGTH, |out| unsigned(contents().map(|content| content.len() as i64), out))
            }
        }
    }
}
