//! Turns a load's events into Prometheus metrics, which it serves or keeps in a file.

mod file;
mod recorder;
mod samples;
mod server;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use file::FileKeeper;
use recorder::Recorder;
use server::Server;

use crate::error::Result;
use crate::events::Events;

pub struct Options<'a> {
    /// `HOST:PORT`.
    pub address: Option<&'a str>,
    pub file: Option<&'a Path>,
    pub flush_interval: Duration,
    pub memory_budget: usize,
}

/// Gives `load` events that also feed the metrics. `has_failed` judges what it returns.
pub fn measuring<T>(
    options: &Options,
    events: &Events,
    load: impl FnOnce(Events) -> Result<T>,
    has_failed: impl FnOnce(&T) -> bool,
) -> Result<T> {
    let recorder = Arc::new(Recorder::new(options.flush_interval, options.memory_budget));
    let _server = options.address.map(|address| Server::start(address, recorder.clone(), events)).transpose()?;
    let keeper = options.file.map(|path| FileKeeper::start(path, recorder.clone(), events)).transpose()?;
    let (listener, recording) = (events.clone(), recorder.clone());
    let outcome = load(Events::new(move |event| {
        recording.record(event);
        listener.emit(event.clone());
    }));
    recorder.end_run(outcome.as_ref().map_or(true, has_failed));
    drop(keeper);
    outcome
}
