//! Refuses a store on which two writers can both create one key.

use std::panic::resume_unwind;
use std::sync::PoisonError;
use std::thread;

use super::bucket::Bucket;
use super::transport::Content;
use crate::error::{Error, Result};

/// Older clones ignore the condition. Some newer ones test it before they write, and hold no lock between.
const RIVALS: usize = 4;

/// Writes and deletes the free key `spare`, once for each bucket.
pub fn probe(bucket: &Bucket, spare: &str) -> Result<()> {
    let mut is_probed = bucket.is_probed.lock().unwrap_or_else(PoisonError::into_inner);
    if *is_probed {
        return Ok(());
    }
    let put = || bucket.put_new(spare, Content::Memory("probe".into()));
    let outcomes: Result<Vec<bool>> = thread::scope(|scope| {
        let rivals = [(); RIVALS].map(|()| scope.spawn(put));
        rivals.into_iter().map(|rival| rival.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    });
    let winners = outcomes?.into_iter().filter(|has_won| *has_won).count();
    bucket.delete(spare)?;
    *is_probed = winners == 1;
    if *is_probed {
        return Ok(());
    }
    Err(Error::failed(format!(
        "{}: the store does not honour conditional writes, so two runs could overwrite each other's commits",
        bucket.cannot("keep a table in", "")
    ))
    .next("upgrade it to a version that lets just one PUT with `If-None-Match: *` create a key"))
}
