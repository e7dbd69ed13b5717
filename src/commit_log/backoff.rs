//! Spreads out the tries of writers that compete for the log's next slot. With none, each commit costs a failed try
//! of every other writer.

use std::time::Duration;

use crate::ambient::Ambient;
use crate::model::Millis;

/// A wait lasts up to two to this power tries.
const HIGHEST_LEVEL: u32 = 7;
const LONGEST_WAIT_MILLIS: u64 = 8000;

#[derive(Clone, Default)]
pub struct Backoff {
    /// Goes up with each lost race and down with each won one. A lone writer stays at 0, and never waits.
    level: u32,
    try_millis: u64,
    /// When the try began for which it has already waited.
    waited_until: Option<Millis>,
}

impl Backoff {
    /// Says whether it slept. It does so once a try at most.
    pub fn wait(&mut self, ambient: &dyn Ambient) -> bool {
        let must_wait = self.level > 0 && self.waited_until.is_none();
        if must_wait {
            let longest = (self.try_millis.max(1) << self.level).min(LONGEST_WAIT_MILLIS);
            ambient.sleep(Duration::from_millis(u64::from_str_radix(&ambient.new_id(), 16).unwrap_or(0) % longest));
        }
        self.waited_until.get_or_insert_with(|| ambient.now());
        must_wait
    }

    pub fn end_try(&mut self, has_won: bool, ambient: &dyn Ambient) {
        let began = self.waited_until.take();
        self.try_millis = began.map_or(0, |began| ambient.now().abs_diff(began)).min(LONGEST_WAIT_MILLIS);
        self.level = if has_won { self.level.saturating_sub(1) } else { (self.level + 1).min(HIGHEST_LEVEL) };
    }

    /// The try will not be made.
    pub fn give_up(&mut self) {
        self.waited_until = None;
    }
}
