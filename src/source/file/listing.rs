//! From the paths that a user names to the files and pipes to read.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::directory_fields;
use crate::error::{Error, Result};
use crate::model::{DirectoryFields, FilePosition, Location};
use crate::storage::{FileInfo, Storage};

/// A directory that holds this is a table. One met below a source is passed over, or a load would read its own output.
const TABLE_MARK: &str = ".beekeep";
pub const PIPE_SCHEME: &str = "stdin:";

/// What `--file` names.
#[derive(Clone, Debug)]
pub enum FileInput {
    /// A file, a directory or a named pipe.
    Path(Location),
    /// Only with an id does it have a position.
    StandardInput { source_id: Option<String> },
}

impl FileInput {
    /// Whether it can be read only once.
    pub fn is_pipe(&self) -> bool {
        let Self::Path(location) = self else { return true };
        let path = location.path();
        let is_descriptor = path == "/dev/stdin" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
        location.scheme() == "file"
            && fs::metadata(path).is_ok_and(|it| !it.is_dir() && (is_descriptor || !it.is_file()))
    }
}

pub enum Input {
    File(ListedFile),
    /// Can be read only once. Without a path it is standard input.
    Pipe {
        path: Option<PathBuf>,
        uri: String,
        is_tracked: bool,
    },
}

/// A file as it was when the run began.
#[derive(Clone)]
pub struct ListedFile {
    /// Canonical, so that each file has one position.
    pub location: Location,
    pub is_gzip: bool,
    pub inode: Option<u64>,
    pub size: u64,
    pub modified_nanos: i64,
    /// As in [`FileInfo`].
    pub version: u64,
    pub listed_at: Instant,
    pub directory_fields: DirectoryFields,
}

impl ListedFile {
    pub fn stamp(&self) -> (u64, i64) {
        // S3's times are whole seconds, so the version stands in for the finer digits.
        (self.size, self.modified_nanos.saturating_add((self.version % 1_000_000_000) as i64))
    }

    pub fn age_millis(&self) -> i64 {
        chrono::Utc::now().timestamp_millis() - self.modified_nanos / 1_000_000
    }

    pub fn is_older_than(&self, age: Duration) -> bool {
        self.age_millis() >= age.as_millis() as i64
    }

    /// Whether a local file is still as it was listed. Other file systems only show their files' sizes when read.
    pub fn is_unchanged(&self) -> bool {
        let is_alike = |now: Metadata| (now.len(), modified_nanos(&now)) == self.stamp();
        self.inode.is_none() || fs::metadata(self.location.path()).is_ok_and(is_alike)
    }

    pub fn has_shrunk(&self) -> bool {
        self.inode.is_some() && fs::metadata(self.location.path()).is_ok_and(|now| now.len() < self.size)
    }

    /// Whether it was read to its end at `position`, and has not been touched since.
    pub fn is_as_read(&self, position: &FilePosition) -> bool {
        position.read_whole == Some(self.stamp()) && position.inode == self.inode
    }
}

impl Input {
    pub fn file(&self) -> Option<&ListedFile> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    pub fn uri(&self) -> String {
        match self {
            Self::File(file) => file.location.to_string(),
            Self::Pipe { uri, .. } => uri.clone(),
        }
    }

    pub fn is_tracked(&self) -> bool {
        !matches!(self, Self::Pipe { is_tracked: false, .. })
    }
}

pub fn is_gzip_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("gz"))
}

/// In the order given, with each directory's content in name order, and nothing twice. Files that are to be
/// taken `whole` are not unpacked.
pub fn list(inputs: &[FileInput], whole: bool, storage: &dyn Storage) -> Result<Vec<Input>> {
    let mut listing = Listing {
        storage,
        whole,
        named: PathBuf::new(),
        inputs: Vec::new(),
        seen_local: HashSet::new(),
        seen_locations: HashSet::new(),
        remote_directories: BTreeMap::new(),
    };
    for input in inputs {
        if let FileInput::Path(location) = input {
            listing.named = location.path().into();
        }
        match input {
            FileInput::StandardInput { source_id } => {
                let uri = format!("{PIPE_SCHEME}{}", source_id.as_deref().unwrap_or_default());
                listing.add_pipe(None, uri, source_id.is_some());
            }
            FileInput::Path(location) if location.scheme() != "file" => {
                listing.add_named_remote(location.canonical())?
            }
            FileInput::Path(location) if location.path() == "/dev/stdin" => {
                listing.add_pipe(None, PIPE_SCHEME.into(), false)
            }
            FileInput::Path(location) if input.is_pipe() => {
                listing.add_pipe(Some(location.path().into()), location.to_string(), false);
            }
            FileInput::Path(location) => listing.add_local(Path::new(location.path()))?,
        }
    }
    Ok(listing.inputs)
}

struct Listing<'a> {
    storage: &'a dyn Storage,
    whole: bool,
    /// The path of `--file` that is being listed.
    named: PathBuf,
    inputs: Vec<Input>,
    /// Device and inode, which also stop a loop of links.
    seen_local: HashSet<(u64, u64)>,
    seen_locations: HashSet<Location>,
    remote_directories: BTreeMap<Location, BTreeMap<String, FileInfo>>,
}

