//! Which files of a Hive partition are worth merging, as far as the log can tell.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Bucket, Buckets, HivePartitionName, bucket_named};
use crate::table::{DataFile, Ledger, PartitionInfo};

/// Files that are merged with each other.
pub struct Group {
    pub bucket: Option<Bucket>,
    /// Whether the result can be rebuilt from Kafka.
    pub is_repeatable: bool,
    /// Each with the index of its commit in the ledger.
    pub files: Vec<(usize, DataFile)>,
}

pub struct Plan {
    pub partition: HivePartitionName,
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub buckets: Option<&'a Buckets>,
    pub file_size: u64,
}

impl Policy<'_> {
    /// Whether its totals alone make it worth a load's while. A rewrite copies the large files too, so it should at
    /// least halve the number of files.
    pub fn is_due(self, partition: PartitionInfo) -> bool {
        let totals = partition.ours.totals;
        match self.buckets {
            Some(buckets) => totals.rows > 0 && (totals.files != u64::from(buckets.count) || !partition.was_rewritten),
            None => totals.files >= 2 * totals.size.div_ceil(self.file_size).max(1),
        }
    }

    /// For those of `names` that have something to merge among the files of finished commits.
    pub fn plans(self, ledger: &Ledger, names: &BTreeSet<HivePartitionName>) -> Vec<Plan> {
        let mut partitions = BTreeMap::<_, Vec<_>>::new();
        for (index, commit) in ledger.commits.iter().enumerate() {
            let files = commit.append.files.iter().filter(|_| ledger.snapshot().is_finished(commit.number));
            for file in files.filter(|file| names.contains(&file.partition)) {
                partitions.entry(&file.partition).or_default().push((index, file.clone()));
            }
        }
        let plan = |(name, files): (&HivePartitionName, Vec<_>)| {
            let is_repeatable = |(index, _): &(usize, DataFile)| ledger.commits[*index].is_repeatable();
            let groups = match self.buckets {
                Some(buckets) => by_bucket(files, buckets.count, is_repeatable),
                None => self.small(files, is_repeatable),
            };
            (!groups.is_empty()).then(|| Plan { partition: name.clone(), groups })
        };
        partitions.into_iter().filter_map(plan).collect()
    }

    /// Rows that Kafka can give again stay apart from the others, or `repair --rebuild` could write neither.
    fn small(self, files: Vec<(usize, DataFile)>, is_repeatable: impl Fn(&(usize, DataFile)) -> bool) -> Vec<Group> {
        let small = files.into_iter().filter(|(_, file)| file.size < self.file_size / 2);
        let (repeatable, others): (Vec<_>, Vec<_>) = small.partition(is_repeatable);
        let kinds = [(true, repeatable), (false, others)].into_iter().filter(|(_, files)| files.len() > 1);
        kinds.map(|(is_repeatable, files)| Group { bucket: None, is_repeatable, files }).collect()
    }
}

/// A bucket with no rows gets a file too, since Hive 2.3 finds a bucket's file by its place among the others.
fn by_bucket(
    files: Vec<(usize, DataFile)>,
    count: u32,
    is_repeatable: impl Fn(&(usize, DataFile)) -> bool,
) -> Vec<Group> {
    let is_repeatable = files.iter().all(is_repeatable);
    let mut groups =
        Vec::from_iter((0..count).map(|bucket| Group { bucket: Some(bucket), is_repeatable, files: Vec::new() }));
    for (index, file) in files {
        if let Some(group) = bucket_named(&file.name).and_then(|bucket| groups.get_mut(bucket as usize)) {
            group.files.push((index, file));
        }
    }
    groups.retain(|group| group.files.len() != 1);
    groups
}

impl Plan {
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.groups.iter().flat_map(|group| &group.files).map(|(_, file)| file)
    }
}
