//! Packed values as text and as JSON, spelled so that every Hive reads the same values.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{Datelike, NaiveDate};

use crate::model::row::Cursor;
use crate::model::{Column, HiveType};
use crate::plugins::Row;

/// How the values of a type are written as JSON.
pub enum JsonShape {
    Primitive(HiveType),
    /// A timestamp with its `Z`.
    Instant,
    Array(Box<Self>),
    Map(Box<Self>, Box<Self>),
    /// Each key has its quotes and colon.
    Struct(Vec<(Vec<u8>, Self)>),
    LeftOut(HiveType),
}

impl JsonShape {
    /// `with_zone` makes timestamps load to the same values in any zone. A field with no name is left out.
    pub fn new(hive_type: &HiveType, with_zone: bool) -> Self {
        let inner = |hive_type| Box::new(Self::new(hive_type, with_zone));
        match hive_type {
            HiveType::Array(element) => Self::Array(inner(element)),
            HiveType::Map(key, value) => Self::Map(inner(key), inner(value)),
            HiveType::Struct(fields) => Self::of_row(fields, with_zone),
            HiveType::Timestamp if with_zone => Self::Instant,
            primitive => Self::Primitive(primitive.clone()),
        }
    }

    pub fn of_row(columns: &[Column], with_zone: bool) -> Self {
        let field = |Column { name, hive_type }: &Column| {
            let mut key = Vec::new();
            write_string(name.as_bytes(), &mut key);
            key.push(b':');
            (key, if name.is_empty() { Self::LeftOut(hive_type.clone()) } else { Self::new(hive_type, with_zone) })
        };
        Self::Struct(columns.iter().map(field).collect())
    }

    pub fn write(&self, row: &mut Cursor, out: &mut Vec<u8>) {
        match self {
            Self::Primitive(hive_type) => write_primitive(hive_type, row, out),
            Self::Instant => {
                write_primitive(&HiveType::Timestamp, row, out);
                out.insert(out.len() - 1, b'Z');
            }
            Self::Struct(fields) => write_object(fields, row, out),
            Self::LeftOut(hive_type) => row.skip(hive_type),
            Self::Array(element) => {
                out.push(b'[');
                while let Some(has_value) = row.item() {
                    write_item(element, has_value, row, out);
                }
                close(b']', out);
            }
            Self::Map(key, value) => {
                out.push(b'{');
                while let Some(has_value) = row.item() {
                    let start = out.len();
                    key.write(row, out);
                    if out[start] != b'"' {
                        out.insert(start, b'"');
                        out.push(b'"');
                    }
                    out.push(b':');
                    write_item(value, has_value, row, out);
                }
                close(b'}', out);
            }
        }
    }
}

/// Spells packed rows out for a program.
pub struct RowSpeller {
    columns: Vec<Column>,
    shapes: Vec<JsonShape>,
    row: Row,
}

impl RowSpeller {
    pub fn new(columns: &[Column]) -> Self {
        let shapes = columns.iter().map(|column| JsonShape::new(&column.hive_type, false)).collect();
        let row = Row { names: columns.iter().map(|column| column.name.clone()).collect(), values: Vec::new() };
        Self { columns: columns.to_vec(), shapes, row }
    }

    pub fn spell(&mut self, packed: &mut Cursor) -> &Row {
        let (columns, values, mut places) = (&self.columns, &mut self.row.values, Vec::new());
        packed.in_order(columns, &mut places);
        values.clear();
        for ((column, shape), place) in columns.iter().zip(&self.shapes).zip(places) {
            values.push(place.map(|mut value| {
                let mut text = Vec::new();
                match column.hive_type.is_primitive() {
                    true => write_plain(&column.hive_type, &mut value, &mut text),
                    false => shape.write(&mut value, &mut text),
                }
                String::from_utf8_lossy(&text).into_owned()
            }));
        }
        &self.row
    }
}

/// A primitive value with no quotes or escapes.
pub fn write_plain(hive_type: &HiveType, value: &mut Cursor, out: &mut Vec<u8>) {
    if hive_type.is_text() {
        return out.extend_from_slice(value.bytes());
    }
    let start = out.len();
    write_primitive(hive_type, value, out);
    if out.pop_if(|last| *last == b'"').is_some() {
        out.remove(start);
    }
}

/// Likewise, as a string. None for text that is not UTF-8.
pub fn plain_text(hive_type: &HiveType, mut value: Cursor) -> Option<String> {
    let mut text = Vec::new();
    write_plain(hive_type, &mut value, &mut text);
    String::from_utf8(text).ok()
}

fn write_object(fields: &[(Vec<u8>, JsonShape)], row: &mut Cursor, out: &mut Vec<u8>) {
    out.push(b'{');
    while let Some((key, shape)) = row.field().map(|index| &fields[index]) {
        if let JsonShape::LeftOut(hive_type) = shape {
            row.skip(hive_type);
            continue;
        }
        out.extend_from_slice(key);
        match shape {
            JsonShape::Primitive(hive_type) => write_primitive(hive_type, row, out),
            nested => nested.write(row, out),
        }
        out.push(b',');
    }
    close(b'}', out);
}

