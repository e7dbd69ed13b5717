//! What is left to do for an entry that is committed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DataFile, Epoch, Expired, Export, Replace, Restoration, Trashed};
use crate::model::{PartitionName, RejectsFile};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub epoch: Epoch,
    pub files: Vec<DataFile>,
    pub rejects: Option<RejectsFile>,
    pub discarded: Vec<RejectsFile>,
    pub published: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replace: Option<Replace>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub export: Option<Export>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub expired: BTreeMap<PartitionName, Expired>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<Trashed>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Vec<Restoration>,
}

impl Pending {
    /// The partitions from which it takes files, or to which it gives some back.
    pub fn replaced(&self) -> impl Iterator<Item = &PartitionName> {
        let replaced = self.replace.iter().flat_map(|replace| replace.partitions.keys());
        replaced.chain(self.expired.keys()).chain(self.restored.iter().map(|restoration| &restoration.id.0))
    }

    /// The partitions that it changes, some more than once.
    pub fn partitions(&self) -> impl Iterator<Item = &PartitionName> {
        self.files.iter().map(|file| &file.partition).chain(self.replaced())
    }

    /// The staged files that it needs.
    pub fn handles(&self) -> impl Iterator<Item = &String> {
        let files = self.files.iter().chain(self.export.iter().flat_map(|export| &export.files));
        let replacements = self.replace.iter().flat_map(|replace| replace.partitions.values());
        let copies = replacements.flat_map(|replacement| replacement.copies.values());
        files.map(|file| &file.handle).chain(copies).chain(self.rejects.iter().map(|file| &file.handle))
    }
}
