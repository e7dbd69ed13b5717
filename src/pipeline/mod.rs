//! Threads, flushing and shutdown: hands values from each stage to the next.

pub mod stage;
