//! A steady flow of rows, rejects and tombstones, some in transactions.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::support::scene::event_at;
use crate::support::{Record, Topic};

pub const DATES: [&str; 2] = ["2014-01-10", "2014-01-11"];

#[derive(Default)]
pub struct Sent {
    pub rows: BTreeSet<i64>,
    pub rejects: BTreeSet<i64>,
    pub tombstones: u64,
    pub aborted: i64,
    pub transactions: u64,
}

#[derive(Default)]
pub struct Producer {
    pub is_stopped: AtomicBool,
    /// Held while the broker restarts, since a transaction that meets the restart may end either way.
    pub transactions: Mutex<()>,
}

impl Producer {
    pub fn run(&self, topic: &Topic, seed: u64) -> Sent {
        let (mut random, mut sent, mut next) = (fastrand::Rng::with_seed(seed), Sent::default(), 0);
        for turn in (0..).take_while(|_| !self.is_stopped.load(Ordering::Relaxed)) {
            let permit = self.transactions.try_lock().ok().filter(|_| turn % 3 == 1);
            let ids = next..next + if permit.is_some() { 50 } else { 500 };
            next = ids.end;
            let (is_aborted, mut forgotten) = (permit.is_some() && turn % 2 == 0, Sent::default());
            let tally = if is_aborted { &mut forgotten } else { &mut sent };
            let records = ids.clone().map(|id| record(id, &mut random, tally).partition(random.i32(0..3)));
            if permit.is_none() {
                topic.produce(records);
                continue;
            }
            let transaction = topic.transaction(records);
            sent.transactions += 1;
            if is_aborted {
                transaction.abort();
                sent.aborted += ids.end - ids.start;
            } else {
                transaction.commit();
            }
        }
        sent
    }
}

fn record(id: i64, random: &mut fastrand::Rng, tally: &mut Sent) -> Record {
    std::thread::sleep(Duration::from_millis(4));
    match random.u8(..100) {
        0 => {
            tally.rejects.insert(id);
            format!("broken {id}").into()
        }
        1 => {
            tally.tombstones += 1;
            Record::tombstone().key(id.to_string())
        }
        _ => {
            tally.rows.insert(id);
            event_at(id, DATES[random.usize(..DATES.len())])
        }
    }
}
