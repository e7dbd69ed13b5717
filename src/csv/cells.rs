//! Splits a record into cells.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3};

use super::escapes::{meaning, unescaped};
use crate::model::{Escape, Padding, Quoting};

/// A record has no line end, and UTF-8 never has this byte.
pub const NO_LINE_END: u8 = 0xFF;

#[derive(Clone, Copy, Debug, Default)]
pub struct Syntax {
    pub delimiter: u8,
    pub line_end: u8,
    /// None if nothing has told: `\N` is then null, and any other backslash is text.
    pub escape: Option<Escape>,
    pub quoting: Quoting,
    pub padding: Padding,
}

impl Syntax {
    /// Whether a quote with no partner is text, and no fault.
    pub fn allows_stray_quotes(&self) -> bool {
        self.delimiter == b'\t' || self.quoting != Quoting::Always
    }

    pub fn has_backslash_escapes(&self) -> bool {
        self.escape == Some(Escape::Backslash)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    /// Without the quotes or padding around it, but with its escapes.
    pub raw: &'a [u8],
    pub is_quoted: bool,
}

impl<'a> Cell<'a> {
    /// For a look at a file's shape, where a faulty cell may stand as it is.
    pub fn text(self, syntax: &Syntax) -> Cow<'a, str> {
        match String::from_utf8_lossy(self.raw) {
            Cow::Borrowed(raw) => unescaped(raw, self.is_quoted, syntax.escape).unwrap_or(raw.into()),
            lossy => lossy,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuoteFault {
    Unclosed,
    TextAfterIt,
}

/// The cells of the record at the start of `rest`, which ends at a line end or with the bytes.
pub struct Cells<'a> {
    pub rest: &'a [u8],
    syntax: Syntax,
    has_begun: bool,
    has_ended: bool,
}

impl<'a> Cells<'a> {
    pub fn new(rest: &'a [u8], syntax: Syntax) -> Self {
        Self { rest, syntax, has_begun: false, has_ended: false }
    }

    /// Takes the next cell as it stands, quotes and all.
    #[inline(always)]
    pub fn literal(&mut self) -> Cell<'a> {
        let Syntax { delimiter, line_end, padding, .. } = self.syntax;
        let end = match self.syntax.has_backslash_escapes() {
            true => unescaped_position(delimiter, line_end, self.rest),
            false => near_position(delimiter, line_end, self.rest),
        };
        let (mut raw, is_first) = (&self.rest[..end.unwrap_or(self.rest.len())], !self.has_begun);
        self.end_cell(raw.len());
        if self.has_ended {
            raw = raw.strip_suffix(b"\r").unwrap_or(raw);
        }
        if padding != Padding::None {
            raw = match padding {
                Padding::OneAfterDelimiter if !is_first => raw.strip_prefix(b" ").unwrap_or(raw),
                Padding::AtLineEnd if self.has_ended => raw.trim_ascii_end(),
                Padding::Around => raw.trim_ascii(),
                _ => raw,
            };
        }
        Cell { raw, is_quoted: false }
    }

    /// Leaves `rest` at the line's end, or after the delimiter.
    #[inline]
    fn end_cell(&mut self, length: usize) {
        (self.has_begun, self.has_ended) = (true, self.rest.get(length) != Some(&self.syntax.delimiter));
        self.rest = &self.rest[length + usize::from(!self.has_ended)..];
    }

