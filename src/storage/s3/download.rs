//! Reads an object one range at a time, and all of them from one version of it.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, StatusCode};

use super::bucket::Bucket;
use super::request::{BAD_RANGE, NO_KEY, Reply, Request, UNMET_CONDITION};
use crate::error::{Error, Result};
use crate::storage::Download;
use crate::storage::ranges::RangeReader;

/// Many readers want only a file's start or its footer.
const FIRST_RANGE_BYTES: u64 = 1 << 20;
const RANGE_BYTES: u64 = 4 << 20;

pub fn open(bucket: Arc<Bucket>, key: String) -> Result<Option<Box<dyn Download>>> {
    let reply = bucket.send(request(&bucket, &key, 0, FIRST_RANGE_BYTES).answers(&[NO_KEY, BAD_RANGE]))?;
    let (start, size) = match reply.code() {
        Some(NO_KEY) => return Ok(None),
        Some(_) => (Bytes::new(), 0),
        None => content(&reply, 0).ok_or_else(|| bucket.garbled("read", &key))?,
    };
    let (tag, name) = (reply.header("etag").map(String::from), format!("s3a://{}/{key}", bucket.settings.bucket));
    let fetch = move |position: u64| {
        let request = request(&bucket, &key, position, RANGE_BYTES.min(size - position));
        let request = tag.iter().fold(request, |request, tag| request.header("if-match", tag));
        let reply = bucket.send(request.answers(&[NO_KEY, BAD_RANGE, UNMET_CONDITION]))?;
        if reply.code().is_some() || reply.header("etag") != tag.as_deref() {
            let message = format!("{}: it was replaced or deleted meanwhile", bucket.cannot("read", &key));
            return Err(Error::unavailable(message).next("run again"));
        }
        let fetched = content(&reply, position).filter(|(_, now)| *now == size);
        fetched.map(|(bytes, _)| bytes).ok_or_else(|| bucket.garbled("read", &key))
    };
    Ok(Some(Box::new(RangeReader::new(name, size, start, fetch))))
}

fn request<'a>(bucket: &Bucket, key: &'a str, position: u64, length: u64) -> Request<'a> {
    let request = Request::new(Method::GET, "read", key).headers(&bucket.settings.encryption.reading);
    request.header("range", format!("bytes={position}-{}", position + length - 1))
}

/// The bytes and the object's size, if the reply has what is at `position`.
fn content(reply: &Reply, position: u64) -> Option<(Bytes, u64)> {
    let (bytes, length) = (reply.http.body().clone(), reply.http.body().len() as u64);
    if reply.http.status() != StatusCode::PARTIAL_CONTENT {
        return (position == 0).then_some((bytes, length));
    }
    let (range, size) = reply.header("content-range")?.strip_prefix("bytes ")?.split_once('/')?;
    let (size, end) = (size.parse().ok()?, position.checked_add(length)?);
    let is_whole_request = length >= FIRST_RANGE_BYTES || end == size;
    (size == 0 || (length > 0 && end <= size && is_whole_request && range == format!("{position}-{}", end - 1)))
        .then_some((bytes, size))
}
