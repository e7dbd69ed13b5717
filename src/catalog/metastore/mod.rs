//! The Hive metastore. `wire` encodes its calls, `rpc` gets them answered, and `mapping` turns its structs into our
//! values. The other modules make the [`Catalog`](super::Catalog)'s operations of those calls.

mod altering;
mod bounds;
mod calls;
mod catalog;
mod columns;
mod inserts;
mod mapping;
mod names;
mod register;
mod rpc;
#[cfg(test)]
mod tests;
mod wire;

pub use self::calls::TYPE_CHECK;
pub use self::catalog::open;
pub use self::names::unregistrable_error;
pub use self::rpc::site_uris;
