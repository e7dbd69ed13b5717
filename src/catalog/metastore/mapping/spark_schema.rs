//! Spark's own copy of a table's columns, which it keeps as JSON in the table's properties and prefers to Hive's.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::catalog::metastore::wire::Table;
use crate::model::HiveType;

type Parameters = BTreeMap<String, String>;

const WHOLE: &str = "spark.sql.sources.schema";
const PART_COUNT: &str = "spark.sql.sources.schema.numParts";
const PART_PREFIX: &str = "spark.sql.sources.schema.part.";
/// Spark's own limit, which is that of the oldest metastores.
const PART_BYTES: usize = 4000;
/// Where a column says which of its strings are char or varchar.
const RAW_TYPE: &str = "__CHAR_VARCHAR_TYPE_STRING";

/// Gives the copy the columns, fields and wider types that it lacks. False if it lacks none, or there is no copy.
pub fn follow_columns(table: &mut Table) -> bool {
    let Some(before) = read(&table.parameters) else { return false };
    let mut schema = before.clone();
    let Some(fields) = schema.get_mut("fields").and_then(Value::as_array_mut) else { return false };
    for column in &table.storage.columns {
        let Ok(hive_type) = column.type_name.parse::<HiveType>() else { continue };
        let is_key = |field: &Value| table.partition_keys.iter().any(|key| is_named(field, &key.name));
        let end = fields.iter().position(is_key).unwrap_or(fields.len());
        let changed = follow_field(fields, end, &column.name, &hive_type);
        if hive_type.contains(&|inner| matches!(inner, HiveType::Char(_) | HiveType::Varchar(_)))
            && let Some(metadata) = changed.and_then(|field| field.get_mut("metadata")?.as_object_mut())
        {
            metadata.insert(RAW_TYPE.into(), column.type_name.as_str().into());
        }
    }
    if schema != before {
        write(&mut table.parameters, &schema.to_string());
    }
    schema != before
}

fn is_named(field: &Value, name: &str) -> bool {
    field["name"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

/// The field, if it had to be changed, or added at `end`.
fn follow_field<'a>(fields: &'a mut Vec<Value>, end: usize, name: &str, wanted: &HiveType) -> Option<&'a mut Value> {
    let Some(at) = fields.iter().position(|field| is_named(field, name)) else {
        fields.insert(end, new_field(name, wanted));
        return fields.get_mut(end);
    };
    let before = fields[at].clone();
    follow_type(fields[at].get_mut("type")?, wanted);
    Some(&mut fields[at]).filter(|field| **field != before)
}

/// Keeps what only Spark knows: the case of names, comments, and types such as `timestamp_ntz`.
fn follow_type(own: &mut Value, wanted: &HiveType) {
    let (part, inner) = match wanted {
        HiveType::Array(element) => ("elementType", element),
        HiveType::Map(_, value) => ("valueType", value),
        HiveType::Struct(members) => {
            if let Some(fields) = own.get_mut("fields").and_then(Value::as_array_mut) {
                for member in members {
                    follow_field(fields, fields.len(), &member.name, &member.hive_type);
                }
            }
            return;
        }
        _ => {
            let can_widen = |name: &str| {
                ["boolean", "byte", "short", "integer", "long", "float", "double", "date"].contains(&name)
                    || name.starts_with("decimal")
                    || (name.starts_with("timestamp") && *wanted != HiveType::Timestamp)
            };
            if own.as_str().is_some_and(can_widen) {
                *own = spark_type(wanted);
            }
            return;
        }
    };
    if let Some(own) = own.get_mut(part) {
        follow_type(own, inner);
    }
}

fn new_field(name: &str, hive_type: &HiveType) -> Value {
    json!({"name": name, "type": spark_type(hive_type), "nullable": true, "metadata": {}})
}

fn spark_type(hive_type: &HiveType) -> Value {
    match hive_type {
        HiveType::TinyInt => "byte".into(),
        HiveType::SmallInt => "short".into(),
        HiveType::Int => "integer".into(),
        HiveType::BigInt => "long".into(),
        HiveType::Char(_) | HiveType::Varchar(_) => "string".into(),
        HiveType::Array(element) => json!({"type": "array", "elementType": spark_type(element), "containsNull": true}),
        HiveType::Map(key, value) => {
            json!({"type": "map", "keyType": spark_type(key), "valueType": spark_type(value), "valueContainsNull": true})
        }
        HiveType::Struct(members) => {
            let fields = Vec::from_iter(members.iter().map(|member| new_field(&member.name, &member.hive_type)));
            json!({"type": "struct", "fields": fields})
        }
        other => other.to_string().into(),
    }
}

