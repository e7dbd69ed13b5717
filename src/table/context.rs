//! Where a table is, and the services that reach it.

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Listing;
use crate::ambient::Ambient;
use crate::catalog::{Catalog, CatalogPartition, CatalogTable};
use crate::commit_log::Epoch;
use crate::error::{Error, ErrorCode, Result};
use crate::events::Events;
use crate::model::{Location, Millis, PartitionName, TableName};
use crate::quoting::shell_word;
use crate::storage::{Storage, from_io};

pub const OWN_FOLDER: &str = ".beekeep";
const COPY_BUFFER_BYTES: usize = 1 << 20;

/// Which table format a table has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableType {
    Hive,
}

#[derive(Clone)]
pub struct TableContext {
    pub name: TableName,
    pub location: Location,
    pub table_type: TableType,
    pub storage: Arc<dyn Storage>,
    /// With none, the log is the only catalog.
    pub catalog: Option<Arc<dyn Catalog>>,
    pub ambient: Arc<dyn Ambient>,
    pub events: Events,
    /// The flags that lead a command to this table.
    pub flags: String,
    /// Once set, waits and long copies end with an error.
    pub stop: Arc<AtomicBool>,
    /// The longest that replaced files stay, whatever grace their rewrite gave them.
    pub longest_grace: Option<Duration>,
}

impl TableContext {
    pub fn check_not_stopped(&self) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::unavailable(format!("the work on {} was stopped before its end", self.name))
                .next("run the command again: it goes on from what is committed")
                .with_code(ErrorCode::Stopped));
        }
        Ok(())
    }

    /// A command line about this table, for a message. `arguments` begins with the command's name.
    pub fn command(&self, arguments: &str) -> String {
        format!("`beekeep {arguments} {}`", self.flags)
    }

    /// Like [`Self::command`], with one partition as the value of the last flag in `arguments`.
    pub fn command_on(&self, arguments: &str, name: &PartitionName) -> String {
        self.command(&format!("{arguments} {}", shell_word(&name.as_selection())))
    }

    pub fn never_loaded(&self) -> Error {
        Error::usage(format!("beekeep has loaded no table {} at {}", self.name, self.location))
            .next("check --table, and --metastore or --warehouse; `beekeep load` makes a table")
    }

    pub(super) fn own_folder(&self) -> Location {
        self.location.join(OWN_FOLDER)
    }

    pub(super) fn staging_root(&self) -> Location {
        self.own_folder().join("staging")
    }

    pub(super) fn staging(&self, epoch: Epoch) -> Location {
        self.staging_root().join(&epoch.to_string())
    }

    pub fn rejects_folder(&self) -> Location {
        self.own_folder().join("rejects")
    }

    /// Files that wait to be moved into the table must not be in it already.
    pub fn refuse_inside(&self, folder: &Location) -> Result<()> {
        if folder.lies_in(&self.location) {
            return Err(Error::usage(format!("{folder} lies in the folder of {}", self.name))
                .next("name a folder outside the table"));
        }
        Ok(())
    }

    /// What readers see in the folder.
    pub fn list(&self, folder: &Location) -> Result<Listing> {
        Listing::of(self.storage.as_ref(), folder)
    }

    /// A file with content from the last of `folders`, or of the folders below them, that has one.
    pub fn last_data_file(&self, mut folders: Vec<Location>) -> Result<Option<Location>> {
        while let Some(folder) = folders.pop() {
            let listing = self.list(&folder)?;
            if let Some((name, _)) = listing.files.iter().find(|(_, size)| **size > 0) {
                return Ok(Some(folder.join(name)));
            }
            folders.extend(listing.subfolders.iter().map(|name| folder.join(name)));
        }
        Ok(None)
    }

    /// Gives the size, or None if there is no such file. A failure leaves a part of it at `to`.
    pub(super) fn copy(&self, from: &Location, to: &Location) -> Result<Option<u64>> {
        let Some(download) = self.storage.open(from)? else { return Ok(None) };
        let (mut download, mut upload) =
            (BufReader::with_capacity(COPY_BUFFER_BYTES, download), self.storage.create(to)?);
        let mut size = 0;
        loop {
            self.check_not_stopped()?;
            match io::copy(&mut download.by_ref().take(COPY_BUFFER_BYTES as u64), &mut upload).map_err(from_io)? {
                0 => return upload.finish().map(|()| Some(size)),
                copied => size += copied,
            }
        }
    }

    /// The metastore's table of this name, whether or not it is the one that the log describes.
    pub fn registered_table(&self) -> Result<Option<CatalogTable>> {
        self.catalog.as_ref().map_or(Ok(None), |catalog| catalog.table(&self.name))
    }

    /// Empty where there is no metastore.
    pub fn registered_names(&self) -> Result<Vec<PartitionName>> {
        self.catalog.as_ref().map_or(Ok(Vec::new()), |catalog| catalog.partition_names(&self.name))
    }

    /// Empty where there is no metastore.
    pub fn registered_partitions(&self) -> Result<Vec<CatalogPartition>> {
        let Some(catalog) = &self.catalog else { return Ok(Vec::new()) };
        catalog.partitions(&self.name, &catalog.partition_names(&self.name)?)
    }
}

pub(super) fn as_millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}
