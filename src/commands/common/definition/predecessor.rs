//! What a new table takes from an earlier loader, beside whose files its own will lie.

use super::event_time::check_event_time;
use crate::avro::columns_in_hive;
use crate::error::{Error, Result};
use crate::format::AvroBlocks;
use crate::model::{Column, FileFormat, Partitioning};
use crate::options::DefinitionOptions;
use crate::pipeline::Sample;
use crate::table::Table;

/// The first of the `usual` fields that has a time.
pub fn time_field(sample: Sample, usual: &[&'static str]) -> &'static str {
    let has_time = |field: &&str| {
        let partitioning = &Partitioning { time_field: (*field).into(), ..sample.partitioning.clone() };
        check_event_time(Sample { partitioning, ..sample }).is_ok()
    };
    usual.iter().copied().find(has_time).unwrap_or(Partitioning::KAFKA_TIMESTAMP)
}

/// The schema of the latest Avro files, and its columns. Hive matches Avro's fields in their own letter case, so with
/// any other schema it would read those files as nulls.
pub fn avro_schema(
    table: &Table,
    options: &DefinitionOptions,
    record_bytes: usize,
) -> Result<Option<(String, Vec<Column>)>> {
    let is_avro = options.format == Some(FileFormat::Avro);
    let file = if is_avro { table.context.last_data_file(vec![table.context.location.clone()])? } else { None };
    let Some(file) = file.filter(|file| file.name().ends_with(FileFormat::Avro.extension())) else { return Ok(None) };
    let Some(download) = table.context.storage.open(&file)? else { return Ok(None) };
    let blocks = AvroBlocks::open(download, record_bytes);
    let schema = blocks.map_err(|error| error.noting(format!("it is {file}")))?.header.schema_text;
    let columns = columns_in_hive(&schema).map_err(|reason| {
        Error::usage(format!("{} cannot have the schema of {file}", table.context.name))
            .because(reason)
            .next("load into a folder of its own, with --location and --format parquet")
    })?;
    Ok(Some((schema, columns)))
}
