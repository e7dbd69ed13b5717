//! The fields of a table's own Avro schema that count a time in a unit which Hive does not know. Hive shows them as
//! `bigint`.

use std::collections::BTreeMap;

use crate::avro::{AvroType, NodeId, Schema, columns_in_hive};
use crate::model::Dialect;

/// The nanoseconds of each one's unit, by its path, which has `[]` for the items of an array or a map.
pub fn time_units(dialect: &Dialect) -> BTreeMap<String, u32> {
    let mut units = BTreeMap::new();
    // One that gives columns is neither recursive nor huge.
    if let Dialect::AvroSchema(text) = dialect
        && columns_in_hive(text).is_ok()
        && let Ok(schema) = Schema::parse(text.as_bytes(), [])
    {
        gather(&schema, schema.root, "", &mut units);
    }
    units
}

fn gather(schema: &Schema, id: NodeId, path: &str, units: &mut BTreeMap<String, u32>) {
    let node = &schema[schema.without_null(id).unwrap_or(id)];
    match (&node.kind, node.text("logicalType").unwrap_or_default()) {
        (AvroType::Long, "local-timestamp-millis") => _ = units.insert(path.into(), 1_000_000),
        (AvroType::Long, "timestamp-micros" | "local-timestamp-micros") => _ = units.insert(path.into(), 1000),
        (AvroType::Long, "timestamp-nanos" | "local-timestamp-nanos") => _ = units.insert(path.into(), 1),
        (AvroType::Array(item) | AvroType::Map(item), _) => gather(schema, *item, &format!("{path}[]"), units),
        (AvroType::Record(fields), _) => {
            let dot = if path.is_empty() { "" } else { "." };
            fields
                .iter()
                .for_each(|(name, id)| gather(schema, *id, &format!("{path}{dot}{}", name.to_lowercase()), units));
        }
        _ => {}
    }
}
