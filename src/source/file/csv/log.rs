//! Logs that name their fields in lines that begin with `#`: the W3C format of CloudFront and IIS, and Zeek's.

use std::sync::Arc;

use super::header::distinct_names;
use crate::model::csv::{Cell, Escape, Notation, Quoting, Syntax};
use crate::model::{CsvLayout, CsvOptions, Layout};
use crate::source::ReadOptions;
use crate::source::file::layout::BYTE_ORDER_MARK;
use crate::source::file::pieces::{Cut, End, Piece, empty_lines, line};
use crate::source::file::skipped::Skipped;

const W3C_FIELDS: &str = "#Fields:";
const ZEEK_FIELDS: &str = "#fields";
const DIRECTIVES: [&str; 6] = [W3C_FIELDS, ZEEK_FIELDS, "#separator", "#unset_field", "#empty_field", "#types"];
const ZEEK_NUMBERS: [&str; 6] = ["count", "int", "double", "interval", "port", "time"];

/// The name and the value of a line that says how rows are written.
pub fn directive(line: &[u8]) -> Option<(&'static str, &[u8])> {
    let line = Some(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)).filter(|line| line.starts_with(b"#"))?;
    DIRECTIVES.into_iter().find_map(|name| match line.strip_prefix(name.as_bytes())? {
        value if name == W3C_FIELDS => Some((name, value.trim_ascii())),
        [separator, value @ ..] if !separator.is_ascii_alphanumeric() && *separator != b':' => Some((name, value)),
        _ => None,
    })
}

pub struct Log {
    /// The delimiter is zero until a row has shown it.
    layout: CsvLayout,
    zeek_delimiter: u8,
    stated: CsvOptions,
}

impl Log {
    /// Whether the remarks that `text` begins with name the fields.
    pub fn begins(text: &[u8]) -> bool {
        let remarks = text.split(|byte| *byte == b'\n').take_while(|line| line.starts_with(b"#"));
        remarks.filter_map(directive).any(|(name, _)| name == W3C_FIELDS || name == ZEEK_FIELDS)
    }

    pub fn new(skipped: &Skipped, options: &ReadOptions) -> Self {
        let layout = CsvLayout { null: Some("-".into()), ..CsvLayout::default() };
        let mut log = Self { layout, zeek_delimiter: b'\t', stated: options.decoding.csv.clone() };
        skipped.directives.iter().flat_map(|line| directive(line)).for_each(|(name, value)| log.obey(name, value));
        log
    }

    fn obey(&mut self, name: &str, value: &[u8]) {
        let (layout, text) = (&mut self.layout, String::from_utf8_lossy(value));
        let zeek_list = || text.split(char::from(self.zeek_delimiter));
        match name {
            W3C_FIELDS => {
                // Exchange writes its logs as CSV.
                let has_commas = text.contains(',') && !text.contains([' ', '\t']);
                layout.delimiter = if has_commas { b',' } else { 0 };
                layout.quoting = if has_commas { Quoting::Always } else { Quoting::WhereNeeded };
                let names = text.split(|it| if has_commas { it == ',' } else { it == ' ' || it == '\t' });
                layout.names = distinct_names(&Vec::from_iter(names.filter(|name| !name.is_empty())));
                (layout.escape, layout.notations) = (Some(Escape::None), Vec::new());
            }
            ZEEK_FIELDS => {
                (layout.names, layout.notations) = (distinct_names(&Vec::from_iter(zeek_list())), Vec::new());
                (layout.delimiter, layout.quoting) = (self.zeek_delimiter, Quoting::Never);
                layout.escape = Some(Escape::Hex);
            }
            "#types" => {
                let notation = |name| Notation { is_text: !ZEEK_NUMBERS.contains(&name), ..Notation::default() };
                layout.notations = zeek_list().map(notation).collect();
            }
            "#separator" => {
                let syntax = Syntax { escape: Some(Escape::Hex), ..Syntax::default() };
                if let [byte] = (Cell { raw: value, is_quoted: false }).text(&syntax).as_bytes() {
                    self.zeek_delimiter = *byte;
                }
            }
            "#unset_field" => layout.null = Some(text.into()),
            _ => layout.empty = Some(text.into()),
        }
    }
}

impl Cut for Log {
    fn cut(&mut self, rest: &[u8], _: u64, end: End) -> Option<Piece> {
        let mut piece = empty_lines(rest, b'\n').or_else(|| line(rest, b'\n', end))?;
        let text = &rest[piece.record.clone().unwrap_or_default()];
        if let Some((name, value)) = directive(text) {
            self.obey(name, value);
            (piece.record, piece.ends_batch) = (None, true);
        } else if text.starts_with(b"#") || text.trim_ascii().is_empty() {
            piece.record = None;
        } else if self.layout.delimiter == 0 && text.contains(&b'\t') {
            (self.layout.delimiter, self.layout.quoting) = (b'\t', Quoting::Never);
        } else if self.layout.delimiter == 0 {
            self.layout.delimiter = b' ';
        }
        Some(piece)
    }

    fn layout(&mut self) -> Option<Arc<Layout>> {
        let delimiter = self.stated.delimiter.unwrap_or(self.layout.delimiter);
        let mut layout = CsvLayout { delimiter, ..self.layout.clone() };
        layout.overrule(&self.stated);
        Some(Layout::Csv(layout).into())
    }

    fn line_end(&self) -> Option<u8> {
        Some(b'\n')
    }
}
