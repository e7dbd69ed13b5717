//! The grammar of CSV, which the reader of files and the decoder share.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

use super::Number;

/// A record has no line end, and UTF-8 never has this byte.
pub const NO_LINE_END: u8 = 0xFF;
/// Outside text columns, these stand for null.
const NULL_WORDS: [&str; 5] = ["null", "na", "n/a", "#n/a", "none"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    /// Without the quotes or spaces around it. A quote inside quotes is still doubled.
    pub raw: &'a [u8],
    pub is_quoted: bool,
}

impl<'a> Cell<'a> {
    #[inline(always)]
    pub fn text(self) -> Cow<'a, str> {
        let text = String::from_utf8_lossy(self.raw);
        if self.is_quoted && text.contains('"') { text.replace("\"\"", "\"").into() } else { text }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuoteFault {
    Unclosed,
    TextAfterIt,
}

/// The cells of the record at the start of `rest`, which ends at `line_end` or with the bytes.
pub struct Cells<'a> {
    pub rest: &'a [u8],
    delimiter: u8,
    line_end: u8,
    has_ended: bool,
}

impl<'a> Cells<'a> {
    pub fn new(rest: &'a [u8], delimiter: u8, line_end: u8) -> Self {
        Self { rest, delimiter, line_end, has_ended: false }
    }

    /// Takes the next cell as it stands, quotes and all.
    #[inline(always)]
    pub fn literal(&mut self) -> Cell<'a> {
        let end = near_position(self.delimiter, self.line_end, self.rest);
        let mut raw = &self.rest[..end.unwrap_or(self.rest.len())];
        self.end_cell(raw.len());
        while let [rest @ .., b' ' | b'\r'] | [b' ', rest @ ..] = raw {
            raw = rest;
        }
        Cell { raw, is_quoted: false }
    }

    /// Leaves `rest` at the line's end, or after the delimiter.
    #[inline]
    fn end_cell(&mut self, length: usize) {
        self.has_ended = self.rest.get(length) != Some(&self.delimiter);
        self.rest = &self.rest[length + usize::from(!self.has_ended)..];
    }

    /// Gives no [`Cell`], since copying one's padding from a call's result would stall the processor at every cell.
    fn quoted(&mut self, start: usize) -> Result<&'a [u8], QuoteFault> {
        let mut end = start;
        loop {
            end += memchr(b'"', &self.rest[end..]).ok_or(QuoteFault::Unclosed)?;
            if self.rest.get(end + 1) != Some(&b'"') {
                break;
            }
            end += 2;
        }
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\r') && ![self.delimiter, self.line_end].contains(byte);
        let after = end + 1 + self.rest[end + 1..].iter().take_while(is_padding).count();
        if self.rest.get(after).is_some_and(|next| *next != self.delimiter && *next != self.line_end) {
            return Err(QuoteFault::TextAfterIt);
        }
        let raw = &self.rest[start..end];
        self.end_cell(after);
        Ok(raw)
    }

    /// Takes a cell with faulty quotes as it stands.
    pub fn leniently(mut self) -> impl Iterator<Item = Cell<'a>> {
        std::iter::from_fn(move || Some(self.next()?.unwrap_or_else(|_| self.literal())))
    }
}

impl<'a> Iterator for Cells<'a> {
    /// After a fault it still stands before that cell.
    type Item = Result<Cell<'a>, QuoteFault>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let spaces = self.rest.iter().take_while(|byte| **byte == b' ' && self.delimiter != b' ').count();
        if self.rest.get(spaces) != Some(&b'"') {
            return Some(Ok(self.literal()));
        }
        Some(self.quoted(spaces + 1).map(|raw| Cell { raw, is_quoted: true }))
    }
}

/// As [`memchr2`], whose call costs more than finding the end of a short cell does.
#[inline(always)]
fn near_position(one: u8, other: u8, bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xFF;
    // The lowest bit that this sets is in the first zero byte.
    let zeros = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    let mut at = 0;
    for word in bytes.as_chunks().0.iter().take(6).map(|word| u64::from_le_bytes(*word)) {
        match zeros(word ^ (ONES * u64::from(one))) | zeros(word ^ (ONES * u64::from(other))) {
            0 => at += size_of_val(&word),
            found => return Some(at + found.trailing_zeros() as usize / 8),
        }
    }
    memchr2(one, other, &bytes[at..]).map(|further| at + further)
}

/// Whether a cell is null in any column. `stated` is `--csv-null`.
#[inline]
pub fn is_null_mark(raw: &[u8], stated: Option<&str>) -> bool {
    raw.is_empty() || raw == br"\N" || stated.is_some_and(|text| text.as_bytes() == raw)
}

pub fn is_null_word(text: &str) -> bool {
    NULL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// A number as a spreadsheet shows it where `decimal_mark` is in use, in the spelling of [`Number`]: `(1.234,5)` and
/// `−1 234,5` are `-1234.5`.
pub fn respelled(text: &str, decimal_mark: u8) -> Option<String> {
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negative = bracketed.or_else(|| text.strip_prefix(['-', '−'])).or_else(|| text.strip_suffix('-'));
    let (size, mark) = (negative.unwrap_or(text), char::from(decimal_mark));
    let (whole, fraction) = size.split_once(mark).map_or((size, None), |(whole, fraction)| (whole, Some(fraction)));
    let groups = Vec::from_iter(whole.split([if mark == ',' { '.' } else { ',' }, '\'', '’', '\u{a0}', '\u{202f}']));
    let is_grouped = match groups.as_slice() {
        [first, others @ ..] if !others.is_empty() => {
            (1..=3).contains(&first.len()) && !first.starts_with('0') && others.iter().all(|group| group.len() == 3)
        }
        _ => true,
    };
    let fraction = fraction.map(|digits| format!(".{digits}")).unwrap_or_default();
    let plain = format!("{}{}{fraction}", if negative.is_some() { "-" } else { "" }, groups.concat());
    (is_grouped && whole.starts_with(|first: char| first.is_ascii_digit()) && Number::parse(&plain).is_some())
        .then_some(plain)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn numbers_are_read_only_where_their_marks_fit() {
        for (text, with_point, with_comma) in [
            ("1,234.5", Some("1234.5"), None),
            ("1.234,5", None, Some("1234.5")),
            ("1,234", Some("1234"), Some("1.234")),
            ("(1\u{a0}234,5)", None, Some("-1234.5")),
            ("−0.25", Some("-0.25"), None),
            ("7-", Some("-7"), Some("-7")),
            ("1,2,3", None, None),
            ("2024-03-10", None, None),
            ("--1", None, None),
        ] {
            assert_eq!(
                [b'.', b','].map(|mark| respelled(text, mark)),
                [with_point, with_comma].map(|it| it.map(String::from)),
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_cell_ends_at_the_first_of_two_bytes(one: u8, other: u8, bytes in prop::collection::vec(any::<u8>(), 0..100)) {
            prop_assert_eq!(near_position(one, other, &bytes), memchr2(one, other, &bytes));
        }

        #[test]
        fn quoted_cells_are_read_back(texts in prop::collection::vec("[a,\" \r\né]{0,6}", 1..5)) {
            let line = Vec::from_iter(texts.iter().map(|text| format!("\"{}\"", text.replace('"', "\"\"")))).join(",") + "\r\nnext";
            let mut cells = Cells::new(line.as_bytes(), b',', b'\n');
            prop_assert_eq!(Vec::from_iter(cells.by_ref().map(|cell| cell.unwrap().text().into_owned())), texts);
            prop_assert_eq!(cells.rest, b"\nnext");
        }
    }
}
