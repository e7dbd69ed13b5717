//! Which files of a Hive partition are worth merging, as far as the log can tell.

use std::collections::BTreeSet;

use super::merge::{FileGroup, LoggedFile, logged_files};
use crate::model::{Buckets, Definition, PartitionName, bucket_named};
use crate::options::PipelineOptions;
use crate::table::{DataFile, Ledger, PartitionInfo};

pub struct CompactionPlan {
    pub partition: PartitionName,
    pub groups: Vec<FileGroup>,
}

impl CompactionPlan {
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.groups.iter().flat_map(|group| &group.files).map(|(_, file)| file)
    }
}

#[derive(Clone, Copy)]
pub struct CompactionPolicy<'a> {
    buckets: Option<&'a Buckets>,
    file_size: u64,
}

impl<'a> CompactionPolicy<'a> {
    pub fn new(definition: &'a Definition, options: &PipelineOptions) -> Self {
        Self { buckets: definition.buckets.as_ref(), file_size: options.file_size }
    }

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
    pub fn plans(self, ledger: &Ledger, names: &BTreeSet<PartitionName>) -> Vec<CompactionPlan> {
        let partitions = logged_files(ledger, |name| names.contains(name)).into_iter();
        let plans = partitions
            .map(|(name, files)| CompactionPlan { partition: name.clone(), groups: self.groups(ledger, name, files) });
        plans.filter(|plan| !plan.groups.is_empty()).collect()
    }

    fn groups(self, ledger: &Ledger, partition: &PartitionName, files: Vec<LoggedFile>) -> Vec<FileGroup> {
        let is_repeatable = |(commit, _): &LoggedFile| ledger.commits[*commit].is_repeatable();
        let group =
            |bucket, is_repeatable, files| FileGroup { partition: partition.clone(), bucket, is_repeatable, files };
        let Some(buckets) = self.buckets else {
            let small = files.into_iter().filter(|(_, file)| file.size < self.file_size / 2);
            let (repeatable, others) = small.partition(is_repeatable);
            let groups = [group(None, true, repeatable), group(None, false, others)];
            return groups.into_iter().filter(|group| group.files.len() > 1).collect();
        };
        // A bucket with no rows gets a file too, since Hive 2.3 finds a bucket's file by its place among the others.
        let are_repeatable = files.iter().all(is_repeatable);
        let mut groups = Vec::from_iter((0..buckets.count).map(|at| group(Some(at), are_repeatable, Vec::new())));
        for (commit, file) in files {
            if let Some(group) = bucket_named(&file.name).and_then(|bucket| groups.get_mut(bucket as usize)) {
                group.files.push((commit, file));
            }
        }
        groups.retain(|group| group.files.len() != 1);
        groups
    }
}
