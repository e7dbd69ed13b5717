//! How the rows of one file or topic are written, and their values under that.

use std::borrow::Cow;

use memchr::{memchr2, memmem};
use serde::{Deserialize, Serialize};

use super::escapes::unescaped;
use super::{Cell, Cells, Escape, NO_LINE_END, Notation, Padding, QuoteFault, Quoting, Syntax, is_as_a_dump_writes};
use crate::model::{CsvOptions, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CsvLayout {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// Where every field has quotes, `""` is null and not the empty text.
    pub is_all_quoted: bool,
    /// For the columns that have no notation with a mark of its own.
    pub decimal_mark: Option<u8>,
    /// One for each of the first columns.
    #[serde(skip_serializing_if = "is_default")]
    pub notations: Vec<Notation>,
    /// What stands for null; several have commas between them.
    #[serde(skip_serializing_if = "is_default")]
    pub null: Option<String>,
    /// What stands for the empty text.
    #[serde(skip_serializing_if = "is_default")]
    pub empty: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub escape: Option<Escape>,
    #[serde(skip_serializing_if = "is_default")]
    pub quoting: Quoting,
    #[serde(skip_serializing_if = "is_default")]
    pub padding: Padding,
    /// Why the record is guessed not to be a row.
    #[serde(skip_serializing_if = "is_default")]
    pub doubt: Option<String>,
}

impl CsvLayout {
    /// What the user says beats what the file shows, also in a replay.
    pub fn overrule(&mut self, stated: &CsvOptions) {
        self.null = match (self.null.take(), &stated.null) {
            (Some(own), Some(more)) if own != *more => Some(format!("{own},{more}")),
            (own, more) => own.or(more.clone()),
        };
        if stated.decimal_mark.is_some() {
            self.decimal_mark = stated.decimal_mark;
            self.notations.iter_mut().for_each(|own| (own.mark, own.is_unsure) = (None, false));
        }
        if stated.escape == Some(Escape::Backslash) && self.escape != stated.escape && self.delimiter == b'\t' {
            self.quoting = Quoting::Never;
        }
        self.escape = stated.escape.or(self.escape);
    }

    pub fn notation(&self, column: usize) -> Notation {
        let own = self.notations.get(column).copied().unwrap_or_default();
        Notation { mark: own.mark.or(self.decimal_mark.filter(|_| !own.is_unsure)), ..own }
    }

    pub fn syntax(&self) -> Syntax {
        let Self { delimiter, escape, quoting, padding, .. } = *self;
        Syntax { delimiter, line_end: NO_LINE_END, escape, quoting, padding }
    }

    /// Hands `take` the place and value of each cell, and whether it is quoted. None is null. Fails, with a reason that
    /// quotes no cell, if the record does not split into the header's fields.
    #[inline(always)]
    pub fn split<'a>(
        &self,
        record: &'a str,
        mut take: impl FnMut(usize, Cell<'a>, Option<Cow<'a, str>>),
    ) -> Result<(), String> {
        let (line, mut syntax) = (self.without_ending(record), self.syntax());
        let mut may_have_line_break = false;
        if memchr2(b'\n', b'\\', line.as_bytes()).is_some() {
            syntax = self.syntax_for(line.as_bytes())?;
            may_have_line_break = !syntax.has_backslash_escapes();
        }
        let (mut cells, mut count) = (Cells::new(line.as_bytes(), syntax), 0);
        while let Some(cell) = cells.next() {
            let place = count + 1;
            let cell = match cell {
                Ok(cell) => cell,
                Err(_) if syntax.allows_stray_quotes() => cells.literal(),
                Err(QuoteFault::Unclosed) => return Err(format!("the quote that opens field {place} is not closed")),
                Err(QuoteFault::TextAfterIt) => return Err(format!("field {place} has text after its closing quote")),
            };
            if may_have_line_break && !cell.is_quoted && cell.raw.contains(&b'\n') {
                return Err("it has several lines, and each row needs a message of its own".into());
            }
            if count < self.names.len() {
                let start = cell.raw.as_ptr().addr() - line.as_ptr().addr();
                let raw = line.get(start..start + cell.raw.len()).unwrap_or_default();
                let value = if self.is_null(cell) {
                    None
                } else if self.empty.as_deref() == Some(raw) {
                    Some("".into())
                } else {
                    Some(unescaped(raw, cell.is_quoted, syntax.escape).ok_or_else(|| no_escape(place))?)
                };
                take(count, cell, value);
            } else if cell.raw.trim_ascii().is_empty() {
                continue;
            }
            count += 1;
        }
        match count == self.names.len() {
            true => Ok(()),
            false => Err(format!("it has {count} fields, where the header has {}", self.names.len())),
        }
    }

    pub fn values<'a>(&self, record: &'a str) -> Result<Vec<Option<Cow<'a, str>>>, String> {
        let mut values = Vec::new();
        self.split(record, |_, _, value| values.push(value)).map(|()| values)
    }

    #[inline]
    fn without_ending<'a>(&self, record: &'a str) -> &'a str {
        let record = record.strip_prefix('\u{feff}').unwrap_or(record);
        let line = record.trim_end_matches(['\r', '\n']);
        let is_escaped = || line.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        let keeps_one = line.len() < record.len() && self.escape == Some(Escape::Backslash) && is_escaped();
        &record[..line.len() + usize::from(keeps_one)]
    }

    /// Where nothing has told what a backslash means, a row may show it.
    fn syntax_for(&self, line: &[u8]) -> Result<Syntax, String> {
        let syntax = self.syntax();
        let splits = |syntax| {
            let count = Cells::new(line, syntax).try_fold(0, |count, cell| cell.map(|_| count + 1));
            count == Ok(self.names.len())
        };
        let with_quote = Syntax { escape: Some(Escape::Quote), ..syntax };
        if matches!(self.escape, None | Some(Escape::NullOnly))
            && memmem::find(line, b"\\\"").is_some()
            && !splits(syntax)
            && splits(with_quote)
        {
            return Ok(with_quote);
        }
        if self.escape.is_none() {
            let (mut has_null, mut has_escape, mut is_dump) = (false, false, true);
            for cell in Cells::new(line, syntax).leniently().filter(|cell| !cell.is_quoted && cell.raw.contains(&b'\\'))
            {
                if cell.raw == br"\N" {
                    has_null = true;
                } else {
                    (has_escape, is_dump) = (true, is_dump && is_as_a_dump_writes(cell, &syntax));
                }
            }
            if has_null && has_escape && is_dump {
                return Err("it has `\\N` and what look like other escapes; say which with --csv-escape".into());
            }
        }
        Ok(syntax)
    }

    #[inline(always)]
    fn is_null(&self, cell: Cell) -> bool {
        if cell.is_quoted && !self.is_all_quoted {
            return false;
        }
        match cell.raw {
            // A writer that has `\N` for null leaves a cell empty only for the empty text.
            [] => !matches!(self.escape, Some(Escape::Backslash | Escape::NullOnly)),
            br"\N" if !matches!(self.escape, Some(Escape::None | Escape::Hex)) => true,
            _ => self.is_stated_null(cell.raw),
        }
    }

    #[inline(always)]
    pub fn is_stated_null(&self, raw: &[u8]) -> bool {
        self.null.as_deref().is_some_and(|all| all.split(',').chain([all]).any(|text| text.as_bytes() == raw))
    }

    /// That of messages with the same fields, which show nothing of their own.
    pub fn of_messages(&self) -> Self {
        Self { delimiter: self.delimiter, names: self.names.clone(), null: self.null.clone(), ..Self::default() }
    }

    /// A row of RFC 4180, which [`Self::of_messages`] reads back.
    pub fn plain_row(&self, values: &[Option<Cow<str>>]) -> String {
        let (plain, delimiter) = (Self { null: self.null.clone(), ..Self::default() }, char::from(self.delimiter));
        let cell = |value: &Option<Cow<str>>| match value {
            None => String::new(),
            Some(text)
                if text.contains([delimiter, '"', '\\', '\r', '\n', '\u{feff}'])
                    || plain.is_null(Cell { raw: text.as_bytes(), is_quoted: false }) =>
            {
                format!("\"{}\"", text.replace('"', "\"\""))
            }
            Some(text) => text.to_string(),
        };
        Vec::from_iter(values.iter().map(cell)).join(&delimiter.to_string())
    }
}

fn no_escape(place: usize) -> String {
    format!("field {place} has a backslash that is no escape of UTF-8 text; --csv-escape none keeps it as written")
}
