//! Follows files through renames, packing and copying away, as in log rotation.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::{FilePosition, Location};
use crate::source::file::content::Opener;
use crate::source::file::listing::{ListedFile, PIPE_SCHEME, is_gzip_name};
use crate::source::file::stream::{Positions, Stream};

/// The positions that renames change: a new name takes over the old name's, which goes back to the start. They
/// must be committed together, and no later than anything read from these files.
pub fn follow(files: &[&ListedFile], known: &Positions, opener: &Opener, events: &Events) -> Result<Positions> {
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
    let (mut changed, mut left) = (Positions::new(), HashMap::new());
    let mut has_left = |uri: &String, position| match left.get(uri) {
        Some(known) => Ok(*known),
        None => has_left(uri, position, opener).inspect(|&it| _ = left.insert(uri.clone(), it)),
    };
    for file in files {
        opener.check_stop()?;
        let uri = file.location.to_string();
        if known.is_empty() || file.size == 0 || known.get(&uri).is_some_and(|own| file.is_as_read(own)) {
            continue;
        }
        let mut candidates = file.inode.and_then(|inode| by_inode.get(&inode)).cloned().unwrap_or_default();
        // HDFS has no inodes, and packing or copying a file gives its content a new one.
        candidates.extend(by_head.get(&opener.head_of(file)?).into_iter().flatten());
        if candidates.iter().all(|(name, _)| **name == uri) {
            continue;
        }
        // Inodes are reused, so the content decides. One pass tries every candidate, and the longest match wins.
        candidates.sort_by_key(|(name, position)| (position.offset, **name == uri));
        let mut stream = Stream::of_file(file, opener)?;
        let mut longest = None;
        for (name, position) in candidates {
            // With no whole line read there is no hash to go by.
            let begins_alike = stream.skip_to(position, &mut io::sink(), opener)?
                && (position.offset > 0 || file.is_as_read(position));
            let is_same_file = *name == uri || (file.inode.is_some() && file.inode == position.inode);
            let is_packed_copy = uri.strip_prefix(name.as_str()).is_some_and(|end| end.eq_ignore_ascii_case(".gz"));
            if begins_alike && (is_same_file || is_packed_copy || has_left(name, position)?) {
                longest = Some((name, position));
            }
        }
        if let Some((old_uri, position)) = longest.filter(|(name, _)| **name != uri) {
            if position.inode.is_none() || position.inode != file.inode {
                events.notice(format!("{uri} begins with what was loaded from {old_uri}, and is read from there on"));
            }
            changed.insert(uri, position.clone());
            if has_left(old_uri, position)? {
                changed.entry(old_uri.clone()).or_default();
            }
        }
    }
    // A log whose copy was seen before it was truncated needs no other file to take over.
    let copies = known.values().filter_map(|copy| Some((copy.copy_of.as_ref()?, copy)));
    let copies = HashMap::<_, _>::from_iter(copies.map(|(original, copy)| ((original.as_str(), copy.head), copy)));
    for file in files.iter().filter(|_| !copies.is_empty()) {
        let uri = file.location.to_string();
        if let Some(own) = known.get(&uri).filter(|own| !file.is_as_read(own) && !changed.contains_key(&uri))
            && let Some(copy) = copies.get(&(uri.as_str(), own.head))
            && (copy.hash == own.hash || opener.head_of(file)? != own.head)
            && has_left(&uri, own)?
        {
            events.notice(format!("{uri} was copied and truncated, and is read from its start"));
            changed.insert(uri, FilePosition::default());
        }
    }
    Ok(changed)
}

/// Whether what was read under `uri` is no longer there. A hard link or a copy leaves it in place.
fn has_left(uri: &str, position: &FilePosition, opener: &Opener) -> Result<bool> {
    let inode = uri.strip_prefix("file:").and_then(|path| fs::metadata(path).ok()).map(|found| found.ino());
    if inode != position.inode || position.offset == 0 {
        return Ok(inode != position.inode);
    }
    let location = uri
        .parse()
        .map(Location::remembered)
        .map_err(|cause| Error::failed("the log names a file that is no location").because(cause))?;
    let Some(content) = opener.open_at(&location, is_gzip_name(uri))? else { return Ok(true) };
    Ok(!Stream::new(uri, content).skip_to(position, &mut io::sink(), opener)?)
}
