//! Decides whether a column chunk gains from a dictionary, and builds it.
//!
//! The decision is for the whole chunk: its pages never change from one encoding to the other.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use super::hybrid::bit_width;
use super::leaf::LeafType;
use crate::model::row::Cursor;

/// Readers keep a dictionary in memory.
const LARGEST: usize = 1 << 20;
/// If next to nothing repeats among this many values, the rest are not tried.
const TRIAL: usize = 2048;

#[derive(Default)]
pub struct Dictionary {
    /// The distinct values, in the plain encoding.
    pub values: Vec<u8>,
    pub count: usize,
    /// One for each value of the chunk.
    pub indexes: Vec<u32>,
}

/// Plain strings or binary values, each with its length before it.
pub fn byte_arrays(plain: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Cursor(plain);
    std::iter::from_fn(move || (!rest.0.is_empty()).then(|| rest.with_length()))
}

impl Dictionary {
    /// Returns whether it pays. If not, the fields mean nothing.
    pub fn build(&mut self, kind: LeafType, plain: &[u8]) -> bool {
        self.values.clear();
        self.indexes.clear();
        let largest = LARGEST.min(plain.len() / 2);
        let complete = match kind {
            LeafType::Boolean => false,
            LeafType::Int32 | LeafType::Float => {
                self.fill(plain.as_chunks().0.iter().map(|bytes| (u32::from_le_bytes(*bytes), &bytes[..])), largest)
            }
            LeafType::Int64 | LeafType::Double => {
                self.fill(plain.as_chunks().0.iter().map(|bytes| (u64::from_le_bytes(*bytes), &bytes[..])), largest)
            }
            LeafType::Timestamp => self.fill(plain.chunks_exact(12).map(|bytes| (bytes, bytes)), largest),
            LeafType::Decimal { width } => {
                self.fill(plain.chunks_exact(width.into()).map(|bytes| (bytes, bytes)), largest)
            }
            LeafType::Text | LeafType::Binary => self.fill(byte_arrays(plain).map(|bytes| (bytes, bytes)), largest),
        };
        // The page of the dictionary has a header too.
        complete && 32 + self.values.len() + self.indexes.len() * self.index_width() / 8 < plain.len() * 2 / 3
    }

    pub fn index_width(&self) -> usize {
        bit_width(self.count.saturating_sub(1) as u32)
    }

    fn fill<'a, K: Hash + Eq>(&mut self, values: impl Iterator<Item = (K, &'a [u8])>, largest: usize) -> bool {
        let mut known = foldhash::HashMap::<K, u32>::default();
        self.count = 0;
        for (key, bytes) in values {
            let index = match known.entry(key) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    let hardly_repeats = self.count >= TRIAL && self.count * 20 > self.indexes.len() * 19;
                    if hardly_repeats || self.values.len() + bytes.len() > largest {
                        return false;
                    }
                    self.values.extend_from_slice(bytes);
                    self.count += 1;
                    *entry.insert(self.count as u32 - 1)
                }
            };
            self.indexes.push(index);
        }
        true
    }
}
