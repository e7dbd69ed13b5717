//! The table that records are decoded for.

use super::mapping::Mapping;
use super::names::Reserved;
use crate::error::{Error, Result};
use crate::model::{Column, KeyExpression, Partitioning, TimeReader, kafka_columns};

pub struct Target {
    pub columns: Vec<Column>,
    pub mapping: Mapping,
    /// With the paths that its fields have once they are mapped.
    pub in_row: Partitioning,
    pub with_kafka_columns: bool,
    pub depth: usize,
    /// The paths, in the record as sent, of each `field(PATH)` key and of the time.
    pub key_paths: Vec<String>,
    pub time_path: Option<String>,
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
        Self { columns: columns.to_vec(), mapping, in_row, with_kafka_columns, depth, key_paths, time_path }
    }

    pub fn reserved(&self) -> Reserved {
        reserved_names(&self.in_row, self.with_kafka_columns)
    }

    /// Empty, or the path of the column that holds the event time.
    pub fn time_column(&self) -> Vec<&str> {
        Vec::from_iter(self.time_path.as_ref().map(|_| self.in_row.time_field.as_str()))
    }
}

pub fn time_reader(partitioning: &Partitioning) -> Result<TimeReader> {
    TimeReader::new(partitioning.zone, partitioning.time_format.as_deref())
        .map_err(|cause| Error::usage(format!("--time-format: {cause}")))
}

pub fn reserved_names(partitioning: &Partitioning, with_kafka_columns: bool) -> Reserved {
    let keys = partitioning.keys.iter().map(|key| {
        let source = if let KeyExpression::Field(path) = &key.expression { Some(path.clone()) } else { None };
        let time_field = partitioning.uses_time().then(|| partitioning.time_field.clone());
        (key.name.clone(), source.into_iter().chain(time_field).collect())
    });
    let from_kafka = kafka_columns().into_iter().filter(|_| with_kafka_columns).map(|column| (column.name, vec![]));
    from_kafka.chain(keys).collect()
}
