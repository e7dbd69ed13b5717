//! Tells from the numbers in a CSV file whether its decimal mark is a point or a comma.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::model::csv::respelled;

/// The one that some numbers must have and none can lack. In a file with commas between its fields, `"1,2"` is
/// more likely a list.
pub fn guess(uri: &str, rows: &[&[String]], delimiter: u8) -> Result<Option<u8>> {
    let cells = || {
        let all = rows.iter().flat_map(|row| row.iter().enumerate());
        all.filter(|(_, cell)| cell.len() < 50 && cell.contains(['.', ',']))
    };
    let needing = |mark, other| {
        Vec::from_iter(cells().filter(|(_, cell)| respelled(cell, mark).is_some() && respelled(cell, other).is_none()))
    };
    let (mark, other, witnesses) = match (needing(b'.', b','), needing(b',', b'.')) {
        (points, commas) if commas.is_empty() && !points.is_empty() => (b'.', b',', points),
        (points, commas) if points.is_empty() && !commas.is_empty() && delimiter != b',' => (b',', b'.', commas),
        _ => return Ok(None),
    };
    // `1,2` may be a list and `1.2` a version, so alone they do not make thousands of another column's `1.250`.
    let is_grouped = |cell: &str| cell.contains(char::from(other)) && respelled(cell, mark).is_some();
    let is_certain = delimiter == b','
        || (delimiter == b';' && mark == b',' && witnesses.len() > 1)
        || witnesses.iter().any(|(_, cell)| is_grouped(cell));
    let shown = HashSet::<_>::from_iter(witnesses.iter().map(|(column, _)| column));
    match cells().find(|(column, cell)| !is_certain && !shown.contains(column) && is_grouped(cell)) {
        None => Ok(Some(mark)),
        Some((_, cell)) => Err(Error::usage(format!(
            "{uri} has `{cell}`, and too little tells whether its decimal mark is a point or a comma"
        ))
        .next("add --csv-decimal point or --csv-decimal comma")),
    }
}
