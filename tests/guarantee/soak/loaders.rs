//! Two loaders that are started again whenever they end, and the signals that they get.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::journal::{Journal, Phase};
use crate::scene::Scene;
use crate::support::{Running, eventually};

pub const FLAGS: &str = "--flush-interval 100ms --claim-timeout 1s --max-rejects 100%";
/// All events of a long soak are to fit in this, besides the restarts.
const TIME_FOR_EVENTS: Duration = Duration::from_secs(520);
const SLOWEST_PACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Kill,
    /// Shorter than the claim's timeout.
    ShortPause,
    LongPause,
}

struct Loader {
    process: Running,
    follows: bool,
    wakes: Option<Instant>,
}

pub struct Loaders<'a> {
    scene: &'a Scene,
    journal: &'a Journal<'a>,
    random: fastrand::Rng,
    pace: Duration,
    slots: [Option<Loader>; 2],
    only_followers: bool,
    events: BTreeMap<Event, BTreeMap<Phase, u64>>,
    /// How many runs ended by themselves with each status.
    exits: BTreeMap<i32, u64>,
}

impl<'a> Loaders<'a> {
    pub fn new(scene: &'a Scene, journal: &'a Journal, seed: u64, events: u64) -> Self {
        Self {
            scene,
            journal,
            random: fastrand::Rng::with_seed(seed),
            pace: TIME_FOR_EVENTS.div_f64(events as f64).min(SLOWEST_PACE),
            slots: [None, None],
            only_followers: false,
            events: BTreeMap::new(),
            exits: BTreeMap::new(),
        }
    }

    pub fn harass(&mut self, events: u64) {
        let began = Instant::now();
        for count in 1..=events {
            // Time that one event does not need is left to the next ones.
            let victim = self.aim(began + self.pace.mul_f64(count as f64));
            self.strike(victim);
        }
    }

    /// Waits until a follower owns the table, so that a restart meets one at work.
    pub fn await_follower(&mut self) {
        self.only_followers = true;
        eventually("a follower at work", || {
            self.tend();
            self.owner().is_some_and(|(slot, _)| self.slots[slot].as_ref().is_some_and(|loader| loader.follows))
        });
        self.only_followers = false;
    }

    /// Kills what is left, and sums up.
    pub fn finish(mut self) -> String {
        self.reap();
        let mut summary = String::new();
        for (event, phases) in &self.events {
            summary += &format!("{event:?}: {}, by phase {phases:?}\n", phases.values().sum::<u64>());
        }
        let of_owners = self.events.get(&Event::Kill).into_iter().flatten().filter(|it| *it.0 != Phase::Claiming);
        let takeovers: u64 = of_owners.map(|(_, count)| count).sum();
        summary
            + &format!("runs that ended by themselves, by status: {:?}\n", self.exits)
            + &format!("takeovers from a killed owner: {takeovers}\n")
    }

    /// The owner once it is in a phase picked at random, or at `deadline` whichever loader is awake.
    fn aim(&mut self, deadline: Instant) -> usize {
        use Phase::*;
        let phase = self.random.choice([Reading, Staging, Committing, Publishing, Registering]);
        // A phase may be too short to be seen.
        let mut any_phase_from = None;
        loop {
            self.tend();
            let (owner, now) = (self.owner(), Instant::now());
            if let Some((slot, seen)) = owner
                && (Some(seen) == phase || now >= deadline.min(*any_phase_from.get_or_insert(now + self.pace)))
            {
                return slot;
            }
            let awake = (0..2).filter(|&slot| self.slots[slot].as_ref().is_some_and(|loader| loader.wakes.is_none()));
            if let Some(slot) = self.random.choice(Vec::from_iter(awake)).filter(|_| now >= deadline) {
                return slot;
            }
            std::thread::sleep(Duration::from_millis(self.random.u64(1..15)));
        }
    }

    fn strike(&mut self, slot: usize) {
        let (event, millis) = match self.random.u8(..10) {
            0..5 => (Event::Kill, 0),
            5..8 => (Event::ShortPause, self.random.u64(20..600)),
            _ => (Event::LongPause, self.random.u64(1300..2500)),
        };
        let loader = self.slots[slot].as_mut().unwrap();
        loader.process.signal(if event == Event::Kill { Signal::KILL } else { Signal::STOP });
        loader.wakes = Some(Instant::now() + Duration::from_millis(millis));
        let owner = self.journal.owner().filter(|(pid, _)| *pid == loader.process.id());
        *self.events.entry(event).or_default().entry(owner.map_or(Phase::Claiming, |it| it.1)).or_default() += 1;
        if event == Event::Kill {
            self.end(slot, true);
        }
    }

    /// The slot of the claim's owner, if that is awake, and its phase.
    fn owner(&self) -> Option<(usize, Phase)> {
        let (pid, phase) = self.journal.owner()?;
        let is_it = |loader: &Loader| loader.process.id() == pid && loader.wakes.is_none();
        Some((self.slots.iter().position(|slot| slot.as_ref().is_some_and(is_it))?, phase))
    }

    /// Wakes the loaders that are due, and replaces those that have ended.
    fn tend(&mut self) {
        self.reap();
        for slot in &mut self.slots {
            let loader = slot.get_or_insert_with(|| {
                let follows = self.only_followers || self.random.u8(..3) > 0;
                let compacts = self.random.u8(..4) == 0;
                let load = self.scene.load(FLAGS).args(follows.then_some("--follow"));
                let load = load.args(["--compact", "--grace=0s"].into_iter().filter(|_| compacts));
                Loader { process: load.flag("--columns", "id bigint").spawn(), follows, wakes: None }
            });
            if loader.wakes.take_if(|wakes| *wakes <= Instant::now()).is_some() {
                loader.process.signal(Signal::CONT);
            }
        }
    }

    fn reap(&mut self) {
        for slot in 0..self.slots.len() {
            if self.slots[slot].as_mut().is_some_and(|loader| loader.process.has_ended()) {
                self.end(slot, false);
            }
        }
    }

    /// No run may need a person, and a follower may give up only before it has loaded anything.
    fn end(&mut self, slot: usize, was_killed: bool) {
        let Loader { process, follows, .. } = self.slots[slot].take().unwrap();
        let outcome = process.wait();
        let is_fine = match outcome.status {
            None => was_killed,
            Some(0) => !follows,
            Some(75) => !follows || !outcome.stderr.contains("committed to"),
            Some(_) => false,
        };
        assert!(is_fine, "{outcome}");
        outcome.status.into_iter().for_each(|status| *self.exits.entry(status).or_default() += 1);
    }
}
