//! Cuts content into records that are not simply lines of JSON.

use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2};
use serde::de::IgnoredAny;

use super::layout::BYTE_ORDER_MARK;
use super::stream::Stream;
use crate::error::{Cause, Error, Result};
use crate::model::{Batch, CsvLayout, Layout, Record};
use crate::source::BATCH_BYTES;

const CUT_IN_TWO: &str =
    "it is the end of a line that was loaded while it was still being written; the row from that load may be cut short";

/// Why a record is to be kept as a reject.
#[derive(Clone, Copy)]
pub enum Stray {
    CutInTwo,
    /// A guess about a row of CSV, which a replay can overrule.
    Doubtful(&'static str),
}

impl Stray {
    fn layout(self, of_rows: Option<&Layout>) -> Layout {
        match (self, of_rows) {
            (Self::Doubtful(reason), Some(Layout::Csv(rows))) => {
                Layout::Csv(CsvLayout { doubt: Some(reason.into()), ..rows.clone() })
            }
            (Self::Doubtful(reason), _) => Layout::Stray(reason.into()),
            (Self::CutInTwo, _) => Layout::Stray(CUT_IN_TWO.into()),
        }
    }
}

/// Some bytes at the start of what is left, and the record among them.
pub struct Piece {
    pub length: usize,
    /// Lines that end in it; or 1, where there are no lines.
    pub lines: u64,
    pub record: Option<Range<usize>>,
    pub stray: Option<Stray>,
}

impl Piece {
    pub fn new(length: usize, lines: u64, record: Option<Range<usize>>) -> Self {
        Self { length, lines, record, stray: None }
    }
}

pub trait Cut: Send {
    /// The piece that `rest`, at `offset` of the content, begins with. None if that needs more bytes than there are.
    fn cut(&self, rest: &[u8], offset: u64, is_end: bool) -> Option<Piece>;

    /// The byte at which a record ends, if one can end with the content instead.
    fn line_end(&self) -> Option<u8> {
        None
    }

