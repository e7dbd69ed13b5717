//! Typed events, from which callers make logs, progress and metrics.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::Error;

/// Something that happened during a command.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A load began to read. `total` is in the unit of [`Event::Read`]'s `progress`, where it is known.
    #[non_exhaustive]
    Started {
        /// The table being loaded.
        table: String,
        /// Offsets (Kafka) or bytes (files) to go.
        total: Option<u64>,
    },
    /// A batch of records was read.
    #[non_exhaustive]
    Read {
        /// Records in the batch.
        records: u64,
        /// Offsets or bytes that the batch covers.
        progress: u64,
    },
    /// Rows were committed to the log.
    #[non_exhaustive]
    Committed {
        /// The table being loaded.
        table: String,
        /// Rows in the commit.
        rows: u64,
        /// Rejects in the commit.
        rejected: u64,
        /// Data files in the commit.
        files: u64,
        /// The size of those files.
        bytes: u64,
        /// Rows in the commit that had no readable time.
        defaulted_time: u64,
        /// None for files.
        topic: Option<String>,
        /// How long it took from the files being written until readers saw them, or until showing them failed.
        duration: Duration,
    },
    /// One of a run's many loads has failed, and the others go on.
    #[non_exhaustive]
    Failed {
        /// The table being loaded.
        table: String,
        /// None for files.
        topic: Option<String>,
        /// The cause and the next step.
        error: Error,
    },
    #[doc(hidden)]
    Observed { table: String, topic: Option<String>, condition: LoadStatus },
    /// How many of a table's rows lie under 1970-01-01 for want of a readable time.
    #[doc(hidden)]
    Undated { table: String, rows: u64 },
    /// Worth a line in a log.
    Notice(String),
    /// A person should know, but the command goes on.
    Warning(String),
}

/// How the load of one table from one source stands.
#[derive(Clone, Copy, Debug)]
pub enum LoadStatus {
    /// What the source has that the table lacks, and the time in milliseconds up to which it lacks nothing.
    Behind {
        lag: Option<u64>,
        fresh_until: Option<i64>,
    },
    Working,
    Failing,
    /// Its topic is no longer among this run's.
    Dropped,
}

/// Where events go. The default drops them.
#[derive(Clone)]
pub struct Events(Arc<dyn Fn(&Event) + Send + Sync>);

impl Events {
    /// Sends every event to `listener`, which may be called from several threads.
    pub fn new(listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    /// Drops notices and warnings that were given before, for work that is tried again and again.
    pub(crate) fn without_repeats(&self) -> Self {
        const REMEMBERED: usize = 1000;
        let (listener, given) = (self.clone(), Mutex::new(HashSet::new()));
        Self::new(move |event| {
            if let Event::Notice(text) | Event::Warning(text) = event {
                let mut given = given.lock();
                if given.len() == REMEMBERED {
                    given.clear();
                }
                if !given.insert(text.clone()) {
                    return;
                }
            }
            (listener.0)(event);
        })
    }

    /// For one of many loads: its lines say whose they are, and it starts no progress bar.
    pub(crate) fn labelled(&self, label: String) -> Self {
        let listener = self.clone();
        Self::new(move |event| match event {
            Event::Notice(text) => listener.notice(format!("{label}: {text}")),
            Event::Warning(text) => listener.warn(format!("{label}: {text}")),
            Event::Started { .. } => {}
            other => (listener.0)(other),
        })
    }

    pub(crate) fn emit(&self, event: Event) {
        (self.0)(&event);
    }

    pub(crate) fn notice(&self, text: impl Into<String>) {
        self.emit(Event::Notice(text.into()));
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.emit(Event::Warning(text.into()));
    }
}

impl Default for Events {
    fn default() -> Self {
        Self::new(|_| {})
    }
}

/// Gives an outage one warning and one line at its end, however many calls meet it. The default says nothing.
#[derive(Clone, Default)]
pub(crate) struct Outage {
    events: Events,
    current: Arc<Mutex<Option<(Instant, Severity)>>>,
}

/// How far an outage has reached.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    /// A call is being repeated.
    Delay,
    /// The work has to be begun again, so one answered call does not end it.
    Interruption,
}

impl Outage {
    pub(crate) fn new(events: Events) -> Self {
        Self { events, current: Arc::default() }
    }

    pub(crate) fn begin(&self, severity: Severity, warning: String) {
        let mut current = self.current.lock();
        let (_, reached) = current.get_or_insert_with(|| {
            self.events.warn(warning);
            (Instant::now(), severity)
        });
        *reached = severity.max(*reached);
    }

    /// Ends an outage that has reached exactly `severity`.
    pub(crate) fn end(&self, severity: Severity, news: impl std::fmt::Display) {
        if let Some((since, _)) = self.current.lock().take_if(|(_, reached)| *reached == severity) {
            self.events.notice(format!("{news}, after {:.1} seconds", since.elapsed().as_secs_f64()));
        }
    }
}
