//! The table in a CSV file: which of its lines are rows, and how those are written.

use std::sync::Arc;

use memchr::memchr_iter;

use super::dialect::{Dialect, END_OF_DUMP, ROWS_FOR_THE_SHAPE, likeliest_delimiter, padding};
use super::header::{begins_with_units, find_header, lacks_header, names_in};
use super::notation;
use super::rows::{Row, Rows, usual_width};
use crate::csv::{Cells, Syntax};
use crate::error::{Error, Result};
use crate::events::Events;
use crate::model::{CsvLayout, Escape, InputFormat, Layout, Padding, valid_name};
use crate::quoting::excerpt;
use crate::source::ReadOptions;
use crate::source::file::content::BYTE_ORDER_MARK;
use crate::source::file::formats::framer::{Frame, Framer, RejectReason};
use crate::source::file::stream::End;

const ROWS_FOR_NUMBERS: usize = 2000;
const UNITS: &str = "it looks like units or a second header; with --csv-skip N or --csv-header it is a row";
const SUMS: &str = "it looks like the totals of the rows above it; with --csv-skip N or --csv-header it is a row";
const HEADER: &str = "it may be the header again; with --csv-skip N or --csv-header it is a row";
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "sum", "summe"];

pub struct CsvFramer {
    uri: String,
    events: Events,
    rows: Rows,
    dialect: Dialect,
    layout: CsvLayout,
    /// The offset of the first row.
    start: u64,
    /// Empty if there is none.
    header: Vec<u8>,
    begins_with_units: bool,
    /// Whether the user has said that all below the header is rows.
    are_all_rows: bool,
    /// Rows of empty cells, and repeated headers.
    passed_over: u64,
}

impl CsvFramer {
    /// Earlier runs have read up to `resumed_at`.
    pub fn recognize(
        uri: &str,
        start: &[u8],
        is_whole: bool,
        resumed_at: u64,
        input: InputFormat,
        options: &ReadOptions,
    ) -> Result<Self> {
        if options.decoding.record_path.as_ref().is_some_and(|path| !path.is_empty()) {
            return Err(Error::usage(format!("{uri} is CSV, which has nothing at a --record-path"))
                .next("leave out --record-path, or check --input"));
        }
        let given = &options.decoding.csv;
        let line_end =
            if start.contains(&b'\r') && !start.contains(&b'\n') || has_bare_returns(start) { b'\r' } else { b'\n' };
        let (skipped, stated) = match start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start) {
            [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => (given.skip.unwrap_or(1), Some(*delimiter)),
            _ => (given.skip.unwrap_or(0), None),
        };
        let first = start.split_inclusive(|byte| *byte == line_end).take(skipped as usize).map(<[u8]>::len).sum();
        let syntax = Syntax { line_end, ..Syntax::default() };
        let mut rows = Rows { syntax, width: None, record_bytes: options.record_bytes };
        let usual = if input == InputFormat::Tsv { b'\t' } else { b',' };
        rows.syntax.delimiter =
            given.delimiter.or(stated).unwrap_or_else(|| likeliest_delimiter(rows, &start[first..], is_whole, usual));
        rows.width = given.header.as_ref().map(Vec::len);
        let (dialect, notice) = Dialect::of(&mut rows, &start[first..], is_whole, given.escape);
        let mut table = Self {
            uri: uri.into(),
            events: options.events.clone(),
            layout: CsvLayout { delimiter: rows.syntax.delimiter, null: given.null.clone(), ..CsvLayout::default() },
            start: first as u64,
            header: Vec::new(),
            begins_with_units: false,
            are_all_rows: given.states_the_rows(),
            passed_over: 0,
            rows,
            dialect,
        };
        table.tell(notice);
        let sample = rows.sample(start, first, is_whole, ROWS_FOR_NUMBERS);
        if sample.is_empty() && !is_whole && given.header.is_none() {
            return Err(Error::usage(format!("{uri} has no header in its first {} bytes", start.len()))
                .next("check the file, and --input"));
        }
        let header = table.take_header(&sample, resumed_at, options)?;
        table.take_notation(header.map(|at| &sample[at]), &sample[header.map_or(0, |at| at + 1)..], options);
        Ok(table)
    }

