//! What a file holds beyond its table's columns. No query shows it, but one would once the column is added, so a merge
//! must not drop it.

use serde_json::{Map, Value};

use super::strict::Fields;
use crate::avro::columns_in_hive;
use crate::format::Delimited;
use crate::model::{Column, Dialect, HivePartitionName, HiveType, excerpt};

pub struct Surplus<'a> {
    columns: &'a [Column],
    fields: Fields<'a>,
    /// Some writers repeat these in the file. The folder's name keeps their values.
    keys: Vec<String>,
}

impl<'a> Surplus<'a> {
    pub fn new(columns: &'a [Column], partition: &HivePartitionName) -> Self {
        let keys = partition.as_str().split('/').filter_map(|folder| Some(folder.split_once('=')?.0.into())).collect();
        Self { columns, fields: Fields::new(columns), keys }
    }

    /// `names` are those of a file's fields that the table lacks.
    pub fn check(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<(), String> {
        let lost = names.into_iter().find(|name| !self.keys.iter().any(|key| key.eq_ignore_ascii_case(name.as_ref())));
        lost.map_or(Ok(()), |name| Err(format!("it has `{}`, which the table lacks", excerpt(name.as_ref()))))
    }

    pub fn check_avro(&self, schema: &str, dialect: &Dialect) -> Result<(), String> {
        let stored = columns_in_hive(schema).map_err(|reason| format!("in its schema, {reason}"))?;
        self.check(lacking(&stored, self.columns))?;
        let Dialect::AvroSchema(wanted) = dialect else { return Ok(()) };
        match lacking(self.columns, &stored).first() {
            Some(name) if serde_json::from_str(wanted).is_ok_and(|wanted| has_default(&wanted)) => {
                Err(format!("it lacks `{name}`, for which Hive may show a default of the table's schema"))
            }
            _ => Ok(()),
        }
    }

    pub fn check_line(&self, line: &[u8], delimited: Option<&Delimited>) -> Result<(), String> {
        match delimited {
            Some(delimited) if delimited.has_surplus(line) => Err("it has more fields than the table".into()),
            Some(_) => Ok(()),
            None => {
                let object: Map<_, _> = serde_json::from_slice(line).map_err(|error| error.to_string())?;
                self.check(self.fields.unknown_keys(&object))
            }
        }
    }
}

/// The paths of those of `these` that are not among `those`.
fn lacking(these: &[Column], those: &[Column]) -> Vec<String> {
    let those = std::collections::HashMap::<_, _>::from_iter(those.iter().map(|it| (&it.name, &it.hive_type)));
    let of_column = |Column { name, hive_type, .. }: &Column| match those.get(name) {
        Some(other) => lacking_inside(hive_type, other).iter().map(|inner| format!("{name}.{inner}")).collect(),
        None => vec![name.clone()],
    };
    these.iter().flat_map(of_column).collect()
}

fn lacking_inside(this: &HiveType, that: &HiveType) -> Vec<String> {
    match (this, that) {
        (HiveType::Struct(these), HiveType::Struct(those)) => lacking(these, those),
        (HiveType::Array(this), HiveType::Array(that)) | (HiveType::Map(_, this), HiveType::Map(_, that)) => {
            lacking_inside(this, that)
        }
        _ => Vec::new(),
    }
}

fn has_default(schema: &Value) -> bool {
    match schema {
        Value::Object(it) => it.get("default").is_some_and(|value| !value.is_null()) || it.values().any(has_default),
        Value::Array(items) => items.iter().any(has_default),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::avro::schema_for;

    #[test]
    fn names_what_a_merge_would_drop() {
        let columns = Column::parse_list("id int, s array<struct<a:int>>").unwrap();
        let surplus = Surplus::new(&columns, &HivePartitionName::from_escaped("dt=1"));
        let in_line = |line: &str| surplus.check_line(line.as_bytes(), None);
        assert_eq!(in_line(r#"{"ID":1,"dt":"1","empty":null,"s":[{"a":1}]}"#), Ok(()));
        assert!(in_line(r#"{"s":[{"a":1},{"dt":2}]}"#).unwrap_err().contains("`s.dt`"));

        let schema = |columns| schema_for(&Column::parse_list(columns).unwrap()).unwrap();
        assert_eq!(surplus.check_avro(&schema("id int, dt string"), &Dialect::Plain), Ok(()));
        let wider = schema("s array<struct<a:int,b:int>>");
        assert!(surplus.check_avro(&wider, &Dialect::Plain).unwrap_err().contains("`s.b`"));
        let filling = Dialect::AvroSchema(r#"{"fields":[{"name":"id","default":1}]}"#.into());
        assert!(surplus.check_avro(&schema("s array<struct<a:int>>"), &filling).unwrap_err().contains("lacks `id`"));
    }
}
