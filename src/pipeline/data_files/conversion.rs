//! Turns packed rows of a file's columns into rows of its table's, by name. A value arrives unchanged, is dropped
//! because the table excludes it, or is an error.

use std::collections::{HashMap, HashSet};

use super::excluded::{Excluded, dotted};
use crate::error::{Error, ErrorCode, Result};
use crate::model::row::{Cursor, END_OF_FIELDS, END_OF_ITEMS, NULL, VALUE, pack_bytes, pack_integer};
use crate::model::{Column, HiveType, PartitionName, RESCUE_COLUMN};
use crate::number::Number;
use crate::quoting::excerpt;
use crate::spelling::write_plain;

/// Past this, not every integer is a double.
const LARGEST_EXACT_INTEGER: u128 = 1 << 53;

pub struct Rules<'a> {
    pub excluded: &'a Excluded,
    /// Some writers repeat its keys in the file. The directory's name keeps their values.
    pub partition: &'a PartitionName,
    /// Whether the file spells its numbers. Hive then reads a float as the double of the same digits.
    pub is_text: bool,
}

pub struct Conversion(Vec<Field>);

enum Field {
    Kept(u16, Step),
    Dropped(HiveType),
    Lacking { path: String, hive_type: HiveType, partition_value: Option<String> },
}

enum Step {
    Same(HiveType),
    /// Text that may be JSON with excluded values in it.
    Stripped(Excluded),
    Converted {
        path: String,
        from: HiveType,
        to: HiveType,
        is_text: bool,
    },
    Struct(Vec<Field>),
    Items(Box<Items>),
}

struct Items {
    key: Option<Step>,
    value: Step,
    /// For a map that has excluded keys: them, its path, and the types of its values.
    by_key: Option<(Excluded, String, HiveType, HiveType)>,
}

impl Conversion {
    /// None where the rows are right as they are.
    pub fn new(from: &[Column], to: &[Column], rules: &Rules) -> Result<Option<Self>> {
        let mut fields = fields(from, to, "", rules.excluded, rules.is_text)?;
        for (field, column) in fields.iter_mut().zip(from) {
            match field {
                Field::Lacking { partition_value, .. } => *partition_value = value_of(rules.partition, &column.name),
                Field::Kept(_, step)
                    if column.name == RESCUE_COLUMN && !rules.excluded.is_empty() && column.hive_type.is_text() =>
                {
                    *step = Step::Stripped(rules.excluded.clone());
                }
                _ => {}
            }
        }
        Ok((!are_same(&fields)).then_some(Self(fields)))
    }

    pub fn apply(&self, rows: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let mut rows = Cursor(rows);
        while !rows.0.is_empty() {
            copy_fields(&self.0, &mut rows, out)?;
        }
        Ok(())
    }
}

pub fn value_of(partition: &PartitionName, key: &str) -> Option<String> {
    let (_, value) = partition.fields().find(|(name, _)| name.eq_ignore_ascii_case(key))?;
    value.or_else(|| Some(PartitionName::DEFAULT_VALUE.into()))
}

/// Whether the partition's value says all that the file's does.
pub fn repeats(partition_value: &str, text: &str, is_number: bool) -> bool {
    partition_value == text || (is_number && partition_value.parse().is_ok_and(|it: i64| text.parse() == Ok(it)))
}

pub fn lacking(path: &str) -> Error {
    Error::failed(format!("it has `{}`, which the table lacks", excerpt(path)))
        .next("add that column to the table, or exclude the field by name with --exclude")
        .with_code(ErrorCode::NoColumn)
}

/// The value is not shown, since it may be private.
pub fn inexact(path: &str, to: &HiveType) -> Error {
    let message =
        format!("it has a value in `{}` that {} cannot hold exactly", excerpt(path), excerpt(&to.to_string()));
    Error::failed(message).next("give that column a wider type").with_code(ErrorCode::Inexact { path: path.into() })
}

fn are_same(fields: &[Field]) -> bool {
    fields
        .iter()
        .enumerate()
        .all(|(at, field)| matches!(field, Field::Kept(to, Step::Same(_)) if usize::from(*to) == at))
}

