//! Reads a table's own rows in place of their records, where they hold all that a new partitioning needs.

use crate::decode::{Refiling, path_in_row};
use crate::error::Result;
use crate::model::KeyExpression::{Field, Program};
use crate::model::{Batch, Column, Consumed, Definition, HiveType, Partitioning, Zone, valid_name};
use crate::source::{Read, Source};
use crate::time_formats::TimeReader;

/// The partitioning that places the rows as `new` would their records, and what gives rows their rescued times; or
/// why there is none.
pub fn for_stored_rows(old: &Definition, new: &Partitioning) -> Result<(Partitioning, Option<Refiling>), String> {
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
        return Ok((stored, None));
    }
    let mut in_rows =
        Vec::from_iter(old.decodings.each().iter().map(|decoding| path_in_row(decoding, &new.time_field)));
    in_rows.dedup();
    let field = match in_rows.as_slice() {
        _ if new.time_field == Partitioning::KAFKA_TIMESTAMP => "kafka_timestamp",
        [field] if *field == new.time_field || column_at(&old.columns, &new.time_field).is_none() => field,
        _ => return Err("its sources name their fields differently, so no one column is the time field".into()),
    };
    let beside_key = Partitioning { time_field: field.into(), ..new.clone() }.time_column_beside_key();
    let (column, hive_type) = column_at(&old.columns, beside_key.as_ref().map_or(field, |column| &column.name))
        .ok_or_else(|| format!("no column holds `{}`", new.time_field))?;
    if *hive_type != HiveType::Timestamp {
        return Ok((Partitioning { time_field: column, ..stored }, None));
    }
    if new.zone == Zone::AsWritten {
        return Err(format!("the column `{column}` has not kept the offsets as written"));
    }
    let times = TimeReader::new(new.zone, stored.time_format.take().as_deref())?;
    let refiling = Refiling { field: field.into(), column: column.clone(), times };
    Ok((Partitioning { time_field: column, ..stored }, Some(refiling)))
}

/// A table's own rows, each with its rescued time if that can now be read.
pub struct Refiled<'a, S>(pub S, pub Option<&'a Refiling>);

impl<S: Source> Source for Refiled<'_, S> {
    fn read(&mut self, batch: &mut Batch) -> Result<Read> {
        let read = self.0.read(batch)?;
        for index in 0..batch.records.len() {
            if let Some(row) = self.1.and_then(|refiling| refiling.apply(batch.value(&batch.records[index]))) {
                batch.records[index].value = batch.keep(row.as_bytes());
            }
        }
        Ok(read)
    }

    fn take_consumed(&mut self) -> Result<Consumed> {
        self.0.take_consumed()
    }

    fn total(&self) -> Option<u64> {
        self.0.total()
    }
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
