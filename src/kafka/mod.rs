//! Kafka's client settings, metadata and errors, shared by reading and producing.

mod connection;
#[cfg(test)]
pub mod fixture;
mod native;
#[cfg(test)]
mod tests;
mod topic;

pub use connection::Connection;
pub use native::{Fetcher, Message};
pub use topic::*;
