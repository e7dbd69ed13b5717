//! Logs that name their fields in lines that begin with `#`: the W3C format of CloudFront and IIS, and Zeek's.

use std::sync::Arc;

use super::header::distinct_names;
use crate::csv::{Cell, Syntax};
use crate::model::{CsvLayout, CsvOptions, Escape, Layout, Notation, Quoting};
use crate::source::ReadOptions;
use crate::source::file::directives::{W3C_FIELDS, ZEEK_FIELDS, directive};
use crate::source::file::formats::framer::{Frame, Framer, empty_lines, line};
use crate::source::file::stream::End;

const ZEEK_NUMBERS: [&str; 6] = ["count", "int", "double", "interval", "port", "time"];

pub struct LogFramer {
    /// The delimiter is zero until a row has shown it.
    layout: CsvLayout,
    zeek_delimiter: u8,
    stated: CsvOptions,
}

impl LogFramer {
    /// Whether the remarks that `text` begins with name the fields.
    pub fn begins(text: &[u8]) -> bool {
        let remarks = text.split(|byte| *byte == b'\n').take_while(|line| line.starts_with(b"#"));
        remarks.filter_map(directive).any(|(name, _)| name == W3C_FIELDS || name == ZEEK_FIELDS)
    }

    /// `earlier` are the directives in what earlier runs have read.
    pub fn new(earlier: &[Vec<u8>], options: &ReadOptions) -> Self {
        let layout = CsvLayout { null: Some("-".into()), ..CsvLayout::default() };
        let mut log = Self { layout, zeek_delimiter: b'\t', stated: options.decoding.csv.clone() };
        earlier.iter().flat_map(|line| directive(line)).for_each(|(name, value)| log.obey(name, value));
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
                layout.has_split_time = ["date", "time"].iter().all(|half| layout.names.iter().any(|it| it == half));
            }
            ZEEK_FIELDS => {
                (layout.names, layout.notations) = (distinct_names(&Vec::from_iter(zeek_list())), Vec::new());
                (layout.delimiter, layout.quoting) = (self.zeek_delimiter, Quoting::Never);
                (layout.escape, layout.has_split_time) = (Some(Escape::Hex), false);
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

impl Framer for LogFramer {
    fn frame(&mut self, rest: &[u8], _: u64, end: End) -> Option<Frame> {
        let mut frame = empty_lines(rest, b'\n').or_else(|| line(rest, b'\n', end))?;
        let text = &rest[frame.record.clone().unwrap_or_default()];
        if let Some((name, value)) = directive(text) {
            self.obey(name, value);
            (frame.record, frame.ends_batch) = (None, true);
        } else if text.starts_with(b"#") || text.trim_ascii().is_empty() {
            frame.record = None;
        } else if self.layout.delimiter == 0 && text.contains(&b'\t') {
            (self.layout.delimiter, self.layout.quoting) = (b'\t', Quoting::Never);
        } else if self.layout.delimiter == 0 {
            self.layout.delimiter = b' ';
        }
        Some(frame)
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
