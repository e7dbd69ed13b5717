//! SIGTERM and SIGINT. The first asks the command to stop, and a second ends it at once.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

/// How long a command has to clear up.
const DEADLINE: Duration = Duration::from_millis(1500);
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

pub fn stop_on_signals(stop: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(())
}

/// Ends a command that has not heeded `stop` in time, as when it waits for a silent server. That is as safe as any
/// crash. `last_words` gives the exit status.
pub fn enforce(stop: Arc<AtomicBool>, last_words: impl FnOnce() -> Option<u8> + Send + 'static) -> io::Result<()> {
    let watch = move || {
        while !stop.load(Ordering::Relaxed) {
            std::thread::sleep(LOOK_INTERVAL);
        }
        std::thread::sleep(DEADLINE);
        if let Some(status) = last_words() {
            // Exit handlers would free what other threads are using.
            signal_hook::low_level::exit(status.into());
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}
