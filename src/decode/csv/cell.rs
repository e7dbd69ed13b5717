//! Reads one cell of CSV as a value that is not text.

use std::borrow::Cow;

use crate::csv::{Numeral, is_code};
use crate::decode::infer::CellKind;
use crate::decode::json_text::Scanner;
use crate::decode::row::{comes_back_the_same, pack_scalar};
use crate::model::row::pack_integer;
use crate::model::{HiveType, Notation};
use crate::number::Number;
use crate::quoting::excerpt;
use crate::time_formats::TimeReader;

const BOOLEANS: [[&str; 5]; 2] = [["false", "f", "no", "n", "0"], ["true", "t", "yes", "y", "1"]];

/// The text in the spelling of [`Number`], if it is a number at all.
fn as_number(text: &str, notation: Notation) -> Option<Cow<'_, str>> {
    let (point, comma) = (|| Numeral::read(text, b'.'), || Numeral::read(text, b','));
    let number = match notation.mark {
        _ if Number::parse(text).is_some() && !text.contains('.') => return Some(text.into()),
        Some(b',') => comma(),
        None if notation.is_unsure && comma().is_some() => None,
        _ if Number::parse(text).is_some() => return Some(text.into()),
        Some(_) => point(),
        None => point().filter(|number| !text.contains(',') || comma().as_ref() == Some(number)),
    };
    number.filter(|number| !number.is_accounting || notation.is_accounting).map(|number| number.plain.into())
}

/// Whether it is a number by one decimal mark or the other, and the file does not say which.
pub fn lacks_its_mark(text: &str, notation: Notation) -> bool {
    let is_number = |mark: &u8| Numeral::read(text, *mark).is_some_and(|number| !number.is_accounting);
    text.contains(['.', ','])
        && !is_code(text)
        && match notation.mark {
            Some(mark) => notation.is_unsure && is_number(&mark),
            None => as_number(text, notation).is_none() && b".,".iter().any(is_number),
        }
}

/// As programs print them. `Nan` is a name.
fn is_not_finite(text: &str) -> bool {
    ["NaN", "nan", "NAN", "inf", "Inf", "INF", "Infinity", "infinity"]
        .contains(&text.strip_prefix(['-', '+']).unwrap_or(text))
}

pub fn seen_in(text: &str, notation: Notation) -> CellKind {
    match as_number(text, notation) {
        _ if notation.is_text => CellKind::Code,
        _ if lacks_its_mark(text, notation) => CellKind::Ambiguous(excerpt(text)),
        Some(_) if is_code(text) => CellKind::Code,
        Some(number) => CellKind::Number(number.into()),
        _ if is_not_finite(text) => CellKind::Number("0.5".into()),
        _ if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => CellKind::Boolean,
        _ => CellKind::Text(excerpt(text)),
    }
}

/// The number that inference would take the cell for.
pub fn plain_number(text: &str, notation: Notation) -> Option<Cow<'_, str>> {
    if is_not_finite(text) { Some("NaN".into()) } else { as_number(text, notation).filter(|_| !is_code(text)) }
}

/// With `is_exact`, a column takes only what would have given it its type. Otherwise the user has said what it holds.
#[inline]
pub fn pack_cell(
    hive_type: &HiveType,
    text: &str,
    notation: Notation,
    is_exact: bool,
    times: &TimeReader,
    out: &mut Vec<u8>,
) -> Option<()> {
    let mut scanner = Scanner::new(text, 0);
    match hive_type {
        HiveType::Binary | HiveType::Date | HiveType::Timestamp => pack_scalar(hive_type, text, times, out)?,
        HiveType::Boolean => {
            let count = if is_exact { 1 } else { usize::MAX };
            let has_it = |words: &[&str; 5]| words.iter().take(count).any(|word| word.eq_ignore_ascii_case(text));
            out.push(BOOLEANS.iter().position(has_it)? as u8)
        }
        _ if is_exact && is_code(text) => return None,
        _ if hive_type.integer_bits().is_some()
            && let Ok(value) = text.parse() =>
        {
            pack_integer(hive_type, value, out)?
        }
        HiveType::Double
            if notation.mark != Some(b',')
                && !notation.is_unsure
                && let Some(value) = scanner.short_decimal()
                && scanner.rest().is_empty() =>
        {
            out.extend_from_slice(&value.to_le_bytes());
        }
        HiveType::Double if is_not_finite(text) => out.extend_from_slice(&text.parse::<f64>().ok()?.to_le_bytes()),
        HiveType::Float if is_not_finite(text) => out.extend_from_slice(&text.parse::<f32>().ok()?.to_le_bytes()),
        _ => {
            let notation = Notation { is_accounting: notation.is_accounting || !is_exact, ..notation };
            let (number, start) = (as_number(text, notation)?, out.len());
            pack_scalar(hive_type, &number, times, out)?;
            (!is_exact || comes_back_the_same(hive_type, &number, false, &out[start..])).then_some(())?
        }
    }
    Some(())
}
