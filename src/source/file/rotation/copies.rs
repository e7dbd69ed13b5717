//! Finds the files that are copies of another one beside them, as in the middle of a log's rotation.

use std::collections::{HashMap, HashSet};
use std::io::Read as _;

use crate::error::Result;
use crate::events::Events;
use crate::model::FilePosition;
use crate::source::BATCH_BYTES;
use crate::source::file::content::Opener;
use crate::source::file::listing::{Input, ListedFile};
use crate::source::file::stream::{Positions, Stream};

const COMPARED_BYTES: usize = 1 << 20;
const SEPARATORS: [char; 3] = ['.', '-', '_'];

/// The ends of those `files` that are named as a rotation of another one, and hold just a start of it: that one is yet
/// to be truncated.
pub fn rotated_copies(
    files: &[&ListedFile],
    is_loaded: impl Fn(&ListedFile) -> bool,
    opener: &Opener,
) -> Result<Positions> {
    let by_location = HashMap::<_, _>::from_iter(files.iter().map(|file| (&file.location, *file)));
    let mut copies = Positions::new();
    for copy in files.iter().filter(|file| file.size > 0 && !is_loaded(file)) {
        // Rotated files may go to a directory of their own.
        let directories = std::iter::successors(copy.location.parent(), |directory| directory.parent()).take(2);
        let names = original_names(copy.location.name());
        let places =
            Vec::from_iter(directories.flat_map(|directory| names.iter().map(move |name| directory.join(name))));
        for original in places.iter().filter_map(|place| by_location.get(place)) {
            if original.directory_fields == copy.directory_fields
                && let Some(position) = end_within(copy, original, opener)?
            {
                copies.insert(copy.location.to_string(), position);
                break;
            }
        }
    }
    Ok(copies)
}

/// `app.log` is among those for `app.log.1`, `app.log.old`, `app.log-20240310.gz` and `app.2024-03-10.log`.
fn original_names(name: &str) -> Vec<String> {
    let name = name.strip_suffix(".gz").unwrap_or(name);
    let starts = |text: &str| Vec::from_iter(text.match_indices(SEPARATORS).map(|(at, _)| at).filter(|at| *at > 0));
    let mut names = Vec::from_iter(starts(name).into_iter().map(|at| name[..at].to_owned()));
    if let Some((stem, extension)) = name.rsplit_once('.') {
        let is_count = |at: &usize| stem[*at..].chars().all(|it| it.is_ascii_digit() || SEPARATORS.contains(&it));
        names.extend(starts(stem).into_iter().filter(is_count).map(|at| format!("{}.{extension}", &stem[..at])));
    }
    names
}

/// The position at the end of `copy`, if `original` begins with all of it.
fn end_within(copy: &ListedFile, original: &ListedFile, opener: &Opener) -> Result<Option<FilePosition>> {
    let Some(mut theirs) = opener.open_at(&original.location, original.is_gzip)? else { return Ok(None) };
    let mut stream = Stream::of_file(copy, opener)?;
    let (mut ours, mut same) = (Vec::new(), Vec::new());
    while !stream.is_drained() {
        opener.check_stop()?;
        ours.clear();
        // What cannot be read is reported when its turn comes.
        let is_read = stream.append((stream.offset as usize).clamp(4 << 10, BATCH_BYTES), &mut ours).is_ok();
        same.resize(ours.len(), 0);
        if !is_read || theirs.read_exact(&mut same).is_err() || ours != same {
            return Ok(None);
        }
        stream.count += memchr::memchr_iter(b'\n', &ours).count() as u64;
        stream.pass(&ours);
    }
    let (inode, read_whole, copy_of) = (copy.inode, Some(copy.stamp()), Some(original.location.to_string()));
    Ok((stream.offset > 0).then(|| FilePosition { inode, read_whole, copy_of, ..stream.position() }))
}

/// Leaves out each `X.gz` that begins like an `X` beside it, as while it is being packed. It takes over once `X` goes.
pub fn drop_packed_copies(inputs: &mut Vec<Input>, opener: &Opener, events: &Events) -> Result<()> {
    let files = || inputs.iter().filter_map(Input::file);
    let plain: HashMap<_, _> = files().filter(|it| !it.is_gzip).map(|it| (format!("{}.gz", it.location), it)).collect();
    let mut copies = HashSet::new();
    for packed in files().filter(|file| file.size > 0) {
        let uri = packed.location.to_string();
        let Some(original) = plain.get(&uri) else { continue };
        let start = |file| opener.start_of(file, COMPARED_BYTES);
        let (one, other) = (start(packed)?, start(original)?);
        if one.is_empty() == other.is_empty() && (one.starts_with(&other) || other.starts_with(&one)) {
            events.warn(format!(
                "{uri} is passed over as a copy of {}; if it is other data, rename it",
                original.location
            ));
            copies.insert(uri);
        }
    }
    inputs.retain(|input| !copies.contains(&input.uri()));
    Ok(())
}
