//! Offsets of some topics, as the one line of text that a cluster hands to a task.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::ops::Range;
use std::str::FromStr;

use crate::model::{Offsets, SourcePartitionId, is_topic_name};
use crate::quoting::excerpt;

/// Written `events:0:100..250,events:1:0..80`. A span ends before its second offset, and may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OffsetTask(pub Vec<(String, SourcePartitionId, Range<i64>)>);

impl OffsetTask {
    /// At most `count` tasks, whose numbers of offsets differ by one at most.
    pub fn balanced(work: &BTreeMap<String, Offsets>, count: usize) -> Vec<Self> {
        let total: u128 = work.values().flat_map(Offsets::values).map(|offsets| u128::from(offsets.count())).sum();
        let count = (count as u128).min(total);
        let (mut tasks, mut given, mut task_end) = (Vec::<Self>::new(), 0, 0);
        for (topic, offsets) in work {
            for (id, mut span) in offsets.iter().flat_map(|(&id, spans)| spans.iter().map(move |span| (id, span))) {
                while !span.is_empty() {
                    if given == task_end {
                        tasks.push(Self::default());
                        task_end = total * tasks.len() as u128 / count;
                    }
                    let length = (task_end - given).min(span.end.abs_diff(span.start).into());
                    let end = span.start + length as i64;
                    tasks.last_mut().into_iter().for_each(|task| task.0.push((topic.clone(), id, span.start..end)));
                    (span.start, given) = (end, given + length);
                }
            }
        }
        tasks
    }

    pub fn joined(tasks: &[Self]) -> Self {
        Self(tasks.iter().flat_map(|task| task.0.iter().cloned()).collect())
    }

    pub fn topics(&self) -> BTreeSet<&str> {
        self.0.iter().map(|(topic, ..)| topic.as_str()).collect()
    }

    pub fn spans_of(&self, topic: &str) -> impl Iterator<Item = (SourcePartitionId, Range<i64>)> {
        self.0.iter().filter(move |(name, ..)| name == topic).map(|(_, id, span)| (*id, span.clone()))
    }

    pub fn offsets_of(&self, topic: &str) -> Offsets {
        let mut offsets = Offsets::new();
        self.spans_of(topic).for_each(|(id, span)| offsets.entry(id).or_default().insert(span));
        offsets
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|(.., span)| span.end.abs_diff(span.start)).fold(0, u64::saturating_add)
    }
}

impl Display for OffsetTask {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(
            &Vec::from_iter(self.0.iter().map(|(topic, id, span)| format!("{topic}:{id}:{span:?}"))).join(","),
        )
    }
}

impl FromStr for OffsetTask {
    type Err = String;

    /// Several lines are one task.
    fn from_str(text: &str) -> Result<Self, String> {
        let span = |text: &str| {
            let ((topic, id), span) =
                text.rsplit_once(':').and_then(|(head, span)| Some((head.split_once(':')?, span)))?;
            let (from, to) = span.split_once("..")?;
            let (id, from, to) = (id.parse().ok()?, from.parse().ok()?, to.parse().ok()?);
            (is_topic_name(topic) && id >= 0 && (0..=to).contains(&from)).then(|| (topic.to_owned(), id, from..to))
        };
        let mut spans = Vec::new();
        for line in task_lines(text) {
            for text in line.split([',', ' ', '\t', '\r']).filter(|text| !text.is_empty()) {
                let wrong =
                    || format!("`{}` is not TOPIC:PARTITION:FROM..TO, as `beekeep plan` prints it", excerpt(text));
                spans.push(span(text).ok_or_else(wrong)?);
            }
        }
        Ok(Self(spans))
    }
}

/// Hadoop Streaming puts each line's place in its file, and a tab, before it.
pub(super) fn task_lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.map(|line| line.split_once('\t').filter(|(key, _)| key.parse::<u64>().is_ok()).map_or(line, |(_, line)| line))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Intervals;

    #[test]
    fn a_line_is_read_as_hadoop_or_an_editor_leaves_it() {
        let task = OffsetTask(vec![("a.b".into(), 0, 5..9), ("7".into(), 12, 3..3)]);
        for text in ["a.b:0:5..9,7:12:3..3", "0\ta.b:0:5..9\n11\t7:12:3..3\n", "\u{feff}a.b:0:5..9\t\r\n\r\n 7:12:3..3"]
        {
            assert_eq!(text.parse(), Ok(task.clone()), "{text:?}");
        }
        for text in ["a", "a:0:5", "a:0:9..5", "a:-1:0..1", "a:0:-2..1", "../a:0:0..1", ":0:0..1"] {
            assert!(text.parse::<OffsetTask>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn tasks_cover_each_offset_once_and_evenly(
            spans in prop::collection::vec(("[ab]", 0..4, 0..1000i64, 0..300i64), 0..12),
            count in 1..40usize,
        ) {
            let mut work = BTreeMap::<String, Offsets>::new();
            for (topic, id, from, length) in spans {
                work.entry(topic).or_default().entry(id).or_default().insert(from..from + length);
            }
            let tasks = OffsetTask::balanced(&work, count);
            let all: OffsetTask = Vec::from_iter(tasks.iter().map(ToString::to_string)).join("\n").parse().unwrap();
            let total: u64 = work.values().flat_map(Offsets::values).map(Intervals::count).sum();
            prop_assert_eq!((all.count(), tasks.len() as u64), (total, total.min(count as u64)));
            prop_assert!(tasks.iter().all(|task| task.count() - total / tasks.len() as u64 <= 1));
            for (topic, mut offsets) in work {
                offsets.retain(|_, spans| !spans.is_empty());
                prop_assert_eq!(all.offsets_of(&topic), offsets);
            }
        }
    }
}
