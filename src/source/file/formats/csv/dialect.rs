//! Tells from the rows of a file what its delimiter is, and what its quotes, backslashes and spaces mean.

use std::cmp::Reverse;

use memchr::{memchr, memmem, memrchr};

use super::header::is_data;
use super::rows::{Row, Rows, usual_width};
use crate::csv::{Cell, Cells, Syntax, is_as_a_dump_writes};
use crate::model::{Escape, Padding, Quoting};

pub const ROWS_FOR_THE_SHAPE: usize = 100;
/// What PostgreSQL may write after the last row.
pub const END_OF_DUMP: &[u8] = br"\.";
const DELIMITERS: [u8; 4] = *b",\t;|";
const AS_A_DUMP: &str =
    "is read as a database's dump, with backslash escapes; --csv-escape none keeps backslashes as written";
const AS_WRITTEN: &str = "keeps its backslashes as written; if they are escapes, give --csv-escape backslash";

/// The one that gives most rows, and above all the first, the same number of cells.
pub fn likeliest_delimiter(rows: Rows, bytes: &[u8], is_whole: bool, usual: u8) -> u8 {
    let score = |delimiter: &u8| {
        let rows = rows.with(Syntax { delimiter: *delimiter, ..rows.syntax });
        let sample = rows.sample(bytes, 0, is_whole, ROWS_FOR_THE_SHAPE);
        let (width, count) = usual_width(&sample);
        let has_header = sample.first().is_some_and(|first| first.cells.len() == width);
        let fit =
            (width > 1).then(|| (count + usize::from(has_header) * sample.len() / 2, Reverse(sample.len() - count)));
        (fit, *delimiter == usual, width)
    };
    DELIMITERS.into_iter().max_by_key(score).unwrap_or(usual)
}

/// The padding that all of `rows` have. A header has no values, so its spaces can only be that.
pub fn padding(rows: &[Row], delimiter: u8) -> Padding {
    let all = |holds: &dyn Fn(&[&[u8]]) -> bool| {
        let cells = |row: &Row<'_>| {
            let text = row.text.strip_suffix(&[delimiter]).unwrap_or(row.text);
            holds(&Vec::from_iter(text.split(|byte| *byte == delimiter)))
        };
        !rows.is_empty() && rows.iter().all(cells)
    };
    let follows = all(&|cells| cells.len() > 1 && cells[1..].iter().all(|cell| cell.starts_with(b" ")));
    let precedes = all(&|cells| cells.len() > 1 && cells[..cells.len() - 1].iter().all(|cell| cell.ends_with(b" ")));
    let is_uneven = all(&|cells| cells.iter().any(|cell| cell.starts_with(b"  ") || cell.ends_with(b" ")));
    if precedes || (follows && is_uneven) {
        Padding::Around
    } else if follows {
        Padding::OneAfterDelimiter
    } else {
        Padding::None
    }
}

/// What the rows so far have shown. A file may go on for long before it has its first backslash.
pub struct Dialect {
    /// Whether its writer quotes all text.
    quotes_text: bool,
    has_nulls: bool,
    is_settled: bool,
}

/// The backslashes in some rows.
#[derive(Default)]
struct Backslashes {
    are_nulls: bool,
    are_others: bool,
    escape_quotes: bool,
    /// Spark would not have written these.
    escape_controls: bool,
}

impl Backslashes {
    fn find(mut bytes: &[u8], syntax: &Syntax) -> Self {
        let is_edge = |byte: Option<&u8>| byte.is_none_or(|it| [syntax.delimiter, b'\r', b'\n'].contains(it));
        let mut found = Self::default();
        while let Some(at) = memchr(b'\\', bytes) {
            let is_alone = is_edge(bytes[..at].last()) && is_edge(bytes.get(at + 2));
            match bytes.get(at + 1) {
                Some(b'N' | b'.') if is_alone => found.are_nulls = true,
                next => {
                    found.are_others = true;
                    found.escape_quotes |= next == Some(&b'"');
                    found.escape_controls |= matches!(next, Some(b'\n' | b'0'));
                }
            }
            // The escaped byte stays in sight, unless it could begin another escape.
            bytes = &bytes[at + 1 + usize::from(bytes.get(at + 1) == Some(&b'\\'))..];
        }
        found
    }
}

impl Dialect {
    /// Sets the quoting and the escape of `rows` by a file's start. Also gives what the user should be told.
    pub fn of(rows: &mut Rows, bytes: &[u8], is_whole: bool, stated: Option<Escape>) -> (Self, Option<&'static str>) {
        rows.syntax.escape = stated;
        let quotes_text = quotes_text(rows, &rows.sample(bytes, 0, is_whole, ROWS_FOR_THE_SHAPE));
        let mut dialect = Self { quotes_text, has_nulls: false, is_settled: stated.is_some() };
        if stated == Some(Escape::Backslash) {
            rows.syntax = dialect.of_a_dump(rows.syntax, &Backslashes::find(bytes, &rows.syntax));
            // Asked for by name, escapes may come with quotes only where those are needed.
            if rows.syntax.quoting == Quoting::Never && rows.syntax.delimiter != b'\t' {
                rows.syntax.quoting = Quoting::WhereNeeded;
            }
        } else if rows.syntax.delimiter == b'\t' && !quotes_text {
            rows.syntax.quoting = Quoting::WhereNeeded;
        }
        let notice = dialect.learn(rows, bytes, is_whole);
        if rows.syntax.quoting == Quoting::WhereNeeded && dialect.never_quotes(rows, bytes, is_whole) {
            rows.syntax.quoting = Quoting::Never;
        }
        (dialect, notice)
    }

