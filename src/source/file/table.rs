//! Recognizes the table in a CSV file as people save it: its delimiter, its header, and what stands above that.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::decimal_mark;
use super::layout::BYTE_ORDER_MARK;
use super::rows::Rows;
use crate::error::{Error, Result};
use crate::model::csv::{Cells, is_null_word, respelled};
use crate::model::{CsvLayout, InputFormat, Number, Zone, excerpt, parse_time, valid_name};
use crate::source::ReadOptions;

const DELIMITERS: [u8; 4] = *b",\t;|";
const ROWS_FOR_THE_SHAPE: usize = 100;
const ROWS_FOR_NUMBERS: usize = 2000;

/// A row that is not blank.
struct Row<'a> {
    text: &'a [u8],
    /// Where the next one may begin.
    end: usize,
    is_above_a_blank: bool,
    cells: Vec<String>,
}

impl Row<'_> {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether it is set apart from the table, or is a remark such as `Generated:,2024-01-01`.
    fn is_remark(&self) -> bool {
        let label = self.cells.iter().find(|cell| !cell.is_empty());
        self.is_above_a_blank || label.is_some_and(|label| label.ends_with(':') || label.starts_with('#'))
    }
}

fn first_rows<'a>(rows: &Rows, start: &'a [u8], is_whole: bool, most: usize) -> Vec<Row<'a>> {
    let (mut found, mut end) = (Vec::<Row>::new(), rows.start as usize);
    while let Some(piece) =
        (end < start.len() && found.len() < most).then(|| rows.row(&start[end..], is_whole)).flatten()
    {
        let text = &start[end..][piece.record.unwrap_or_default()];
        end += piece.length;
        if !rows.is_blank(text) {
            found.push(Row { text, end, is_above_a_blank: false, cells: rows.cells(text).map(String::from).collect() });
        } else if let Some(above) = found.last_mut() {
            above.is_above_a_blank = true;
        }
    }
    found
}

/// The most common number of cells, and how many rows have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default()
}

