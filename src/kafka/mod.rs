//! Kafka's client settings, metadata and errors, shared by reading and producing.

mod connection;
mod errors;
#[cfg(test)]
pub mod fixture;
mod group;
mod native;
mod permissions;
mod refusal;
mod security;
#[cfg(test)]
mod tests;
mod topic;

pub use connection::Connection;
pub use errors::error_for;
pub use group::Membership;
pub use native::{Failure, Fetcher, Message, Outgoing, Outlet};
pub use topic::*;
