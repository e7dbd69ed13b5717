//! Gets a call answered by one of several metastores, or says in time why none did.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::address::{Address, Options};
use super::connection::Connection;
use super::failures::{call_failure, connect_failure, deadlock, is_deadlock, is_outage, outage, refusal, too_old};
use super::fault::Fault;
use super::{sasl, uris};
use crate::auth::unproven_user;
use crate::catalog::metastore::wire::{Call, Reply, Wire};
use crate::error::Result;
use crate::hadoop::SiteFiles;
use crate::net::Trust;

/// A firewall or a dead host ends a connection without a word, and finding that out would use up a call's time.
const MAX_IDLE: Duration = Duration::from_secs(2);
/// In time limits. Derby takes 20 seconds to notice a deadlock, and lets a call wait 60 for a lock.
const EXTRA_TIME_WHILE_BUSY: u32 = 3;
const REPEATS_AFTER_DEADLOCKS: u32 = 5;
const PAUSE_AFTER_DEADLOCK: Duration = Duration::from_millis(200);

pub struct Client {
    addresses: Vec<Address>,
    pub options: Options,
    trust: Trust,
    pub max_idle: Duration,
    /// The address to try first.
    preferred: AtomicUsize,
    /// Open connections, each with the index of its address and the time of its last answer.
    idle: Mutex<Vec<(usize, Connection, Instant)>>,
}

impl Client {
    pub fn new(uris: &[String], site: &SiteFiles, trust: Option<Trust>) -> Result<Self> {
        let (addresses, options) = uris::parse(uris, site)?;
        let of_site = || Trust::of_java_store(options.java_trust_store.as_ref()?.as_ref());
        let trust = trust.or_else(of_site).unwrap_or_default();
        Ok(Self {
            addresses,
            options,
            trust,
            max_idle: MAX_IDLE,
            preferred: AtomicUsize::new(0),
            idle: Mutex::default(),
        })
    }

    /// Who the metastore takes this client for.
    pub fn user(&self) -> Result<String> {
        if self.options.layers.sasl { sasl::user(&self.options) } else { Ok(unproven_user()) }
    }

    /// For a call whose refusal is a failure. `action` follows "refused to".
    pub fn require<T: Wire>(&self, action: &str, call: &Call<T>) -> Result<T> {
        match self.call(call)? {
            Reply::Returned(result) => Ok(result),
            Reply::Threw(thrown) => Err(refusal(action, thrown)),
        }
    }

    /// May send the call several times.
    pub fn call<T: Wire>(&self, call: &Call<T>) -> Result<Reply<T>> {
        self.call_if_known(call)?.ok_or_else(|| too_old(call.method))
    }

    /// None if the metastore has no such call.
    pub fn call_if_known<T: Wire>(&self, call: &Call<T>) -> Result<Option<Reply<T>>> {
        let mut deadline = Instant::now() + self.options.time_limit;
        // One for each address, besides the first try, whose connection may be stale.
        let mut repeats_left = self.addresses.len();
        let (mut deadlocks, mut has_stalled) = (0, false);
        loop {
            let (index, connection) = self.reuse().map_or_else(|| self.connect(deadline), Ok)?;
            let address = &self.addresses[index];
            // A change that is given up may still be made, after later ones. So only a read is repeated early.
            let extra_time = if call.method.starts_with("get") && !has_stalled { 0 } else { EXTRA_TIME_WHILE_BUSY };
            let began = Instant::now();
            let sent = self.send(address, connection, call, deadline, extra_time);
            let fault = sent.as_ref().err().map(tracing::field::display);
            tracing::debug!(call.method, %address, fault, elapsed = ?began.elapsed(), "metastore call");
            let (error, may_pass) = match sent {
                Ok((_, Reply::Threw(thrown))) if is_outage(&thrown) => (outage(address, thrown), true),
                Ok((_, Reply::Threw(thrown))) if is_deadlock(&thrown) => {
                    deadlocks += 1;
                    if deadlocks > REPEATS_AFTER_DEADLOCKS {
                        return Err(deadlock(address, thrown));
                    }
                    // At random, so that two losers do not meet again.
                    std::thread::sleep(PAUSE_AFTER_DEADLOCK.mul_f64(fastrand::f64()) * deadlocks);
                    deadline = Instant::now() + self.options.time_limit;
                    continue;
                }
                Ok((connection, outcome)) => {
                    self.idle.lock().push((index, connection, Instant::now()));
                    return Ok(Some(outcome));
                }
                Err(Fault::UnknownMethod(_)) => return Ok(None),
                Err(Fault::Stalled) if !has_stalled => {
                    (has_stalled, deadline) = (true, Instant::now() + self.options.time_limit);
                    self.preferred.store(index + 1, Ordering::Relaxed);
                    continue;
                }
                Err(fault) => {
                    let may_pass = matches!(fault, Fault::HungUp | Fault::Unreachable(_));
                    (call_failure(address, call.method, fault), may_pass)
                }
            };
            self.preferred.store(index + 1, Ordering::Relaxed);
            self.idle.lock().clear();
            if !may_pass || repeats_left == 0 {
                return Err(error);
            }
            repeats_left -= 1;
        }
    }

    /// Waits until `deadline`; and if the server meanwhile greets a new connection, for `extra_time` time limits more.
    fn send<T: Wire>(
        &self,
        address: &Address,
        mut connection: Connection,
        call: &Call<T>,
        deadline: Instant,
        extra_time: u32,
    ) -> Result<(Connection, Reply<T>), Fault> {
        let (call, last_moment) = (call.clone(), deadline + self.options.time_limit * extra_time);
        let (sender, answer) = mpsc::channel();
        let ask = move || _ = sender.send(connection.send(&call, last_moment).map(|outcome| (connection, outcome)));
        std::thread::Builder::new().spawn(ask).map_err(Fault::Unreachable)?;
        let until = |moment: Instant| answer.recv_timeout(moment.saturating_duration_since(Instant::now()));
        if let Ok(outcome) = until(deadline - self.options.time_limit / 3) {
            return outcome;
        }
        // Asking for the catalog would wait for the database too.
        let options = Options { catalog: None, ..self.options.clone() };
        let is_busy = Connection::open(address, &options, &self.trust, deadline).is_ok();
        match until(if is_busy { last_moment } else { deadline }).unwrap_or(Err(Fault::Silent)) {
            Err(Fault::Silent) if is_busy => Err(Fault::Stalled),
            outcome => outcome,
        }
    }

    fn reuse(&self) -> Option<(usize, Connection)> {
        let mut idle = self.idle.lock();
        idle.retain(|(_, _, last_answer)| last_answer.elapsed() < self.max_idle);
        idle.pop().map(|(index, connection, _)| (index, connection))
    }

    fn connect(&self, deadline: Instant) -> Result<(usize, Connection)> {
        let (first, count) = (self.preferred.load(Ordering::Relaxed), self.addresses.len());
        let mut faults = Vec::new();
        for tried in 0..count {
            let index = (first + tried) % count;
            // A silent server must leave time for those after it.
            let share = deadline.saturating_duration_since(Instant::now()) / (count - tried) as u32;
            match Connection::open(&self.addresses[index], &self.options, &self.trust, Instant::now() + share) {
                Ok(connection) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    return Ok((index, connection));
                }
                Err(fault) => faults.push((&self.addresses[index], fault)),
            }
        }
        Err(connect_failure(faults))
    }
}
