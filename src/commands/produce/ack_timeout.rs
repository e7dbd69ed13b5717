//! How long the brokers may acknowledge nothing.
//!
//! librdkafka's own limit is on a message's age, which a slow link or a quota passes while all is well.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rdkafka::ClientConfig;

use crate::events::{Events, Outage, Severity};
use crate::kafka::Timeouts;

/// The largest `message.timeout.ms`.
pub const NO_AGE_LIMIT: &str = "2147483647";
/// librdkafka's default for `socket.timeout.ms`.
const SOCKET_TIMEOUT: Duration = Duration::from_secs(60);

pub struct AckTimeout {
    /// This much silence gets a warning, and ends a run whose login fails.
    warning: Duration,
    /// None if the user has limited a message's age instead.
    limit: Option<Duration>,
    /// While answers are due: when the last one came.
    waiting_since: Cell<Option<Instant>>,
    acknowledged: Cell<u64>,
    outage: Outage,
}

impl AckTimeout {
    pub fn new(settings: &ClientConfig, timeouts: Timeouts, events: &Events) -> Self {
        let warning = timeouts.silence * 3 / 2;
        // What was sent to a broker that lost power goes to the next leader only once its request has timed out.
        let socket_timeout = settings.get("socket.timeout.ms").and_then(|millis| millis.parse().ok());
        let limit = socket_timeout.map_or(SOCKET_TIMEOUT, Duration::from_millis) + warning;
        Self {
            warning,
            limit: (settings.get("message.timeout.ms") == Some(NO_AGE_LIMIT)).then_some(limit),
            waiting_since: Cell::new(None),
            acknowledged: Cell::new(0),
            outage: Outage::new(events.clone()),
        }
    }

    /// Says whether more records are acknowledged than at the last call.
    pub fn note_progress(&self, acknowledged: u64, is_answer_due: bool) -> bool {
        let has_risen = self.acknowledged.replace(acknowledged) != acknowledged;
        if has_risen {
            self.outage.end(Severity::Delay, "the brokers acknowledge records again");
        }
        let since = self.waiting_since.get().filter(|_| !has_risen).unwrap_or_else(Instant::now);
        self.waiting_since.set(is_answer_due.then_some(since));
        has_risen
    }

    pub fn has_passed(&self, is_shut_out: bool) -> bool {
        let silence = self.waiting_since.get().map_or(Duration::ZERO, |since| since.elapsed());
        let Some(limit) = self.limit.filter(|_| silence > self.warning) else { return false };
        let has_passed = is_shut_out || silence > limit;
        if !has_passed {
            let (silence, limit) = (self.warning.as_secs(), limit.as_secs());
            let warning = format!("the brokers have acknowledged nothing for {silence} seconds; waiting up to {limit}");
            self.outage.begin(Severity::Delay, warning);
        }
        has_passed
    }
}