    /// None if the quotes are text. Gives no [`Cell`], since copying one's padding from a call's result would stall the
    /// processor at every cell.
    fn quoted(&mut self, start: usize) -> Result<Option<&'a [u8]>, QuoteFault> {
        let Syntax { delimiter, line_end, escape, quoting, .. } = self.syntax;
        let mut end = start;
        loop {
            let found = match escape {
                Some(Escape::Quote | Escape::Backslash) => unescaped_position(b'"', b'"', &self.rest[end..]),
                _ => memchr(b'"', &self.rest[end..]),
            };
            end += found.ok_or(QuoteFault::Unclosed)?;
            if self.rest.get(end + 1) != Some(&b'"') {
                break;
            }
            end += 2;
        }
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\r') && ![delimiter, line_end].contains(byte);
        let after = end + 1 + self.rest[end + 1..].iter().take_while(is_padding).count();
        if self.rest.get(after).is_some_and(|next| *next != delimiter && *next != line_end) {
            return Err(QuoteFault::TextAfterIt);
        }
        let raw = &self.rest[start..end];
        // Excel quotes a comma whatever the delimiter.
        let needs_quotes = |byte: &u8| *byte == delimiter || b"\",\r\n".contains(byte);
        if quoting == Quoting::WhereNeeded && !raw.is_empty() && !raw.iter().any(needs_quotes) {
            return Ok(None);
        }
        self.end_cell(after);
        Ok(Some(raw))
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
        let spaces = self.rest.iter().take_while(|byte| **byte == b' ' && self.syntax.delimiter != b' ').count();
        if self.rest.get(spaces) == Some(&b'"') && self.syntax.quoting != Quoting::Never {
            match self.quoted(spaces + 1) {
                Ok(Some(raw)) => return Some(Ok(Cell { raw, is_quoted: true })),
                Ok(None) => {}
                Err(fault) => return Some(Err(fault)),
            }
        }
        Some(Ok(self.literal()))
    }
}

/// Whether a database could have written each backslash of the cell. It would not write `C:\temp`, `\d` or `""`.
pub fn is_as_a_dump_writes(cell: Cell, syntax: &Syntax) -> bool {
    let mut rest = cell.raw;
    if matches!(rest, [drive, b':', b'\\', next, ..] if drive.is_ascii_alphabetic() && *next != b'\\') {
        return false;
    }
    while let Some(at) = if cell.is_quoted { memchr2(b'\\', b'"', rest) } else { memchr(b'\\', rest) } {
        let is_escape = match &rest[at..] {
            [b'\\', next, ..] if *next == syntax.delimiter || b"\\0\n\r".contains(next) => true,
            [b'\\', next, ..] if cell.is_quoted => *next == b'"',
            [b'\\', after @ ..] => {
                after.first().is_some_and(|next| next.is_ascii_alphanumeric() || *next == b'\'')
                    && meaning(after, Escape::Backslash).is_some()
            }
            _ => false,
        };
        if !is_escape {
            return false;
        }
        rest = &rest[at + 2..];
    }
    true
}

/// The first of two bytes that no backslash escapes.
pub fn unescaped_position(one: u8, other: u8, bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr3(one, other, b'\\', bytes.get(at..)?)?;
        if bytes[at] != b'\\' {
            return Some(at);
        }
        at += 2;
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    /// As RFC 4180, Spark, MySQL with quotes, and PostgreSQL write a value.
    fn written(text: &str, escape: Escape, quoting: Quoting) -> String {
        let escaped = text.replace('\\', r"\\");
        match (escape, quoting) {
            (_, Quoting::Never) => escaped.replace(',', r"\,").replace('\n', r"\n").replace('\r', r"\r"),
            (Escape::Quote, _) => format!("\"{}\"", escaped.replace('"', "\\\"")),
            (Escape::Backslash, _) => format!("\"{}\"", escaped.replace('"', "\\\"").replace('\n', "\\\n")),
            _ => format!("\"{}\"", text.replace('"', "\"\"")),
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_cell_ends_at_the_first_of_two_bytes(one: u8, other: u8, bytes in prop::collection::vec(any::<u8>(), 0..100)) {
            prop_assert_eq!(near_position(one, other, &bytes), memchr2(one, other, &bytes));
        }

        #[test]
        fn cells_are_read_back_as_each_writer_meant_them(
            texts in prop::collection::vec(r#"[tN,"\\ \r\né]{0,6}"#, 1..5),
            (escape, quoting) in select(&[
                (Escape::None, Quoting::Always),
                (Escape::Quote, Quoting::Always),
                (Escape::Backslash, Quoting::Always),
                (Escape::Backslash, Quoting::Never),
            ][..]),
        ) {
            let line = Vec::from_iter(texts.iter().map(|text| written(text, escape, quoting))).join(",") + "\r\nnext";
            let syntax = Syntax { delimiter: b',', line_end: b'\n', escape: Some(escape), quoting, padding: Padding::None };
            let mut cells = Cells::new(line.as_bytes(), syntax);
            prop_assert_eq!(Vec::from_iter(cells.by_ref().map(|cell| cell.unwrap().text(&syntax).into_owned())), texts);
            prop_assert_eq!(cells.rest, b"\nnext");
        }
    }
}
