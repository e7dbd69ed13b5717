//! Whether every Hive reads a line of JSON as beekeep does. A load converts what it reads; a file that is taken as it
//! is has no such help.

use std::collections::{HashMap, HashSet};

use chrono::NaiveDateTime;
use serde_json::{Map, Value};

use crate::avro::{Header, columns_in_hive, schema_for};
use crate::model::{Column, HiveType, valid_name};
use crate::quoting::excerpt;

pub const CARRIAGE_RETURN: &str = "it has a carriage return, at which Hive would cut it in two";

/// Hive reads an Avro file only in the types that it has, or in wider ones.
pub fn check_avro(header: &Header, columns: &[Column]) -> Result<(), String> {
    let stored = columns_in_hive(&header.schema_text).map_err(|reason| format!("in its schema, {reason}"))?;
    let as_stored = schema_for(columns).and_then(|schema| columns_in_hive(&schema))?;
    let misfit = stored.iter().find_map(|own| {
        Some((own, as_stored.iter().find(|it| it.name == own.name && !it.hive_type.covers(&own.hive_type))?))
    });
    misfit.map_or(Ok(()), |(own, column)| {
        Err(format!("its column `{}` is {}, and the table's is {}", own.name, own.hive_type, column.hive_type))
    })
}

pub struct Fields<'a>(HashMap<&'a str, Shape<'a>>);

pub enum Shape<'a> {
    Primitive(&'a HiveType),
    Array(Box<Self>),
    Map(Box<Self>),
    Struct(Fields<'a>),
}

impl<'a> Fields<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        Self(columns.iter().map(|column| (column.name.as_str(), Shape::new(&column.hive_type))).collect())
    }

    pub fn check_line(&self, line: &[u8]) -> Result<(), String> {
        if line.is_empty() {
            return Err("it is empty, and Hive would fail on it or repeat the row before".into());
        }
        if memchr::memchr(b'\r', line).is_some() {
            return Err(CARRIAGE_RETURN.into());
        }
        self.check(&serde_json::from_slice(line).map_err(|error| format!("it is not one JSON object: {error}"))?)
    }

    pub fn get(&self, key: &str) -> Option<&Shape<'a>> {
        self.0.get(key.to_lowercase().as_str())
    }

    fn check(&self, object: &Map<String, Value>) -> Result<(), String> {
        let mut in_other_case = HashSet::new();
        object.iter().try_for_each(|(key, value)| {
            let lower = key.to_lowercase();
            if lower != *key && (object.contains_key(&lower) || !in_other_case.insert(lower.clone())) {
                return Err(format!("it has `{}` twice, in different cases", excerpt(&lower)));
            }
            let is_position = lower.strip_prefix("_col").unwrap_or(&lower).parse::<u32>().is_ok();
            match self.0.get(lower.as_str()) {
                Some(shape) => shape.check(value).map_err(|reason| format!("`{}`: {reason}", excerpt(key))),
                None if is_position => Err(format!("Hive would take the key `{key}` for a column's position")),
                None if self.0.contains_key(valid_name(key).as_str()) => {
                    Err(format!("Hive would not find `{}` under the name `{}`", excerpt(key), valid_name(key)))
                }
                None => Ok(()),
            }
        })
    }
}

impl<'a> Shape<'a> {
    fn new(hive_type: &'a HiveType) -> Self {
        match hive_type {
            HiveType::Array(element) => Self::Array(Self::new(element).into()),
            HiveType::Map(_, value) => Self::Map(Self::new(value).into()),
            HiveType::Struct(fields) => Self::Struct(Fields::new(fields)),
            primitive => Self::Primitive(primitive),
        }
    }

    fn check(&self, value: &Value) -> Result<(), String> {
        let misfit = |wanted: &str| Err(format!("Hive does not read {} as {wanted}", excerpt(&value.to_string())));
        match (self, value) {
            (_, Value::Null) => Ok(()),
            (Self::Array(element), Value::Array(items)) => items.iter().try_for_each(|item| element.check(item)),
            (Self::Map(item), Value::Object(entries)) => entries.values().try_for_each(|value| item.check(value)),
            (Self::Struct(fields), Value::Object(object)) => fields.check(object),
            (Self::Primitive(hive_type), _) if is_written_as(hive_type, value) => Ok(()),
            (Self::Primitive(HiveType::Timestamp), _) => misfit("a timestamp, which is like 2014-01-10 23:06:22.8"),
            (Self::Primitive(hive_type), _) => misfit(&hive_type.to_string()),
            (Self::Array(_), _) => misfit("an array"),
            _ => misfit("an object"),
        }
    }
}

/// Whether the value is in range is for the decoder to say.
pub fn is_written_as(hive_type: &HiveType, value: &Value) -> bool {
    let is_time = |text: &str| text.len() >= 19 && NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S%.f").is_ok();
    match hive_type {
        HiveType::Boolean => value.is_boolean(),
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int | HiveType::BigInt => value.is_i64(),
        HiveType::Float | HiveType::Double | HiveType::Decimal { .. } => value.is_number(),
        HiveType::Date => value.as_str().is_some_and(|text| text.len() == 10),
        HiveType::Timestamp => value.as_str().is_some_and(is_time),
        _ => !value.is_array() && !value.is_object(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_what_hive_would_misread() {
        let columns = Column::parse_list("id int, a_b string, s struct<at:array<timestamp>>").unwrap();
        let check = |line: &str| Fields::new(&columns).check_line(line.as_bytes());
        assert_eq!(check(r#"{"ID":1,"a_b":2,"other":{},"s":{"At":["2014-01-10 23:06:22.8",null]}}"#), Ok(()));
        for (line, problem) in [
            ("", "it is empty"),
            ("{\r}", "carriage return"),
            ("id,a_b", "not one JSON object"),
            (r#"{"id":"1"}"#, r#"`id`: Hive does not read "1" as int"#),
            (r#"{"a_b":{}}"#, "as string"),
            (r#"{"a-b":"x"}"#, "would not find `a-b`"),
            (r#"{"id":1,"ID":2}"#, "twice"),
            (r#"{"_col0":1}"#, "position"),
            (r#"{"s":{"at":["2014-01-10T23:06:22Z"]}}"#, "as a timestamp"),
        ] {
            assert!(check(line).unwrap_err().contains(problem), "{line}");
        }
    }
}
