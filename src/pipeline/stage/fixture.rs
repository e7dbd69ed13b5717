//! What the tests of rounds share.

use super::StageOptions;
use super::plan::Plan;
use crate::memory::MemoryBudget;
use crate::model::{Limits, OnMissingTime};

/// A few hundred rows fill it.
pub const TINY: Plan = Plan {
    threads: 3,
    buffers: 24 << 10,
    block: 1 << 10,
    chunk: 8 << 10,
    smallest_chunk: 4 << 10,
    spill: 8 << 10,
    footers: 1 << 20,
    open_files: 3,
};

pub fn options() -> StageOptions {
    StageOptions {
        memory: MemoryBudget::new(0),
        threads: 2,
        limits: Limits::default(),
        on_missing_time: OnMissingTime::Epoch,
        evolve: true,
        file_size: 256 << 20,
        flush_interval: None,
    }
}
