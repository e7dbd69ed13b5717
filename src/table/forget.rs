//! Strikes lost files from the log.

use std::collections::{BTreeMap, BTreeSet};

use super::Table;
use crate::error::Result;
use crate::log::{Action, DataFile, Ledger, Refusal, Replace, Replacement};

impl Table {
    /// Deletes nothing. `ledger` must have been read after the files were found gone.
    pub fn forget(&mut self, ledger: &Ledger, as_of: u64, lost: &[&DataFile]) -> Result<Result<u64, Refusal>> {
        let (files, mut partitions) = (ledger.by_partition(), BTreeMap::<_, Replacement>::new());
        for file in lost {
            partitions.entry(file.partition.clone()).or_default().removed.push(file.name.clone());
        }
        for (name, replacement) in &mut partitions {
            let (removed, own) = (BTreeSet::from_iter(&replacement.removed), files.get(name).into_iter().flatten());
            for (_, file) in own.filter(|(_, file)| !removed.contains(&file.name)) {
                replacement.kept += file.tally();
            }
            replacement.period = ledger.state.period_of(name);
        }
        self.log.commit(None, vec![Action::Replace(Replace { as_of, generation: None, grace_millis: 0, partitions })])
    }
}
