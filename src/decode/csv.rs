//! Decodes one record of CSV or TSV.

use std::borrow::Cow;

use super::context::Context;
use super::infer::Inference;
use super::mapping::{below, check_new_names};
use super::names::{Names, Use, note_unused};
use super::pack::Node;
use super::placing::Placing;
use super::scalar::{pack_integer, pack_scalar, pack_text, pack_timestamp};
use super::scanner::{Scanner, utf8};
use super::shape::Seen;
use super::target::Target;
use crate::error::Result;
use crate::model::csv::{Cell, Cells, NO_LINE_END, QuoteFault, is_null_mark, is_null_word, respelled};
use crate::model::{CsvLayout, Decoding, HiveType, Number, TimeReader, excerpt};

pub struct CsvDecoder {
    layout: CsvLayout,
    fields: Vec<Field>,
}

struct Field {
    /// After mapping; empty if it is dropped.
    name: String,
    purpose: Use,
    column: Option<(HiveType, Node)>,
    is_time: bool,
    /// The `field(PATH)` keys that it gives.
    keys: Vec<usize>,
}

impl CsvDecoder {
    pub fn new(
        mut layout: CsvLayout,
        decoding: &Decoding,
        target: &Target,
        context: &mut Context,
    ) -> Result<Self, String> {
        if !target.mapping.record_path.is_empty() {
            return Err("CSV has nothing at a --record-path; `--record-path none` clears it".into());
        }
        if let Some(doubt) = layout.doubt.take()
            && !decoding.csv.states_the_rows()
        {
            return Err(doubt);
        }
        layout.null = decoding.csv.null.clone().or(layout.null);
        layout.decimal_mark = decoding.csv.decimal_mark.or(layout.decimal_mark);
        let filter = target.mapping.filter();
        let names = Vec::from_iter(layout.names.iter().map(|key| {
            let lift = target.mapping.lifts.iter().find(|lift| below(&lift.path, key) == Some(""));
            let kept =
                || filter.field(key).filter(|(_, inner)| inner.is_included()).map(|(name, _)| name.unwrap_or(key));
            lift.map(|lift| lift.name.as_str()).or_else(kept).unwrap_or_default()
        }));
        check_new_names(layout.names.iter().map(String::as_str).zip(names.iter().copied()))?;
        let uses = Names::new(&target.columns, String::new(), target.reserved()).uses_of(&names, context)?;
        let fields = layout.names.iter().zip(names).zip(uses).map(|((key, name), purpose)| {
            let is_at = |path: &String| below(path, key) == Some("");
            let column =
                if let Use::Field { index, .. } = purpose { target.columns.get(usize::from(index)) } else { None };
            Field {
                name: name.into(),
                purpose,
                column: column.map(|it| (it.hive_type.clone(), Node::new(&it.hive_type, it.name.clone(), &[]))),
                is_time: target.time_path.as_ref().is_some_and(is_at),
                keys: (0..target.key_paths.len()).filter(|index| is_at(&target.key_paths[*index])).collect(),
            }
        });
        Ok(Self { fields: fields.collect(), layout })
    }

    pub fn decode(
        &mut self,
        record: &[u8],
        context: &mut Context,
        placing: &mut Placing,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        context.begin(true);
        let line = line_of(record)?;
        let (mut cells, mut count, mut misfit) =
            (Cells::new(line.as_bytes(), self.layout.delimiter, NO_LINE_END), 0, None);
        let (mut has_line_break, mut is_header) =
            (memchr::memchr(b'\n', line.as_bytes()).is_some(), self.fields.len() > 1);
        while let Some(cell) = cells.next() {
            let cell = match cell {
                // Much TSV has no quoting at all.
                Err(_) if self.layout.delimiter == b'\t' => cells.literal(),
                Err(QuoteFault::Unclosed) => {
                    return Err(format!("the quote that opens field {} is not closed", count + 1));
                }
                Err(QuoteFault::TextAfterIt) => {
                    return Err(format!("field {} has text after its closing quote", count + 1));
                }
                Ok(cell) => cell,
            };
            if has_line_break && !cell.is_quoted && cell.raw.contains(&b'\n') {
                return Err("it has several lines, and each row needs a message of its own".into());
            }
            has_line_break &= !cells.rest.is_empty();
            is_header = is_header && self.layout.names.get(count).is_none_or(|name| name.as_bytes() == cell.raw);
            match (self.text_of(line, cell), self.fields.get_mut(count)) {
                (Some(text), Some(field)) => {
                    if let Err(reason) = field.take(&text, self.layout.decimal_mark, context, placing, out) {
                        misfit.get_or_insert(reason);
                    }
                }
                (_, None) if cell.raw.is_empty() => continue,
                _ => {}
            }
            count += 1;
        }
        if count != self.fields.len() {
            context.could_widen = false;
            return Err(format!("it has {count} fields, where the header has {}", self.fields.len()));
        }
        if is_header { Err("it repeats the header".into()) } else { misfit.map_or(Ok(()), Err) }
    }

    /// None for null.
    #[inline(always)]
    fn text_of<'a>(&self, line: &'a str, cell: Cell<'a>) -> Option<Cow<'a, str>> {
        let start = cell.raw.as_ptr().addr() - line.as_ptr().addr();
        let raw = line.get(start..start + cell.raw.len())?;
        let may_be_null = !cell.is_quoted || self.layout.is_all_quoted;
        if may_be_null && is_null_mark(cell.raw, self.layout.null.as_deref()) {
            return None;
        }
        Some(if cell.is_quoted { cell.text() } else { raw.into() })
    }

