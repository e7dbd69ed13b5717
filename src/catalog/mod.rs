//! Where tables and their partitions are registered. `catalogs` lists the kinds of [`Catalog`].

mod catalogs;
mod interface;
mod metastore;
mod values;

pub use self::catalogs::open;
pub use self::interface::{Catalog, CatalogOptions, ReadSchema};
pub use self::metastore::{TYPE_CHECK, site_uris, unregistrable_error};
pub use self::values::*;
