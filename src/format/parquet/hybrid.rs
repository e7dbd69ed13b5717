//! Parquet's mix of run lengths and bit packing, for levels and dictionary indexes.

use prost::encoding::encode_varint;

/// A shorter run costs less among packed values than with a header of its own.
const SHORTEST_RUN: usize = 16;
/// The most values whose header fits one byte.
const LONGEST_PACKING: usize = 63 * 8;

pub struct Hybrid<'a> {
    out: &'a mut Vec<u8>,
    width: usize,
    /// Values that will be packed, which come before the current run.
    loose: Vec<u32>,
    value: u32,
    repeats: usize,
}

pub fn bit_width(largest: u32) -> usize {
    largest.max(1).ilog2() as usize + 1
}

impl<'a> Hybrid<'a> {
    pub fn new(width: usize, out: &'a mut Vec<u8>) -> Self {
        Self { out, width, loose: Vec::new(), value: 0, repeats: 0 }
    }

    #[inline]
    pub fn repeat(&mut self, value: u32, repeats: usize) {
        if value != self.value {
            self.end_run();
            self.value = value;
        }
        self.repeats += repeats;
    }

    /// Looks for runs only in whole groups of eight, which spares a branch for each value.
    pub fn extend(&mut self, values: &[u32]) {
        let (groups, rest) = values.as_chunks::<8>();
        for group in groups {
            if *group == [group[0]; 8] {
                self.repeat(group[0], 8);
            } else {
                self.end_run();
                self.loose.extend_from_slice(group);
            }
        }
        rest.iter().for_each(|&value| self.repeat(value, 1));
    }

    pub fn finish(mut self) {
        self.end_run();
        self.loose.resize(self.loose.len().next_multiple_of(8), 0);
        self.pack(self.loose.len());
    }

    fn end_run(&mut self) {
        let repeats = std::mem::take(&mut self.repeats);
        // Only the last group of all may be padded, so the run first fills up the group before it.
        let filling = self.loose.len().next_multiple_of(8) - self.loose.len();
        if repeats < filling + SHORTEST_RUN {
            self.loose.resize(self.loose.len() + repeats, self.value);
            if self.loose.len() >= LONGEST_PACKING {
                self.pack(self.loose.len() / LONGEST_PACKING * LONGEST_PACKING);
            }
        } else {
            self.loose.resize(self.loose.len() + filling, self.value);
            self.pack(self.loose.len());
            encode_varint(((repeats - filling) as u64) << 1, self.out);
            self.out.extend_from_slice(&self.value.to_le_bytes()[..self.width.div_ceil(8)]);
        }
    }

    /// Writes the first `count` loose values, which are whole groups of eight.
    fn pack(&mut self, count: usize) {
        for values in self.loose[..count].chunks(LONGEST_PACKING) {
            encode_varint((values.len() as u64 / 8) << 1 | 1, self.out);
            let (mut bits, mut filled) = (0u64, 0);
            for &value in values {
                bits |= u64::from(value) << filled;
                filled += self.width;
                if filled >= 32 {
                    self.out.extend_from_slice(&(bits as u32).to_le_bytes());
                    bits >>= 32;
                    filled -= 32;
                }
            }
            self.out.extend_from_slice(&bits.to_le_bytes()[..filled / 8]);
        }
        self.loose.drain(..count);
    }
}
