//! Keeps a claim alive while its work is done.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::error::Result;
use crate::table::{ClaimScope, HeldClaim, Refusal, Table};

const BEATS_PER_TIMEOUT: u32 = 5;

/// Does `work` under a claim whose heartbeat goes on meanwhile, and gives the claim up afterwards.
pub fn holding_claim<T>(
    table: &mut Table,
    scope: ClaimScope,
    timeout: Duration,
    work: impl FnOnce(&mut Table, &HeldClaim) -> Result<T>,
) -> Result<T> {
    let claim = table.claim(scope, timeout)?;
    let heartbeat = table.heartbeat(&claim);
    let (working, watch) = mpsc::channel::<()>();
    let beating = std::thread::spawn(move || {
        while watch.recv_timeout(timeout / BEATS_PER_TIMEOUT) == Err(RecvTimeoutError::Timeout) {
            heartbeat.beat();
        }
    });
    let outcome = work(table, &claim);
    drop(working);
    match outcome {
        // Asking a silent server again would only delay the message. The next run takes the claim over.
        Err(error) if error.is_transient() => Err(error),
        // The run that took over has deleted our staged files, so whatever failed is only a symptom.
        Err(_) if table.has_lost(&claim).unwrap_or(false) => Err(Refusal::Fenced.into()),
        outcome => {
            let _ = beating.join();
            let released = table.release(claim);
            outcome.and_then(|value| released.map(|()| value))
        }
    }
}
