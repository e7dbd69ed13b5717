//! Follows files through renames and packing, as in log rotation.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use super::content::{self, Meter};
use super::lines::Lines;
use super::listing::{Listed, is_gzip_name};
use crate::error::Result;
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
    let begun = || known.iter().filter(|(_, position)| position.offset + position.unfinished > 0);
    let mut by_inode = HashMap::<u64, Vec<_>>::new();
    for (uri, position) in begun() {
        if let Some(inode) = position.inode {
            by_inode.entry(inode).or_default().push((uri, position));
        }
    }
    // Packing a file gives its content a new inode, so any plain file that has gone may be in a new `.gz`.
    let has_gone =
        |(uri, at): &(&String, &FilePosition)| at.inode.is_some() && !is_gzip_name(uri) && !is_still_linked(uri, at);
    let gone = LazyCell::new(|| begun().filter(has_gone).collect::<Vec<_>>());
    let mut changed = Positions::new();
    for file in files {
        let uri = file.location.to_string();
        let Some(inode) = file.inode.filter(|_| !known.get(&uri).is_some_and(|own| file.is_as_read(own))) else {
            continue;
        };
        let mut candidates = by_inode.get(&inode).cloned().unwrap_or_default();
        if file.is_gzip {
            candidates.extend(gone.iter());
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
            if !is_still_linked(old_uri, position) {
                changed.entry(old_uri.clone()).or_default();
            }
        }
    }
    Ok(changed)
}

/// A hard link gives a file a new name without freeing the old one.
fn is_still_linked(uri: &str, position: &FilePosition) -> bool {
    uri.strip_prefix("file:").and_then(|path| fs::metadata(path).ok()).map(|found| found.ino()) == position.inode
}
