//! The settings that say how Hadoop's services are reached, and as whom.

use std::path::PathBuf;

use super::given::Given;
use super::values::{self, text};
use crate::auth::Identity;
use crate::hadoop::SiteFiles;
use crate::model::Location;

const NO_METASTORE: &str = "none";

/// The URIs, and whether the setting is absent, which leaves the choice to `hive-site.xml`.
pub fn metastore(given: &mut Given) -> (Vec<String>, bool) {
    let stated = given.optional("metastore", text);
    let list = stated.as_deref().filter(|list| !list.eq_ignore_ascii_case(NO_METASTORE)).unwrap_or_default();
    (list.split_terminator(',').map(|uri| uri.trim().into()).collect(), stated.is_none())
}

pub fn identity(given: &mut Given) -> Identity {
    Identity { keytab: given.optional("keytab", file), principal: given.optional("principal", text) }
}

pub fn file(path: &str) -> Result<PathBuf, String> {
    std::path::absolute(text(path)?).map_err(|error| format!("`{path}`: {error}"))
}

/// A place for tables. `hdfs:///PATH` gets this machine's default file system, since the metastore's may be another.
pub fn table_folder(value: &str) -> Result<Location, String> {
    let location = values::location(value)?;
    if location.file_system() != "hdfs://" {
        return Ok(location);
    }
    Ok(SiteFiles::read().map_err(|error| error.message().to_owned())?.qualified(location))
}