fn fields(from: &[Column], to: &[Column], path: &str, excluded: &Excluded, is_text: bool) -> Result<Vec<Field>> {
    let places = HashMap::<_, _>::from_iter(to.iter().zip(0..).map(|(it, index)| (&it.name, (index, &it.hive_type))));
    let mut seen = HashSet::new();
    let field = |Column { name, hive_type }: &Column| {
        let path = dotted(path, name);
        Ok(match (excluded.below(name), places.get(name)) {
            (None, _) => Field::Dropped(hive_type.clone()),
            _ if !seen.insert(name.clone()) => return Err(Error::failed(format!("it has `{}` twice", excerpt(&path)))),
            (Some(below), Some((index, to))) => Field::Kept(*index, Step::new(hive_type, to, path, below, is_text)?),
            (Some(_), None) => Field::Lacking { path, hive_type: hive_type.clone(), partition_value: None },
        })
    };
    from.iter().map(field).collect()
}

fn copy_fields(fields: &[Field], row: &mut Cursor, out: &mut Vec<u8>) -> Result<()> {
    while let Some(index) = row.field() {
        match &fields[index] {
            Field::Kept(to, step) => {
                out.extend(to.to_le_bytes());
                step.copy(row, out)?;
            }
            Field::Dropped(hive_type) => row.skip(hive_type),
            Field::Lacking { hive_type, partition_value: Some(value), .. }
                if hive_type.is_primitive()
                    && spelled(hive_type, row).is_some_and(|text| repeats(value, &text, !hive_type.is_text())) => {}
            Field::Lacking { path, .. } => return Err(lacking(path)),
        }
    }
    out.extend(END_OF_FIELDS.to_le_bytes());
    Ok(())
}

impl Step {
    fn new(from: &HiveType, to: &HiveType, path: String, excluded: Excluded, is_text: bool) -> Result<Self> {
        use HiveType::*;
        let inner = |from, to, excluded| Self::new(from, to, path.clone(), excluded, is_text);
        let step = match (from, to) {
            (Struct(from), Struct(to)) => Self::Struct(fields(from, to, &path, &excluded, is_text)?),
            (Array(from), Array(to)) => {
                Self::Items(Items { key: None, value: inner(from, to, excluded)?, by_key: None }.into())
            }
            (Map(from_key, from), Map(to_key, to)) => {
                let [key, value] =
                    [(from_key, to_key), (from, to)].map(|(from, to)| inner(from, to, Excluded::default()));
                let by_key = (from_key.is_text() && !excluded.is_empty())
                    .then(|| (excluded, path.clone(), (**from).clone(), (**to).clone()));
                Self::Items(Items { key: Some(key?), value: value?, by_key }.into())
            }
            _ if from.is_text() && to.is_text() && !excluded.is_empty() => Self::Stripped(excluded),
            (TinyInt | SmallInt | Int, BigInt) | (Float, Double) => {
                Self::Converted { path, from: from.clone(), to: to.clone(), is_text }
            }
            _ if to.covers(from) || (from.is_text() && matches!(to, String | Binary)) => Self::Same(from.clone()),
            _ => Self::Converted { path, from: from.clone(), to: to.clone(), is_text },
        };
        let is_same = match &step {
            Self::Struct(fields) => are_same(fields),
            Self::Items(it) => {
                it.by_key.is_none() && it.key.iter().chain([&it.value]).all(|it| matches!(it, Self::Same(_)))
            }
            _ => false,
        };
        Ok(if is_same { Self::Same(from.clone()) } else { step })
    }

    fn copy(&self, value: &mut Cursor, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Same(hive_type) => {
                let start = value.0;
                value.skip(hive_type);
                out.extend_from_slice(&start[..start.len() - value.0.len()]);
            }
            Self::Stripped(excluded) => {
                let text = value.bytes();
                pack_bytes(excluded.strip(text).as_ref().map_or(text, |(stripped, _)| stripped), out)
                    .ok_or_else(|| Error::failed("it has a text of 4 GiB"))?;
            }
            Self::Converted { path, from, to, is_text } => {
                convert(from, to, *is_text, value, out).ok_or_else(|| inexact(path, to))?;
            }
            Self::Struct(fields) => copy_fields(fields, value, out)?,
            Self::Items(items) => items.copy(value, out)?,
        }
        Ok(())
    }
}

