//! Delimited text as Hive's LazySimpleSerDe reads it. It has no quotes, so some values cannot be written at all.

use super::footprint::RowForm;
use super::gzip::{LineEncoder, LineWriter};
use super::interface::{ChunkEncoder, Columns, Format};
use super::row_checks::RowCheck;
use crate::error::{Error, Result};
use crate::model::row::Cursor;
use crate::model::{Column, Delimiters, Encoding, HiveType};
use crate::number::Number;
use crate::spelling::{write_plain, write_string};

pub struct Text;

impl Format for Text {
    fn encoder(&self, encoding: &Encoding, columns: &Columns, _: usize) -> Result<Box<dyn ChunkEncoder>> {
        let writer = Delimited::new(columns, encoding.dialect.delimiters()).map_err(Error::failed)?;
        Ok(Box::new(LineEncoder::new(writer)))
    }

    fn row_form(&self) -> RowForm {
        RowForm::Delimited
    }

    fn check_columns(&self, encoding: &Encoding, columns: &[Column]) -> Result<(), String> {
        Delimited::new(columns, encoding.dialect.delimiters()).map(drop)
    }

    fn row_check(&self, encoding: &Encoding, columns: &[Column], _: bool) -> Result<Option<RowCheck>, String> {
        let writer = Delimited::new(columns, encoding.dialect.delimiters())?;
        Ok(Some(RowCheck::by_writing(move |row, out| writer.line(row, &mut Vec::new(), out))))
    }
}

pub struct Delimited {
    row: HiveType,
    delimiters: Delimiters,
    separators: [u8; 8],
    /// For each byte, how many levels deep a value must be for it to need an escape.
    special_from: [u8; 256],
}

fn levels(hive_type: &HiveType) -> usize {
    match hive_type {
        HiveType::Array(element) => 1 + levels(element),
        HiveType::Map(_, value) => 2 + levels(value),
        HiveType::Struct(fields) => 1 + fields.iter().map(|field| levels(&field.hive_type)).max().unwrap_or(0),
        _ => 0,
    }
}

impl LineWriter for Delimited {
    fn line<'a>(
        &self,
        row: &mut Cursor<'a>,
        places: &mut Vec<Option<Cursor<'a>>>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let start = out.len();
        self.content(&self.row, row, 0, places, out)?;
        if out[start..].starts_with("\u{feff}".as_bytes()) {
            return Err("its first column begins with a byte order mark, which Hadoop may drop".into());
        }
        Ok(())
    }
}

impl Delimited {
    pub fn new(columns: &[Column], delimiters: Delimiters) -> Result<Self, String> {
        let (separators, row) = (delimiters.by_level(), HiveType::Struct(columns.to_vec()));
        if let Some(column) = columns.iter().find(|column| levels(&column.hive_type) >= separators.len()) {
            return Err(format!("column `{}` is nested deeper than text has delimiters", column.name));
        }
        let mut special_from = [u8::MAX; 256];
        let by_level = separators.into_iter().take(levels(&row)).zip(1..);
        for (byte, level) in by_level.chain([b'\n', b'\r'].into_iter().chain(delimiters.escape).map(|byte| (byte, 0))) {
            let is_escape_code = delimiters.escape.is_some() && matches!(byte, b'n' | b'r');
            let is_in_null = level > 0 && delimiters.null.as_bytes().contains(&byte);
            if std::mem::replace(&mut special_from[usize::from(byte)], level) != u8::MAX || is_escape_code || is_in_null
            {
                return Err(format!("its delimiter or escape `{}` has a second meaning", byte.escape_ascii()));
            }
        }
        Ok(Self { row, delimiters, separators, special_from })
    }