    fn tell(&self, notice: Option<&str>) {
        notice.into_iter().for_each(|notice| self.events.notice(format!("{} {notice}", self.uri)));
    }

    /// Names the fields, and says which row is the header.
    fn take_header(&mut self, sample: &[Row], resumed_at: u64, options: &ReadOptions) -> Result<Option<usize>> {
        let (given, shape) = (&options.decoding.csv, &sample[..sample.len().min(ROWS_FOR_THE_SHAPE)]);
        // Without a header, nothing tells which text is excluded.
        let quoted = |text: &[u8]| match options.decoding.private_paths().is_empty() {
            true => format!("`{}`", excerpt(&String::from_utf8_lossy(text))),
            false => "(not shown)".into(),
        };
        let at = if let Some(names) = &given.header {
            self.layout.names.clone_from(names);
            let is_header =
                |row: &Row| row.cells.iter().map(|it| valid_name(it)).eq(names.iter().map(|it| valid_name(it)));
            sample.first().is_some_and(is_header).then_some(0)
        } else if options.is_passing_on && given.skip.is_none() && lacks_header(shape) {
            self.tell(Some("seems to have no header, so its first line is a row"));
            self.are_all_rows = true;
            None
        } else if sample.is_empty() {
            None
        } else {
            let at = if given.skip.is_some() { 0 } else { find_header(&self.uri, shape, resumed_at, quoted)? };
            if str::from_utf8(sample[at].text).is_err() {
                return Err(Error::usage(format!("the header of {} is not UTF-8", self.uri))
                    .next("convert the file: iconv -f WINDOWS-1252 -t UTF-8 FILE"));
            }
            if at > 0 {
                let title = quoted(sample[0].text);
                let more = if at > 1 { format!(" and {} more", at - 1) } else { String::new() };
                self.tell(Some(&format!("has a title above its header: {title}{more}")));
            }
            self.layout.names = names_in(&sample[at], &sample[at + 1..]);
            self.begins_with_units = !self.are_all_rows && begins_with_units(&sample[at + 1..]);
            Some(at)
        };
        if let Some(header) = at.map(|at| &sample[at]) {
            (self.start, self.header) = (header.end as u64, header.text.into());
        }
        let is_nameless = options.is_passing_on && self.layout.names.is_empty();
        self.rows.width = Some(if is_nameless { usual_width(sample).0 } else { self.layout.names.len() });
        Ok(at)
    }

    /// Finds how cells are padded, and how nulls and numbers are written.
    fn take_notation(&mut self, header: Option<&Row>, data: &[Row], options: &ReadOptions) {
        let (syntax, layout) = (self.rows.syntax, &mut self.layout);
        layout.padding = match padding(header.map_or(data, std::slice::from_ref), syntax.delimiter) {
            Padding::None if header.is_some() && header.into_iter().chain(data).all(|row| row.text.ends_with(b" ")) => {
                Padding::AtLineEnd
            }
            padding => padding,
        };
        let cells = |row| Cells::new(row, syntax).leniently();
        // A writer that leaves nulls bare means the empty text by `""`.
        layout.is_all_quoted = header.is_some_and(|header| cells(header.text).all(|cell| cell.is_quoted))
            && !(data.iter().flat_map(|row| cells(row.text).take(layout.names.len())))
                .any(|cell| !cell.is_quoted && matches!(cell.raw, [] | br"\N"));
        let has_comma = notation::recognize(layout, data, self.rows.width.unwrap_or_default());
        // Messages can be told of just one mark.
        if options.is_passing_on
            && has_comma
            && layout.notations.iter().all(|it| !it.is_unsure && it.mark != Some(b'.'))
        {
            layout.decimal_mark = Some(b',');
        }
        layout.escape = syntax.escape;
        layout.overrule(&options.decoding.csv);
        if has_comma && options.decoding.csv.decimal_mark.is_none() {
            self.tell(Some("is read with a decimal comma; --csv-decimal point says otherwise"));
        }
    }

