//! The rows that wait in each Hive partition, and the choice of which leave memory next.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use super::files::PartitionFile;
use super::memory_plan::MemoryPlan;

/// Whole packed rows, end to end.
pub type Block = Vec<u8>;

/// Rows that have been taken out of the buffers.
pub enum Eviction {
    Encode(Arc<PartitionFile>, Vec<Block>),
    /// Each block with the number of its partition.
    Spill(Vec<(usize, Block)>),
}

pub struct Buffer {
    /// Counted from 0, in the order in which the round met the partitions.
    pub number: usize,
    pub file: Arc<PartitionFile>,
    blocks: VecDeque<Block>,
    size: usize,
    /// Whether it has one of the places for open files, which it keeps for the round.
    is_open: bool,
}

impl Buffer {
    /// The oldest blocks, until they have `size` bytes.
    pub fn take(&mut self, size: usize) -> Vec<Block> {
        let (mut taken, rest) = (Vec::new(), self.size.saturating_sub(size));
        while self.size > rest
            && let Some(block) = self.blocks.pop_front()
        {
            self.size -= block.len();
            taken.push(block);
        }
        taken
    }
}

pub struct Buffers {
    plan: MemoryPlan,
    partitions: Vec<Buffer>,
    /// The capacity of all blocks in `partitions`.
    memory: usize,
    open_files: usize,
    /// Emptied blocks. The allocator would give their pages back, only to fault them in again.
    spare: Vec<Block>,
}

impl Buffers {
    pub fn new(plan: MemoryPlan) -> Self {
        Self { plan, partitions: Vec::new(), memory: 0, open_files: 0, spare: Vec::new() }
    }

    /// Returns the number of the new partition.
    pub fn add_partition(&mut self, file: PartitionFile) -> usize {
        let number = self.partitions.len();
        self.partitions.push(Buffer { number, file: file.into(), blocks: VecDeque::new(), size: 0, is_open: false });
        number
    }

    #[inline]
    pub fn push(&mut self, partition: usize, row: &[u8]) {
        let buffer = &mut self.partitions[partition];
        buffer.size += row.len();
        match buffer.blocks.back_mut() {
            Some(block) if block.capacity() - block.len() >= row.len() => block.extend_from_slice(row),
            _ => self.push_in_new_block(partition, row),
        }
    }

    /// Blocks start small and double, so that thousands of partitions with a few rows each take little.
    #[cold]
    fn push_in_new_block(&mut self, partition: usize, row: &[u8]) {
        let buffer = &mut self.partitions[partition];
        let is_large_row = row.len() > self.plan.block / 4;
        let capacity = if is_large_row { row.len() } else { buffer.size.max(256).min(self.plan.block) };
        let mut block = self.spare.pop_if(|_| capacity == self.plan.block).unwrap_or_else(|| {
            let unused = (self.plan.buffers + self.plan.spill).saturating_sub(self.memory + capacity);
            self.spare.truncate(unused / self.plan.block);
            Block::with_capacity(capacity)
        });
        block.extend_from_slice(row);
        self.memory += block.capacity();
        buffer.blocks.push_back(block);
    }

    pub fn recycle(&mut self, blocks: impl IntoIterator<Item = Block>) {
        for mut block in blocks.into_iter().filter(|block| block.capacity() == self.plan.block) {
            block.clear();
            self.spare.push(block);
        }
    }

    /// None once the buffers are within their budget and none has a whole chunk that could be written.
    /// `wanted` bytes of that budget are to be left free.
    pub fn next_eviction(&mut self, may_encode: bool, wanted: usize) -> Option<Eviction> {
        let may_open = self.open_files < self.plan.open_files;
        let can_encode = |buffer: &Buffer, size| may_encode && (buffer.is_open || may_open) && buffer.size >= size;
        if let Some(full) = self.partitions.iter().position(|buffer| can_encode(buffer, self.plan.chunk)) {
            return Some(self.encode(full));
        }
        if self.memory <= self.plan.buffers.saturating_sub(wanted) {
            if wanted > 0 {
                self.spare.clear();
            }
            return None;
        }
        let largest = self.partitions.iter().max_by_key(|buffer| buffer.size)?;
        if can_encode(largest, self.plan.smallest_chunk) {
            return Some(self.encode(largest.number));
        }
        let unfit = |buffer: &&Buffer| buffer.size > 0 && !can_encode(buffer, self.plan.smallest_chunk);
        let unfit = self.partitions.iter().filter(unfit).map(|buffer| (Reverse(buffer.size), buffer.number)).collect();
        Some(self.spill(unfit))
    }

