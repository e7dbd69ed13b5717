//! Whether a table's own rows hold all that a new partitioning needs of their records.

use crate::model::KeyExpression::{Field, Program};
use crate::model::{Column, Definition, HiveType, Partitioning, Zone, valid_name};

/// The partitioning that places the rows as `new` would their records, or why there is none.
pub fn for_stored_rows(old: &Definition, new: &Partitioning) -> Result<Partitioning, String> {
    let mut stored = new.clone();
    for (key, old_key) in stored.keys.iter_mut().zip(&old.partitioning.keys) {
        match (&key.expression, &old_key.expression) {
            (Field(_) | Program, _) if key == old_key => key.expression = Field(key.name.clone()),
            (Field(_) | Program, _) | (_, Field(_) | Program) if old.partitioning.is_known() => {
                return Err(format!("the table's files cannot give `{}` another field", key.name));
            }
            _ => {}
        }
    }
    if !new.uses_time() {
        return Ok(stored);
    }
    let is_from_kafka = new.time_field == Partitioning::KAFKA_TIMESTAMP;
    let path = if is_from_kafka { "kafka_timestamp" } else { &new.time_field };
    if old.decodings.map_fields() && !is_from_kafka {
        return Err("its fields were renamed or picked, so its columns do not tell which is the time field".into());
    }
    let (path, hive_type) =
        column_at(&old.columns, path).ok_or_else(|| format!("no column holds `{}`", new.time_field))?;
    if *hive_type == HiveType::Timestamp && new.zone == Zone::AsWritten {
        return Err(format!("the column `{path}` has not kept the offsets as written"));
    }
    stored.time_format.take_if(|_| *hive_type == HiveType::Timestamp);
    Ok(Partitioning { time_field: path, ..stored })
}

/// The path and type under which the value at `path` of a record is stored.
fn column_at<'a>(columns: &'a [Column], path: &str) -> Option<(String, &'a HiveType)> {
    let named = |text: &str| columns.iter().find(|column| column.name == valid_name(text));
    if let Some(column) = named(path).filter(|column| column.hive_type.is_primitive()) {
        return Some((column.name.clone(), &column.hive_type));
    }
    path.match_indices('.').find_map(|(dot, _)| {
        let Column { name, hive_type: HiveType::Struct(fields) } = named(&path[..dot])? else { return None };
        column_at(fields, &path[dot + 1..]).map(|(below, hive_type)| (format!("{name}.{below}"), hive_type))
    })
}