fn read(parameters: &Parameters) -> Option<Value> {
    let joined = || {
        let parts = 0..parameters.get(PART_COUNT)?.parse::<usize>().ok()?;
        parts.map(|part| parameters.get(&format!("{PART_PREFIX}{part}")).cloned()).collect::<Option<String>>()
    };
    serde_json::from_str(&parameters.get(WHOLE).cloned().or_else(joined)?).ok()
}

/// A copy that is in parts stays so, since older releases of Spark read no other.
fn write(parameters: &mut Parameters, mut text: &str) {
    let was_whole = parameters.remove(WHOLE).is_some();
    parameters.retain(|key, _| key != PART_COUNT && !key.starts_with(PART_PREFIX));
    if was_whole && text.len() <= PART_BYTES {
        parameters.insert(WHOLE.into(), text.into());
        return;
    }
    let mut count = 0;
    while !text.is_empty() {
        let (part, rest) = text.split_at(text.floor_char_boundary(PART_BYTES));
        parameters.insert(format!("{PART_PREFIX}{count}"), part.into());
        (text, count) = (rest, count + 1);
    }
    parameters.insert(PART_COUNT.into(), count.to_string());
}

#[cfg(test)]
mod tests {
    use super::super::conversion::field;
    use super::*;
    use crate::model::Column;

    fn table(columns: &str, copy: &Value) -> Table {
        let mut table = Table { partition_keys: vec![field("day", &HiveType::String)], ..Table::default() };
        table.storage.columns =
            Column::parse_list(columns).unwrap().iter().map(|it| field(&it.name, &it.hive_type)).collect();
        table.parameters.insert(WHOLE.into(), copy.to_string());
        table
    }

    fn own(name: &str, spark_type: Value) -> Value {
        json!({"name": name, "type": spark_type, "nullable": false, "metadata": {"comment": "größe"}})
    }

    fn record(fields: &[Value]) -> Value {
        json!({"type": "struct", "fields": fields})
    }

    #[test]
    fn the_copy_grows_and_keeps_what_only_spark_knows() {
        let list = |fields| json!({"type": "array", "elementType": record(fields), "containsNull": false});
        let (at, day) = (own("At", "timestamp_ntz".into()), own("Day", "string".into()));
        let items = own("Items", list(&[own("N", "long".into())]));
        let copy = record(&[own("Id", "long".into()), at.clone(), items, day.clone()]);
        assert!(!follow_columns(&mut table("id bigint, at timestamp, items array<struct<n:bigint>>", &copy)));

        let mut grown = table("id string, at timestamp, items array<struct<n:double,m:int>>, code char(2)", &copy);
        assert!(follow_columns(&mut grown) && !follow_columns(&mut grown));
        let more = json!({"name": "m", "type": "integer", "nullable": true, "metadata": {}});
        let items = own(
            "Items",
            json!({"type": "array", "elementType": record(&[own("N", "double".into()), more]), "containsNull": false}),
        );
        let code = json!({"name": "code", "type": "string", "nullable": true, "metadata": {RAW_TYPE: "char(2)"}});
        assert_eq!(read(&grown.parameters), Some(record(&[own("Id", "string".into()), at, items, code, day])));
    }

    #[test]
    fn a_long_copy_is_kept_in_parts() {
        let columns = Vec::from_iter((0..150).map(|number| format!("c{number} int"))).join(",");
        let mut table = table(&columns, &record(&[own("c0", "integer".into())]));
        assert!(follow_columns(&mut table));
        assert_eq!((table.parameters.get(WHOLE), &*table.parameters[PART_COUNT]), (None, "3"));
        assert!(table.parameters.values().all(|part| part.len() <= PART_BYTES));
        assert_eq!(read(&table.parameters).unwrap()["fields"][149]["name"], "c149");
    }
}
