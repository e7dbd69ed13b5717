//! Takes files that others have written into the log.

use std::collections::BTreeSet;

use super::fit::reads_alike;
use super::summaries::Coverage;
use super::{HeldClaim, Table};
use crate::error::Result;
use crate::log::{Action, DataFile, Refusal, Tally};
use crate::model::{Definition, Summaries};

impl Table {
    /// Files with a handle are staged, and those without lie in their Hive partitions. They were checked against
    /// `checked_for`.
    pub fn adopt(
        &mut self,
        claim: &HeldClaim,
        checked_for: &Definition,
        files: Vec<DataFile>,
        mut summaries: Summaries,
    ) -> Result<Result<u64, Refusal>> {
        let partitions = |in_place| {
            let files = files.iter().filter(|file| file.handle.is_empty() == in_place);
            Vec::from_iter(BTreeSet::from_iter(files.map(|file| file.partition.clone())))
        };
        let baselines = self.inspect_targets(checked_for, &[].into(), &partitions(false))?;
        let mut actions = self.still_true(baselines)?;
        // What was counted there as others' files is now among ours.
        actions.extend(
            partitions(true).into_iter().map(|partition| Action::Baseline { partition, foreign: Tally::default() }),
        );
        loop {
            if !reads_alike(checked_for, &checked_for.columns, &self.current_definition()?) {
                return Ok(Err(Refusal::DefinitionChanged));
            }
            let adopt = Action::Adopt { definition_version: self.state().definition_version, files: files.clone() };
            let all = actions.iter().cloned().chain([adopt]).collect();
            match self.commit_summarized(claim, all, &mut summaries, Coverage::NewFiles)? {
                Err(Refusal::DefinitionChanged) => {}
                outcome => return Ok(outcome),
            }
        }
    }
}
