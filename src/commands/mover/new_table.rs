//! The table for files that have none yet.

use super::check::{check_content, check_ends, partition_of};
use super::options::MoveOptions;
use super::outcome::{NotMoved, NotMovedReason};
use super::waiting::Waiting;
use crate::avro::columns_in_hive;
use crate::error::{Error, Result};
use crate::format::{AvroBlocks, Lines, parquet_columns};
use crate::model::{Batch, Column, Definition, FileFormat, HiveType, Layout, Partitioning, Record, is_valid_name};
use crate::options::PipelineOptions;
use crate::pipeline::Sample;
use crate::pipeline::data_files::{DataReader, open};
use crate::table::TableContext;

const SAMPLE_BYTES: usize = 8 << 20;

/// A table that `file` fits: with its format, its name's keys as strings, and its columns unless settings give them.
pub fn definition_for(context: &TableContext, file: &Waiting, options: &MoveOptions) -> Result<Definition, NotMoved> {
    let names = file.label.folders.iter().filter_map(|folder| Some(folder.split_once('=')?.0.to_lowercase()));
    let keys: Vec<_> = names.map(|name| Column::new(name, HiveType::String)).collect();
    if let Some(key) = keys.iter().find(|key| !is_valid_name(&key.name) || key.name.starts_with('_')) {
        return Err(NotMovedReason::Misnamed.because(format!("`{}` cannot name a partition key", key.name)));
    }
    check_ends(context.storage.as_ref(), file)?;
    if file.label.format == FileFormat::Text {
        return Err(
            NotMovedReason::Refused.because("it has no table yet, and only that can say what its delimiters are")
        );
    }
    let own = || own_columns(context, file, &keys, &options.pipeline).map_err(NotMoved::unreadable);
    let mut columns = options.columns.clone().map_or_else(own, Ok)?;
    columns.retain(|column| keys.iter().all(|key| key.name != column.name));
    let definition = Definition::unplaced(context.name.clone(), file.label.format, columns, &keys);
    let scanner = DataReader::new(context.storage.as_ref(), &definition, &options.pipeline).until(&context.stop);
    check_content(scanner, &definition, file, &partition_of(file, &definition)?, &file.location)?;
    Ok(definition)
}

fn own_columns(
    context: &TableContext,
    file: &Waiting,
    keys: &[Column],
    options: &PipelineOptions,
) -> Result<Vec<Column>> {
    let (download, limits) = (open(context.storage.as_ref(), &file.location)?, options.limits);
    match file.label.format {
        FileFormat::Parquet => parquet_columns(download, file.info.size),
        FileFormat::Avro => {
            columns_in_hive(&AvroBlocks::open(download, limits.record_bytes)?.header.schema_text).map_err(Error::failed)
        }
        FileFormat::Json => {
            let batches = &[first_lines(&file.info.name, Lines::gzipped(download).up_to(limits.record_bytes))?];
            let (partitioning, inputs) = (&Partitioning::unknown(keys), &options.inputs());
            Sample { batches, partitioning, inputs, limits, events: &context.events }.columns()
        }
        _ => Err(Error::failed("it has no table yet; create that in Hive, or give --columns")),
    }
}

fn first_lines(name: &str, mut lines: Lines) -> Result<Batch> {
    let mut sample = Batch { source: name.into(), layout: Some(Layout::Stored.into()), ..Batch::default() };
    let has_room = |sample: &Batch| sample.bytes.len() + sample.records.len() * size_of::<Record>() < SAMPLE_BYTES;
    while let Some(line) = lines.next_line()?.filter(|_| has_room(&sample)) {
        let (offset, value) = (sample.records.len() as i64 + 1, sample.keep(line));
        sample.records.push(Record { value, source_partition: 0, offset, timestamp: None });
    }
    Ok(sample)
}
