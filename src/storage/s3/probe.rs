//! Refuses a store on which two writers can both create one key, or a move spoils a file.

use std::io::Read;
use std::sync::Arc;

use super::bucket::Bucket;
use super::listing::split_key;
use super::{download, moving};
use crate::ambient::random_id;
use crate::error::{Error, ErrorKind, Result};
use crate::net::Body;
use crate::storage::from_io;
use crate::storage::shares::map_in_shares;

/// Older clones ignore the condition. Some newer ones test it before they write, and hold no lock between.
const RIVALS: usize = 2;
const CONTENT: &[u8] = b"beekeep's probe";
/// Leaves room for the name of an upload's note within 255 bytes, which some clones allow.
const MAX_STEM_BYTES: usize = 150;

/// Writes and deletes two hidden keys beside `key`, once for each bucket. A store that has failed gets no second try,
/// since it may pass a race by luck.
pub fn probe(bucket: &Arc<Bucket>, key: &str) -> Result<()> {
    let mut verdict = bucket.verdict.lock();
    match &*verdict {
        Some(known) => known.clone(),
        None => verdict.insert(find_fault(bucket, key)?.map_or(Ok(()), Err)).clone(),
    }
}

fn find_fault(bucket: &Arc<Bucket>, key: &str) -> Result<Option<Error>> {
    // A run that pruned the log would delete a plain temporary name, and so make the store seem at fault.
    let (folder, name) = split_key(key);
    let stem = &name[..name.floor_char_boundary(MAX_STEM_BYTES)];
    let [first, second] = [(); 2].map(|()| format!("{folder}.probe-{stem}.{}.tmp", random_id()));
    let fault =
        |cause, next| Error::failed(format!("{}: {cause}", bucket.client.cannot("keep files in", ""))).next(next);
    let wins = map_in_shares(&[(); RIVALS], 1, |()| bucket.put_new(&first, Body::Memory(CONTENT.into())))?;
    if wins.into_iter().filter(|won| *won).count() != 1 {
        let _ = bucket.delete(&first);
        return Ok(Some(fault(
            "the store does not honour conditional writes, so runs could overwrite each other's commits",
            "upgrade it to a version that lets just one PUT with `If-None-Match: *` create a key",
        )));
    }
    // SeaweedFS 4.18 garbles an encrypted object in the copy, and reports success.
    Ok((content_after_move(bucket, &first, &second)? != CONTENT).then(|| {
        fault(
            "the store changes a file's content when it copies it (UploadPartCopy)",
            "upgrade it, or turn off its encryption and fs.s3a.encryption.algorithm",
        )
    }))
}

fn content_after_move(bucket: &Arc<Bucket>, from: &str, to: &str) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    let read = moving::rename(bucket, from, to).and_then(|_| match download::open(bucket.clone(), to.into())? {
        Some(moved) => moved.take(2 * CONTENT.len() as u64).read_to_end(&mut content).map_err(from_io),
        None => Ok(0),
    });
    match read {
        Ok(_) => bucket.delete(to).map(|()| content),
        Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
        Err(error) => {
            let _ = (bucket.delete(from), bucket.delete(to), bucket.end_uploads(from, None));
            Err(error)
        }
    }
}
