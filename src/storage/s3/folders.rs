//! Folders, which S3 lacks. As for Hadoop, one exists while a key lies below it, or a marker stands for it.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::bucket::Bucket;
use super::multipart::read_note_name;
use crate::error::{Error, ErrorKind, Result};
use crate::net::Body;
use crate::storage::FileInfo;

/// Hadoop's marker is the folder's key and a slash. This is what EMR and older clients put after the key.
const OLD_MARKER: &str = "_$folder$";

fn prefix_of(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!("{folder}/") }
}

pub fn list(bucket: &Bucket, folder: &str) -> Result<Option<Vec<FileInfo>>> {
    let listed = bucket.client.list(&prefix_of(folder), usize::MAX)?;
    if listed.is_empty() && !folder.is_empty() && bucket.head(&format!("{folder}{OLD_MARKER}"))?.is_none() {
        return Ok(None);
    }
    let mut entries = BTreeMap::<&str, FileInfo>::new();
    for found in &listed {
        let subfolder = found.rest.strip_suffix('/').or_else(|| found.rest.strip_suffix(OLD_MARKER));
        let owner = read_note_name(&found.rest).map(|(owner, _)| owner);
        let (name, is_folder) = (subfolder.or(owner).unwrap_or(&found.rest), subfolder.is_some());
        let (size, version) = if name == found.rest { (found.size, xxh3_64(found.tag.as_bytes())) } else { (0, 0) };
        let info = FileInfo { name: name.into(), size, modified: found.modified, version, is_folder };
        let clashes = |other: &FileInfo| other.is_folder != is_folder && other.size.max(size) > 0;
        if !name.starts_with(['.', '_']) && entries.get(name).is_some_and(clashes) {
            let cannot = bucket.client.cannot("list", folder);
            return Err(
                Error::failed(format!("{cannot}: `{name}` is both a file and a folder")).next("rename one of them")
            );
        }
        // Some tools make an empty object under a folder's own name.
        let weight = |info: &FileInfo| (info.size > 0, info.is_folder, info.version != 0);
        if !matches!(name, "" | "." | "..") && entries.get(name).is_none_or(|other| weight(other) < weight(&info)) {
            entries.insert(name, info);
        }
    }
    Ok(Some(entries.into_values().collect()))
}

/// Deletes a folder's markers if they are all that it has, and says whether it had any.
pub fn delete_if_empty(bucket: &Bucket, folder: &str) -> Result<bool> {
    let (marker, old_marker) = (prefix_of(folder), format!("{folder}{OLD_MARKER}"));
    let listed = bucket.client.list(&marker, 2)?;
    if listed.iter().any(|found| !found.rest.is_empty()) {
        return Ok(false);
    }
    // SeaweedFS has real folders, and lists an empty one only in the folder above.
    bucket.delete(&marker)?;
    let has_old_marker = bucket.head(&old_marker)?.is_some();
    if has_old_marker {
        bucket.delete(&old_marker)?;
    }
    Ok(has_old_marker || !listed.is_empty())
}

/// Keeps a folder in being after something in it was deleted, where this user may.
pub fn keep(bucket: &Bucket, folder: &str) -> Result<()> {
    let marker = prefix_of(folder);
    let request = bucket.client.put_request(&marker, Body::EMPTY).header("content-type", "application/x-directory");
    let mark =
        || if bucket.client.list(&marker, 1)?.is_empty() { bucket.client.send(request).map(drop) } else { Ok(()) };
    match (!folder.is_empty()).then(mark) {
        Some(Err(error)) if error.kind() == ErrorKind::Unavailable => Err(error),
        _ => Ok(()),
    }
}
