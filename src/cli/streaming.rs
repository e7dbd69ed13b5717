//! Progress as Hadoop Streaming reads it from standard error. Hadoop kills a task that shows none for ten minutes.

use std::time::{Duration, Instant};

use beekeep::Event;
use parking_lot::Mutex;

const STATUS_INTERVAL: Duration = Duration::from_secs(10);

/// The records read so far, and when Hadoop was last told.
pub struct Reporter(Mutex<(u64, Instant)>);

impl Reporter {
    pub fn if_in_a_task() -> Option<Self> {
        std::env::var_os("mapreduce_task_attempt_id").map(|_| Self(Mutex::new((0, Instant::now()))))
    }

    pub fn lines(&self, event: &Event) -> Vec<String> {
        match event {
            Event::Read { records, .. } => {
                let (read, told) = &mut *self.0.lock();
                *read += records;
                if told.elapsed() < STATUS_INTERVAL {
                    return Vec::new();
                }
                *told = Instant::now();
                vec![format!("reporter:status:{read} records read")]
            }
            Event::Committed { rows, rejected, files, .. } => {
                [("rows", rows), ("rejected", rejected), ("files", files)]
                    .map(|(name, count)| format!("reporter:counter:beekeep,{name},{count}"))
                    .into()
            }
            _ => Vec::new(),
        }
    }
}
