//! Gets a call answered by one of several metastores, or says in time why none did.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::address::{self, Address, Options};
use super::failures::{call_failure, connect_failure, is_outage, outage};
use super::sasl;
use super::transport::{Connection, Fault};
use super::wire::{Call, Thrown, Wire};
use crate::auth::{Trust, unproven_user};
use crate::error::Result;
use crate::hadoop::SiteFiles;

/// A firewall or a dead host ends a connection without a word, and finding that out would use up a call's time.
pub const MAX_IDLE: Duration = Duration::from_secs(2);

pub struct Client {
    addresses: Vec<Address>,
    pub options: Options,
    trust: Trust,
    /// The address to try first.
    preferred: AtomicUsize,
    /// Open connections, each with the index of its address and the time of its last answer.
    idle: Mutex<Vec<(usize, Connection, Instant)>>,
}

impl Client {
    pub fn new(uris: &[String], site: &SiteFiles, trust: Option<Trust>) -> Result<Self> {
        let (addresses, options) = address::parse(uris, site)?;
        let of_site = || Trust::of_java_store(options.java_trust_store.as_ref()?.as_ref());
        let trust = trust.or_else(of_site).unwrap_or_default();
        Ok(Self { addresses, options, trust, preferred: AtomicUsize::new(0), idle: Mutex::default() })
    }

    /// Who the metastore takes this client for.
    pub fn user(&self) -> Result<String> {
        if self.options.layers.sasl { sasl::user(&self.options) } else { Ok(unproven_user()) }
    }

    /// May send the call several times. The inner error is the metastore's refusal of the call itself.
    pub fn call<T: Wire>(&self, call: &Call<T>) -> Result<Result<T, Thrown>> {
        let deadline = Instant::now() + self.options.time_limit;
        // One for each address, besides the first try, whose connection may be stale.
        let mut repeats_left = self.addresses.len();
        loop {
            let (index, mut connection) = self.reuse().map_or_else(|| self.connect(deadline), Ok)?;
            let address = &self.addresses[index];
            let (error, may_pass) = match connection.send(call, deadline) {
                Ok(Err(thrown)) if is_outage(&thrown) => (outage(address, &thrown), true),
                Ok(outcome) => {
                    self.idle.lock().push((index, connection, Instant::now()));
                    return Ok(outcome);
                }
                Err(fault) => {
                    (call_failure(address, call.method, &fault), matches!(fault, Fault::HungUp | Fault::Unreachable(_)))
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

    fn reuse(&self) -> Option<(usize, Connection)> {
        let mut idle = self.idle.lock();
        idle.retain(|(_, _, last_answer)| last_answer.elapsed() < MAX_IDLE);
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
        Err(connect_failure(&faults))
    }
}
