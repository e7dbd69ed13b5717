//! Notes which periods a commit's rows with no time may belong to.

use super::Table;
use crate::log::{Action, DataFile};
use crate::model::{Millis, Period};

impl Table {
    /// `rows` of those in `files` had no readable time. They are taken to be of the periods of the others.
    pub(super) fn undated_among(&self, files: &[DataFile], rows: u64) -> Option<Action> {
        let rows = rows.min(files.iter().filter(|file| file.period.is_none()).map(|file| file.rows).sum());
        if rows == 0 || !self.state().definition.as_ref()?.partitioning.uses_time() {
            return None;
        }
        let after_the_last_commit = || {
            let dated = || self.state().partitions.values().filter(|partition| partition.period.is_some());
            let last = dated().map(|partition| partition.appended_at).max()?;
            let latest =
                dated().filter(|it| it.appended_at == last).filter_map(|it| it.period).max_by_key(|it| it.end)?;
            Some(Period { end: latest.end.saturating_add(latest.end - latest.start), ..latest })
        };
        let periods = files.iter().filter_map(|file| file.period);
        let span =
            periods.reduce(|one, other| Period { start: one.start.min(other.start), end: one.end.max(other.end) });
        let always = Period { start: Millis::MIN, end: Millis::MAX };
        Some(Action::Undated { rows, span: span.or_else(after_the_last_commit).unwrap_or(always) })
    }
}