    /// Whether a line with no text is a row all the same, since its writer has another way to write null.
    fn is_row_of_empty_texts(&self, text: &[u8]) -> bool {
        let syntax = self.rows.syntax;
        match syntax.escape {
            Some(Escape::Backslash | Escape::NullOnly) => Some(self.rows.cells(text).count()) == self.rows.width,
            _ => !self.layout.is_all_quoted && text.contains(&b'"'),
        }
    }

    fn is_totals(&self, text: &[u8]) -> bool {
        let label = self.rows.cells(text).find(|cell| !cell.trim().is_empty()).unwrap_or_default();
        TOTALS.iter().any(|word| word.eq_ignore_ascii_case(label.trim().trim_end_matches(':')))
            && self.rows.cells(text).any(|cell| cell.trim().is_empty())
    }
}

impl Framer for CsvFramer {
    fn look_ahead(&mut self, bytes: &[u8], offset: u64) {
        let rows = bytes.get(self.start.saturating_sub(offset) as usize..).unwrap_or_default();
        let notice = self.dialect.learn(&mut self.rows, rows, false);
        self.tell(notice);
    }

    #[inline]
    fn frame(&mut self, rest: &[u8], offset: u64, end: End) -> Option<Frame> {
        let Syntax { delimiter, line_end, escape, .. } = self.rows.syntax;
        if offset < self.start {
            let above = rest.get(..(self.start - offset) as usize)?;
            let is_ended = end == End::Final || above.ends_with(&[line_end]);
            return is_ended.then(|| Frame::new(above.len(), memchr_iter(line_end, above).count() as u64, None));
        }
        let mut frame = self.rows.row(rest, end)?;
        let text = &rest[frame.record.clone().unwrap_or_default()];
        let doubt = |reason| (!self.are_all_rows).then_some(RejectReason::Doubtful(reason));
        if self.rows.is_blank(text) {
            if !self.is_row_of_empty_texts(text) {
                frame.record = None;
                self.passed_over += u64::from(text.contains(&delimiter));
            }
        } else if text == self.header && self.rows.width == Some(1) {
            frame.stray = doubt(HEADER);
        } else if text == self.header {
            // Files get joined with `cat`, each with its header.
            (frame.record, self.passed_over) = (None, self.passed_over + 1);
        } else if text == END_OF_DUMP && matches!(escape, Some(Escape::Backslash | Escape::NullOnly)) {
            frame.record = None;
        } else if offset == self.start && self.begins_with_units {
            frame.stray = doubt(UNITS);
        } else if end != End::NotYet && self.rows.is_blank(&rest[frame.length..]) && self.is_totals(text) {
            frame.stray = doubt(SUMS);
        }
        Some(frame)
    }

    fn layout(&mut self) -> Option<Arc<Layout>> {
        let Syntax { escape, quoting, .. } = self.rows.syntax;
        Some(Layout::Csv(CsvLayout { escape, quoting, ..self.layout.clone() }).into())
    }

    fn line_end(&self) -> Option<u8> {
        Some(self.rows.syntax.line_end)
    }

    fn finish(&mut self) {
        if self.passed_over > 0 {
            self.tell(Some(&format!("has rows that are empty or repeat its header: {} passed over", self.passed_over)));
        }
    }
}

/// Whether the first lines end in carriage returns, although a cell further down has a line feed.
fn has_bare_returns(start: &[u8]) -> bool {
    let first = start.split(|byte| matches!(byte, b'\n' | b'"')).next().unwrap_or_default();
    first.trim_ascii_end().contains(&b'\r')
}
