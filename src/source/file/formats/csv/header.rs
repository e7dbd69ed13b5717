//! Finds the header of a CSV file, and tells it from what stands above and below it.

use std::collections::HashSet;

use super::rows::{Row, usual_width};
use crate::csv::{Numeral, is_null_word, may_mean_null};
use crate::error::{Error, Result};
use crate::model::{Zone, valid_name};
use crate::number::Number;
use crate::time_formats::parse_time;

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

fn is_number(text: &str) -> bool {
    Number::parse(text).is_some() || [b'.', b','].iter().any(|mark| Numeral::read(text, *mark).is_some())
}

pub fn is_data(cell: &str) -> bool {
    is_number(cell) || parse_time(cell, Zone::UTC).is_some()
}

pub fn lacks_header(sample: &[Row]) -> bool {
    !sample.is_empty() && sample[below_narrow_rows(sample)].cells.iter().any(|cell| is_data(cell))
}

/// `quoted` gives what a message may show of some text.
pub fn find_header(uri: &str, sample: &[Row], resumed_at: u64, quoted: impl Fn(&[u8]) -> String) -> Result<usize> {
    let (mut at, read) = (below_narrow_rows(sample), sample.partition_point(|row| row.end as u64 <= resumed_at));
    // Rows that were loaded had their header above them, however the file has grown.
    if at >= read && read > 1 {
        at = below_narrow_rows(&sample[..read]);
    }
    let skip = "say with --csv-skip N how many lines stand above the header, 0 included";
    if let Some(cell) = sample[at].cells.iter().find(|cell| is_data(cell)) {
        return Err(Error::usage(format!(
            "{uri} seems to have no header: its first row has {}",
            quoted(cell.as_bytes())
        ))
        .next(format!("name the fields with --csv-header NAME,...; or {skip}")));
    }
    if !are_titles(&sample[..at], &sample[at + 1..]) {
        let [first, wider] = [0, at].map(|row| quoted(sample[row].text));
        return Err(Error::usage(format!("the header of {uri} may be {first} or {wider}")).next(skip));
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

/// Columns at the end that have neither a name nor a value are left out.
pub fn names_in(header: &Row, data: &[Row]) -> Vec<String> {
    let has_value = |column: usize| {
        data.iter().chain([header]).any(|row| row.cells.get(column).is_some_and(|cell| !cell.is_empty()))
    };
    let width = (0..header.cells.len()).rfind(|column| has_value(*column)).map_or(0, |last| last + 1);
    distinct_names(&Vec::from_iter(header.cells[..width].iter().map(String::as_str)))
}

/// A column with no name is `column_N`, and a name that comes again gets its place too.
pub fn distinct_names(cells: &[&str]) -> Vec<String> {
    let (mut taken, mut met) = (HashSet::<_>::from_iter(cells.iter().map(|cell| valid_name(cell))), HashSet::new());
    let name = |(cell, place): (&&str, usize)| {
        let mut name = match *cell {
            "" => format!("column_{place}"),
            name if met.insert(valid_name(name)) => return name.into(),
            name => format!("{name}_{place}"),
        };
        while !taken.insert(valid_name(&name)) {
            name = format!("{name}_{place}");
        }
        name
    };
    cells.iter().zip(1..).map(name).collect()
}

/// Whether the first row has no number, but text where all the others have numbers.
pub fn begins_with_units(data: &[Row]) -> bool {
    let [first, others @ ..] = data else { return false };
    let is_unit = |(column, cell): (usize, &String)| {
        !is_null_word(cell)
            && !may_mean_null(cell)
            && cell != r"\N"
            && others.iter().all(|row| row.cells.get(column).is_some_and(|it| is_number(it)))
    };
    let has_digit_first = |cell: &String| cell.starts_with(|first: char| first.is_ascii_digit()) || is_number(cell);
    others.len() > 1 && !first.cells.iter().any(has_digit_first) && first.cells.iter().enumerate().any(is_unit)
}
