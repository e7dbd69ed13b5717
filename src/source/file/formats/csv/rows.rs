//! Finds the ends of rows, which may have line breaks inside quotes or after a backslash.

use std::borrow::Cow;
use std::collections::BTreeMap;

use memchr::{memchr_iter, memchr2};

use crate::csv::{Cells, QuoteFault, Syntax, unescaped_position};
use crate::model::Quoting;
use crate::source::file::formats::framer::{Frame, empty_lines, line, line_to};
use crate::source::file::stream::End;

/// While the width is not known, lines are joined into no more cells than this.
const WIDEST_GUESS: usize = 2048;

#[derive(Clone, Copy)]
pub struct Rows {
    pub syntax: Syntax,
    /// Fields in a row, once that is known.
    pub width: Option<usize>,
    /// A quote that is still open after this much is taken for a mistake.
    pub record_bytes: usize,
}

/// A row of a sample that is not blank.
pub struct Row<'a> {
    pub text: &'a [u8],
    /// Where the next one may begin.
    pub end: usize,
    pub is_above_a_blank: bool,
    /// Without spaces around them.
    pub cells: Vec<String>,
}

/// The most common number of cells, and how many rows have it.
pub fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default()
}

impl Rows {
    pub fn with(self, syntax: Syntax) -> Self {
        Self { syntax, ..self }
    }

    /// Up to `most` whole rows of `bytes`, from `start` on.
    pub fn sample<'a>(&self, bytes: &'a [u8], start: usize, is_whole: bool, most: usize) -> Vec<Row<'a>> {
        let (mut found, mut end) = (Vec::<Row>::new(), start);
        let ending = if is_whole { End::Final } else { End::NotYet };
        while let Some(frame) =
            (end < bytes.len() && found.len() < most).then(|| self.row(&bytes[end..], ending)).flatten()
        {
            let text = &bytes[end..][frame.record.unwrap_or_default()];
            end += frame.length;
            if !self.is_blank(text) {
                let cells = self.cells(text).map(|cell| cell.trim().into()).collect();
                found.push(Row { text, end, is_above_a_blank: false, cells });
            } else if let Some(above) = found.last_mut() {
                above.is_above_a_blank = true;
            }
        }
        found
    }

    /// The first row of `rest`, blank or not.
    #[inline]
    pub fn row(&self, rest: &[u8], end: End) -> Option<Frame> {
        // In a table of one column, each may be a row.
        if self.width != Some(1)
            && let Some(empty) = empty_lines(rest, self.syntax.line_end)
        {
            return Some(empty);
        }
        match memchr2(self.syntax.line_end, b'"', rest) {
            Some(at) if rest[at] != b'"' && !self.syntax.has_backslash_escapes() => Some(line_to(rest, at, 1)),
            _ => self.row_with_quotes(rest, end),
        }
    }

    fn lines_to(&self, rest: &[u8], end: usize) -> Frame {
        line_to(rest, end, memchr_iter(self.syntax.line_end, &rest[..rest.len().min(end + 1)]).count() as u64)
    }

    fn first_line(&self, rest: &[u8], end: End) -> Option<Frame> {
        let line_end = self.syntax.line_end;
        if !self.syntax.has_backslash_escapes() {
            return line(rest, line_end, end);
        }
        let found = unescaped_position(line_end, line_end, rest);
        Some(self.lines_to(rest, found.or((end == End::Final).then_some(rest.len()))?))
    }

    /// Stray quotes must not swallow the rows between them, so a row has several lines only if it is then whole.
    fn row_with_quotes(&self, rest: &[u8], ending: End) -> Option<Frame> {
        let first_line = self.first_line(rest, ending)?;
        if self.syntax.quoting == Quoting::Never {
            return Some(first_line);
        }
        let mut cells = Cells::new(&rest[first_line.record.clone()?.start..], self.syntax);
        let (widest, mut count) = (self.width.unwrap_or(WIDEST_GUESS), Ok(0));
        while let (Ok(so_far), Some(cell)) = (count, cells.next()) {
            count = match cell {
                Ok(cell) if so_far == widest && !cell.raw.trim_ascii().is_empty() => return Some(first_line),
                cell => cell.map(|_| widest.min(so_far + 1)),
            };
        }
        let (end, is_end) = (rest.len() - cells.rest.len(), ending == End::Final);
        match count {
            Err(QuoteFault::Unclosed) if !is_end && rest.len() <= self.record_bytes => None,
            Ok(_) if cells.rest.is_empty() && !is_end => None,
            Ok(count)
                if end >= first_line.length
                    && self.width.is_none_or(|width| count == width)
                    && !self.are_unquoted_rows(&rest[..end], count) =>
            {
                Some(self.lines_to(rest, end))
            }
            _ => Some(first_line),
        }
    }

    /// Much TSV has no quoting at all, so lines that each have the full width are rows by themselves.
    fn are_unquoted_rows(&self, lines: &[u8], width: usize) -> bool {
        let is_full = |line: &[u8]| {
            let mut cells = line.split(|byte| *byte == b'\t');
            cells.by_ref().take(width).count() == width && cells.all(|extra| extra.trim_ascii().is_empty())
        };
        self.syntax.delimiter == b'\t' && lines.split(|byte| *byte == self.syntax.line_end).all(is_full)
    }

    /// Whether no cell has more than spaces.
    #[inline]
    pub fn is_blank(&self, text: &[u8]) -> bool {
        text.iter().all(|byte| *byte == self.syntax.delimiter || byte.is_ascii_whitespace() || *byte == b'"')
            && (!text.contains(&b'"') || self.cells(text).all(|cell| cell.trim().is_empty()))
    }

    pub fn cells<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        let syntax = self.syntax;
        Cells::new(text, syntax).leniently().map(move |cell| cell.text(&syntax))
    }
}