/// Earlier runs have read up to `resumed_at`.
pub fn recognize(
    uri: &str,
    start: &[u8],
    is_whole: bool,
    resumed_at: u64,
    input: InputFormat,
    options: &ReadOptions,
) -> Result<(Rows, CsvLayout)> {
    if options.decoding.record_path.as_ref().is_some_and(|path| !path.is_empty()) {
        return Err(Error::usage(format!("{uri} is CSV, which has nothing at a --record-path"))
            .next("leave out --record-path, or check --input"));
    }
    let given = &options.decoding.csv;
    let line_end =
        if start.contains(&b'\r') && !start.contains(&b'\n') || has_bare_returns(start) { b'\r' } else { b'\n' };
    let lines = || start.split_inclusive(|byte| *byte == line_end);
    let (skipped, stated) = match start.strip_prefix(BYTE_ORDER_MARK).unwrap_or(start) {
        [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => (given.skip.unwrap_or(1), Some(*delimiter)),
        _ => (given.skip.unwrap_or(0), None),
    };
    let mut rows =
        Rows { line_end, start: lines().take(skipped as usize).map(|line| line.len() as u64).sum(), ..Rows::default() };
    let usual = if input == InputFormat::Tsv { b'\t' } else { b',' };
    rows.delimiter = given.delimiter.or(stated).unwrap_or_else(|| likeliest_delimiter(&rows, start, is_whole, usual));
    let sample = first_rows(&rows, start, is_whole, ROWS_FOR_NUMBERS);
    let mut layout = CsvLayout { delimiter: rows.delimiter, null: given.null.clone(), ..CsvLayout::default() };
    let mut data = &sample[..];
    if let Some(names) = &given.header {
        layout.names.clone_from(names);
        let is_header =
            |row: &&Row| row.cells.iter().map(|cell| valid_name(cell)).eq(names.iter().map(|name| valid_name(name)));
        rows.header = sample.first().filter(is_header).map_or(Vec::new(), |row| row.text.into());
    } else if options.is_passing_on && given.skip.is_none() && lacks_header(&sample) {
        options.events.notice(format!("{uri} seems to have no header, so its first line is a row"));
    } else if !sample.is_empty() {
        let at = if given.skip.is_some() {
            0
        } else {
            find_header(uri, &sample[..sample.len().min(ROWS_FOR_THE_SHAPE)], resumed_at)?
        };
        let header = &sample[at];
        if str::from_utf8(header.text).is_err() {
            return Err(Error::usage(format!("the header of {uri} is not UTF-8"))
                .next("convert the file: iconv -f WINDOWS-1252 -t UTF-8 FILE"));
        }
        if at > 0 {
            options.events.notice(format!(
                "{uri} has a title above its header: `{}`",
                excerpt(&String::from_utf8_lossy(sample[0].text))
            ));
        }
        (data, rows.start, rows.header) = (&sample[at + 1..], header.end as u64, header.text.into());
        layout.names = names_in(header, data);
        layout.is_all_quoted = Cells::new(header.text, rows.delimiter, line_end).leniently().all(|cell| cell.is_quoted);
        rows.begins_with_units = !given.states_the_rows() && begins_with_units(data);
    } else if !is_whole {
        return Err(Error::usage(format!("{uri} has no header in its first {} bytes", start.len()))
            .next("check the file, and --input"));
    }
    let is_nameless = options.is_passing_on && layout.names.is_empty();
    rows.width = Some(if is_nameless { usual_width(&sample).0 } else { layout.names.len() });
    rows.may_end_with_totals = !given.states_the_rows() && !is_nameless;
    layout.decimal_mark = given.decimal_mark;
    if given.decimal_mark.is_none() {
        let cells = Vec::from_iter(data.iter().map(|row| row.cells.as_slice()));
        layout.decimal_mark = match decimal_mark::guess(uri, &cells, rows.delimiter) {
            Err(_) if options.is_passing_on => None,
            mark => mark?,
        };
        if layout.decimal_mark == Some(b',') {
            options.events.notice(format!("{uri} is read with a decimal comma; --csv-decimal point says otherwise"));
        }
    }
    Ok((rows, layout))
}

/// Whether the first lines end in carriage returns, although a cell further down has a line feed.
fn has_bare_returns(start: &[u8]) -> bool {
    let first = start.split(|byte| matches!(byte, b'\n' | b'"')).next().unwrap_or_default();
    first.trim_ascii_end().contains(&b'\r')
}

/// The one that gives most rows, and above all the first, the same number of cells.
fn likeliest_delimiter(rows: &Rows, start: &[u8], is_whole: bool, usual: u8) -> u8 {
    let score = |delimiter: &u8| {
        let sample = first_rows(&Rows { delimiter: *delimiter, ..rows.clone() }, start, is_whole, ROWS_FOR_THE_SHAPE);
        let (width, count) = usual_width(&sample);
        let has_header = sample.first().is_some_and(|first| first.cells.len() == width);
        let fit =
            (width > 1).then(|| (count + usize::from(has_header) * sample.len() / 2, Reverse(sample.len() - count)));
        (fit, *delimiter == usual, width)
    };
    DELIMITERS.into_iter().max_by_key(score).unwrap_or(usual)
}

fn is_number(text: &str) -> bool {
    Number::parse(text).is_some() || [b'.', b','].iter().any(|mark| respelled(text, *mark).is_some())
}

fn is_data(cell: &str) -> bool {
    is_number(cell) || parse_time(cell, Zone::UTC).is_some()
}

fn lacks_header(sample: &[Row]) -> bool {
    let sample = &sample[..sample.len().min(ROWS_FOR_THE_SHAPE)];
    !sample.is_empty() && sample[below_narrow_rows(sample)].cells.iter().any(|cell| is_data(cell))
}

fn find_header(uri: &str, sample: &[Row], resumed_at: u64) -> Result<usize> {
    let (mut at, read) = (below_narrow_rows(sample), sample.partition_point(|row| row.end as u64 <= resumed_at));
    // Rows that were loaded had their header above them, however the file has grown.
    if at >= read && read > 1 {
        at = below_narrow_rows(&sample[..read]);
    }
    let skip = "say with --csv-skip N how many lines stand above the header, 0 included";
    if let Some(cell) = sample[at].cells.iter().find(|cell| is_data(cell)) {
        return Err(Error::usage(format!("{uri} seems to have no header: its first row has `{}`", excerpt(cell)))
            .next(format!("name the fields with --csv-header NAME,...; or {skip}")));
    }
    if !are_titles(&sample[..at], &sample[at + 1..]) {
        let [first, wider] = [0, at].map(|row| excerpt(&String::from_utf8_lossy(sample[row].text)));
        return Err(Error::usage(format!("the header of {uri} may be `{first}` or `{wider}`")).next(skip));
    }
    Ok(at)
}

/// Whether the rows above a header cannot be a narrower header and its rows. Several lines of one cell could, unless
/// numbers or times further down set the header apart.
fn are_titles(above: &[Row], below: &[Row]) -> bool {
    let Some(last) = above.last() else { return true };
    let others = Vec::from_iter(above.iter().filter(|row| !row.is_remark()));
    let has_data = || below.iter().flat_map(|row| &row.cells).any(|cell| is_data(cell));
    (others.iter().all(|row| row.filled() == 1) && (others.len() < 2 || has_data()))
        || (last.is_above_a_blank && has_data())
}

/// The first row that is not much narrower than the table, as titles are.
fn below_narrow_rows(sample: &[Row]) -> usize {
    let width = usual_width(sample).0;
    let is_used = |column: &usize| sample.iter().any(|row| row.cells.get(*column).is_some_and(|cell| !cell.is_empty()));
    let used = (0..width).filter(is_used).count();
    let is_title = |row: &Row| {
        // The first column of an index often has no name.
        let is_nearly_full = row.filled() + 1 == used && row.cells[0].is_empty();
        row.filled() < used && row.filled() <= (used / 2).max(2) && !is_nearly_full
    };
    let at = sample.iter().position(|row| !is_title(row)).unwrap_or(0);
    // A sparse row that is followed by data is a header all the same.
    if sample[at].cells.iter().any(|cell| is_data(cell)) { 0 } else { at }
}

/// A column with no name is `column_N`, and a name that comes again gets its place too.
fn names_in(header: &Row, data: &[Row]) -> Vec<String> {
    let has_value = |column: usize| {
        data.iter().chain([header]).any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()))
    };
    let width = (0..header.cells.len()).rfind(|column| has_value(*column)).map_or(0, |last| last + 1);
    let (mut taken, mut met) =
        (HashSet::<_>::from_iter(header.cells.iter().map(|cell| valid_name(cell.trim()))), HashSet::new());
    let name = |(cell, place): (&String, usize)| {
        let mut name = match cell.trim() {
            "" => format!("column_{place}"),
            name if met.insert(valid_name(name)) => return name.into(),
            name => format!("{name}_{place}"),
        };
        while !taken.insert(valid_name(&name)) {
            name = format!("{name}_{place}");
        }
        name
    };
    header.cells[..width].iter().zip(1..).map(name).collect()
}

/// Whether the first row has no number, but text where all the others have numbers.
fn begins_with_units(data: &[Row]) -> bool {
    let [first, others @ ..] = data else { return false };
    let is_unit = |(column, cell): (usize, &String)| {
        !cell.is_empty()
            && !is_null_word(cell)
            && others.iter().all(|row| row.cells.get(column).is_some_and(|it| is_number(it)))
    };
    let has_digit_first = |cell: &String| cell.starts_with(|first: char| first.is_ascii_digit()) || is_number(cell);
    others.len() > 1 && !first.cells.iter().any(has_digit_first) && first.cells.iter().enumerate().any(is_unit)
}
