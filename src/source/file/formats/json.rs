//! Cuts JSON into records, however its writer parts them.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memmem};
use serde::de::IgnoredAny;

use super::framer::{Frame, Framer, Leftover, empty_lines};
use crate::source::file::content::BYTE_ORDER_MARK;
use crate::source::file::stream::End;

/// What RFC 7464 puts before each record.
const RECORD_SEPARATOR: u8 = 0x1E;
/// A run of filler that is this long is passed without waiting for what follows it.
const LONG_RUN: usize = 64 << 10;
/// A first value that is still sound and still open after this much is more than a broken line.
const TELLING_BYTES: usize = 64 << 10;
const TELLING_LINES: usize = 100;

/// What writers put between the objects of a line. A log that was truncated under its writer begins with zeros, and
/// files get joined with `cat`, byte order marks and all.
#[inline]
fn is_filler(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b',' | 0 | &RECORD_SEPARATOR) || BYTE_ORDER_MARK.contains(byte)
}

#[inline]
fn filler_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| is_filler(byte)).count()
}

/// Lines with one object each, or with several as Firehose writes them. A broken record spoils only its own line.
pub struct JsonLines {
    /// Whether the file's first line has several objects.
    begins_joined: bool,
    /// Whether a line of this batch may have. Looking for the ends of objects is slower than for those of lines.
    may_be_joined: bool,
    /// The offset and length of an unfinished line that an earlier run has handed out.
    handed_out: (u64, usize),
}

impl JsonLines {
    pub fn new(start: &[u8], handed_out: (u64, usize)) -> Self {
        Self { begins_joined: first_of_several(start).is_some(), may_be_joined: false, handed_out }
    }
}

impl Framer for JsonLines {
    fn look_ahead(&mut self, bytes: &[u8], _: u64) {
        self.may_be_joined = self.begins_joined || memmem::find(bytes, b"}{").is_some();
    }

    #[inline]
    fn frame(&mut self, rest: &[u8], offset: u64, end: End) -> Option<Frame> {
        if let Some(empty) = empty_lines(rest, b'\n') {
            return Some(empty);
        }
        if let Some(object) = self.may_be_joined.then(|| first_of_several(rest)).flatten() {
            return Some(Frame::new(object.end, 0, Some(object)));
        }
        let (start, line_feed) = (filler_length(rest), memchr(b'\n', rest));
        if start >= LONG_RUN || (start == rest.len() && end != End::NotYet) {
            return Some(Frame::new(start, 0, None));
        }
        let length = line_feed.or((end != End::NotYet).then_some(rest.len()))?;
        let value = trimmed(&rest[..length], start);
        let is_whole = || object_length(&rest[value.clone()]) == Some(value.len());
        let is_unfinished = line_feed.is_none() && !is_whole();
        if is_unfinished && end != End::Final {
            return None;
        }
        // An unfinished line that has gained at most a line ending is the same broken record.
        let (old_offset, old_length) = self.handed_out;
        let is_old =
            offset == old_offset && old_length > 0 && (value.end..=length).contains(&old_length) && !is_whole();
        let record = (start < length && !is_old).then_some(value);
        Some(Frame { is_unfinished, ..Frame::new(rest.len().min(length + 1), line_feed.is_some().into(), record) })
    }
}

/// What is not an object keeps all but its line ending, since a program's decoder may read it.
#[inline]
fn trimmed(line: &[u8], filler: usize) -> Range<usize> {
    let end = line.len() - line[filler..].iter().rev().take_while(|byte| is_filler(byte)).count();
    if let [b'{', .., b'}'] = &line[filler..end] {
        return filler..end;
    }
    let mark = if line.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    mark..line.len() - usize::from(line.ends_with(b"\r"))
}

/// The object that `rest` begins with, if another one follows it on its line.
fn first_of_several(rest: &[u8]) -> Option<Range<usize>> {
    let start = filler_length(rest);
    let end = start + object_length(&rest[start..])?;
    (rest.get(end + filler_length(&rest[end..])) == Some(&b'{')).then_some(start..end)
}

