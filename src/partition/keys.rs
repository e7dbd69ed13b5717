//! Reads `--partition-by`, and makes values fit their keys' types.

use chrono::DateTime;
use percent_encoding::percent_decode_str;

use super::period::TimeParts;
use crate::model::{Column, HiveType, KeyExpression, PartitionKey, PartitionName, SECONDS_PER_DAY, is_valid_name};
use crate::number::Number;
use crate::time_formats::parse_date;

/// Reads `dt=date,h=hour,m=time(%Y-%m),site=field(a.b)` as keys of type string, or `none` as no keys.
pub fn parse_keys(text: &str) -> Result<Vec<PartitionKey>, String> {
    let mut keys: Vec<PartitionKey> = Vec::new();
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(keys);
    }
    let mut open_brackets = 0;
    let ends_key = |character| {
        open_brackets += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && open_brackets == 0
    };
    for part in text.split(ends_key) {
        let key = parse_key(part.trim())?;
        if keys.iter().any(|earlier| earlier.name == key.name) {
            return Err(format!("the key `{}` is there twice", key.name));
        }
        keys.push(key);
    }
    Ok(keys)
}

fn parse_key(text: &str) -> Result<PartitionKey, String> {
    let unknown =
        || format!("`{text}` is not KEY=date, KEY=hour, KEY=time(STRFTIME) or KEY=field(PATH), as in dt=date,hr=hour");
    let (name, expression) = text.split_once('=').ok_or_else(unknown)?;
    let (name, expression) = (name.trim().to_lowercase(), expression.trim());
    // Readers skip folders that start with `_`.
    if !is_valid_name(&name) || name.starts_with('_') {
        return Err(format!("`{name}` cannot name a partition key: use letters, digits and `_`, but no `_` first"));
    }
    let (function, argument) = match expression.strip_suffix(')').and_then(|call| call.split_once('(')) {
        Some((function, argument)) if brackets_pair_up(argument) => (function, Some(argument.trim())),
        _ => (expression, None),
    };
    let expression = match (function.trim().to_lowercase().as_str(), argument) {
        ("date", None) => KeyExpression::Date,
        ("hour", None) => KeyExpression::Hour,
        ("program", None) => KeyExpression::Program,
        ("time", Some(pattern)) => TimeParts::of_pattern(pattern).map(|_| KeyExpression::Time(pattern.into()))?,
        ("field", Some(path)) if !path.is_empty() => KeyExpression::Field(path.into()),
        _ => return Err(unknown()),
    };
    Ok(PartitionKey { name, hive_type: HiveType::String, expression })
}

/// Without this, `a=field(x) b=field(y)` would be one key with a strange path.
fn brackets_pair_up(text: &str) -> bool {
    let step = |open: usize, byte| (open + usize::from(byte == b'(')).checked_sub(usize::from(byte == b')'));
    text.bytes().try_fold(0, step) == Some(0)
}

pub fn is_supported(hive_type: &HiveType) -> bool {
    use HiveType::*;
    matches!(hive_type, String | Varchar(_) | Char(_) | TinyInt | SmallInt | Int | BigInt | Date | Boolean)
}

/// Like [`canonical`], for a value that is already some partition's: null and the types that no load writes pass.
pub fn spelled(key: &Column, value: &str) -> Option<String> {
    let is_free = value == PartitionName::DEFAULT_VALUE || !is_supported(&key.hive_type);
    if is_free { Some(value.into()) } else { canonical(value, &key.hive_type) }
}

/// One name for all spellings of these values.
pub fn name_of(keys: &[Column], values: &[String]) -> PartitionName {
    let values = Vec::from_iter(
        keys.iter().zip(values).map(|(key, value)| spelled(key, value).unwrap_or_else(|| value.clone())),
    );
    PartitionName::new(keys.iter().zip(&values).map(|(key, value)| (key.name.as_str(), value.as_str())))
}

/// Hive escapes only ASCII. Tools that write URLs escape each byte of UTF-8.
pub fn unescaped(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), String::from)
}

/// The one spelling that Hive gives this value in a key of this type, if it fits.
pub fn canonical(value: &str, hive_type: &HiveType) -> Option<String> {
    let integer = |bits: u32| {
        let integer = Number::parse(value)?.exactly(0)?;
        (-(1 << (bits - 1))..1 << (bits - 1)).contains(&integer).then(|| integer.to_string())
    };
    let at_most = |characters: usize| (value.chars().count() <= characters).then(|| value.into());
    match hive_type {
        _ if value.is_empty() => Some(String::new()),
        HiveType::String => Some(value.into()),
        HiveType::Varchar(length) => at_most((*length).into()),
        HiveType::Char(length) => at_most((*length).into()),
        HiveType::TinyInt => integer(8),
        HiveType::SmallInt => integer(16),
        HiveType::Int => integer(32),
        HiveType::BigInt => integer(64),
        HiveType::Boolean => value.to_ascii_lowercase().parse::<bool>().ok().map(|value| value.to_string()),
        HiveType::Date => {
            Some(DateTime::from_timestamp(i64::from(parse_date(value)?) * SECONDS_PER_DAY, 0)?.date_naive().to_string())
        }
        _ => None,
    }
}