    /// Whether the record that `rest` begins with, and that has no end, is wrong whatever may follow.
    fn is_broken(&self, _rest: &[u8]) -> bool {
        false
    }
}

/// The first line of `rest` without its ending. None if it has none yet.
#[inline]
pub fn line(rest: &[u8], line_end: u8, is_end: bool) -> Option<Piece> {
    let found = memchr(line_end, rest);
    Some(line_to(rest, found.or(is_end.then_some(rest.len()))?, found.is_some().into()))
}

#[inline]
pub fn line_to(rest: &[u8], end: usize, lines: u64) -> Piece {
    let start = if rest[..end].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    Piece::new(rest.len().min(end + 1), lines, Some(start..end - usize::from(rest[start..end].ends_with(b"\r"))))
}

/// With `may_grow`, or if the file is not of the size that was listed, a last line that has no ending is left for
/// another time.
pub fn read(
    cut: &dyn Cut,
    stream: &mut Stream,
    batch: &mut Batch,
    (most, record_bytes): (usize, usize),
    may_grow: bool,
) -> Result<bool> {
    std::mem::swap(&mut batch.bytes, &mut stream.carried);
    let mut is_flowing = stream.append(BATCH_BYTES.saturating_sub(batch.bytes.len()), &mut batch.bytes)?;
    let (mut start, mut is_spent) = (0, false);
    while start < batch.bytes.len() && batch.records.len() < most {
        let is_changing = stream.listed_size.is_some_and(|size| stream.offset + batch.bytes.len() as u64 != size);
        let (rest, is_end) = (&batch.bytes[start..], stream.is_drained && !may_grow && !is_changing);
        let piece = match cut.line_end().filter(|end| start == 0 && stream.last_byte.is_some_and(|last| last != *end)) {
            Some(end) => line(rest, end, is_end).map(|it| Piece {
                record: it.record.filter(|text| !text.is_empty()),
                stray: Some(Stray::CutInTwo),
                ..it
            }),
            None => cut.cut(rest, stream.offset + start as u64, is_end),
        };
        // What comes before a long or stray piece is handed out first.
        let Some(piece) = piece else {
            is_spent = stream.is_drained && start == 0;
            if start > 0 || is_spent || !is_flowing {
                break;
            } else if rest.len() > record_bytes.saturating_add(BATCH_BYTES / 1024) {
                return Err(if cut.is_broken(rest) { broken(stream) } else { stream.too_long(record_bytes) });
            }
            is_flowing = stream.append(batch.bytes.len().min(record_bytes).max(BATCH_BYTES), &mut batch.bytes)?;
            continue;
        };
        if let Some(value) = piece.record {
            if start > 0 && (value.len() > record_bytes || piece.stray.is_some()) {
                break;
            } else if value.len() > record_bytes {
                return Err(stream.too_long(record_bytes));
            }
            let (value, offset) = (start + value.start..start + value.end, stream.count as i64 + 1);
            batch.records.push(Record { value, source_partition: 0, offset, timestamp: None });
        }
        (start, stream.count) = (start + piece.length, stream.count + piece.lines);
        if let Some(stray) = piece.stray.filter(|_| !batch.records.is_empty()) {
            batch.layout = Some(Arc::new(stray.layout(batch.layout.as_deref())));
            break;
        }
    }
    if is_spent && cut.line_end().is_none() && !batch.bytes.iter().all(is_between_values) {
        if cut.is_broken(&batch.bytes) {
            return Err(broken(stream));
        }
        let error =
            Error::failed(format!("{} is cut short: the record at line {} has no end", stream.uri, stream.count + 1));
        return Err(error
            .next("wait until the file is complete, or mend it")
            .caused_by(Cause::UnfinishedFile { uri: stream.uri.to_string() }));
    }
    stream.has_left_a_line = is_spent && cut.line_end().is_some();
    stream.pass(&batch.bytes[..start]);
    stream.carried.extend_from_slice(if is_spent { &[] } else { &batch.bytes[start..] });
    batch.bytes.truncate(start);
    Ok(start > 0 || is_flowing)
}

fn broken(stream: &Stream) -> Error {
    Error::failed(format!(
        "the record at line {} of {} is not valid JSON, and is never closed",
        stream.count + 1,
        stream.uri
    ))
    .next("mend its braces, and run this again")
}

pub struct TextLines;

impl Cut for TextLines {
    fn cut(&self, rest: &[u8], _: u64, is_end: bool) -> Option<Piece> {
        line(rest, b'\n', is_end)
    }

    fn line_end(&self) -> Option<u8> {
        Some(b'\n')
    }
}

/// Protobuf messages, each after its length.
pub struct Delimited;

impl Cut for Delimited {
    fn cut(&self, rest: &[u8], _: u64, _: bool) -> Option<Piece> {
        let mut message = rest;
        let length = prost::decode_length_delimiter(&mut message).ok().filter(|length| *length <= message.len())?;
        let start = rest.len() - message.len();
        Some(Piece::new(start + length, 1, Some(start..start + length)))
    }
}

/// Objects in any layout, alone or in arrays. What follows the last is not passed, so that a file which is written
/// anew with more of them still begins with what was loaded.
pub struct JsonValues;

fn is_between_values(byte: &u8) -> bool {
    byte.is_ascii_whitespace() || b"[],".contains(byte) || BYTE_ORDER_MARK.contains(byte)
}

impl Cut for JsonValues {
    fn cut(&self, rest: &[u8], _: u64, is_end: bool) -> Option<Piece> {
        let lines = |end: usize| memchr_iter(b'\n', &rest[..end]).count() as u64;
        let start = rest.iter().position(|byte| !is_between_values(byte))?;
        if start > 0 {
            return Some(Piece::new(start, lines(start), None));
        }
        let (mut end, mut depth) = (0, 0usize);
        while end == 0
            || depth > 0
            || (rest[0] != b'{' && rest.get(end).map_or(!is_end, |next| !b",]\n".contains(next)))
        {
            match rest.get(end)? {
                b'{' => depth += 1,
                b'}' => depth = depth.saturating_sub(1),
                b'"' => end += string_length(&rest[end + 1..])?,
                _ => {}
            }
            end += 1;
        }
        Some(Piece::new(end, lines(end), Some(0..end)))
    }

    fn is_broken(&self, rest: &[u8]) -> bool {
        serde_json::from_slice::<IgnoredAny>(rest).is_err_and(|error| !error.is_eof())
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
