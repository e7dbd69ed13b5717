//! Fills a batch with the records that a [`Framer`] finds in a stream.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};

use crate::error::{Error, Result};
use crate::model::{Batch, CsvLayout, Layout, Record};
use crate::source::file::content::{BYTE_ORDER_MARK, cut_short};
use crate::source::file::stream::{End, Stream};
use crate::source::{BATCH_BYTES, ReadOptions};

const GROWN_LINE: &str = "the line grew after its start had been loaded, so the row from that load is cut short";
/// What may stand around a record: a byte order mark, a length or a line ending.
const FRAME_BYTES: usize = 1 << 10;

/// What it means that bytes are left over at the end.
#[derive(PartialEq)]
pub enum Leftover {
    /// A last line with no ending, which is a record once its file has come to rest.
    Line,
    Nothing,
    CutShort,
    /// It is wrong whatever may follow.
    Broken,
}

/// Why a record is to be kept as a reject.
#[derive(Clone, Copy, PartialEq)]
pub enum Stray {
    GrownLine,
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
            (Self::GrownLine, _) => Layout::Stray(GROWN_LINE.into()),
        }
    }
}

/// Some bytes at the start of what is left, and the record among them.
pub struct Frame {
    pub length: usize,
    /// Lines that end in it; or 1, where there are no lines.
    pub lines: u64,
    pub record: Option<Range<usize>>,
    pub stray: Option<Stray>,
    /// Whether the records after it have another layout.
    pub ends_batch: bool,
    /// Whether it is the last, and is to be read again once the file has grown.
    pub is_unfinished: bool,
}

impl Frame {
    pub fn new(length: usize, lines: u64, record: Option<Range<usize>>) -> Self {
        Self { length, lines, record, stray: None, ends_batch: false, is_unfinished: false }
    }
}

/// Reads one file in one format.
pub trait RecordReader: Send {
    /// Puts up to `most` records into an empty batch. Returns false if it has to wait: for a pipe, or for a file to rest.
    fn read(&mut self, stream: &mut Stream, batch: &mut Batch, most: usize, options: &ReadOptions) -> Result<bool>;
}

/// All that a format needs if its records lie in the file as they are.
pub trait Framer: Send {
    /// Shown the bytes at `offset` before any of them is cut, and again when more are added.
    fn look_ahead(&mut self, _bytes: &[u8], _offset: u64) {}

    /// The frame that `rest`, at `offset` of the content, begins with. None if that needs more bytes than there are.
    fn frame(&mut self, rest: &[u8], offset: u64, end: End) -> Option<Frame>;

    /// That of the record cut last.
    fn layout(&mut self) -> Option<Arc<Layout>> {
        None
    }

    /// The byte at which a record ends, if the start of one could pass for a whole one.
    fn line_end(&self) -> Option<u8> {
        None
    }

    fn leftover(&self, _rest: &[u8]) -> Leftover {
        Leftover::Line
    }

    /// Called after the last frame.
    fn finish(&mut self) {}
}

/// The first line of `rest` without its ending. None if it has none yet.
#[inline]
pub fn line(rest: &[u8], line_end: u8, end: End) -> Option<Frame> {
    let found = memchr(line_end, rest);
    Some(line_to(rest, found.or((end == End::Final).then_some(rest.len()))?, found.is_some().into()))
}

#[inline]
pub fn line_to(rest: &[u8], end: usize, lines: u64) -> Frame {
    let start = if rest[..end].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    Frame::new(rest.len().min(end + 1), lines, Some(start..end - usize::from(rest[start..end].ends_with(b"\r"))))
}

/// All the empty lines that `rest` begins with, as one frame.
#[inline]
pub fn empty_lines(rest: &[u8], line_end: u8) -> Option<Frame> {
    let run = rest.iter().position(|byte| *byte != line_end && *byte != b'\r').unwrap_or(rest.len());
    let length = memrchr(line_end, Some(&rest[..run]).filter(|run| !run.is_empty())?)? + 1;
    Some(Frame::new(length, memchr_iter(line_end, &rest[..length]).count() as u64, None))
}

impl<Format: Framer> RecordReader for Format {
    fn read(&mut self, stream: &mut Stream, batch: &mut Batch, most: usize, options: &ReadOptions) -> Result<bool> {
        batch.layout = None;
        let has_read = fill(self, stream, batch, most, options)?;
        if stream.is_finished() {
            self.finish();
        }
        Ok(has_read)
    }
}

