//! Packs one value of a primitive type from its text, if nothing is lost by that.

use std::borrow::Cow;

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::infinity::Infinity;
use crate::model::HiveType;
use crate::model::row::{Cursor, pack_integer, pack_text, pack_timestamp};
use crate::number::{Number, is_not_finite};
use crate::spelling::plain_text;
use crate::time_formats::TimeReader;

const ANY_PADDING: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
static BASE64: [GeneralPurpose; 2] =
    [GeneralPurpose::new(&STANDARD, ANY_PADDING), GeneralPurpose::new(&URL_SAFE, ANY_PADDING)];

/// Bytes that are not UTF-8 become `base64:` and their Base64.
pub fn bytes_as_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| format!("base64:{}", BASE64[0].encode(bytes)).into(), Cow::from)
}

fn pack_base64(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let start = out.len();
    BASE64.iter().find(|engine| {
        out.resize(start + 4, 0);
        engine.decode_vec(text, out).is_ok()
    })?;
    let length = u32::try_from(out.len() - start - 4).ok()?;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    Some(())
}

/// None if the value does not fit; `out` may then hold a part of it.
pub fn pack_scalar(hive_type: &HiveType, text: &str, times: &TimeReader, out: &mut Vec<u8>) -> Option<()> {
    let at_most = |characters: usize| (text.len() <= characters || text.chars().count() <= characters).then_some(text);
    match hive_type {
        HiveType::Boolean => out.push(["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text))? as u8),
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::BigInt => {
            pack_integer(hive_type, Number::parse(text)?.exactly(0)?.try_into().ok()?, out)?;
        }
        HiveType::Float if is_not_finite(text) => out.extend_from_slice(&text.parse::<f32>().ok()?.to_le_bytes()),
        HiveType::Double if is_not_finite(text) => out.extend_from_slice(&text.parse::<f64>().ok()?.to_le_bytes()),
        HiveType::Float => {
            let nearest: f32 = text.parse().ok()?;
            Number::parse(text)?.survives_as(nearest.into()).then(|| out.extend_from_slice(&nearest.to_le_bytes()))?;
        }
        HiveType::Double => {
            let nearest: f64 = text.parse().ok()?;
            Number::parse(text)?.survives_as(nearest).then(|| out.extend_from_slice(&nearest.to_le_bytes()))?;
        }
        HiveType::Decimal { precision, scale } => {
            let unscaled = Number::parse(text)?.exactly(*scale)?;
            let fits = unscaled.unsigned_abs() < 10u128.checked_pow((*precision).into())?;
            fits.then(|| out.extend_from_slice(&unscaled.to_le_bytes()))?;
        }
        HiveType::String => pack_text(text, out)?,
        HiveType::Varchar(length) => pack_text(at_most((*length).into())?, out)?,
        HiveType::Char(length) => pack_text(at_most((*length).into())?, out)?,
        HiveType::Binary => pack_base64(text, out)?,
        HiveType::Date => {
            out.extend(times.date(text).or_else(|| Infinity::of_any(text).map(Infinity::days))?.to_le_bytes())
        }
        HiveType::Timestamp => {
            pack_timestamp(times.other_time(text).or_else(|| Infinity::of_any(text).map(Infinity::time))?, out)
        }
        HiveType::Array(_) | HiveType::Map(..) | HiveType::Struct(_) => return None,
    }
    Some(())
}

/// Whether a column gives back what it was given as `text` and holds as `packed`: the same characters for a string,
/// such as `"02134"`, and the same digits for a number.
pub fn comes_back_the_same(hive_type: &HiveType, text: &str, was_string: bool, packed: &[u8]) -> bool {
    let spelled = || plain_text(hive_type, Cursor(packed)).unwrap_or_default();
    match hive_type {
        _ if !hive_type.is_number() && *hive_type != HiveType::Boolean => true,
        HiveType::Float | HiveType::Double if was_string => matches!(spelled().strip_prefix(text), Some("" | ".0")),
        _ if was_string => spelled() == text,
        // The fewest digits that a double always keeps.
        HiveType::Double if text.len() <= 15 => true,
        HiveType::Double => Number::parse(text)
            .is_some_and(|it| it.is_short() || it.is_exact_as(f64::from_le_bytes(Cursor(packed).fixed()))),
        HiveType::Float => spelled().parse::<f64>() == text.parse(),
        _ => true,
    }
}

/// The text of a string, if it spells a number as a column of numbers would.
pub fn as_plain_number(text: &str) -> Option<&str> {
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let is_odd = matches!(digits, [b'+', ..] | [b'0', b'0'..=b'9', ..]) || text.contains(['e', 'E']);
    let is_padded = text.contains('.') && text.ends_with('0');
    (is_not_finite(text) || (Number::parse(text).is_some() && !is_odd && !is_padded && text != "-0")).then_some(text)
}
