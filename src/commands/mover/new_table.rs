//! The table for files that have none yet.

use super::check::{Verdict, check_content, check_ends, judged, partition_of};
use super::options::MoveOptions;
use super::outcome::Stay;
use super::waiting::Waiting;
use crate::avro::columns_in_hive;
use crate::error::{Error, Result};
use crate::format::{AvroBlocks, Lines, parquet_columns};
use crate::model::{Batch, Column, Definition, FileFormat, HiveType, Layout, Partitioning, Record, is_valid_name};
use crate::pipeline::Sample;
use crate::pipeline::data_files::{DataReader, open};
use crate::table::TableContext;

const SAMPLE_BYTES: usize = 8 << 20;

/// A table that `file` fits: with its format, its name's keys as strings, and its columns unless settings give them.
pub fn definition_for(context: &TableContext, file: &Waiting, options: &MoveOptions) -> Verdict<Definition> {
    let names = file.label.folders.iter().filter_map(|folder| Some(folder.split_once('=')?.0.to_lowercase()));
    let keys: Vec<_> = names.map(|name| Column::new(name, HiveType::String)).collect();
    if let Some(key) = keys.iter().find(|key| !is_valid_name(&key.name) || key.name.starts_with('_')) {
        return Ok(Err((Stay::Misnamed, format!("`{}` cannot name a partition key", key.name))));
    }
    let (partitioning, storage) = (Partitioning::unknown(&keys), context.storage.as_ref());
    let stated = options.columns.clone().map(Ok);
    let columns = match check_ends(storage, file)? {
        Ok(()) => judged(stated.unwrap_or_else(|| own_columns(context, file, &partitioning, options)))?,
        Err(stay) => Err(stay),
    };
    let mut columns = match columns {
        Ok(columns) => columns,
        Err(stay) => return Ok(Err(stay)),
    };
    columns.retain(|column| keys.iter().all(|key| key.name != column.name));
    let (name, format) = (context.name.clone(), file.label.format);
    if format == FileFormat::Text {
        return Ok(Err((Stay::Refused, "it has no table yet, and only that can say what its delimiters are".into())));
    }
    let definition = Definition::unplaced(name, format, columns, &keys);
    let reader = DataReader::new(storage, &definition, &options.pipeline);
    let checked = match partition_of(file, &definition) {
        Ok(partition) => check_content(reader.until(&context.stop), &definition, file, &partition, &file.location)?,
        Err(stay) => Err(stay),
    };
    Ok(checked.map(|_| definition))
}

fn own_columns(
    context: &TableContext,
    file: &Waiting,
    partitioning: &Partitioning,
    options: &MoveOptions,
) -> Result<Vec<Column>> {
    let download = open(context.storage.as_ref(), &file.location)?;
    match file.label.format {
        FileFormat::Parquet => return parquet_columns(download, file.info.size),
        FileFormat::Avro => {
            return columns_in_hive(
                &AvroBlocks::open(download, options.pipeline.limits.record_bytes)?.header.schema_text,
            )
            .map_err(Error::failed);
        }
        // Text is refused whatever its columns are.
        FileFormat::Text => return Ok(Vec::new()),
        FileFormat::Orc | FileFormat::Program => {
            return Err(Error::failed("it has no table yet; create that in Hive, or give --columns"));
        }
        FileFormat::Json => {}
    }
    let mut lines = Lines::gzipped(download).up_to(options.pipeline.limits.record_bytes);
    let mut sample =
        Batch { source: file.info.name.as_str().into(), layout: Some(Layout::Stored.into()), ..Batch::default() };
    while let Some(line) =
        lines.next_line()?.filter(|_| sample.bytes.len() + sample.records.len() * size_of::<Record>() < SAMPLE_BYTES)
    {
        let offset = sample.records.len() as i64 + 1;
        let value = sample.keep(line);
        sample.records.push(Record { value, source_partition: 0, offset, timestamp: None });
    }
    Sample {
        batches: &[sample],
        partitioning,
        inputs: &options.pipeline.inputs(),
        limits: options.pipeline.limits,
        events: &context.events,
    }
    .columns()
}