/// Of the object that `text` begins with, if that ends on its line.
fn object_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (text.starts_with(b"{").then_some(1)?, 1usize);
    while depth > 0 {
        match text.get(at)? {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            b'"' => at += string_length(&text[at + 1..])?,
            _ => {}
        }
        at += (text[at] != b'\n').then_some(1)?;
    }
    Some(at)
}

/// Objects in any layout, alone or in arrays. What follows the last is not passed, so that a file which is written
/// anew with more of them still begins with what was loaded.
pub struct JsonValues;

fn is_between_values(byte: &u8) -> bool {
    is_filler(byte) || b"[]\n\x0C".contains(byte)
}

impl Framer for JsonValues {
    fn frame(&mut self, rest: &[u8], _: u64, ending: End) -> Option<Frame> {
        let lines = |end: usize| memchr_iter(b'\n', &rest[..end]).count() as u64;
        let start = rest.iter().position(|byte| !is_between_values(byte));
        let start = start.or((rest.len() >= LONG_RUN).then_some(rest.len()))?;
        if start > 0 {
            return Some(Frame::new(start, lines(start), None));
        }
        let (mut end, mut depth) = (0, 0usize);
        while end == 0
            || depth > 0
            || (rest[0] != b'{' && rest.get(end).map_or(ending == End::NotYet, |next| !b",]\n".contains(next)))
        {
            match rest.get(end)? {
                b'{' => depth += 1,
                b'}' => depth = depth.saturating_sub(1),
                b'"' => end += string_length(&rest[end + 1..])?,
                _ => {}
            }
            end += 1;
        }
        Some(Frame::new(end, lines(end), Some(0..end)))
    }

    fn leftover(&self, rest: &[u8]) -> Leftover {
        if rest.iter().all(is_between_values) {
            Leftover::Nothing
        } else if serde_json::from_slice::<IgnoredAny>(rest).is_err_and(|error| !error.is_eof()) {
            Leftover::Broken
        } else {
            Leftover::CutShort
        }
    }
}

/// With its closing quote. A string that lacks that ends with its line, so that it spoils just one record.
fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr2(b'"', b'\n', &text[at..])? + 1;
        if text[at - 1] == b'\n' || text[..at - 1].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
            return Some(at);
        }
    }
}

/// Comments and code fences become rejects, and say nothing of the records' layout.
pub fn below_remarks(text: &[u8]) -> &[u8] {
    let mut text = text[text.iter().take_while(|byte| is_filler(byte)).count()..].trim_ascii();
    while let [b'/' | b'#' | b'`', ..] = text
        && let Some(end) = memchr::memchr(b'\n', text)
    {
        text = text[end..].trim_ascii_start();
    }
    text
}

/// Whether one of the first lines is a whole object, and not indented.
pub fn has_json_line(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| *byte == b'\n').take(TELLING_LINES);
    lines.any(|line| line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok())
}

/// Whether JSON is an array of records, or records that line feeds do not part. None if `text` does not tell.
pub fn spans_lines(text: &[u8], is_whole: bool) -> Option<bool> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    let (first, rest) = match values.next()? {
        Ok(_) => (&text[..values.byte_offset()], &text[values.byte_offset()..]),
        // A line that is cut short can swallow the next one as a value, but not two.
        Err(error) if error.is_eof() && !is_whole && text.len() >= TELLING_BYTES => {
            return Some(text[0] == b'[' || memchr::memchr_iter(b'\n', text).nth(2).is_some());
        }
        Err(error) => {
            let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            let is_indented = match (lines.next()?, lines.next().unwrap_or_default()) {
                (b"{", [b'"', ..]) => !has_json_line(text),
                (b"[", b"{" | [b'{', .., b',']) => true,
                (first, second) => first.starts_with(b"[{") && (second.is_empty() || first.ends_with(b",")),
            };
            return (is_indented || !error.is_eof()).then_some(is_indented);
        }
    };
    let has_line_feed = first.contains(&b'\n');
    match first[0] {
        b'[' if !has_line_feed && rest.is_empty() => is_whole.then_some(true),
        b'[' if matches!(first[1..].trim_ascii_start(), [b'{' | b']', ..]) => Some(true),
        b'[' | b'{' => Some(has_line_feed || (rest.starts_with(b"\r") && !rest.contains(&b'\n'))),
        _ => Some(false),
    }
}
