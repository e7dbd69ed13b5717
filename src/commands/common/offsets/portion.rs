//! The part of what a table lacks that one run reads: where runs share a topic, and where limits cut a run short.

use std::collections::BTreeSet;

use super::plan::{OffsetPlan, described};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::kafka::{Connection, Topic, TopicState};
use crate::model::{Batch, Intervals, Offsets, SourcePartitionId};
use crate::options::{Job, Places, Share};
use crate::source::{KafkaSource, Read, Source};
use crate::table::ClaimScope;

/// Among so many offsets there is nearly always a record, whatever transactions have left between them.
const OFFSETS_FOR_A_RECORD: u64 = 20;

#[derive(Clone, PartialEq)]
pub enum Portion {
    All,
    Partitions(BTreeSet<SourcePartitionId>),
    Offsets(Offsets),
}

impl Portion {
    pub fn of(share: &Share, topic: &TopicState) -> Self {
        match share {
            Share::All => Self::All,
            Share::Shard { index, count } => {
                Self::Partitions(topic.extents.keys().copied().filter(|id| *id as u64 % count == *index).collect())
            }
            Share::Offsets(task) => Self::Offsets(task.offsets_of(&topic.identity.name)),
        }
    }

    pub fn narrow(&self, mut wanted: Offsets) -> Offsets {
        wanted.retain(|id, spans| match self {
            Self::All => true,
            Self::Partitions(ours) => ours.contains(id),
            Self::Offsets(ours) => {
                *spans = ours.get(id).map(|ours| spans.intersection(ours)).unwrap_or_default();
                !spans.is_empty()
            }
        });
        wanted
    }

    /// Refuses a task that would succeed and leave some of its offsets out of the table.
    pub fn check_is_covered(&self, plan: &OffsetPlan, topic: &TopicState) -> Result<()> {
        let Self::Offsets(ours) = self else { return Ok(()) };
        let mut left = ours.clone();
        // Those of offset files have no end, and the table's own start holds for them.
        left.retain(|_, spans| spans.end() != Some(i64::MAX));
        for (id, spans) in &mut left {
            let mut covered = plan.wanted.get(id).cloned().unwrap_or_default();
            if let Some(position) = plan.as_of.as_ref().and_then(|known| known.partitions.get(id)) {
                covered.add(&position.loaded);
            }
            covered.insert(0..topic.extents.get(id).map_or(0, |extent| extent.low));
            *spans = spans.without(&covered);
        }
        let (name, Some(left)) = (&topic.identity.name, described(&left)) else { return Ok(()) };
        let problem = format!("the task has what topic `{name}` lacks, or what lies before the table's start: {left}");
        Err(Error::failed(problem).next("give the task the --brokers, --start and --backfill that `beekeep plan` had"))
    }

    /// Two attempts at one task may run at once. The log takes each offset from the first to commit it.
    pub fn scope(&self, topic: &str) -> ClaimScope {
        match self {
            Self::All => ClaimScope::Topic { name: topic.into(), partitions: None },
            Self::Partitions(ours) => ClaimScope::Topic { name: topic.into(), partitions: Some(ours.clone()) },
            Self::Offsets(_) => ClaimScope::Shared,
        }
    }
}

/// Where `--partition-limit` and `--max-span` end the source partitions that they cut short.
pub fn limited_ends(
    wanted: &Offsets,
    (connection, topic, state): (&Connection, &Topic, &TopicState),
    job: &Job,
    control: &Control,
) -> Result<Places> {
    let mut ends = Places::new();
    if let Some(span) = job.offsets.max_span.filter(|_| !wanted.is_empty()) {
        let heads = wanted.iter().map(|(&id, spans)| (id, first_of(spans, OFFSETS_FOR_A_RECORD))).collect();
        let mut source =
            KafkaSource::open(connection, state.identity.clone(), heads, &job.pipeline.read_options(&control.events))?;
        let (mut batch, mut times, mut firsts) = (Batch::default(), Places::new(), Places::new());
        while source.read(&mut batch)? != Read::End && !control.is_stopped() {
            for (record, time) in batch.records.iter().filter_map(|record| Some((record, record.timestamp?))) {
                times.entry(record.source_partition).or_insert(time.saturating_add(span.as_millis() as i64 + 1));
                firsts.entry(record.source_partition).or_insert(record.offset);
            }
        }
        // One record with a timestamp far ahead, once it is loaded, would else end every later run at once.
        ends.extend(
            topic.first_after(&times)?.into_iter().filter(|(id, end)| firsts.get(id).is_some_and(|first| end > first)),
        );
    }
    for (limit, (id, spans)) in wanted.iter().filter_map(|it| job.offsets.partition_limit.zip(Some(it))) {
        let end = first_of(spans, limit).end().unwrap_or_default();
        ends.entry(*id).and_modify(|other| *other = end.min(*other)).or_insert(end);
    }
    Ok(ends)
}

pub fn cut_at(mut wanted: Offsets, ends: &Places) -> Offsets {
    wanted.retain(|id, spans| {
        *spans = spans.without(&(ends.get(id).copied().unwrap_or(i64::MAX)..i64::MAX).into());
        !spans.is_empty()
    });
    wanted
}

fn first_of(spans: &Intervals, count: u64) -> Intervals {
    let mut first = Intervals::default();
    for span in spans.iter() {
        let length = (count - first.count()).min(span.end.abs_diff(span.start));
        first.insert(span.start..span.start + length as i64);
    }
    first
}
