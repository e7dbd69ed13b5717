//! The files and folders that go into an archive, as they were when listed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::error::{Error, Result};
use crate::events::Events;
use crate::hadoop::har;
use crate::model::{Location, Millis};
use crate::pipeline::parallel::{WAITING_THREADS, each};
use crate::storage::{FileInfo, Storage};

/// A folder, and the path that it gets in the archive.
pub struct Root {
    pub location: Location,
    pub path: String,
}

#[derive(PartialEq)]
pub struct File {
    pub location: Location,
    pub size: u64,
    pub modified: Millis,
}

#[derive(Default)]
pub struct Folder {
    pub modified: Millis,
    pub names: Vec<String>,
}

/// Both are by their paths in the archive.
#[derive(Default)]
pub struct Tree {
    pub files: BTreeMap<String, File>,
    pub folders: BTreeMap<String, Folder>,
}

impl Tree {
    /// Follows links. Leaves out the names that are not `wanted`, with all below them.
    pub fn list(roots: &[Root], wanted: fn(&str) -> bool, storage: &dyn Storage) -> Result<Self> {
        let mut tree = Self::default();
        // The deepest folders come first, so that a loop of links soon ends in the system's own error.
        let mut waiting = Vec::from_iter(roots.iter().map(|root| (root.location.clone(), root.path.clone(), None)));
        while !waiting.is_empty() {
            let folders = waiting.split_off(waiting.len().saturating_sub(8 * WAITING_THREADS));
            let listings = each(&folders, WAITING_THREADS, |(folder, ..)| storage.list(folder))?;
            for ((folder, path, modified), listing) in folders.into_iter().zip(listings) {
                let mut listing = listing.ok_or_else(|| unlisted(&folder, modified.is_none()))?;
                listing.retain(|entry| wanted(&entry.name));
                listing.sort_unstable_by(|one, other| one.name.cmp(&other.name));
                let modified = modified.or(listing.iter().map(|entry| entry.modified).max()).unwrap_or_default();
                let mut names = Vec::new();
                for entry in listing {
                    let (location, path) = (folder.join(&entry.name), below(&path, &entry.name));
                    check(&location, &entry)?;
                    if entry.is_folder {
                        waiting.push((location, path, Some(entry.modified)));
                    } else {
                        tree.files.insert(path, File { location, size: entry.size, modified: entry.modified });
                    }
                    names.push(entry.name);
                }
                tree.folders.insert(path, Folder { modified, names });
            }
        }
        tree.add_folders_above(roots);
        Ok(tree)
    }

    fn add_folders_above(&mut self, roots: &[Root]) {
        let mut linked = BTreeSet::new();
        for root in roots {
            let mut path = root.path.as_str();
            let modified = self.folders.get(path).map_or(0, |folder| folder.modified);
            while !path.is_empty() && linked.insert(path) {
                let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
                let folder = self.folders.entry(parent.into()).or_default();
                folder.modified = folder.modified.max(modified);
                folder.names.push(name.into());
                path = parent;
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        self.files.values().map(|file| file.size).sum()
    }

    pub fn warn_of_inner_archives(&self, events: &Events) {
        if let Some(path) = self.files.keys().chain(self.folders.keys()).find(|path| path.ends_with(har::EXTENSION)) {
            events.warn(format!("har:// takes `{path}` for an archive of its own, and cannot be asked for it by name"));
        }
    }

    /// Refuses a file that is no longer as it was, and gives one that has been added.
    pub fn compare<'a>(&self, later: &'a Self) -> Result<Option<&'a File>> {
        match self.files.iter().find(|(path, file)| later.files.get(*path) != Some(file)) {
            Some((_, file)) => Err(changed(&file.location)),
            None => Ok(later.files.iter().find(|(path, _)| !self.files.contains_key(*path)).map(|(_, file)| file)),
        }
    }
}

fn below(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

pub fn changed(location: &Location) -> Error {
    Error::failed(format!("{location} was changed or deleted during the run, so no archive is made"))
        .next("run this again once nothing writes there")
}

fn unlisted(folder: &Location, is_root: bool) -> Error {
    match is_root {
        true => Error::usage(format!("there is no folder {folder}")).next("check the path"),
        false => changed(folder),
    }
}

fn check(location: &Location, entry: &FileInfo) -> Result<()> {
    let is_local = location.scheme() == "file";
    let found = || fs::metadata(location.path());
    let fault = if entry.name.contains(':') {
        "Hadoop cannot list a folder with a colon in one of its names"
    } else if is_local && entry.name.contains(char::REPLACEMENT_CHARACTER) && found().is_err() {
        "its name is not UTF-8"
    } else if is_local && !entry.is_folder && entry.size == 0 && found().is_ok_and(|it| !it.is_file()) {
        "it is a pipe, a socket or a device"
    } else {
        return Ok(());
    };
    Err(Error::failed(format!("cannot archive {location}: {fault}")).next("rename it, or move it out of the folder"))
}
