//! The settings that say which records a run loads.

use std::time::Duration;

use super::given::Given;
use super::values::{self, Place, duration, number, switch, text};
use crate::model::{Location, OffsetTask};

#[derive(Clone)]
pub struct Span {
    pub follow: bool,
    /// Whether it is one turn of a run that follows many topics.
    pub is_turn: bool,
    /// All topics that the run loads into this table, if it has many.
    pub table_topics: Vec<String>,
    pub start: Option<Place>,
    pub until: Option<Place>,
    pub limit: Option<u64>,
    pub partition_limit: Option<u64>,
    pub max_span: Option<Duration>,
    pub max_time: Option<Duration>,
    pub backfill: bool,
    pub allow_duplicates: bool,
    pub skip_expired: bool,
    pub share: Share,
    pub group: Option<String>,
    /// As it was given, where `-` stands for standard input.
    pub task: Option<String>,
    pub offsets_in: Option<Location>,
    pub offsets_out: Option<Location>,
}

/// The part of a topic that is this run's, where many runs load it.
#[derive(Clone)]
pub enum Share {
    All,
    Shard { index: u64, count: u64 },
    Offsets(OffsetTask),
}

impl Span {
    pub(super) fn read(given: &mut Given) -> Self {
        let mut limit =
            |name| given.optional(name, |value| number(value, -1..=i64::MAX)).and_then(|it| it.try_into().ok());
        let (limit, partition_limit) = (limit("limit"), limit("partition-limit"));
        let offsets_in = given.optional("offsets-in", values::location);
        Self {
            follow: given.value("follow", switch),
            is_turn: false,
            table_topics: Vec::new(),
            start: given.optional("start", str::parse).or_else(|| offsets_in.as_ref().map(Place::of_offset_files)),
            until: given.optional("until", str::parse),
            limit,
            partition_limit,
            max_span: given.optional("max-span", |value| duration(value, Duration::from_secs(1))),
            max_time: given.optional("max-time", |value| duration(value, Duration::from_millis(10))),
            backfill: given.value("backfill", switch),
            allow_duplicates: given.value("allow-duplicates", switch),
            skip_expired: given.value("skip-expired", switch),
            share: given.optional("shard", shard).unwrap_or(Share::All),
            group: given.optional("group", text),
            task: given.optional("task", text),
            offsets_in,
            offsets_out: given.optional("offsets-out", values::location),
        }
    }

    /// Whether the run goes on until it is stopped.
    pub fn is_endless(&self) -> bool {
        self.follow || self.is_turn
    }

    /// How many ways of sharing a topic with other runs are asked for.
    pub fn ways_of_sharing(&self) -> usize {
        let has_task = self.task.is_some() || self.offsets_in.is_some();
        [self.group.is_some(), has_task, matches!(self.share, Share::Shard { .. })].into_iter().filter(|is| *is).count()
    }
}

fn shard(value: &str) -> Result<Share, String> {
    let (index, count) = value.split_once('/').ok_or_else(|| format!("`{value}` is not I/N, such as 0/4"))?;
    let count = number(count, 1..=1_000_000)?;
    Ok(Share::Shard { index: number(index, 0..=count - 1)?, count })
}
