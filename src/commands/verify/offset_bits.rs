//! A set of offsets that arrive in any order, at one bit each.

use std::collections::BTreeMap;

use crate::model::SourcePartitionId;

#[derive(Default)]
pub struct OffsetBits(BTreeMap<(SourcePartitionId, i64), [u64; Self::WORDS]>);

impl OffsetBits {
    const WORDS: usize = 64;
    const PAGE: i64 = 64 * Self::WORDS as i64;

    fn place(offset: i64) -> (i64, usize, u64) {
        let bit = offset.rem_euclid(Self::PAGE) as usize;
        (offset.div_euclid(Self::PAGE), bit / 64, 1 << (bit % 64))
    }

    /// False if it was there already.
    pub fn insert(&mut self, id: SourcePartitionId, offset: i64) -> bool {
        let (page, word, mask) = Self::place(offset);
        let word = &mut self.0.entry((id, page)).or_insert([0; Self::WORDS])[word];
        let is_new = *word & mask == 0;
        *word |= mask;
        is_new
    }

    pub fn contains(&self, id: SourcePartitionId, offset: i64) -> bool {
        let (page, word, mask) = Self::place(offset);
        self.0.get(&(id, page)).is_some_and(|page| page[word] & mask != 0)
    }
}
