//! Cuts CSV into rows, which may have line breaks inside quotes.

use memchr::{memchr_iter, memchr2};

use super::pieces::{Cut, Piece, Stray, line, line_to};
use crate::model::csv::{Cells, QuoteFault};

/// A quote that is still open after this much is taken for a mistake.
const LONGEST_OPEN_QUOTE: usize = 32 << 20;
/// While the width is not known, lines are joined into no more cells than this.
const WIDEST_GUESS: usize = 2048;
const UNITS: &str = "it looks like units or a second header; with --csv-skip N or --csv-header it is a row";
const SUMS: &str = "it looks like the totals of the rows above it; with --csv-skip N or --csv-header it is a row";
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "summe"];

#[derive(Clone, Default)]
pub struct Rows {
    pub delimiter: u8,
    pub line_end: u8,
    /// Fields in a row, once that is known.
    pub width: Option<usize>,
    /// The offset of the first row.
    pub start: u64,
    pub header: Vec<u8>,
    pub begins_with_units: bool,
    pub may_end_with_totals: bool,
}

impl Rows {
    /// The first row of `rest`, blank or not.
    #[inline]
    pub fn row(&self, rest: &[u8], is_end: bool) -> Option<Piece> {
        match memchr2(self.line_end, b'"', rest) {
            Some(end) if rest[end] != b'"' => Some(line_to(rest, end, 1)),
            _ => self.row_with_quotes(rest, is_end),
        }
    }

    /// Stray quotes must not swallow the rows between them, so a row has several lines only if it is then whole.
    fn row_with_quotes(&self, rest: &[u8], is_end: bool) -> Option<Piece> {
        let first_line = line(rest, self.line_end, is_end)?;
        let mut cells = Cells::new(&rest[first_line.record.clone()?.start..], self.delimiter, self.line_end);
        let (widest, mut count) = (self.width.unwrap_or(WIDEST_GUESS), Ok(0));
        while let (Ok(so_far), Some(cell)) = (count, cells.next()) {
            count = match cell {
                Ok(cell) if so_far == widest && !cell.raw.is_empty() => return Some(first_line),
                cell => cell.map(|_| widest.min(so_far + 1)),
            };
        }
        let end = rest.len() - cells.rest.len();
        match count {
            Err(QuoteFault::Unclosed) if !is_end && rest.len() < LONGEST_OPEN_QUOTE => None,
            Ok(_) if cells.rest.is_empty() && !is_end => None,
            Ok(count)
                if end >= first_line.length
                    && self.width.is_none_or(|width| count == width)
                    && !self.are_unquoted_rows(&rest[..end], count) =>
            {
                Some(line_to(rest, end, memchr_iter(self.line_end, &rest[..rest.len().min(end + 1)]).count() as u64))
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
        self.delimiter == b'\t' && lines.split(|byte| *byte == self.line_end).all(is_full)
    }

    pub fn is_blank(&self, text: &[u8]) -> bool {
        text.iter().all(|byte| *byte == self.delimiter || byte.is_ascii_whitespace() || *byte == b'"')
            && self.cells(text).all(|cell| cell.trim().is_empty())
    }

    pub fn cells<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = std::borrow::Cow<'a, str>> + use<'a> {
        Cells::new(text, self.delimiter, self.line_end).leniently().map(|cell| cell.text())
    }

    fn is_totals(&self, text: &[u8]) -> bool {
        let label = self.cells(text).find(|cell| !cell.is_empty()).unwrap_or_default();
        TOTALS.iter().any(|word| word.eq_ignore_ascii_case(label.trim_end_matches(':')))
            && self.cells(text).any(|cell| cell.is_empty())
    }
}

impl Cut for Rows {
    #[inline]
    fn cut(&self, rest: &[u8], offset: u64, is_end: bool) -> Option<Piece> {
        if offset < self.start {
            let above = rest.get(..(self.start - offset) as usize)?;
            let is_ended = is_end || above.ends_with(&[self.line_end]);
            return is_ended.then(|| Piece::new(above.len(), memchr_iter(self.line_end, above).count() as u64, None));
        }
        let mut piece = self.row(rest, is_end)?;
        let text = &rest[piece.record.clone().unwrap_or_default()];
        // Files get joined with `cat`, each with its header.
        if text == self.header || self.is_blank(text) {
            piece.record = None;
        } else if offset == self.start && self.begins_with_units {
            piece.stray = Some(Stray::Doubtful(UNITS));
        } else if is_end && self.may_end_with_totals && self.is_blank(&rest[piece.length..]) && self.is_totals(text) {
            piece.stray = Some(Stray::Doubtful(SUMS));
        }
        Some(piece)
    }

    fn line_end(&self) -> Option<u8> {
        Some(self.line_end)
    }
}
