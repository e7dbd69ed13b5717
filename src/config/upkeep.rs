//! The settings of `compact`, `expire` and `splits`.

use std::time::Duration;

use super::given::Given;
use super::values::{choice, duration, number, size, switch};

#[derive(Clone)]
pub struct Upkeep {
    /// Whether a load compacts.
    pub compact: bool,
    pub foreign: bool,
    pub assume_utc: bool,
    pub fallback: bool,
    /// The oldest major release of Hive that has to read new files.
    pub oldest_hive: Option<u8>,
    /// Not that of a configuration file, which may be meant for rejects.
    pub older_than: Option<Duration>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SplitBy {
    #[default]
    Size,
    Bucket,
    Part,
}

#[derive(Clone)]
pub struct Splitting {
    pub by: SplitBy,
    pub task_size: u64,
}

impl Upkeep {
    pub(super) fn read(given: &mut Given) -> Self {
        let older_than = given.optional("older-than", |value| duration(value, Duration::ZERO));
        Self {
            compact: given.value("compact", switch),
            foreign: given.value("foreign", switch),
            assume_utc: given.value("assume-utc", switch),
            fallback: given.value("fallback", switch),
            oldest_hive: given.optional("oldest-hive", |value| number(value, 2..=4)),
            older_than: older_than.filter(|_| given.is_flag("older-than")),
        }
    }
}

impl Splitting {
    pub(super) fn read(given: &mut Given) -> Self {
        let ways = [("size", SplitBy::Size), ("bucket", SplitBy::Bucket), ("part", SplitBy::Part)];
        Self {
            by: given.value("split-by", |value| choice(value, &ways)),
            task_size: given.value("task-size", |value| size(value, 1)) as u64,
        }
    }
}
