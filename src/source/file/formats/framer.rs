//! How a format says where its records begin and end.

use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memrchr};

use crate::model::Layout;
use crate::source::file::content::BYTE_ORDER_MARK;
use crate::source::file::stream::End;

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
pub enum RejectReason {
    GrownLine,
    /// A guess about a row of CSV, which a replay can overrule.
    Doubtful(&'static str),
}

/// Some bytes at the start of what is left, and the record among them.
pub struct Frame {
    pub length: usize,
    /// Lines that end in it; or 1, where there are no lines.
    pub lines: u64,
    pub record: Option<Range<usize>>,
    pub stray: Option<RejectReason>,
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
