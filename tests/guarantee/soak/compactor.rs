//! `compact`, run again and again beside the loaders, and mostly killed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::scene::Scene;

/// Gives how many runs were killed, and how many ended by themselves with files merged.
pub fn compact_until(is_stopped: &AtomicBool, scene: &Scene, seed: u64) -> (u64, u64) {
    let (mut random, mut killed, mut merged) = (fastrand::Rng::with_seed(seed), 0, 0);
    let mut whole_run = None;
    while !is_stopped.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(random.u64(500..4000)));
        let (began, mut run) = (Instant::now(), scene.command("compact --grace 0s --claim-timeout 1s").spawn());
        if let Some(time) = whole_run.filter(|_| random.u8(..3) > 0) {
            std::thread::sleep(Duration::mul_f64(time, random.f64()));
            run.signal(Signal::KILL);
        }
        let outcome = run.wait();
        match outcome.status {
            None => killed += 1,
            Some(0) if outcome.stdout.contains(" into ") => {
                (whole_run, merged) = (Some(began.elapsed().min(Duration::from_secs(3))), merged + 1);
            }
            Some(0 | 75) => {}
            // No load has made the table yet.
            Some(2) if whole_run.is_none() => {}
            Some(_) => panic!("{outcome}"),
        }
    }
    (killed, merged)
}