    fn value<'a>(
        &self,
        hive_type: &HiveType,
        value: Option<&mut Cursor<'a>>,
        level: usize,
        places: &mut Vec<Option<Cursor<'a>>>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let (start, null) = (out.len(), self.delimiters.null.as_bytes());
        let Some(value) = value else {
            out.extend_from_slice(null);
            return Ok(());
        };
        self.content(hive_type, value, level, places, out)?;
        if out[start..] == *null { Err("as text it would be read back as null".into()) } else { Ok(()) }
    }

    fn content<'a>(
        &self,
        hive_type: &HiveType,
        value: &mut Cursor<'a>,
        level: usize,
        places: &mut Vec<Option<Cursor<'a>>>,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let start = out.len();
        match hive_type {
            HiveType::Struct(columns) => {
                let first = places.len();
                value.in_order(columns, places);
                for (index, column) in columns.iter().enumerate() {
                    let mut place = places[first + index];
                    out.extend((index > 0).then_some(self.separators[level]));
                    self.value(&column.hive_type, place.as_mut(), level + 1, places, out)
                        .map_err(|reason| format!("`{}`: {reason}", column.name))?;
                }
                places.truncate(first);
            }
            HiveType::Array(item) | HiveType::Map(_, item) => {
                let mut count = 0;
                while let Some(has_value) = value.item() {
                    out.extend((count > 0).then_some(self.separators[level]));
                    let mut inner = level + 1;
                    if let HiveType::Map(key, _) = hive_type {
                        inner += 1;
                        self.value(key, Some(value), inner, places, out)?;
                        out.push(self.separators[level + 1]);
                    }
                    self.value(item, has_value.then_some(&mut *value), inner, places, out)?;
                    count += 1;
                }
                if count == 1 && out.len() == start {
                    return Err("as text its one empty item would be read back as none".into());
                }
            }
            _ => {
                write_plain(hive_type, value, out);
                if let Some(at) = out[start..].iter().position(|byte| self.is_special(*byte, level)) {
                    let rest = out.split_off(start + at);
                    return self.escaped(&rest, hive_type.is_text(), level, out);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn is_special(&self, byte: u8, level: usize) -> bool {
        usize::from(self.special_from[usize::from(byte)]) <= level
    }

    /// Hive takes escapes out of text columns only.
    fn escaped(&self, text: &[u8], is_text: bool, level: usize, out: &mut Vec<u8>) -> Result<(), String> {
        for &byte in text {
            match (byte, self.delimiters.escape.filter(|_| is_text)) {
                _ if !self.is_special(byte, level) => out.push(byte),
                (b'\n', Some(escape)) if self.delimiters.escapes_line_ends => out.extend([escape, b'n']),
                (b'\r', Some(escape)) if self.delimiters.escapes_line_ends => out.extend([escape, b'r']),
                (b'\n' | b'\r', _) => {
                    return Err("it has a line break, at which this text table would begin a row".into());
                }
                (_, Some(escape)) => out.extend([escape, byte]),
                (_, None) => {
                    return Err(format!("it has `{}`, which is a delimiter of this text table", byte.escape_ascii()));
                }
            }
        }
        Ok(())
    }

    /// A line as a JSON object, with all but numbers and booleans as strings.
    pub fn to_json(&self, line: &[u8], out: &mut Vec<u8>) {
        self.content_to_json(&self.row, line, 0, out);
    }

    /// Whether the line has a value after its last column, or after the last field of a struct.
    pub fn has_surplus(&self, line: &[u8]) -> bool {
        self.surplus_in(&self.row, line, 0)
    }

    fn surplus_in(&self, hive_type: &HiveType, text: &[u8], level: usize) -> bool {
        let mut parts = self.split(text, level.min(self.separators.len() - 1), usize::MAX);
        match hive_type {
            HiveType::Struct(columns) => {
                columns.iter().zip(&mut parts).any(|(column, text)| self.surplus_in(&column.hive_type, text, level + 1))
                    || parts.any(|text| !text.is_empty() && text != self.delimiters.null.as_bytes())
            }
            HiveType::Array(element) => parts.any(|item| self.surplus_in(element, item, level + 1)),
            HiveType::Map(_, value) => parts
                .filter_map(|entry| self.split(entry, level + 1, 2).nth(1))
                .any(|text| self.surplus_in(value, text, level + 2)),
            _ => false,
        }
    }

    fn split<'a>(&self, text: &'a [u8], level: usize, most: usize) -> impl Iterator<Item = &'a [u8]> {
        let (separator, escape, mut is_escaped) = (self.separators[level], self.delimiters.escape, false);
        text.splitn(most, move |byte| {
            let is_live = !is_escaped;
            is_escaped = is_live && Some(*byte) == escape;
            is_live && *byte == separator
        })
    }

    fn value_to_json(&self, hive_type: &HiveType, text: Option<&[u8]>, level: usize, out: &mut Vec<u8>) {
        let is_blank = |text: &[u8]| {
            text.is_empty() && hive_type.is_primitive() && !hive_type.is_text() && *hive_type != HiveType::Binary
        };
        match text.filter(|text| *text != self.delimiters.null.as_bytes() && !is_blank(text)) {
            Some(text) => self.content_to_json(hive_type, text, level, out),
            None => out.extend_from_slice(b"null"),
        }
        out.push(b',');
    }

    fn content_to_json(&self, hive_type: &HiveType, text: &[u8], level: usize, out: &mut Vec<u8>) {
        let items = || self.split(text, level, if text.is_empty() { 0 } else { usize::MAX });
        let closing = match hive_type {
            HiveType::Struct(columns) => {
                out.push(b'{');
                let fields = columns.iter().zip(self.split(text, level, usize::MAX));
                for (column, text) in fields.filter(|(_, text)| *text != self.delimiters.null.as_bytes()) {
                    write_string(column.name.as_bytes(), out);
                    out.push(b':');
                    self.value_to_json(&column.hive_type, Some(text), level + 1, out);
                }
                b'}'
            }
            HiveType::Array(element) => {
                out.push(b'[');
                items().for_each(|item| self.value_to_json(element, Some(item), level + 1, out));
                b']'
            }
            HiveType::Map(_, value) => {
                out.push(b'{');
                for mut halves in items().map(|entry| self.split(entry, level + 1, 2)) {
                    write_string(&self.unescaped(halves.next().unwrap_or_default()), out);
                    out.push(b':');
                    self.value_to_json(value, halves.next(), level + 2, out);
                }
                b'}'
            }
            _ if hive_type.is_text() => return write_string(&self.unescaped(text), out),
            HiveType::Binary => return write_string(text, out),
            _ if matches!(text, b"true" | b"false")
                || str::from_utf8(text).is_ok_and(|it| Number::parse(it).is_some()) =>
            {
                return out.extend_from_slice(text);
            }
            _ => return write_string(text, out),
        };
        out.pop_if(|last| *last == b',');
        out.push(closing);
    }

    fn unescaped(&self, mut text: &[u8]) -> Vec<u8> {
        let mut plain = Vec::with_capacity(text.len());
        while let Some(&byte) = text.split_off_first() {
            plain.push(match (Some(byte) == self.delimiters.escape).then(|| text.split_off_first()).flatten() {
                Some(b'n') => b'\n',
                Some(b'r') => b'\r',
                other => *other.unwrap_or(&byte),
            });
        }
        plain
    }
}
