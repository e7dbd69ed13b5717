//! Whether the table's columns hold all of a line of JSON or text that others wrote. No query shows the rest, but one
//! would once the table is changed, so a rewrite must not drop it.

use std::collections::HashSet;

use serde_json::value::RawValue;

use super::conversion::{inexact, lacking, repeats, value_of};
use super::excluded::{Excluded, dotted, members};
use super::strict::{Fields, Shape, is_written_as};
use crate::error::{Error, Result};
use crate::model::{Column, HiveType, PartitionName};
use crate::number::Number;
use crate::quoting::excerpt;

pub struct ForeignLines<'a> {
    row: Shape<'a>,
    excluded: Excluded,
    partition: PartitionName,
}

impl<'a> ForeignLines<'a> {
    pub fn new(columns: &'a [Column], excluded: &Excluded, partition: &PartitionName) -> Self {
        Self { row: Shape::Struct(Fields::new(columns)), excluded: excluded.clone(), partition: partition.clone() }
    }

    /// Gives the line without its excluded values, if it has any.
    pub fn check(&self, line: &[u8]) -> Result<Option<Vec<u8>>> {
        let stripped = self.excluded.strip(line).map(|(stripped, _)| stripped);
        let line: &RawValue = serde_json::from_slice(stripped.as_deref().unwrap_or(line)).map_err(not_json)?;
        self.value(&self.row, line.get(), "").map(|()| stripped)
    }

    fn value(&self, shape: &Shape, json: &str, path: &str) -> Result<()> {
        match (shape, json.as_bytes().first()) {
            (Shape::Primitive(hive_type), _) if json != "null" && !is_exact(hive_type, json) => {
                Err(inexact(path, hive_type))
            }
            (Shape::Array(element), Some(b'[')) => {
                let items: Vec<&RawValue> = serde_json::from_str(json).map_err(not_json)?;
                items.iter().try_for_each(|item| self.value(element, item.get(), path))
            }
            (Shape::Map(_) | Shape::Struct(_), Some(b'{')) => self.object(shape, json, path),
            // The decoder refuses a value of another kind.
            _ => Ok(()),
        }
    }

    fn object(&self, shape: &Shape, json: &str, path: &str) -> Result<()> {
        let mut seen = HashSet::new();
        for (key, value) in members(json).map_err(not_json)? {
            let (name, inner, path) = match shape {
                Shape::Map(item) => (key, Some(&**item), path.to_owned()),
                Shape::Struct(fields) => (key.to_lowercase(), fields.get(&key), dotted(path, &key.to_lowercase())),
                _ => continue,
            };
            if !seen.insert(name) {
                return Err(Error::failed(format!("it has a key twice at `{}`", excerpt(&path))));
            }
            match inner {
                Some(inner) => self.value(inner, value.get(), &path)?,
                None if value.get() == "null" || self.is_in_partition(&path, value.get()) => {}
                None => return Err(lacking(&path)),
            }
        }
        Ok(())
    }

    fn is_in_partition(&self, key: &str, json: &str) -> bool {
        let text = serde_json::from_str::<String>(json).ok();
        value_of(&self.partition, key)
            .is_some_and(|value| repeats(&value, text.as_deref().unwrap_or(json), text.is_none()))
    }
}

fn not_json(error: serde_json::Error) -> Error {
    Error::failed("it does not have the table's columns").because(error)
}

/// Whether the value is the same once it is in a column of this type. The decoder checks integers and decimals.
fn is_exact(hive_type: &HiveType, json: &str) -> bool {
    let as_double = || Number::parse(json).zip(json.parse::<f64>().ok());
    match hive_type {
        _ if hive_type.is_text() => true,
        HiveType::Double => as_double().is_some_and(|(number, it)| number.is_exact_as(it)),
        HiveType::Float => as_double()
            .zip(json.parse::<f32>().ok())
            .is_some_and(|((_, double), float)| f64::from(float) == double || float.to_string().parse() == Ok(double)),
        _ => serde_json::from_str(json).is_ok_and(|value| is_written_as(hive_type, &value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_what_a_rewrite_would_drop_or_change() {
        let columns =
            Column::parse_list("id int, s array<struct<a:int>>, m map<string,double>, f float, at timestamp").unwrap();
        let lines = ForeignLines::new(&columns, &Excluded::new(&["card".into()]), &PartitionName::from_escaped("dt=1"));
        let whole = br#"{"ID":1,"dt":"1","empty":null,"s":[{"a":1}],"m":{"k":0.1,"K":2},"f":0.1}"#;
        assert_eq!(lines.check(whole).unwrap(), None);
        assert_eq!(lines.check(br#"{"card":1,"id":2}"#).unwrap().unwrap(), br#"{"id":2}"#);
        for (line, problem) in [
            (r#"{"s":[{"a":1},{"dt":1}]}"#, "`s.dt`, which the table lacks"),
            (r#"{"dt":"1 8:15"}"#, "`dt`, which the table lacks"),
            (r#"{"id":1,"Id":2}"#, "twice"),
            (r#"{"m":{"k":1,"k":2}}"#, "twice"),
            (r#"{"id":"02134"}"#, "`id` that int cannot hold"),
            (r#"{"m":{"k":9007199254740993}}"#, "`m` that double cannot hold"),
            (r#"{"m":{"k":0.12345678901234567891}}"#, "`m` that double cannot hold"),
            (r#"{"f":3.14159265358979}"#, "`f` that float cannot hold"),
            (r#"{"at":"2024-03-10T08:00:00+01:00"}"#, "`at` that timestamp cannot hold"),
        ] {
            assert!(lines.check(line.as_bytes()).unwrap_err().message().contains(problem), "{line}");
        }
    }
}
