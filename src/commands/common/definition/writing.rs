//! How a table's files are written: what the table already has wins over the settings.

use crate::catalog::CatalogTable;
use crate::commands::common::hive_versions::check_parquet_options;
use crate::error::{Error, Result};
use crate::model::{Delimiters, Dialect, FileFormat, ParquetOptions};
use crate::options::DefinitionOptions;
use crate::plugins::Program;
use crate::table::Table;

pub struct Writing {
    pub format: FileFormat,
    pub dialect: Dialect,
    pub parquet: ParquetOptions,
}

/// `avro_schema` is that of the files beside which a new table is made.
pub fn writing(
    table: &Table,
    found: Option<&CatalogTable>,
    options: &DefinitionOptions,
    program: &Program,
    is_ours_to_shape: bool,
    avro_schema: Option<String>,
) -> Result<Writing> {
    let (name, events) = (&table.context.name, &table.context.events);
    let known = table.snapshot().definition();

    let held = known.map(|known| known.format).or(found.map(|found| found.format));
    let format = if is_ours_to_shape { options.format.or(held) } else { held }.unwrap_or(FileFormat::Parquet);
    if options.format == Some(FileFormat::Program) && format != FileFormat::Program {
        return Err(Error::usage(format!("{name} exists and holds {}, not this program's format", format.name()))
            .next("choose another table"));
    }
    if options.format.is_some_and(|stated| stated != format) {
        events.warn(format!("--format has no effect: {name} exists, and holds {}", format.name()));
    }

    let supplied = program.format.as_ref().filter(|_| is_ours_to_shape).map(|it| it.0.storage());
    let own =
        known.filter(|known| known.format == format).map(|known| &known.dialect).or(found.map(|found| &found.dialect));
    let dialect = match own.filter(|_| !is_ours_to_shape || options.text_delimiter.is_none()) {
        _ if let Some(storage) = supplied => Dialect::Program(storage),
        _ if let Some(schema) = avro_schema => Dialect::AvroSchema(schema),
        Some(own) => own.clone(),
        None if format != FileFormat::Text => Dialect::Plain,
        None => Dialect::Delimited(Delimiters {
            field: options.text_delimiter.unwrap_or(1),
            escape: Some(b'\\'),
            ..Delimiters::default()
        }),
    };
    if options.text_delimiter.is_some_and(|stated| format != FileFormat::Text || stated != dialect.delimiters().field) {
        events.warn(format!("--text-delimiter has no effect: {name} is not a new text table"));
    }

    let earlier = known.map(|known| known.parquet).unwrap_or_default();
    let parquet = ParquetOptions {
        compression: options.compression.unwrap_or(earlier.compression),
        timestamps: options.timestamps.unwrap_or(earlier.timestamps),
    };
    if format == FileFormat::Parquet {
        check_parquet_options(&table.context, parquet, earlier, options.oldest_hive)?;
    }
    Ok(Writing { format, dialect, parquet })
}
