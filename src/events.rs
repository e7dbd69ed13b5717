//! Typed events, from which callers make logs, progress and metrics.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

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
    },
    /// Worth a line in a log.
    Notice(String),
    /// A person should know, but the command goes on.
    Warning(String),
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
                let mut given = given.lock().unwrap_or_else(PoisonError::into_inner);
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
