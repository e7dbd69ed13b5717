//! The list of catalogs. A new one implements [`Catalog`] in a module of its own, and is added here.

use std::sync::Arc;

use super::interface::{Catalog, CatalogOptions};
use super::metastore;
use crate::error::Result;

type Open = fn(&CatalogOptions) -> Result<Arc<dyn Catalog>>;

/// Each with the schemes of its URIs.
const CATALOGS: [(&[&str], Open); 1] = [(&["thrift", "http", "https"], metastore::open)];

/// The catalog that the URIs name. It connects when it is first used.
pub fn open(options: &CatalogOptions) -> Result<Arc<dyn Catalog>> {
    let scheme = options.uris.first().and_then(|uri| uri.trim().split_once("://")).unwrap_or_default().0;
    match CATALOGS.iter().find(|(schemes, _)| schemes.contains(&scheme)) {
        Some((_, open)) => open(options),
        // It says how to write an address, and shows none of a wrong one's secrets.
        None => metastore::open(options),
    }
}
