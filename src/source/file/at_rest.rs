//! Tells whether a file has come to rest, so that a last line with no ending is whole.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::listing::ListedFile;
use crate::error::Result;
use crate::source::IDLE_WAIT;
use crate::storage::Storage;

/// A load that will not look again watches a file until it has been untouched for this long.
const WATCH: Duration = Duration::from_secs(2);
const WATCH_OF_CALLER: Duration = Duration::from_secs(10);
/// No writer pauses in the middle of a line for longer.
const LONGEST_PAUSE: Duration = Duration::from_secs(10 * 60);

/// Who has a file open for writing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writer {
    /// This process or one that started it, such as a script that keeps its temporary file open until the load ends.
    Caller,
    Other,
}

/// The writers of local files, as far as this user may see them. They are looked up when first needed.
#[derive(Clone, Default)]
pub struct Writers(Arc<OnceLock<HashMap<PathBuf, Writer>>>);

impl Writers {
    pub fn of(&self, file: &ListedFile) -> Option<Writer> {
        let may_have_one = file.inode.is_some() && !file.is_older_than(LONGEST_PAUSE);
        may_have_one.then(|| self.0.get_or_init(open_for_writing).get(Path::new(file.location.path())).copied())?
    }
}

fn open_for_writing() -> HashMap<PathBuf, Writer> {
    let parent = |id: &u32| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    let callers = Vec::from_iter(std::iter::successors(Some(std::process::id()), parent));
    let entries = |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten();
    let mut writers = HashMap::new();
    for id in entries("/proc".into()).filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()) {
        let writer = if callers.contains(&id) { Writer::Caller } else { Writer::Other };
        // Linux gives the link of each descriptor the permissions that it was opened with.
        let is_writing = |link: &fs::DirEntry| link.metadata().is_ok_and(|it| it.permissions().mode() & 0o200 != 0);
        for path in entries(format!("/proc/{id}/fd").into()).filter(is_writing).flat_map(|it| fs::read_link(it.path()))
        {
            let known = writers.entry(path).or_insert(writer);
            *known = writer.max(*known);
        }
    }
    writers
}

pub struct RestWatch {
    pub file: ListedFile,
    pub is_following: bool,
    pub storage: Arc<dyn Storage>,
    pub writers: Writers,
}

impl RestWatch {
    /// None if it is too early to tell.
    pub fn is_at_rest(&self) -> Result<Option<bool>> {
        let file = &self.file;
        if self.is_following && !file.is_older_than(LONGEST_PAUSE) {
            return Ok(Some(false));
        }
        // An object appears whole.
        if file.location.bucket().is_some() {
            return Ok(Some(true));
        }
        // The clock of a file server may be ahead.
        let has_rested = |time| file.is_older_than(time) || file.listed_at.elapsed() >= time || !file.is_unchanged();
        match has_rested(WATCH).then(|| self.writers.of(file)) {
            Some(Some(Writer::Other)) => Ok(Some(false)),
            Some(writer) if writer.is_none() || has_rested(WATCH_OF_CALLER) => self.is_as_listed().map(Some),
            _ => {
                std::thread::sleep(IDLE_WAIT / 2);
                Ok(None)
            }
        }
    }

    fn is_as_listed(&self) -> Result<bool> {
        let file = &self.file;
        match file.location.parent().filter(|_| file.inode.is_none() && !file.is_older_than(LONGEST_PAUSE)) {
            None => Ok(file.is_unchanged()),
            Some(directory) => {
                let mut entries = self.storage.list(&directory)?.into_iter().flatten();
                Ok(entries.any(|now| now.name == file.location.name() && now.size == file.size))
            }
        }
    }
}
