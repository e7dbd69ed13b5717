//! The status of many tables, a line each.

use indicatif::HumanCount;

use super::facts::{FailingLoad, Status};
use super::text::{age, or_dash};
use crate::error::Result;
use crate::model::TableName;
use crate::partition::TimelineSlot;
use crate::report::counted;

const PERIODS_SHOWN: usize = 30;
const HEIGHTS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn text(statuses: &[(TableName, Result<Status>)]) -> String {
    let width = statuses.iter().map(|(name, _)| name.to_string().len()).max().unwrap_or_default().max(5);
    let line = |[table, rows, lag, fresh, rejects, small, chart]: [String; 7]| {
        format!("{table:width$} {rows:>15} {lag:>11} {fresh:>15} {rejects:>8} {small:>12}  {chart}\n")
    };
    let headings = ["table", "rows", "lag", "fresh until", "rejects", "small files", "rows a period (· is none)"];
    let lines = statuses.iter().map(|(name, status)| match status {
        Ok(status) => {
            line([
                name.to_string(),
                HumanCount(status.rows).to_string(),
                or_dash(status.lag.map(HumanCount)),
                or_dash(status.fresh_until.map(|time| age(time, status))),
                HumanCount(status.rejects).to_string(),
                HumanCount(status.small_files).to_string(),
                chart(status),
            ]) + &remarks(status)
        }
        Err(error) => format!("{:width$} FAILED: {error}\n", name.to_string()),
    });
    line(headings.map(String::from)) + &String::from_iter(lines)
}

/// What is wrong with a table, below its line.
fn remarks(status: &Status) -> String {
    let failing = status.failing.iter().map(|FailingLoad { topic, error, next, .. }| {
        let topic = topic.as_ref().map(|topic| format!(" on topic {topic}")).unwrap_or_default();
        format!("  FAILING{topic}: {error}\n")
            + &next.as_ref().map(|next| format!("    next: {next}\n")).unwrap_or_default()
    });
    let undated = (status.undated_rows > 0)
        .then(|| format!("  {} under 1970-01-01\n", counted(status.undated_rows, "undated row")));
    failing.chain(undated).collect()
}

/// One sign for each of the last periods.
fn chart(status: &Status) -> String {
    let periods = status.timeline.iter().rev().flat_map(|slot| match slot {
        TimelineSlot::Partitions(indexes) => {
            std::iter::repeat_n(indexes.iter().map(|index| status.partitions[*index].rows).sum::<u64>(), 1)
        }
        TimelineSlot::Gap(gap) => std::iter::repeat_n(0, gap.periods as usize),
    });
    let latest = Vec::from_iter(periods.take(PERIODS_SHOWN));
    let most = u128::from(latest.iter().copied().max().unwrap_or_default().max(1));
    latest.iter().rev().map(|rows| HEIGHTS[(u128::from(*rows) * 8).div_ceil(most) as usize]).collect()
}
