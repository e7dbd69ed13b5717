//! Which table is meant, and where tables are.

use std::path::PathBuf;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::model::{Location, TableName};
use crate::quoting::shell_word;

#[derive(Clone, Default)]
pub struct TableOptions {
    pub name: Option<TableName>,
    pub is_named_after_topic: bool,
    /// The folder of a new table.
    pub location: Option<Location>,
    pub warehouse: Option<Location>,
    pub metastore: Vec<String>,
    /// Whether `metastore` is left to `hive-site.xml`.
    pub takes_site_metastore: bool,
    pub metastore_ca: Option<PathBuf>,
    /// The `--grace` of the command line, which also cuts short the graces of earlier rewrites.
    pub longest_grace: Option<Duration>,
    /// The flags with which another command reaches the same servers, as a shell takes them.
    pub access_flags: Vec<String>,
}

impl TableOptions {
    pub fn name(&self) -> Result<TableName> {
        self.name.clone().ok_or_else(|| {
            Error::usage("no table is named, and there is no one topic or file to name it after")
                .next("add --table NAME")
        })
    }

    /// Whether any setting says which table is meant, or where tables are.
    pub fn is_mentioned(&self) -> bool {
        !self.is_named_after_topic || !self.metastore.is_empty() || self.warehouse.is_some() || self.location.is_some()
    }

    /// The flags that lead another command to `table`.
    pub fn flags(&self, table: &TableName) -> String {
        let location = self.location.as_ref().filter(|_| self.metastore.is_empty());
        let location = location.map(|folder| format!("--location {}", shell_word(&folder.to_string())));
        [vec![format!("--table {table}")], self.access_flags.clone(), Vec::from_iter(location)].concat().join(" ")
    }
}
