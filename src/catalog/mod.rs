//! Where tables and their partitions are registered. Each kind of catalog is a module that implements [`Catalog`].

mod interface;
mod metastore;
mod values;

pub use self::interface::Catalog;
pub use self::metastore::{TYPE_CHECK, metastore, site_uris, unregistrable_error};
pub use self::values::*;
