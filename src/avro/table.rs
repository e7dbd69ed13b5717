//! Between the columns of an Avro table and its schema, as Hive's SerDe goes from one to the other.

use serde_json::{Value, json};

use super::schema::{AvroType, NodeId, Schema};
use crate::model::{Column, HiveType, is_valid_name};

/// Far above the limit on columns. Types that are used twice can make a short schema stand for any number.
const MOST_TYPES: usize = 1 << 17;
const MOST_DEPTH: usize = 60;

/// The schema that Hive gives a table with these columns. A reader finds a struct by its record's name, so those
/// are Hive's too.
pub fn schema_for(columns: &[Column]) -> Result<String, String> {
    let (mut records, mut fields) = (0, Vec::new());
    for column in columns {
        fields.push(field(column, &mut records).map_err(|reason| format!("column `{}`: {reason}", column.name))?);
    }
    Ok(json!({ "type": "record", "name": "row", "fields": fields }).to_string())
}

fn field(column: &Column, records: &mut usize) -> Result<Value, String> {
    if !is_valid_name(&column.name) || column.name.starts_with(|first: char| first.is_ascii_digit()) {
        return Err(format!("Avro takes no name such as `{}`", column.name));
    }
    Ok(json!({ "name": column.name, "type": nullable(&column.hive_type, records)?, "default": null }))
}

fn nullable(hive_type: &HiveType, records: &mut usize) -> Result<Value, String> {
    let own = match hive_type {
        HiveType::Boolean => json!("boolean"),
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int => json!("int"),
        HiveType::BigInt => json!("long"),
        HiveType::Float => json!("float"),
        HiveType::Double => json!("double"),
        HiveType::String => json!("string"),
        HiveType::Binary => json!("bytes"),
        HiveType::Varchar(length) => json!({ "type": "string", "logicalType": "varchar", "maxLength": length }),
        HiveType::Char(length) => json!({ "type": "string", "logicalType": "char", "maxLength": length }),
        HiveType::Date => json!({ "type": "int", "logicalType": "date" }),
        HiveType::Timestamp => json!({ "type": "long", "logicalType": "timestamp-millis" }),
        HiveType::Decimal { precision, scale } => {
            json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale })
        }
        HiveType::Array(element) => json!({ "type": "array", "items": nullable(element, records)? }),
        HiveType::Map(key, _) if **key != HiveType::String => {
            return Err(format!("the key of an Avro map cannot be {key}"));
        }
        HiveType::Map(_, value) => json!({ "type": "map", "values": nullable(value, records)? }),
        HiveType::Struct(fields) => {
            let fields = fields.iter().map(|column| field(column, records)).collect::<Result<Vec<_>, _>>()?;
            *records += 1;
            json!({ "type": "record", "name": format!("record_{}", *records - 1), "fields": fields })
        }
    };
    Ok(json!(["null", own]))
}

/// The columns of a table that has this schema.
pub fn columns_in_hive(text: &str) -> Result<Vec<Column>, String> {
    let schema = Schema::parse(text.as_bytes(), [])?;
    match in_hive(&schema, schema.root, 0, &mut 0)? {
        HiveType::Struct(columns) if matches!(schema[schema.root].kind, AvroType::Record(_)) => Ok(columns),
        _ => Err("it is not a record".into()),
    }
}

fn in_hive(schema: &Schema, id: NodeId, depth: usize, types: &mut usize) -> Result<HiveType, String> {
    *types += 1;
    if depth > MOST_DEPTH || *types > MOST_TYPES {
        return Err("it is recursive, or too large".into());
    }
    let node = &schema[schema.without_null(id).ok_or("it has a union of several types")?];
    let mut inner = |id: &NodeId| in_hive(schema, *id, depth + 1, types);
    let sized = |name: &str, size: &str| format!("{name}({size})").parse();
    let number = |property| node.number(property).unwrap_or(0);
    Ok(match (&node.kind, node.text("logicalType").unwrap_or_default()) {
        (AvroType::Bytes, "decimal") => sized("decimal", &format!("{},{}", number("precision"), number("scale")))?,
        (AvroType::String, name @ ("char" | "varchar")) => sized(name, &number("maxLength").to_string())?,
        (AvroType::Int, "date") => HiveType::Date,
        (AvroType::Long, "timestamp-millis") => HiveType::Timestamp,
        (AvroType::Boolean, _) => HiveType::Boolean,
        (AvroType::Int, _) => HiveType::Int,
        (AvroType::Long, _) => HiveType::BigInt,
        (AvroType::Float, _) => HiveType::Float,
        (AvroType::Double, _) => HiveType::Double,
        (AvroType::Bytes | AvroType::Fixed(_), _) => HiveType::Binary,
        (AvroType::String | AvroType::Enum(_), _) => HiveType::String,
        (AvroType::Array(items), _) => HiveType::Array(inner(items)?.into()),
        (AvroType::Map(values), _) => HiveType::Map(HiveType::String.into(), inner(values)?.into()),
        (AvroType::Record(fields), _) if !fields.is_empty() => {
            let fields = fields.iter().map(|(name, id)| Ok(Column::new(name.to_lowercase(), inner(id)?)));
            HiveType::Struct(fields.collect::<Result<_, String>>()?)
        }
        (AvroType::Null | AvroType::Union(_) | AvroType::Record(_), _) => {
            return Err("it has a type that holds nothing".into());
        }
    })
}