fn write_item(shape: &JsonShape, has_value: bool, row: &mut Cursor, out: &mut Vec<u8>) {
    if has_value {
        shape.write(row, out);
    } else {
        out.extend_from_slice(b"null");
    }
    out.push(b',');
}

/// The bracket takes the place of the comma after the last member.
fn close(bracket: u8, out: &mut Vec<u8>) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

fn write_primitive(hive_type: &HiveType, row: &mut Cursor, out: &mut Vec<u8>) {
    match hive_type {
        HiveType::Boolean => out.extend_from_slice(if row.fixed() == [0] { b"false" } else { b"true" }),
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int => write_integer(i32::from_le_bytes(row.fixed()), out),
        HiveType::BigInt => write_integer(i64::from_le_bytes(row.fixed()), out),
        HiveType::Float => write_float(f32::from_le_bytes(row.fixed()), out),
        HiveType::Double => write_float(f64::from_le_bytes(row.fixed()), out),
        HiveType::Decimal { scale, .. } => write_decimal(i128::from_le_bytes(row.fixed()), usize::from(*scale), out),
        HiveType::Binary => write_string(BASE64_STANDARD.encode(row.bytes()).as_bytes(), out),
        HiveType::Date => {
            out.push(b'"');
            write_date(i32::from_le_bytes(row.fixed()), out);
            out.push(b'"');
        }
        HiveType::Timestamp => {
            let nanoseconds = u64::from_le_bytes(row.fixed());
            out.push(b'"');
            write_date(i32::from_le_bytes(row.fixed()), out);
            write_time_of_day(nanoseconds, out);
            out.push(b'"');
        }
        _ => write_string(row.bytes(), out),
    }
}

fn write_integer(number: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

fn write_float(number: impl ryu::Float + Into<f64>, out: &mut Vec<u8>) {
    match number.into() {
        f64::INFINITY => out.extend_from_slice(b"\"Infinity\""),
        f64::NEG_INFINITY => out.extend_from_slice(b"\"-Infinity\""),
        wide if wide.is_nan() => out.extend_from_slice(b"\"NaN\""),
        _ => out.extend_from_slice(ryu::Buffer::new().format_finite(number).as_bytes()),
    }
}

fn write_decimal(unscaled: i128, scale: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(unscaled.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if unscaled < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

/// The last `N` digits of `number`.
fn digits<const N: usize>(mut number: u32) -> [u8; N] {
    let mut digits = [b'0'; N];
    for digit in digits.iter_mut().rev() {
        *digit += (number % 10) as u8;
        number /= 10;
    }
    digits
}

fn write_date(days: i32, out: &mut Vec<u8>) {
    let date = NaiveDate::from_epoch_days(days).unwrap_or(if days < 0 { NaiveDate::MIN } else { NaiveDate::MAX });
    if let Ok(year @ 0..=9999) = u32::try_from(date.year()) {
        let mut text = *b"0000-00-00";
        text[..4].copy_from_slice(&digits::<4>(year));
        text[5..7].copy_from_slice(&digits::<2>(date.month()));
        text[8..].copy_from_slice(&digits::<2>(date.day()));
        out.extend_from_slice(&text);
    } else {
        let _ = write!(out, "{date}");
    }
}

/// With a space before it.
pub fn write_time_of_day(nanoseconds: u64, out: &mut Vec<u8>) {
    let (seconds, fraction) = ((nanoseconds / 1_000_000_000) as u32, (nanoseconds % 1_000_000_000) as u32);
    let mut text = *b" 00:00:00.000000000";
    text[1..3].copy_from_slice(&digits::<2>(seconds / 3600));
    text[4..6].copy_from_slice(&digits::<2>(seconds / 60 % 60));
    text[7..9].copy_from_slice(&digits::<2>(seconds % 60));
    text[10..].copy_from_slice(&digits::<9>(fraction));
    let unwanted = if fraction == 0 { 10 } else { text.iter().rev().take_while(|digit| **digit == b'0').count() };
    out.extend_from_slice(&text);
    out.truncate(out.len() - unwanted);
}

pub fn write_string(mut text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    while let Some(at) = find_escape(text) {
        out.extend_from_slice(&text[..at]);
        match text[at] {
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            symbol @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', symbol]),
            control => {
                let low = b"0123456789abcdef"[usize::from(control & 15)];
                out.extend_from_slice(&[b'\\', b'u', b'0', b'0', b'0' + (control >> 4), low]);
            }
        }
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
    out.push(b'"');
}

/// The first control character, quote or backslash, looking at eight bytes at a time.
fn find_escape(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let in_word = |start: usize, word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
        let found = below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        (found != 0).then(|| start + found.trailing_zeros() as usize / 8)
    };
    let Some(last) = text.last_chunk() else {
        return text.iter().position(|byte| matches!(byte, ..0x20 | b'"' | b'\\'));
    };
    let mut words = text.as_chunks().0.iter().enumerate();
    words.find_map(|(index, word)| in_word(index * 8, word)).or_else(|| in_word(text.len() - 8, last))
}