fn fill(
    framer: &mut dyn Framer,
    stream: &mut Stream,
    batch: &mut Batch,
    most: usize,
    options: &ReadOptions,
) -> Result<bool> {
    let record_bytes = options.record_bytes;
    mem::swap(&mut batch.bytes, &mut stream.carried);
    let mut is_flowing = stream.append(BATCH_BYTES.saturating_sub(batch.bytes.len()), &mut batch.bytes)?;
    framer.look_ahead(&batch.bytes, stream.offset);
    let (mut start, mut leftover, mut stray) = (0, None, None);
    while start < batch.bytes.len() && batch.records.len() < most {
        let (rest, end) = (&batch.bytes[start..], stream.end());
        let frame = match framer.line_end().filter(|it| start == 0 && stream.last_byte.is_some_and(|last| last != *it))
        {
            Some(line_end) => line(rest, line_end, end).map(|it| Frame {
                record: it.record.filter(|text| !text.is_empty()),
                stray: Some(Stray::GrownLine),
                ..it
            }),
            None => framer.frame(rest, stream.offset + start as u64, end),
        };
        let Some(frame) = frame else {
            if end == End::ForNow && framer.leftover(rest) == Leftover::Line && stream.is_at_rest()? == Some(true) {
                continue;
            } else if start > 0 || !is_flowing {
                // What comes before a long or unfinished frame is handed out first.
                break;
            } else if end != End::NotYet {
                leftover = Some(framer.leftover(rest));
                if leftover == Some(Leftover::Line) && stream.is_watched() {
                    (leftover, is_flowing) = (None, false);
                }
                break;
            } else if rest.len() > record_bytes.saturating_add(FRAME_BYTES) {
                let is_broken = framer.leftover(rest) == Leftover::Broken;
                return Err(if is_broken { broken(stream) } else { stream.too_long(record_bytes) });
            }
            is_flowing = stream.extend(&mut batch.bytes, record_bytes)?;
            framer.look_ahead(&batch.bytes, stream.offset);
            continue;
        };
        if let Some(value) = frame.record {
            if start > 0 && (value.len() > record_bytes || frame.stray.is_some()) {
                break;
            } else if value.len() > record_bytes {
                return Err(stream.too_long(record_bytes));
            }
            if batch.records.is_empty() {
                (batch.layout, stray) = (framer.layout(), frame.stray);
            }
            let (value, offset) = (start + value.start..start + value.end, stream.count as i64 + 1);
            batch.records.push(Record { value, source_partition: 0, offset, timestamp: None });
        }
        (start, stream.count) = (start + frame.length, stream.count + frame.lines);
        stream.unfinished = if frame.is_unfinished { frame.length as u64 } else { 0 };
        if stray.is_some() || frame.length > BATCH_BYTES || (frame.ends_batch && !batch.records.is_empty()) {
            break;
        }
    }
    match leftover {
        Some(Leftover::Broken) => return Err(broken(stream)),
        Some(Leftover::CutShort) => {
            return Err(cut_short(&stream.uri, format!("the record at line {}", stream.count + 1)));
        }
        _ => stream.has_left_a_line = leftover == Some(Leftover::Line),
    }
    if start == 0 && leftover.is_none() {
        mem::swap(&mut batch.bytes, &mut stream.carried);
        return Ok(is_flowing);
    }
    stream.pass(&batch.bytes[..start.saturating_sub(stream.unfinished as usize)]);
    stream.carried.extend_from_slice(if leftover.is_some() { &[] } else { &batch.bytes[start..] });
    batch.bytes.truncate(start);
    if let Some(stray) = stray {
        batch.layout = Some(Arc::new(stray.layout(batch.layout.as_deref())));
    }
    if stray == Some(Stray::GrownLine) {
        keep_whole_line(stream, batch, options);
    }
    Ok(true)
}

/// Makes the one record of `batch`, which is the end of a line, begin as that line does.
fn keep_whole_line(stream: &mut Stream, batch: &mut Batch, options: &ReadOptions) {
    let (loaded, record) = (mem::take(&mut stream.skipped.last_line), &mut batch.records[0]);
    record.value.end += loaded.len();
    batch.bytes.splice(record.value.start..record.value.start, loaded);
    options.events.warn(format!(
        "line {} of {} has grown since it was loaded, so the table has a row that is cut short; the whole line is kept as \
         a reject",
        record.offset, stream.uri
    ));
}

fn broken(stream: &Stream) -> Error {
    Error::failed(format!(
        "the record at line {} of {} is not valid JSON, and is never closed",
        stream.count + 1,
        stream.uri
    ))
    .next("fix its braces, and run this again")
}
