//! Gets calls answered by a metastore, over any of its transports.

mod address;
mod client;
mod connection;
mod failures;
mod fault;
mod http;
mod probe;
mod sasl;
mod site;
mod socket;
mod uris;

pub use self::client::Client;
pub use self::failures::refusal;
pub use self::site::site_uris;