impl Items {
    fn copy(&self, items: &mut Cursor, out: &mut Vec<u8>) -> Result<()> {
        while let Some(has_value) = items.item() {
            let mut own_step = None;
            if let Some((excluded, path, from, to)) = &self.by_key {
                let Some(below) = excluded.below(&String::from_utf8_lossy(Cursor(items.0).bytes())) else {
                    items.bytes();
                    has_value.then(|| items.skip(from));
                    continue;
                };
                own_step = (!below.is_empty()).then(|| Step::new(from, to, path.clone(), below, false)).transpose()?;
            }
            out.push(if has_value { VALUE } else { NULL });
            let value = has_value.then(|| own_step.as_ref().unwrap_or(&self.value));
            self.key.iter().chain(value).try_for_each(|step| step.copy(items, out))?;
        }
        out.push(END_OF_ITEMS);
        Ok(())
    }
}

/// A float or a double has the fewest digits that read back the same.
fn spelled(hive_type: &HiveType, value: &mut Cursor) -> Option<String> {
    let mut text = Vec::new();
    match hive_type {
        HiveType::Binary => text.extend_from_slice(value.bytes()),
        _ => write_plain(hive_type, value, &mut text),
    }
    if matches!(hive_type, HiveType::Float | HiveType::Double) && text.ends_with(b".0") {
        text.truncate(text.len() - 2);
    }
    String::from_utf8(text).ok()
}

/// None unless the value stays the same.
fn convert(from: &HiveType, to: &HiveType, is_text: bool, value: &mut Cursor, out: &mut Vec<u8>) -> Option<()> {
    use HiveType::*;
    match (from, to) {
        (TinyInt | SmallInt | Int, BigInt) => out.extend(i64::from(i32::from_le_bytes(value.fixed())).to_le_bytes()),
        (Float, Double) if !is_text => out.extend(f64::from(f32::from_le_bytes(value.fixed())).to_le_bytes()),
        _ if !from.is_primitive() => return None,
        (_, String | Varchar(_) | Char(_)) => {
            let text = spelled(from, value)?;
            let most = match to {
                Varchar(length) => usize::from(*length),
                Char(length) => usize::from(*length),
                _ => usize::MAX,
            };
            (text.len() <= most || text.chars().count() <= most).then(|| pack_bytes(text.as_bytes(), out))??;
        }
        _ => {
            let (text, start) = (spelled(from, value)?, out.len());
            pack_number(&text, to, out)?;
            let back = spelled(to, &mut Cursor(&out[start..]))?;
            let is_same = match (from, to) {
                _ if text == back => true,
                (Decimal { .. } | Float | Double, Decimal { .. })
                | (Float | Double, TinyInt | SmallInt | Int | BigInt) => true,
                (Decimal { scale, .. }, _) => {
                    Number::parse(&back)?.exactly(*scale)? == Number::parse(&text)?.exactly(*scale)?
                }
                _ => from.integer_bits().is_some() && Number::parse(&back)?.exactly(0)? == text.parse().ok()?,
            };
            let is_too_large = *to == Double
                && !matches!(from, Float)
                && text.parse::<i128>().is_ok_and(|integer| integer.unsigned_abs() > LARGEST_EXACT_INTEGER);
            (is_same && !is_too_large).then_some(())?;
        }
    }
    Some(())
}

