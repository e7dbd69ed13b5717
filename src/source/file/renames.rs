//! Follows files through renames, packing and copying away, as in log rotation.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use super::content::{self, Meter};
use super::lines::Lines;
use super::listing::{Listed, PIPE_SCHEME, is_gzip_name};
use crate::error::{Error, Result};
use crate::model::FilePosition;
use crate::storage::Storage;

pub type Positions = BTreeMap<String, FilePosition>;

/// The positions that renames change: a new name takes over the old name's, which goes back to the start. They
/// must be committed together, and no later than anything read from these files.
pub fn follow<'a>(
    files: impl Iterator<Item = &'a Listed>,
    known: &Positions,
    storage: &dyn Storage,
) -> Result<Positions> {
    let begun = known.iter().filter(|(_, position)| position.offset + position.unfinished > 0);
    let (mut by_inode, mut by_head) = (HashMap::<u64, Vec<_>>::new(), HashMap::<u64, Vec<_>>::new());
    for (uri, position) in begun {
        if let Some(inode) = position.inode {
            by_inode.entry(inode).or_default().push((uri, position));
        }
        if position.offset > 0 && !uri.starts_with(PIPE_SCHEME) {
            by_head.entry(position.head).or_default().push((uri, position));
        }
    }
    let mut changed = Positions::new();
    for file in files {
        let uri = file.location.to_string();
        if known.is_empty() || known.get(&uri).is_some_and(|own| file.is_as_read(own)) {
            continue;
        }
        let mut candidates = file.inode.and_then(|inode| by_inode.get(&inode)).cloned().unwrap_or_default();
        // HDFS has no inodes, and packing or copying a file gives its content a new one.
        let head = content::head_of_file(&file.location, file.is_gzip, storage)?;
        for &(name, position) in head.and_then(|head| by_head.get(&head)).into_iter().flatten() {
            let is_packed_copy = uri.strip_prefix(name.as_str()).is_some_and(|end| end.eq_ignore_ascii_case(".gz"));
            if *name == uri || is_packed_copy || has_left(name, position, storage)? {
                candidates.push((name, position));
            }
        }
        if candidates.iter().all(|(name, _)| **name == uri) {
            continue;
        }
        // Inodes are reused, so the content decides. One pass tries every candidate, and the longest match wins.
        candidates.sort_by_key(|(name, position)| (position.offset, **name == uri));
        let mut lines = Lines::new(uri.as_str().into(), content::of_file(file, storage, &Meter::default())?);
        let mut longest = None;
        for (name, position) in candidates {
            // With no whole line read there is no hash to go by.
            if lines.skip_to(position, &mut io::sink())? && (position.offset > 0 || file.is_as_read(position)) {
                longest = Some((name, position));
            }
        }
        if let Some((old_uri, position)) = longest.filter(|(name, _)| **name != uri) {
            changed.insert(uri, position.clone());
            if has_left(old_uri, position, storage)? {
                changed.entry(old_uri.clone()).or_default();
            }
        }
    }
    Ok(changed)
}

/// Whether what was read under `uri` is no longer there. A hard link or a copy leaves it in place.
fn has_left(uri: &str, position: &FilePosition, storage: &dyn Storage) -> Result<bool> {
    let inode = uri.strip_prefix("file:").and_then(|path| fs::metadata(path).ok()).map(|found| found.ino());
    if inode != position.inode || position.offset == 0 {
        return Ok(inode != position.inode);
    }
    let location = uri.parse().map_err(Error::failed)?;
    Ok(content::head_of_file(&location, is_gzip_name(uri), storage)? != Some(position.head))
}
