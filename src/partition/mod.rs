//! Decides which Hive partition a row belongs to, and which event times a Hive partition holds.

mod keys;
mod named;
mod partitioner;
mod period;
#[cfg(test)]
mod tests;

pub use keys::parse_keys;
pub use named::period_named;
pub use partitioner::Partitioner;
pub use period::period_at;
