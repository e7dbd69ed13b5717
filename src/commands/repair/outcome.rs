//! What a repair did, or would do.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use crate::model::{HivePartitionName, Location, TableName};
use crate::pipeline::compaction::Left;
use crate::report::{Report, counted, lines};

#[derive(Default, Serialize)]
pub struct Outcome {
    pub added: Vec<HivePartitionName>,
    pub corrected: Vec<HivePartitionName>,
    pub dropped: Vec<HivePartitionName>,
    /// Those that stay registered though their folder is gone.
    pub missing: Vec<HivePartitionName>,
    pub adopted: Vec<Location>,
    pub forgotten: Vec<Location>,
    pub skipped: Vec<Left>,
    /// Folders whose rows were not counted, or whose columns were not summarized.
    uncounted: Vec<Left>,
    pub dry_run: bool,
}

impl Outcome {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    pub fn skip(&mut self, path: Location, reason: impl Display) {
        self.skipped.push(Left { path, reason: reason.to_string() });
    }

    pub fn leave_uncounted(&mut self, path: Location, reason: impl Display) {
        self.uncounted.push(Left { path, reason: reason.to_string() });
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
        text += &format!(
            "{table}: {} {added} and the statistics of {corrected} more",
            verb("registered", "would register")
        );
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
