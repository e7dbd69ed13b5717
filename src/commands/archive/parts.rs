//! Lays files end to end in an archive's part files.

use std::io::{Read, Write};

use super::tree::{File, Tree, changed};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::hadoop::har::{Content, Entry};
use crate::model::Location;
use crate::storage::{Storage, from_io};

/// A part is full at either of these. Parts are written side by side, and a file costs a call however small it is.
const PART_BYTES: u64 = 256 << 20;
const PART_FILES: usize = 20_000;
const BUFFER_BYTES: usize = 256 << 10;
const FILES_AN_EVENT: usize = 100;

/// The files of each part, and the entries of the index.
pub fn plan(tree: &Tree) -> (Vec<Vec<&File>>, Vec<Entry<'_>>) {
    let (mut parts, mut entries, mut offset) = (vec![Vec::new()], Vec::new(), 0);
    for (path, file) in &tree.files {
        let is_full = |part: &Vec<_>| part.len() == PART_FILES || (offset > 0 && offset + file.size > PART_BYTES);
        if parts.last().is_some_and(is_full) {
            parts.push(Vec::new());
            offset = 0;
        }
        let part = parts.len() - 1;
        parts[part].push(file);
        entries.push(Entry { path, modified: file.modified, content: Content::File { part, offset, size: file.size } });
        offset += file.size;
    }
    for (path, folder) in &tree.folders {
        entries.push(Entry { path, modified: folder.modified, content: Content::Folder { names: &folder.names } });
    }
    (parts, entries)
}

fn go_on(control: &Control) -> Result<()> {
    match control.is_stopped() {
        true => Err(Error::unavailable("the run was stopped, so no archive is made").next("run it again")),
        false => Ok(()),
    }
}

pub fn write(part: &Location, files: &[&File], storage: &dyn Storage, control: &Control) -> Result<()> {
    let (mut upload, mut buffer) = (storage.create(part)?, vec![0; BUFFER_BYTES]);
    for files in files.chunks(FILES_AN_EVENT) {
        for file in files {
            go_on(control)?;
            let content = storage.open(&file.location)?.ok_or_else(|| changed(&file.location))?;
            // One byte more shows that it has grown.
            let (mut content, mut copied) = (content.take(file.size + 1), 0);
            while let length @ 1.. = content.read(&mut buffer).map_err(from_io)? {
                go_on(control)?;
                upload.write_all(&buffer[..length]).map_err(from_io)?;
                copied += length as u64;
            }
            if copied != file.size {
                return Err(changed(&file.location));
            }
        }
        let progress = files.iter().map(|file| file.size).sum();
        control.events.emit(Event::Read { records: files.len() as u64, progress });
    }
    upload.finish()
}
