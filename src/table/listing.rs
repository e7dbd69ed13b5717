//! What readers see in a folder.

use std::collections::BTreeMap;

use crate::catalog::Statistics;
use crate::commit_log::{DataFile, PartitionState, Tally};
use crate::error::Result;
use crate::model::{Location, Millis, Totals};
use crate::storage::{FileInfo, Storage};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub exists: bool,
    /// Sizes by name.
    pub files: BTreeMap<String, u64>,
    /// Some readers look into these and some do not, so no count is right for all.
    pub subfolders: Vec<String>,
    /// When the last of the files with names like `000000_0` was written. Hive gives such a name again.
    pub last_reusable: Option<Millis>,
}

impl Listing {
    pub fn of(storage: &dyn Storage, folder: &Location) -> Result<Self> {
        let Some(found) = storage.list(folder)? else { return Ok(Self::default()) };
        let visible = found.into_iter().filter(|file| Self::shows(&file.name));
        let (folders, files): (Vec<FileInfo>, _) = visible.partition(|file| file.is_folder);
        let mut subfolders: Vec<_> = folders.into_iter().map(|folder| folder.name).collect();
        subfolders.sort();
        let last_reusable = files.iter().filter(|file| Self::may_recur(&file.name)).map(|file| file.modified).max();
        let files = files.into_iter().map(|file| (file.name, file.size)).collect();
        Ok(Self { exists: true, files, subfolders, last_reusable })
    }

    /// Whether readers look at a file or folder of this name.
    pub fn shows(name: &str) -> bool {
        !name.starts_with(['_', '.'])
    }

    /// Whether a later file may get this name too, as Hive gives `000000_0` again. It says nothing of who wrote a file.
    pub fn may_recur(name: &str) -> bool {
        !name.contains("__count=")
    }

    /// Whether these are exactly the files that the log has counted.
    pub(super) fn is_as_logged(&self, partition: &PartitionState) -> bool {
        self.could_be(partition) && self.digest() == partition.expected().digest
    }

    /// Whether the names and sizes of the files tell all about the folder.
    pub(super) fn could_be(&self, partition: &PartitionState) -> bool {
        self.subfolders.is_empty()
            && (partition.others_counted_at.is_none() || self.last_reusable <= partition.others_counted_at)
    }

    pub fn digest(&self) -> u64 {
        self.files.iter().fold(0, |sum, (name, &size)| sum.wrapping_add(Tally::digest_of(name, size)))
    }

    pub fn has(&self, file: &DataFile) -> bool {
        self.files.get(&file.name) == Some(&file.size)
    }

    /// Whether `statistics` have the number and the size of these files.
    pub fn is_described_by(&self, statistics: &Statistics) -> bool {
        let own = self.statistics(None);
        (own.files, own.size) == (statistics.files, statistics.size)
    }

    pub fn statistics(&self, totals: Option<Totals>) -> Statistics {
        Statistics {
            files: Some(self.files.len() as u64),
            size: Some(self.files.values().sum()),
            rows: totals.map(|totals| totals.rows),
            raw_size: totals.map(|totals| totals.raw_size),
            accurate: totals.is_some(),
        }
    }
}
