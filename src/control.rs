//! How a caller watches a command and asks it to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::events::Events;

/// What a running command reports to and listens to. The default is silent and never stops it.
#[derive(Clone, Default)]
pub struct Control {
    pub(crate) events: Events,
    pub(crate) stop: Arc<AtomicBool>,
}

impl Control {
    /// Once `stop` is set, a load commits what it has read and returns.
    pub fn new(events: Events, stop: Arc<AtomicBool>) -> Self {
        Self { events, stop }
    }

    /// One that passes on each warning only once.
    pub(crate) fn without_repeats(&self) -> Self {
        Self::new(self.events.without_repeats(), self.stop.clone())
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Returns false as soon as the command is asked to stop.
    pub(crate) fn sleep(&self, duration: Duration) -> bool {
        let began = Instant::now();
        while !self.is_stopped() && began.elapsed() < duration {
            std::thread::sleep(duration.saturating_sub(began.elapsed()).min(Duration::from_millis(50)));
        }
        !self.is_stopped()
    }
}
