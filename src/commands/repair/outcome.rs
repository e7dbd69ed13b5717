//! What a repair did, or would do.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use crate::error::Result;
use crate::model::{Location, PartitionName, TableName};
use crate::pipeline::compaction::PassedOver;
use crate::pipeline::parallel::each;
use crate::report::{Report, counted, lines};

#[derive(Default, Serialize)]
pub struct Outcome {
    pub added: Vec<PartitionName>,
    pub corrected: Vec<PartitionName>,
    pub dropped: Vec<PartitionName>,
    /// Those that stay registered though their folder is gone.
    pub missing: Vec<PartitionName>,
    pub adopted: Vec<Location>,
    pub forgotten: Vec<Location>,
    pub skipped: Vec<PassedOver>,
    /// Folders whose rows were not counted, or whose columns were not summarized.
    uncounted: Vec<PassedOver>,
    pub dry_run: bool,
}

impl Outcome {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    pub fn skip(&mut self, path: Location, reason: impl Display) {
        self.skipped.push(PassedOver { path, reason: reason.to_string() });
    }

    /// Does `work` for all `items` side by side. One that fails for good is skipped, under its `path`.
    pub fn each_or_skip<T: Sync, R: Send>(
        &mut self,
        items: Vec<T>,
        threads: usize,
        path: fn(&T) -> &Location,
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<(T, R)>> {
        let tried = each(&items, threads, |item| match work(item) {
            Err(error) if error.is_transient() => Err(error),
            tried => Ok(tried),
        })?;
        let done = items.into_iter().zip(tried).filter_map(|(item, tried)| {
            tried.map_err(|error| self.skip(path(&item).clone(), error.message())).ok().map(|done| (item, done))
        });
        Ok(done.collect())
    }

    pub fn leave_uncounted(&mut self, path: Location, reason: impl Display) {
        self.uncounted.push(PassedOver { path, reason: reason.to_string() });
    }

    pub fn report(mut self, table: &TableName) -> Report {
        self.skipped.sort_by(|one, other| one.path.cmp(&other.path));
        let verb = |done, planned| if self.dry_run { planned } else { done };
        let mut text = [
            lines(verb("added", "would add"), &self.added),
            lines(verb("corrected", "would correct"), &self.corrected),
            lines(verb("dropped", "would drop"), &self.dropped),
            lines(verb("adopted", "would adopt"), &self.adopted),
            lines(verb("forgot", "would forget"), &self.forgotten),
            lines("no folder, so --drop-missing would drop", &self.missing),
            lines("not counted:", &self.uncounted),
            lines("skipped", &self.skipped),
        ]
        .concat();
        let (added, corrected) = (counted(self.added.len() as u64, "partition"), self.corrected.len());
        let registered = verb("registered", "would register");
        text += &format!("{table}: {registered} {added} and the statistics of {corrected} more");
        let others = [
            (verb("dropped", "would drop"), self.dropped.len(), "partition"),
            (verb("adopted", "would adopt"), self.adopted.len(), "file"),
            (verb("forgot", "would forget"), self.forgotten.len(), "file"),
            ("skipped", self.skipped.len(), "path"),
        ];
        for (verb, count, noun) in others.into_iter().filter(|(_, count, _)| *count > 0) {
            text += &format!("; {verb} {}", counted(count as u64, noun));
        }
        Report::about(table, text + "\n", json!(self))
    }
}