    /// The partition's file, and whether that has one of the places for open files.
    pub fn open(&mut self, partition: usize) -> (Arc<PartitionFile>, bool) {
        let buffer = &mut self.partitions[partition];
        if !buffer.is_open && self.open_files < self.plan.open_files {
            (buffer.is_open, self.open_files) = (true, self.open_files + 1);
        }
        (buffer.file.clone(), buffer.is_open)
    }

    fn encode(&mut self, partition: usize) -> Eviction {
        let ((file, _), buffer) = (self.open(partition), &mut self.partitions[partition]);
        let blocks = buffer.take(self.plan.chunk);
        self.memory -= blocks.iter().map(Block::capacity).sum::<usize>();
        Eviction::Encode(file, blocks)
    }

    fn spill(&mut self, mut candidates: Vec<(Reverse<usize>, usize)>) -> Eviction {
        candidates.sort_unstable();
        let (mut spilled, target) = (Vec::new(), self.memory.saturating_sub(self.plan.spill));
        for (_, partition) in candidates {
            for block in self.partitions[partition].take(self.memory.saturating_sub(target)) {
                self.memory -= block.capacity();
                spilled.push((partition, block));
            }
        }
        Eviction::Spill(spilled)
    }

    /// Takes all partitions, in the order in which to finish them: those with open files first, so that they are
    /// closed before others open, and then the largest, so that the workers end together.
    pub fn drain(&mut self) -> Vec<Buffer> {
        let mut partitions = std::mem::replace(self, Self::new(self.plan)).partitions;
        partitions.sort_by_key(|buffer| Reverse((buffer.is_open, buffer.size)));
        partitions
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::pipeline::rows::FileTarget;
    use crate::pipeline::staging::fixture::TINY;

    proptest! {
        #![proptest_config(crate::testing::seeded(32))]

        #[test]
        fn memory_stays_within_the_plan(partitions in 1..300usize, longest in 1..3000usize, seed: u64) {
            let (mut random, mut buffers) = (fastrand::Rng::with_seed(seed), Buffers::new(TINY));
            for _ in 0..partitions {
                let encoding = Arc::new(crate::model::FileFormat::Json.into());
                let target = FileTarget { partition: Default::default(), period: None, bucket: None, encoding };
                buffers.add_partition(PartitionFile::new(target, 0));
            }
            let mut waiting = 0;
            for _ in 0..2000 {
                let row = vec![0; random.usize(1..=longest)];
                buffers.push(random.usize(..partitions), &row);
                waiting += row.len();
                while let Some(eviction) = buffers.next_eviction(true, 0) {
                    let blocks = match eviction {
                        Eviction::Encode(_, blocks) => {
                            prop_assert!(blocks.iter().map(Vec::len).sum::<usize>() >= TINY.smallest_chunk);
                            blocks
                        }
                        Eviction::Spill(blocks) => blocks.into_iter().map(|(_, block)| block).collect(),
                    };
                    waiting -= blocks.iter().map(Vec::len).sum::<usize>();
                    buffers.recycle(blocks);
                }
                let blocks = || buffers.partitions.iter().flat_map(|buffer| &buffer.blocks);
                let held: usize = blocks().map(Vec::capacity).sum();
                prop_assert_eq!(blocks().map(Vec::len).sum::<usize>(), waiting);
                prop_assert!(held <= TINY.buffers && buffers.open_files <= TINY.open_files);
                prop_assert!(held + buffers.spare.len() * TINY.block <= TINY.buffers + TINY.spill + TINY.chunk);
            }
        }
    }
}
