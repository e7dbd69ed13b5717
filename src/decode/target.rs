//! The table that records are decoded for.

use super::envelope::{Directories, Mapping};
use super::row::{Owner, Reserved};
use crate::error::{Error, Result};
use crate::model::{Column, KeyExpression, Partitioning, RESCUE_COLUMN, kafka_columns, valid_name};
use crate::time_formats::TimeReader;

pub struct Target {
    pub columns: Vec<Column>,
    pub partitioning: Partitioning,
    pub mapping: Mapping,
    pub directories: Directories,
    /// With the paths that its fields have once they are mapped.
    pub in_row: Partitioning,
    pub with_kafka_columns: bool,
    pub depth: usize,
    /// The paths, in the record as sent, of each `field(PATH)` key and of the time.
    pub key_paths: Vec<String>,
    pub time_path: Option<String>,
    /// The path in the row of the time field's column.
    pub time_column: Option<String>,
    /// Whether the records are on their way into a table, and not a table's own rows.
    pub is_loading: bool,
}

impl Target {
    pub fn new(
        columns: &[Column],
        partitioning: &Partitioning,
        with_kafka_columns: bool,
        depth: usize,
        mapping: Mapping,
    ) -> Self {
        let (mut in_row, mut key_paths) = (partitioning.clone(), Vec::new());
        for key in &mut in_row.keys {
            if let KeyExpression::Field(path) = &mut key.expression {
                key_paths.push(std::mem::replace(path, mapping.path_in_row(path)));
            }
        }
        in_row.time_field = mapping.path_in_row(&partitioning.time_field);
        let is_in_record = partitioning.uses_time() && partitioning.time_field != Partitioning::KAFKA_TIMESTAMP;
        let time_path = is_in_record.then(|| partitioning.time_field.clone());
        let beside_key = in_row.time_column_beside_key().map(|column| column.name);
        let time_column = is_in_record.then(|| beside_key.unwrap_or_else(|| in_row.time_field.clone()));
        Self {
            columns: columns.to_vec(),
            partitioning: partitioning.clone(),
            mapping,
            directories: Directories::default(),
            in_row,
            with_kafka_columns,
            depth,
            key_paths,
            time_path,
            time_column,
            is_loading: false,
        }
    }

    pub fn reserved(&self) -> Reserved {
        let mut reserved = reserved_names(&self.in_row, self.with_kafka_columns);
        reserved.retain(|name, _| self.is_loading || name != RESCUE_COLUMN);
        reserved
    }

    /// Empty, or the path of the column that holds the event time.
    pub fn time_paths(&self) -> Vec<&str> {
        Vec::from_iter(self.time_column.as_deref())
    }
}

pub fn time_reader(partitioning: &Partitioning) -> Result<TimeReader> {
    TimeReader::new(partitioning.zone, partitioning.time_format.as_deref())
        .map_err(|cause| Error::usage("--time-format").because(cause))
}

pub fn reserved_names(partitioning: &Partitioning, with_kafka_columns: bool) -> Reserved {
    let (beside_key, mut fields) = (partitioning.time_column_beside_key(), 0);
    let keys = partitioning.keys.iter().map(|key| {
        fields += usize::from(matches!(key.expression, KeyExpression::Field(_)));
        let owner = match (&key.expression, &beside_key) {
            (_, Some(column)) if key.name == valid_name(&partitioning.time_field) => {
                Owner::Time(partitioning.time_field.clone(), column.name.clone())
            }
            (KeyExpression::Field(path), _) => Owner::Key(fields - 1, path.clone()),
            _ => Owner::Other,
        };
        (key.name.clone(), owner)
    });
    let from_kafka = kafka_columns().into_iter().filter(|_| with_kafka_columns).map(|column| column.name);
    from_kafka.chain([RESCUE_COLUMN.into()]).map(|name| (name, Owner::Other)).chain(keys).collect()
}
