//! How far a source has been read.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Intervals, Millis};

pub type SourcePartitionId = i32;

/// Offsets of one topic. They count positions, not rows: compaction and transaction markers leave gaps.
pub type Offsets = BTreeMap<SourcePartitionId, Intervals>;

/// A topic, told apart from an earlier one of the same name. Brokers before 2.8 have no topic ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicIdentity {
    pub name: String,
    pub cluster_id: Option<String>,
    pub topic_id: Option<String>,
}

impl TopicIdentity {
    /// Whether offsets of the one mean the same records in the other. An unknown id proves nothing.
    pub fn is_same(&self, other: &Self) -> bool {
        let agree =
            |ours: &Option<String>, theirs: &Option<String>| ours.is_none() || theirs.is_none() || ours == theirs;
        self.name == other.name && agree(&self.cluster_id, &other.cluster_id) && agree(&self.topic_id, &other.topic_id)
    }
}

/// A Kafka record. Another timestamp at its offset shows that the log was cut back and has grown again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OffsetTimestamp {
    pub offset: i64,
    pub timestamp: Option<Millis>,
}

pub type Landmarks = BTreeMap<SourcePartitionId, OffsetTimestamp>;

/// How much of a file has been read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilePosition {
    /// Bytes read, after unpacking.
    pub offset: u64,
    /// XXH3-64 of those bytes, which tells a grown file from a rewritten one.
    pub hash: u64,
    /// XXH3-64 of the first line, up to 1 KiB, by which the same content is found under another name.
    pub head: u64,
    /// Line feeds among the bytes read.
    pub lines: u64,
    /// The length of a last line that had no line feed and was cut short. It is read again once the file has grown.
    /// In an Avro file, how many records of the next block have been read.
    pub unfinished: u64,
    /// Follows a file through a rename.
    pub inode: Option<u64>,
    /// Size and modification time in nanoseconds, if the file was read to its end. While they hold, it is not opened.
    pub read_whole: Option<(u64, i64)>,
    /// The file from which these bytes were loaded, if this one is its copy, as before a log is truncated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSpan {
    /// A canonical location, or `stdin:` and the `--source-id`.
    pub uri: String,
    /// What the log held for this URI. A commit is valid only while it still does.
    pub from: Option<FilePosition>,
    pub to: FilePosition,
}

/// What a source has handed out since it was last asked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consumed {
    /// Standard input without a `--source-id`, and replayed rejects.
    #[default]
    Untracked,
    Kafka {
        topic: TopicIdentity,
        offsets: Offsets,
        last_records: Landmarks,
    },
    Files(Vec<FileSpan>),
}

impl Consumed {
    /// Whether no position moved.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Untracked => true,
            Self::Kafka { offsets, .. } => offsets.values().all(Intervals::is_empty),
            Self::Files(spans) => spans.is_empty(),
        }
    }
}

/// The event times met in one source partition. Defaulted times, and those ahead of the clock, do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventTimes {
    /// Of the record with the lowest offset.
    pub first: Millis,
    pub first_offset: i64,
    pub latest: Millis,
}

impl EventTimes {
    pub fn merge(&mut self, other: Self) {
        let earlier = if other.first_offset < self.first_offset { other } else { *self };
        *self = Self { latest: self.latest.max(other.latest), ..earlier };
    }
}

/// A place in a topic, as `--start` and `--until` name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    Earliest,
    Latest,
    /// The first record whose Kafka timestamp is this or later.
    Time(Millis),
    /// Only the source partitions named.
    Offsets(BTreeMap<SourcePartitionId, i64>),
    /// Where a consumer group has got to.
    Group(String),
}
