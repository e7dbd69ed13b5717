//! Which offsets of a topic a table lacks, and which of them this run reads.

mod backlog;
mod plan;
mod portion;
#[cfg(test)]
mod tests;

pub use backlog::Backlog;
pub use plan::{OffsetPlan, Request, as_flag, described, readable, start_flag};
pub use portion::{Portion, cut_at, limited_ends};
