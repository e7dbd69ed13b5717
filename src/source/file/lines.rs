//! Cuts JSON Lines into records.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::layout::BYTE_ORDER_MARK;
use super::stream::Stream;
use crate::error::Result;
use crate::model::{Batch, Record};
use crate::source::BATCH_BYTES;

/// Puts up to `most` lines into an empty batch. Returns false if a pipe had no whole line to give.
pub fn read(stream: &mut Stream, batch: &mut Batch, most: usize, record_bytes: usize) -> Result<bool> {
    batch.bytes.append(&mut stream.carried);
    let has_line = gather(stream, &mut batch.bytes, record_bytes)?;
    let (mut start, mut line_feeds) = (0, memchr::memchr_iter(b'\n', &batch.bytes));
    let mut unfinished = 0;
    while has_line && start < batch.bytes.len() && batch.records.len() < most {
        let line_feed = line_feeds.next();
        let Some(end) = line_feed.or(stream.is_drained.then_some(batch.bytes.len())) else { break };
        let value = trimmed(&batch.bytes, start..end);
        if value.len() > record_bytes {
            // The lines before it are handed out first.
            if start == 0 { return Err(stream.too_long(record_bytes)) } else { break }
        }
        let text = batch.bytes[value.clone()].trim_ascii_start();
        if line_feed.is_none() && !text.is_empty() && !is_complete(text) {
            unfinished = end - start;
        }
        // An unfinished line that has gained at most a line ending is the same broken record.
        let has_not_grown = stream.unfinished > 0 && (value.end..=end).contains(&(start + stream.unfinished as usize));
        let was_handed_out = has_not_grown && !is_complete(text);
        if !text.is_empty() && !was_handed_out {
            let offset = stream.count as i64 + 1;
            batch.records.push(Record { value, source_partition: 0, offset, timestamp: None });
        }
        stream.count += u64::from(line_feed.is_some());
        stream.unfinished = unfinished as u64;
        start = end + usize::from(line_feed.is_some());
    }
    stream.pass(&batch.bytes[..start - unfinished]);
    stream.carried.extend_from_slice(&batch.bytes[start..]);
    batch.bytes.truncate(start);
    Ok(has_line)
}

/// Reads on until there is a batch's worth with a whole line in it. Says whether there is such a line, or the end.
fn gather(stream: &mut Stream, bytes: &mut Vec<u8>, record_bytes: usize) -> Result<bool> {
    let mut is_flowing = stream.append(BATCH_BYTES.saturating_sub(bytes.len()), bytes)?;
    let mut searched = 0;
    while !stream.is_drained && memchr::memchr(b'\n', &bytes[searched..]).is_none() {
        if bytes.len() > record_bytes.saturating_add(BYTE_ORDER_MARK.len() + 1) {
            return Err(stream.too_long(record_bytes));
        }
        if !is_flowing {
            return Ok(false);
        }
        searched = bytes.len();
        is_flowing = stream.append(BATCH_BYTES, bytes)?;
    }
    Ok(true)
}

/// Whether more bytes could not belong to the same value, as they could to a number.
fn is_complete(text: &[u8]) -> bool {
    !text.last().is_some_and(u8::is_ascii_digit) && serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

/// Any line may have a byte order mark, since files get joined with `cat`.
fn trimmed(bytes: &[u8], line: Range<usize>) -> Range<usize> {
    let text = &bytes[line.clone()];
    let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    line.start + mark..line.end - usize::from(text.ends_with(b"\r"))
}
