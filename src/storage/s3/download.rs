//! Reads an object one range at a time, and all of them from one version of it.

use std::sync::Arc;

use super::bucket::Bucket;
use crate::error::{Error, Result};
use crate::storage::Download;
use crate::storage::ranges::RangeReader;

/// Many readers want only a file's start or its footer.
const FIRST_RANGE_BYTES: u64 = 1 << 20;
const RANGE_BYTES: u64 = 4 << 20;

pub fn open(bucket: Arc<Bucket>, key: String) -> Result<Option<Box<dyn Download>>> {
    let Some((first, start)) = bucket.get(&key, 0..FIRST_RANGE_BYTES, None)? else { return Ok(None) };
    let (name, size) = (format!("s3a://{}/{key}", bucket.client.settings.bucket), first.size);
    let fetch = move |position: u64| {
        let range = position..size.min(position.saturating_add(RANGE_BYTES));
        match bucket.get(&key, range.clone(), first.e_tag.clone())?.filter(|(now, _)| now.e_tag == first.e_tag) {
            Some((now, bytes)) if now.size == size && bytes.len() as u64 >= range.end - position => Ok(bytes),
            Some(_) => Err(bucket.client.garbled("read", &key)),
            None => Err(Error::unavailable(bucket.client.cannot("read", &key))
                .because("it was replaced or deleted meanwhile")
                .next("run again")),
        }
    };
    Ok(Some(Box::new(RangeReader::new(name, size, start, fetch))))
}
