//! Threads, flushing and shutdown: hands values from each stage to the next.

pub mod sample;
pub mod sorter;
pub mod stage;