    fn texts<'a>(&self, record: &'a [u8]) -> impl Iterator<Item = Option<Cow<'a, str>>> {
        let line = line_of(record).unwrap_or_default();
        Cells::new(line.as_bytes(), self.layout.delimiter, NO_LINE_END)
            .leniently()
            .map(move |cell| self.text_of(line, cell))
    }

    pub fn observe(&self, record: &[u8], inference: &mut Inference) -> Result<()> {
        let cells = self.fields.iter().zip(self.texts(record)).filter(|(field, _)| !field.name.is_empty());
        inference.observe_cells(cells.map(|(field, text)| {
            let seen = match text.filter(|text| !text.is_empty() && !is_null_word(text)) {
                None => Seen::Null,
                Some(text) if field.is_time => Seen::Time(text.into()),
                Some(text) => seen_in(&text, self.layout.decimal_mark),
            };
            (field.name.as_str(), seen)
        }))
    }

    pub fn as_json(&self, record: &[u8]) -> Vec<u8> {
        let fields = self.layout.names.iter().cloned().zip(self.texts(record).map(serde_json::Value::from));
        serde_json::Value::from_iter(fields).to_string().into()
    }
}

#[inline]
fn line_of(record: &[u8]) -> Result<&str, String> {
    let line = utf8(record)?;
    Ok(line.strip_prefix('\u{feff}').unwrap_or(line).trim_end_matches(['\r', '\n']))
}

/// The text in the spelling of [`Number`], if it is a number at all.
fn as_number(text: &str, decimal_mark: Option<u8>) -> Option<Cow<'_, str>> {
    let is_plain = Number::parse(text).is_some() && (decimal_mark != Some(b',') || !text.contains('.'));
    if is_plain { Some(text.into()) } else { respelled(text, decimal_mark?).map(Cow::from) }
}

fn is_not_finite(text: &str) -> bool {
    text.parse::<f64>().is_ok() && Number::parse(text).is_none() && !text.contains(|it: char| it.is_ascii_digit())
}

/// A postal code or a telephone number, if it is a number at all.
#[inline]
fn is_code(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+', ..]) && !text.contains(['.', ','])
}

fn seen_in(text: &str, decimal_mark: Option<u8>) -> Seen {
    match as_number(text, decimal_mark) {
        Some(_) if is_code(text) => Seen::Code,
        Some(number) => Seen::Number(number.into()),
        _ if is_not_finite(text) => Seen::Number("0.5".into()),
        _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => Seen::Boolean,
        _ if decimal_mark.is_none() && [b'.', b','].iter().any(|mark| respelled(text, *mark).is_some()) => {
            Seen::Ambiguous(excerpt(text))
        }
        _ => Seen::Text(excerpt(text)),
    }
}

impl Field {
    #[inline]
    fn take(
        &mut self,
        text: &str,
        decimal_mark: Option<u8>,
        context: &mut Context,
        placing: &mut Placing,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        self.keys.iter().for_each(|key| placing.key_values[*key].push_str(text));
        if self.is_time {
            placing.set_time(context.times.event_time(text), Some(text));
        }
        let (Use::Field { index, .. }, Some((hive_type, node))) = (self.purpose, &mut self.column) else {
            note_unused(self.purpose, context);
            return Ok(());
        };
        let start = out.len();
        out.extend_from_slice(&index.to_le_bytes());
        let packed = match hive_type {
            HiveType::String => pack_text(text, out),
            HiveType::Timestamp if self.is_time => placing.time.map(|time| pack_timestamp(time, out)),
            _ if hive_type.is_primitive() => pack_cell(hive_type, text, decimal_mark, &context.times, out),
            _ if text.is_empty() || is_null_word(text) => None,
            _ => node.pack_json(text, context, out)?.then_some(()),
        };
        if packed.is_none() {
            out.truncate(start);
            let is_null = !hive_type.is_text() && (text.is_empty() || is_null_word(text));
            if !(is_null || (self.is_time && *hive_type == HiveType::Timestamp)) {
                context.could_widen |= hive_type.integer_bits().is_some() && text.parse::<i64>().is_ok();
                return Err(node.explain(text));
            }
        } else if is_code(text)
            && (hive_type.integer_bits().is_some() || matches!(hive_type, HiveType::Double | HiveType::Decimal { .. }))
        {
            placing.code_as_number = Some(index);
        }
        Ok(())
    }
}

#[inline]
fn pack_cell(
    hive_type: &HiveType,
    text: &str,
    decimal_mark: Option<u8>,
    times: &TimeReader,
    out: &mut Vec<u8>,
) -> Option<()> {
    const FLAGS: [[&str; 5]; 2] = [["false", "f", "no", "n", "0"], ["true", "t", "yes", "y", "1"]];
    let mut scanner = Scanner::new(text, 0);
    match hive_type {
        HiveType::Boolean => {
            out.push(FLAGS.iter().position(|words| words.iter().any(|word| word.eq_ignore_ascii_case(text)))? as u8)
        }
        _ if hive_type.integer_bits().is_some()
            && let Ok(value) = text.parse() =>
        {
            pack_integer(hive_type, value, out)?
        }
        HiveType::Double
            if decimal_mark != Some(b',')
                && let Some(value) = scanner.short_decimal()
                && scanner.rest().is_empty() =>
        {
            out.extend_from_slice(&value.to_le_bytes());
        }
        HiveType::Double if is_not_finite(text) => out.extend_from_slice(&text.parse::<f64>().ok()?.to_le_bytes()),
        HiveType::Float if is_not_finite(text) => out.extend_from_slice(&text.parse::<f32>().ok()?.to_le_bytes()),
        HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary | HiveType::Date | HiveType::Timestamp => {
            pack_scalar(hive_type, text, times, out)?
        }
        _ => pack_scalar(hive_type, &as_number(text, decimal_mark)?, times, out)?,
    }
    Some(())
}
