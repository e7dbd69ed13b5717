//! Takes over a table that already holds files of others.

use super::{Listing, Table};
use crate::error::Result;
use crate::log::Action;
use crate::model::{HivePartitionName, Location};

impl Table {
    /// One of the data files that the table holds though beekeep has loaded nothing into it.
    pub fn foreign_file(&mut self) -> Result<Option<Location>> {
        if !self.state().is_untouched() {
            return Ok(None);
        }
        let file = self.any_data_file()?;
        // The file may be that of another first load, running beside this one.
        self.refresh()?;
        Ok(file.filter(|_| self.state().is_untouched()))
    }

    /// Notes that the files now in the table belong there, though the log does not know them.
    pub fn inherit(&mut self) -> Result<()> {
        self.record(None, vec![Action::Inherit])
    }

    /// The Hive partitions that have a `KEY=VALUE` folder.
    pub fn partitions_on_storage(&self) -> Result<Vec<HivePartitionName>> {
        let mut folders = vec![self.site.location.clone()];
        for _ in &self.definition()?.partitioning.keys {
            for folder in std::mem::take(&mut folders) {
                let names = Listing::of(self.site.storage.as_ref(), &folder)?.subfolders;
                folders.extend(names.iter().filter(|name| name.contains('=')).map(|name| folder.join(name)));
            }
        }
        Ok(folders.iter().filter_map(|it| it.below(&self.site.location)).map(HivePartitionName::from_escaped).collect())
    }

    fn any_data_file(&mut self) -> Result<Option<Location>> {
        let mut folders = vec![self.site.generations_root(), self.site.location.clone()];
        if let (Some(_), Some(catalog)) = (self.catalog_table()?, &self.site.catalog) {
            let partitions = self.folders(&catalog.partition_names(&self.site.name)?)?.registered;
            folders.extend(partitions.into_values().map(|partition| partition.location));
        }
        self.last_data_file(folders)
    }

    /// A file with content from the last of `folders`, or of the folders below them, that has one.
    pub fn last_data_file(&self, mut folders: Vec<Location>) -> Result<Option<Location>> {
        while let Some(folder) = folders.pop() {
            let listing = Listing::of(self.site.storage.as_ref(), &folder)?;
            if let Some((name, _)) = listing.files.iter().find(|(_, size)| **size > 0) {
                return Ok(Some(folder.join(name)));
            }
            folders.extend(listing.subfolders.iter().map(|name| folder.join(name)));
        }
        Ok(None)
    }
}