/// Exact for integers and decimals. A float or a double is the nearest.
fn pack_number(text: &str, hive_type: &HiveType, out: &mut Vec<u8>) -> Option<()> {
    match *hive_type {
        HiveType::Float => out.extend(text.parse::<f32>().ok()?.to_le_bytes()),
        HiveType::Double => out.extend(text.parse::<f64>().ok()?.to_le_bytes()),
        HiveType::Decimal { precision, scale } => {
            let unscaled = Number::parse(text)?.exactly(scale)?;
            (unscaled.unsigned_abs() < 10u128.checked_pow(precision.into())?)
                .then(|| out.extend(unscaled.to_le_bytes()))?;
        }
        _ if hive_type.integer_bits().is_none() => return None,
        _ => pack_integer(hive_type, Number::parse(text)?.exactly(0)?.try_into().ok()?, out)?,
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::Decoder;
    use crate::decode::reference::{batch_of, unpartitioned};
    use crate::spelling::JsonShape;

    fn converted(from: &str, to: &str, json: &str, excluded: &[&str]) -> Result<String> {
        let [from, to] = [from, to].map(|list| Column::parse_list(list).unwrap());
        let (mut row, mut out, mut text) = (Vec::new(), Vec::new(), Vec::new());
        Decoder::new(&from, &unpartitioned(), false, 100).unwrap().decode(&batch_of(&[json]), 0, &mut row).unwrap();
        let excluded = &Excluded::new(&Vec::from_iter(excluded.iter().map(|path| path.to_string())));
        let rules = Rules { excluded, partition: &PartitionName::from_escaped("dt=1/hour=08"), is_text: false };
        match Conversion::new(&from, &to, &rules)? {
            Some(conversion) => conversion.apply(&row, &mut out)?,
            None => out = row,
        }
        JsonShape::of_row(&to, false).write(&mut Cursor(&out), &mut text);
        Ok(String::from_utf8(text).unwrap())
    }

    #[test]
    fn a_value_is_kept_or_is_inexact_at_any_depth() {
        for (from, to, value, wanted) in [
            ("int", "bigint", "-7", Some("-7")),
            ("bigint", "double", "-9007199254740992", Some("-9007199254740992.0")),
            ("bigint", "double", "9007199254740993", None),
            ("bigint", "double", "10000000000000000", None),
            ("decimal(9,2)", "double", "0.10", Some("0.1")),
            ("decimal(30,20)", "double", "0.12345678901234567891", None),
            ("decimal(5,1)", "decimal(9,3)", "1.5", Some("1.500")),
            ("decimal(5,2)", "decimal(9,1)", "1.25", None),
            ("bigint", "decimal(20,1)", "5", Some("5.0")),
            ("float", "double", "0.1", Some("0.10000000149011612")),
            ("double", "float", "0.123456789", None),
            ("double", "bigint", "42.5", None),
            ("int", "tinyint", "128", None),
            ("double", "string", "42.0", Some(r#""42""#)),
            ("double", "string", "1e-7", Some(r#""1e-7""#)),
            ("decimal(5,2)", "string", "1.50", Some(r#""1.50""#)),
            ("bigint", "string", "9007199254740993", Some(r#""9007199254740993""#)),
            ("boolean", "string", "true", Some(r#""true""#)),
            ("string", "int", r#""2134""#, Some("2134")),
            ("string", "int", r#""02134""#, None),
            ("string", "varchar(2)", r#""abc""#, None),
            ("timestamp", "date", r#""2024-03-10 08:00:00""#, None),
        ] {
            let columns = |leaf| format!("s array<struct<m:map<string,{leaf}>>>");
            let row = |value| format!(r#"{{"s":[null,{{"m":{{"k":{value},"n":null}}}}]}}"#);
            let outcome = converted(&columns(from), &columns(to), &row(value), &[]);
            let wanted = wanted.map(row).ok_or(Some(ErrorCode::Inexact { path: "s.m".into() }));
            assert_eq!(outcome.map_err(|error| error.code().cloned()), wanted, "{value} from {from} to {to}");
        }
    }

    #[test]
    fn only_what_is_excluded_or_in_the_partitions_name_may_go() {
        let from = "card string, id int, s struct<a:int,b:int>, m map<string,int>, text string, dt string, hour int";
        let to = "s struct<a:int>, id int, m map<string,int>, text string";
        let row = r#"{"card":"x","id":1,"s":{"a":2,"b":3},"m":{"pin":4,"k":5},"text":"{\"pin\":6}","dt":"1","hour":8}"#;
        let kept = converted(from, to, row, &["card", "s.b", "m.pin", "text.pin"]).unwrap();
        assert_eq!(kept, r#"{"id":1,"s":{"a":2},"m":{"k":5},"text":"{}"}"#);
        assert_eq!(converted(from, to, r#"{"id":1,"s":{"a":2}}"#, &[]).unwrap(), r#"{"id":1,"s":{"a":2}}"#);
        for (row, path) in [(r#"{"card":""}"#, "`card`"), (r#"{"s":{"b":0}}"#, "`s.b`"), (r#"{"dt":"1 8:15"}"#, "`dt`")]
        {
            assert!(converted(from, to, row, &[]).unwrap_err().message().contains(path), "{row}");
        }
    }
}