    /// Sets the escape of `rows`, if these are the first to show it.
    pub fn learn(&mut self, rows: &mut Rows, bytes: &[u8], is_whole: bool) -> Option<&'static str> {
        if self.is_settled {
            return None;
        }
        let plain = rows.syntax;
        let lines = if is_whole { bytes } else { &bytes[..memrchr(plain.line_end, bytes)?] };
        let found = Backslashes::find(lines, &plain);
        (self.has_nulls, self.is_settled) = (self.has_nulls || found.are_nulls, found.are_others);
        rows.syntax.escape = self.has_nulls.then_some(Escape::NullOnly);
        if !found.are_others {
            return None;
        }
        let (dump, quote) = (self.of_a_dump(plain, &found), Syntax { escape: Some(Escape::Quote), ..plain });
        let [as_plain, as_quote, as_dump] = [plain, quote, dump].map(|it| misfits(&rows.with(it), bytes, is_whole));
        let is_written_so = |cell: Cell| {
            (!cell.is_quoted && [br"\N", END_OF_DUMP].contains(&cell.raw)) || is_as_a_dump_writes(cell, &dump)
        };
        let may_be_dump = as_dump <= as_plain
            && (rows.with(dump).sample(bytes, 0, is_whole, usize::MAX).iter())
                .all(|row| Cells::new(row.text, dump).leniently().all(is_written_so));
        if may_be_dump && (self.has_nulls || (as_dump < as_plain && (as_dump < as_quote || found.escape_controls))) {
            rows.syntax = dump;
            Some(AS_A_DUMP)
        } else if as_quote < as_plain {
            rows.syntax = quote;
            None
        } else if may_be_dump {
            // All or none: a `\N` further down is text too.
            rows.syntax.escape = (plain.delimiter == b'\t').then_some(Escape::None);
            Some(AS_WRITTEN)
        } else {
            None
        }
    }

    /// A database quotes all text or none.
    fn of_a_dump(&self, plain: Syntax, found: &Backslashes) -> Syntax {
        let quoting = if self.quotes_text || found.escape_quotes { Quoting::Always } else { Quoting::Never };
        Syntax { escape: Some(Escape::Backslash), quoting, ..plain }
    }

    /// A writer that quotes leaves no quote bare, and one that has `\N` seldom quotes. Either is belied by a quoted
    /// delimiter or line break.
    fn never_quotes(&self, rows: &Rows, bytes: &[u8], is_whole: bool) -> bool {
        let (syntax, sample) = (rows.syntax, rows.sample(bytes, 0, is_whole, usize::MAX));
        let cells = || sample.iter().flat_map(|row| Cells::new(row.text, syntax).leniently());
        let is_held = |cell: Cell| cell.is_quoted && cell.raw.iter().any(|it| [syntax.delimiter, b'\n'].contains(it));
        syntax.escape != Some(Escape::Quote)
            && (self.has_nulls || cells().any(|cell| !cell.is_quoted && cell.raw.contains(&b'"')))
            && !cells().any(is_held)
    }
}

/// Whether all text has quotes, in the first row or in the others.
fn quotes_text(rows: &Rows, sample: &[Row]) -> bool {
    let holds_in = |sample: &[Row]| {
        let mut quoted = 0;
        for cell in sample.iter().flat_map(|row| Cells::new(row.text, rows.syntax).leniently()) {
            match cell.raw {
                _ if cell.is_quoted => quoted += 1,
                [] | br"\N" => {}
                raw if is_data(&String::from_utf8_lossy(raw)) => {}
                _ => return false,
            }
        }
        quoted > usize::from(rows.syntax.delimiter == b'\t')
    };
    let (first, others) = sample.split_at(sample.len().min(1));
    holds_in(first) || holds_in(others) || holds_in(sample)
}

/// How many rows have faulty quotes, or another width than the rest.
fn misfits(rows: &Rows, bytes: &[u8], is_whole: bool) -> usize {
    let sample = rows.sample(bytes, 0, is_whole, usize::MAX);
    let width = rows.width.unwrap_or_else(|| usual_width(&sample).0);
    let has_fault = |row: &Row| {
        (!rows.syntax.allows_stray_quotes() || memmem::find(row.text, b"\\\"").is_some())
            && Cells::new(row.text, rows.syntax).any(|cell| cell.is_err())
    };
    sample.iter().map(|row| usize::from(row.cells.len() != width) + usize::from(has_fault(row))).sum()
}
