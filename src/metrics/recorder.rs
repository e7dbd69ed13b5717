//! What the events so far add up to.

use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use super::samples::*;
use crate::events::{Event, LoadStatus};

/// How much longer than its flush interval a run may be silent. A large compaction reports nothing.
const SILENCE_ALLOWED: Duration = Duration::from_secs(30 * 60);

pub struct Recorder {
    /// With the time of the last event.
    recorded: Mutex<(Samples, Instant)>,
    flush_interval: Duration,
}

impl Recorder {
    pub fn new(flush_interval: Duration, memory_budget: usize) -> Self {
        let mut samples = Samples::default();
        samples.set(MEMORY_BUDGET, "", memory_budget as f64);
        Self { recorded: Mutex::new((samples, Instant::now())), flush_interval }
    }

    pub fn record(&self, event: &Event) {
        let (samples, last_event) = &mut *self.recorded.lock();
        *last_event = Instant::now();
        match event {
            Event::Committed { table, topic, rows, rejected, files, bytes, defaulted_time, duration } => {
                let load = &labels_of(table, topic.as_deref());
                let counts = [
                    (ROWS, rows),
                    (REJECTS, rejected),
                    (FILES, files),
                    (BYTES, bytes),
                    (MISSING_TIMES, defaulted_time),
                ];
                counts.into_iter().for_each(|(metric, count)| samples.add(metric, load, *count as f64));
                samples.add(COMMITS, load, 1.0);
                samples.add(COMMIT_SECONDS, load, duration.as_secs_f64());
            }
            Event::Observed { table, topic, condition } => {
                observe(samples, &labels_of(table, topic.as_deref()), *condition);
            }
            Event::Undated { table, rows } => samples.set(UNDATED, &labels_of(table, None), *rows as f64),
            _ => {}
        }
    }

    pub fn end_run(&self, has_failed: bool) {
        self.recorded.lock().0.set(RUN_FAILED, "", f64::from(u8::from(has_failed)));
    }

    pub fn samples(&self) -> Samples {
        let mut samples = self.recorded.lock().0.clone();
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        for (metric, field) in [(MEMORY, "VmRSS:"), (MEMORY_PEAK, "VmHWM:")] {
            let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
            if let Some(Ok(kibibytes)) = kibibytes.map(str::parse::<f64>) {
                samples.set(metric, "", kibibytes * 1024.0);
            }
        }
        samples
    }

    /// Whether any table is being loaded.
    pub fn is_ready(&self) -> bool {
        self.recorded.lock().0.0.iter().any(|((metric, _), value)| *metric == FAILING && *value == 0.0)
    }

    /// False if the run hangs. One that waits out a server is healthy, since a restart would not help it.
    pub fn is_healthy(&self, now: Instant) -> bool {
        let (samples, last_event) = &*self.recorded.lock();
        let has_work = samples.0.keys().any(|(metric, _)| *metric == FAILING);
        !has_work || now.duration_since(*last_event) < self.flush_interval.saturating_add(SILENCE_ALLOWED)
    }
}

fn labels_of(table: &str, topic: Option<&str>) -> String {
    labels([("table", table)].into_iter().chain(topic.map(|topic| ("topic", topic))))
}

fn observe(samples: &mut Samples, load: &str, condition: LoadStatus) {
    // A series that first appears above zero shows no increase.
    COUNTERS.into_iter().chain([FAILING]).for_each(|metric| samples.add(metric, load, 0.0));
    match condition {
        LoadStatus::Behind { lag, fresh_until } => {
            lag.into_iter().for_each(|lag| samples.set(LAG, load, lag as f64));
            fresh_until.into_iter().for_each(|time| samples.set(FRESH_UNTIL, load, time as f64 / 1000.0));
        }
        LoadStatus::Working => {
            samples.set(FAILING, load, 0.0);
            samples.set(LAST_SUCCESS, load, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as f64);
        }
        LoadStatus::Failing => samples.set(FAILING, load, 1.0),
        LoadStatus::Dropped => samples.0.retain(|(_, labels), _| labels != load),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn observed(table: &str, condition: LoadStatus) -> Event {
        Event::Observed { table: table.into(), topic: None, condition }
    }

    #[test]
    fn it_is_ready_while_any_table_loads() {
        let recorder = Recorder::new(HOUR, 0);
        let steps = [
            ("a", LoadStatus::Failing, false),
            ("a", LoadStatus::Behind { lag: Some(1), fresh_until: None }, false),
            ("b", LoadStatus::Behind { lag: Some(1), fresh_until: None }, true),
            ("b", LoadStatus::Dropped, false),
            ("a", LoadStatus::Working, true),
        ];
        assert!(!recorder.is_ready());
        for (table, condition, is_ready) in steps {
            recorder.record(&observed(table, condition));
            assert_eq!(recorder.is_ready(), is_ready, "{table} {condition:?}");
        }
    }

    #[test]
    fn only_a_long_silence_with_work_to_do_is_unhealthy() {
        let recorder = Recorder::new(HOUR, 0);
        assert!(recorder.is_healthy(Instant::now() + 2 * HOUR));
        recorder.record(&observed("a", LoadStatus::Failing));
        assert!(recorder.is_healthy(Instant::now() + HOUR));
        assert!(!recorder.is_healthy(Instant::now() + 2 * HOUR));
    }
}