impl Listing<'_> {
    fn add_pipe(&mut self, path: Option<PathBuf>, uri: String, is_tracked: bool) {
        if !self.inputs.iter().any(|input| matches!(input, Input::Pipe { path: other, .. } if *other == path)) {
            self.inputs.push(Input::Pipe { path, uri, is_tracked });
        }
    }

    fn add_local(&mut self, path: &Path) -> Result<()> {
        let unreadable = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => missing(&path.display()),
            _ => Error::failed(format!("cannot read {}", path.display())).because(error).next("check its permissions"),
        };
        let metadata = fs::metadata(path).map_err(unreadable)?;
        // A whole file is known by its path, so each of its hard links is a row.
        let is_by_path = self.whole && metadata.is_file();
        if !is_by_path && !self.seen_local.insert((metadata.dev(), metadata.ino())) {
            return Ok(());
        }
        if metadata.is_dir() {
            let entries = fs::read_dir(path).map_err(unreadable)?.map(|entry| entry.map(|entry| entry.file_name()));
            let mut names = entries.collect::<io::Result<Vec<_>>>().map_err(unreadable)?;
            names.retain(|name| {
                !is_hidden(name.as_encoded_bytes(), self.whole) && !path.join(name).join(TABLE_MARK).exists()
            });
            names.sort();
            for child in names.iter().map(|name| path.join(name)) {
                // Files come and go in a directory that others write to.
                self.add_local(&child)
                    .or_else(|error| if child.try_exists().is_ok_and(|it| !it) { Ok(()) } else { Err(error) })?;
            }
        } else if metadata.is_file() {
            let location = Location::local(&fs::canonicalize(path).map_err(unreadable)?).map_err(Error::usage)?;
            if is_by_path && !self.seen_locations.insert(location.clone()) {
                return Ok(());
            }
            self.inputs.push(Input::File(ListedFile {
                version: 0,
                listed_at: Instant::now(),
                directory_fields: directory_fields::of(path, &self.named)?,
                is_gzip: !self.whole && (is_gzip_name(location.name()) || is_gzip_name(&path.to_string_lossy())),
                location,
                inode: Some(metadata.ino()),
                size: metadata.len(),
                modified_nanos: modified_nanos(&metadata),
            }));
        }
        Ok(())
    }

    /// A path that the user named. Only its parent's listing tells what it is.
    fn add_named_remote(&mut self, location: Location) -> Result<()> {
        let Some(parent) = location.parent() else { return self.add_remote_directory(&location) };
        let info = self.remote_entries(&parent)?.get(location.name()).cloned().ok_or_else(|| missing(&location))?;
        self.add_remote(location, &info)
    }

    fn add_remote_directory(&mut self, directory: &Location) -> Result<()> {
        let (entries, whole) = (self.remote_entries(directory)?.clone(), self.whole);
        for info in entries.values().filter(|info| !is_hidden(info.name.as_bytes(), whole)) {
            let location = directory.join(&info.name);
            if !(info.is_folder && self.remote_entries(&location)?.contains_key(TABLE_MARK)) {
                self.add_remote(location, info)?;
            }
        }
        Ok(())
    }

    fn add_remote(&mut self, location: Location, info: &FileInfo) -> Result<()> {
        if !self.seen_locations.insert(location.clone()) {
            return Ok(());
        }
        if info.is_folder {
            return self.add_remote_directory(&location);
        }
        let (size, version, modified_nanos) = (info.size, info.version, info.modified.saturating_mul(1_000_000));
        let is_gzip = !self.whole && is_gzip_name(&info.name);
        self.inputs.push(Input::File(ListedFile {
            directory_fields: directory_fields::of(Path::new(location.path()), &self.named)?,
            listed_at: Instant::now(),
            inode: None,
            location,
            is_gzip,
            size,
            modified_nanos,
            version,
        }));
        Ok(())
    }

    /// Listed once, however many of its files are named.
    fn remote_entries(&mut self, directory: &Location) -> Result<&BTreeMap<String, FileInfo>> {
        if !self.remote_directories.contains_key(directory) {
            let entries = self.storage.list(directory)?.unwrap_or_default();
            self.remote_directories
                .insert(directory.clone(), entries.into_iter().map(|info| (info.name.clone(), info)).collect());
        }
        Ok(&self.remote_directories[directory])
    }
}

/// Schemas often lie beside the Avro files that they describe, and `hdfs dfs -put` renames its file when it is whole.
fn is_hidden(name: &[u8], whole: bool) -> bool {
    matches!(name.first(), Some(b'.' | b'_')) || name.ends_with(b"._COPYING_") || (!whole && name.ends_with(b".avsc"))
}

fn modified_nanos(metadata: &Metadata) -> i64 {
    metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec())
}

fn missing(path: &dyn std::fmt::Display) -> Error {
    Error::usage(format!("there is no file or folder {path}")).next("check --file")
}
