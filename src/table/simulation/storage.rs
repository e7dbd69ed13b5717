//! A file system in memory, with no more atomicity than [`Storage`] promises.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Write};

use super::world::{Run, State};
use crate::error::{Error, Result};
use crate::model::{Location, Millis};
use crate::storage::{Download, FileInfo, Moved, Storage, Upload};

#[derive(Clone, Default)]
pub struct Disk {
    /// The content and the time of the last write.
    pub files: BTreeMap<Location, (Vec<u8>, Millis)>,
    folders: BTreeSet<Location>,
    pub full_until: Millis,
}

impl Disk {
    fn place(&mut self, file: &Location, content: Vec<u8>, time: Millis) {
        self.make_folder(&file.parent().unwrap());
        self.files.insert(file.clone(), (content, time));
    }

    /// As the metastore does for each partition that it stores.
    pub fn make_folder(&mut self, folder: &Location) {
        self.folders.extend(std::iter::successors(Some(folder.clone()), Location::parent));
    }

    pub fn list(&self, folder: &Location) -> Option<Vec<FileInfo>> {
        let prefix = format!("{}/", folder.path());
        let is_child = |location: &Location| location.path().strip_prefix(&prefix).is_some_and(|it| !it.contains('/'));
        let info = |location: &Location, size, modified, is_folder| FileInfo {
            version: 0,
            name: location.name().into(),
            size,
            modified,
            is_folder,
        };
        let files = self.files.iter().filter(|(file, _)| is_child(file));
        let files = files.map(|(file, (content, time))| info(file, content.len() as u64, *time, false));
        let folders = self.folders.iter().filter(|folder| is_child(folder)).map(|folder| info(folder, 0, 0, true));
        self.folders.contains(folder).then(|| files.chain(folders).collect())
    }
}

fn check_room(state: &State) -> Result<()> {
    if state.now < state.disk.full_until { Err(Error::failed("the disk is full")) } else { Ok(()) }
}

impl Storage for Run {
    fn open(&self, file: &Location) -> Result<Option<Box<dyn Download>>> {
        Ok(self.read(file)?.map(|content| Box::new(Cursor::new(content)) as _))
    }

    fn read(&self, file: &Location) -> Result<Option<Vec<u8>>> {
        self.call(|state| Ok(state.disk.files.get(file).map(|(content, _)| content.clone())))
    }

    fn list(&self, folder: &Location) -> Result<Option<Vec<FileInfo>>> {
        self.call(|state| Ok(state.disk.list(folder)))
    }

    fn create(&self, file: &Location) -> Result<Box<dyn Upload>> {
        self.put(file, &[])?;
        Ok(Box::new(Appender { run: self.clone(), file: file.clone() }))
    }

    fn put_if_absent(&self, file: &Location, content: &[u8]) -> Result<bool> {
        self.call(|state| {
            check_room(state)?;
            let is_absent = !state.disk.files.contains_key(file);
            if is_absent {
                state.disk.place(file, content.into(), state.now);
            }
            Ok(is_absent)
        })
    }

    fn put(&self, file: &Location, content: &[u8]) -> Result<()> {
        self.call(|state| check_room(state).map(|()| state.disk.place(file, content.into(), state.now)))
    }

    fn move_file(&self, from: &Location, to: &Location) -> Result<Moved> {
        self.call(|state| {
            if let Some((content, time)) = state.disk.files.remove(from) {
                state.disk.place(to, content, time);
                super::checks::at_any_time(state);
                [from, to].into_iter().for_each(|file| super::checks::by_path(state, file));
            }
            Ok(if state.disk.files.contains_key(to) { Moved::Arrived } else { Moved::Missing })
        })
    }

    fn sync_folders(&self, _: &[Location]) -> Result<()> {
        self.call(|_| Ok(()))
    }

    fn delete(&self, location: &Location) -> Result<()> {
        self.call(|state| {
            if state.disk.files.remove(location).is_some() {
                super::checks::by_path(state, location);
            }
            if state.disk.list(location).is_some_and(|children| children.is_empty()) {
                state.disk.folders.remove(location);
            }
            Ok(())
        })
    }
}

struct Appender {
    run: Run,
    file: Location,
}

impl Write for Appender {
    /// Takes a part at a time, so that a crash leaves a partial file. As on a local disk, a deleted file takes writes.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = if bytes.len() > 8 { &bytes[..bytes.len() - 4] } else { bytes };
        let append = |state: &mut State| {
            check_room(state)?;
            state.disk.files.get_mut(&self.file).into_iter().for_each(|(content, _)| content.extend(taken));
            Ok(taken.len())
        };
        self.run.call(append).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Appender {
    fn finish(self: Box<Self>) -> Result<()> {
        self.run.call(|_| Ok(()))
    }
}
