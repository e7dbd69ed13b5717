//! Waiting for what another process will do.

use std::time::{Duration, Instant};

/// Generous, because tests share few cores with several JVMs.
pub(super) const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `condition` holds; fails the test, naming `what`, if it never does.
#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(holds_within(PATIENCE, condition), "waited {PATIENCE:?} in vain for {what}");
}

pub(super) fn holds_within(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(200)));
    }
    true
}
