//! The lag of a table.

use crate::kafka::TopicState;
use crate::model::Millis;
use crate::table::TopicPosition;

/// What a table lacks of a topic.
pub struct Backlog {
    pub lag: u64,
    /// The time up to which it lacks nothing. None if a source partition with a lag has never been read.
    pub fresh_until: Option<Millis>,
}

impl Backlog {
    /// For `topic` as it was at `time`.
    pub fn of(known: &TopicPosition, topic: &TopicState, time: Millis) -> Self {
        let mut backlog = Self { lag: 0, fresh_until: Some(time) };
        for (id, extent) in &topic.extents {
            let position = known.partitions.get(id).cloned().unwrap_or_default();
            let lag = position.lacking(extent.stable).count();
            backlog.lag += lag;
            if lag > 0 {
                backlog.fresh_until = backlog.fresh_until.min(position.reached);
            }
        }
        backlog
    }
}
