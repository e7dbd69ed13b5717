//! Tells how the numbers in each column of a CSV file are written.

use super::rows::Row;
use crate::csv::{Numeral, is_code, is_null_word};
use crate::model::{CsvLayout, Notation};
use crate::number::Number;

/// What the cells of a column show for one decimal mark.
#[derive(Clone, Copy, Default)]
struct MarkEvidence {
    /// Cells with a fraction that only this mark can read.
    fractions: usize,
    /// One is grouped too, as `1.234,5` is.
    is_grouped: bool,
    /// One would be a strange list, as `12,05` and `-1,5` would.
    is_no_list: bool,
    /// A cell such as `1,234,567`, which says nothing about other columns.
    has_millions: bool,
}

#[derive(Clone, Default)]
struct Column {
    numbers: usize,
    words: usize,
    /// Cells such as `1,2,3`, `10.0.0.1` and `01.02`, whose marks are no decimal marks.
    others: usize,
    point: MarkEvidence,
    comma: MarkEvidence,
    /// A cell such as `1.250`.
    has_two_readings: bool,
    has_minus: bool,
    has_unsigned: bool,
    /// A cell such as `(3.50)`. `(1)` may be a footnote.
    has_amount_in_brackets: bool,
}

impl Column {
    fn add(&mut self, cell: &str) {
        let has_mark = cell.contains(['.', ',']);
        let readings = [b'.', b','].map(|mark| Numeral::read(cell, mark).filter(|_| !(has_mark && is_code(cell))));
        let (evidence, number) = match readings {
            [Some(number), None] => (Some(&mut self.point), number),
            [None, Some(number)] => (Some(&mut self.comma), number),
            [Some(number), Some(other)] => {
                self.has_two_readings |= number.plain != other.plain && cell.contains('.');
                (None, number)
            }
            _ if Number::parse(cell).is_some() && !has_mark => return self.numbers += 1,
            _ if has_mark && cell.starts_with(|first: char| first.is_ascii_digit()) => return self.others += 1,
            _ => return self.words += 1,
        };
        let is_negative = number.plain.starts_with('-');
        match evidence {
            Some(evidence) if number.has_fraction => {
                evidence.fractions += 1;
                evidence.is_grouped |= number.is_grouped;
                let fraction = number.plain.split_once('.').unwrap_or_default().1;
                evidence.is_no_list |= is_negative || (fraction.len() > 1 && fraction.starts_with('0'));
            }
            // `100,200,300` may be a list.
            Some(evidence) => evidence.has_millions |= number.plain.trim_start_matches('-').len() % 3 != 0,
            None => {}
        }
        self.numbers += 1;
        self.has_minus |= is_negative && !number.is_accounting;
        self.has_unsigned |= !is_negative;
        self.has_amount_in_brackets |= number.is_accounting && (number.has_fraction || number.is_grouped);
    }

    fn holds_numbers(&self) -> bool {
        self.numbers >= self.words && self.others * 10 <= self.numbers
    }
}

/// Each column is read by its own cells. One whose cells fit either mark follows the columns of numbers beside it, if
/// those leave no doubt. Says whether some column is read with a decimal comma.
pub fn recognize(layout: &mut CsvLayout, rows: &[Row], width: usize) -> bool {
    let (mut columns, delimiter) = (vec![Column::default(); width], layout.delimiter);
    for (cell, column) in rows.iter().flat_map(|row| row.cells.iter().zip(0..width)) {
        if !is_null_word(cell) && cell != r"\N" && !layout.is_stated_null(cell.as_bytes()) {
            columns[column].add(cell);
        }
    }
    columns.iter_mut().filter(|column| !column.holds_numbers()).for_each(|column| *column = Column::default());
    let in_all = |of: fn(&Column) -> MarkEvidence| {
        let all = columns.iter().map(of);
        all.fold((0, false), |(count, is_grouped), it| (count + it.fractions, is_grouped || it.is_grouped))
    };
    let ((points, is_point_grouped), (commas, is_comma_grouped)) = (in_all(|it| it.point), in_all(|it| it.comma));
    // `1.2` may be a version and `1,2` a list. A spreadsheet's delimiter goes with its decimal mark, though.
    layout.decimal_mark = match (points, commas) {
        (1.., 0) if is_point_grouped || delimiter == b',' => Some(b'.'),
        (0, 1..) if is_comma_grouped || (delimiter == b';' && commas > 1) => Some(b','),
        _ => None,
    };
    let notation = |column: &Column| {
        let Column { point, comma, .. } = column;
        let is_shown = |evidence: &MarkEvidence| evidence.fractions > 0 || evidence.has_millions;
        let (mark, is_unsure) = match (is_shown(point), is_shown(comma)) {
            (true, false) => (Some(b'.'), false),
            (false, true) => (Some(b','), !(comma.is_grouped || comma.is_no_list || delimiter == b';')),
            (true, true) => (None, true),
            (false, false) => (None, column.has_two_readings && (commas > 0 || (delimiter == b';' && points == 0))),
        };
        let is_settled = layout.decimal_mark.is_some() && (mark.is_none() || mark == layout.decimal_mark);
        let is_accounting = column.has_amount_in_brackets && column.has_unsigned && !column.has_minus;
        match is_settled {
            true => Notation { is_accounting, ..Notation::default() },
            false => Notation { mark, is_unsure, is_accounting, is_text: false },
        }
    };
    layout.notations = columns.iter().map(notation).collect();
    while layout.notations.pop_if(|last| *last == Notation::default()).is_some() {}
    (0..width).map(|column| layout.notation(column)).any(|it| it.mark == Some(b',') && !it.is_unsure)
}
