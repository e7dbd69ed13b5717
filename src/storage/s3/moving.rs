//! Moves an object so that the move uses its source up, though S3 can only copy and delete.
//!
//! A plain copy that a paused mover sends late could bring back a file that compaction has since deleted. So a mover
//! begins a multipart upload at the target, notes it beside the source, copies the source into it, and completes it.
//! Every caller, before it reports a move as done, sees the source gone and then aborts all the uploads noted there.
//!
//! Take an upload that could still be completed. Its copy read the source after its note was written, so the note is
//! older than the source's deletion, and that caller's listing had it. Hence once any move has returned, no upload
//! can be completed; and only after that may the target be deleted.

use super::bucket::Bucket;
use super::multipart::{MOST_PARTS, Multipart};
use crate::error::{Error, Result};
use crate::net::Body;
use crate::storage::file_system::Renamed;

/// Small enough for a server to copy within the time limit.
const PART_BYTES: u64 = if cfg!(test) { 5 << 20 } else { 64 << 20 };
/// An upload may be lost to a 409 or to the bucket's lifecycle rule.
const ATTEMPTS: usize = 4;

/// Unless it is done, the caller must end the source's uploads once the source is gone.
pub fn rename(bucket: &Bucket, from: &str, to: &str) -> Result<Renamed> {
    for _ in 0..ATTEMPTS {
        if bucket.head(to)?.is_some() {
            return Ok(Renamed::TargetExists);
        }
        let Some(source) = bucket.head(from)? else { return Ok(Renamed::NoSource) };
        let upload = Multipart::begin(bucket, to, from)?;
        match copy(bucket, &upload, from, source.size)? {
            None => upload.give_up(bucket)?,
            Some(tags) if upload.complete(bucket, &tags)? => {
                bucket.delete(from)?;
                return bucket.end_uploads(from, Some(&upload)).map(|()| Renamed::Done);
            }
            Some(_) => {}
        }
    }
    Err(Error::unavailable(format!("{}: its upload was lost {ATTEMPTS} times", bucket.client.cannot("write", to)))
        .next("run again"))
}

/// None if the source or the upload is gone.
fn copy(bucket: &Bucket, upload: &Multipart, from: &str, size: u64) -> Result<Option<Vec<String>>> {
    if size == 0 {
        let tag = upload.send_part(bucket, 1, Body::EMPTY)?;
        return Ok(bucket.head(from)?.and(tag).map(|tag| vec![tag]));
    }
    ranges(size).zip(1..).map(|(range, number)| upload.copy_part(bucket, number, from, range.as_deref())).collect()
}

/// S3 takes a range only of a source above 5 MB.
pub fn ranges(size: u64) -> impl Iterator<Item = Option<String>> {
    let part = PART_BYTES.max(size.div_ceil(MOST_PARTS));
    let range = move |start: u64| format!("bytes={start}-{}", size.min(start.saturating_add(part)) - 1);
    (0..size).step_by(part as usize).map(move |start| (size > part).then(|| range(start)))
}
