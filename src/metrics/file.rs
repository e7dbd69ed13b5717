//! Keeps the metrics in a file. Each run adds to the counters that it finds there, so that scheduled runs look like
//! one long run, and leaves the gauges of which it has learnt nothing.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::recorder::Recorder;
use super::samples::{COUNTERS, Samples, labels};
use crate::error::{Error, Result};
use crate::events::Events;

const WRITE_INTERVAL: Duration = Duration::from_secs(15);
/// The collector runs as another user.
const READABLE_BY_ALL: u32 = 0o644;

/// Writes the file now and then, and a last time when it is dropped.
pub struct FileKeeper(Option<(Sender<()>, JoinHandle<()>)>);

impl FileKeeper {
    /// Fails before anything is loaded if the file cannot be written. A later failure is only a warning.
    pub fn start(path: &Path, recorder: Arc<Recorder>, events: &Events) -> Result<Self> {
        let (mut file, events) = (MetricsFile { path: path.into(), written: Samples::default() }, events.clone());
        file.update(recorder.samples())?;
        let (end, ended) = mpsc::channel();
        let keep = move || {
            let (events, mut goes_on) = (events.without_repeats(), true);
            while goes_on {
                goes_on = ended.recv_timeout(WRITE_INTERVAL) == Err(RecvTimeoutError::Timeout);
                file.update(recorder.samples()).unwrap_or_else(|error| events.warn(error.message()));
            }
        };
        let thread = thread::Builder::new().spawn(keep);
        Ok(Self(Some((end, thread.map_err(|error| Error::failed("cannot start a thread").because(error))?))))
    }
}

impl Drop for FileKeeper {
    fn drop(&mut self) {
        if let Some((end, thread)) = self.0.take() {
            drop(end);
            let _ = thread.join();
        }
    }
}

struct MetricsFile {
    path: PathBuf,
    /// What this run had at its last write.
    written: Samples,
}

impl MetricsFile {
    fn update(&mut self, current: Samples) -> Result<()> {
        let write = || self.replace(&self.merged(self.stored()?, &current));
        write().map_err(|error| {
            Error::usage(format!("cannot write the metrics to {}", self.path.display()))
                .because(error)
                .next("give --metrics-file a file of its own, in a folder that exists and is writable")
        })?;
        self.written = current;
        Ok(())
    }

    fn stored(&self) -> io::Result<Samples> {
        let text = match std::fs::symlink_metadata(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Samples::default()),
            Ok(found) if !found.is_file() => return Err(io::Error::other("it is no plain file")),
            _ => std::fs::read_to_string(&self.path)?,
        };
        if !text.is_empty() && !text.starts_with("# HELP beekeep_") {
            return Err(io::Error::other("it holds something else"));
        }
        Ok(Samples::parse(&text))
    }

    fn merged(&self, mut stored: Samples, current: &Samples) -> Samples {
        // The collector refuses a series that two files have.
        let load = labels([("load", self.path.file_stem().unwrap_or_default().to_string_lossy().as_ref())]);
        let with_load = |labels: &str| if labels.is_empty() { load.clone() } else { format!("{load},{labels}") };
        for (metric, labels) in self.written.0.keys().filter(|series| !current.0.contains_key(series)) {
            stored.0.remove(&(*metric, with_load(labels)));
        }
        for (series @ (metric, labels), value) in &current.0 {
            if COUNTERS.contains(metric) {
                stored.add(*metric, &with_load(labels), value - self.written.0.get(series).unwrap_or(&0.0));
            } else {
                stored.set(*metric, &with_load(labels), *value);
            }
        }
        stored
    }

    /// The collector must never see half of it.
    fn replace(&self, samples: &Samples) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new("")))?;
        draft.write_all(samples.to_string().as_bytes())?;
        draft.as_file().set_permissions(Permissions::from_mode(READABLE_BY_ALL))?;
        draft.persist(&self.path)?;
        Ok(())
    }
}
