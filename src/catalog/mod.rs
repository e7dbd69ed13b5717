//! Where tables and their partitions are registered. `list` has the kinds of [`Catalog`].

mod interface;
mod list;
mod metastore;
mod values;

pub use self::interface::{Catalog, CatalogOptions, ReadSchema};
pub use self::list::open;
pub use self::metastore::{TYPE_CHECK, site_uris, unregistrable_error};
pub use self::values::*;
