//! Works out a table's definition from the settings, the log, the metastore and a sample, in that order of need.

mod exclusions;
mod placing;
mod writing;

pub use self::exclusions::remember_exclusions;
pub use self::placing::partitioning;
use self::placing::refuse_contradiction;
use self::writing::{Writing, writing};
use super::camus;
use super::event_time::{check_event_time, fitted_partitioning};
use super::sample::{Sample, inputs};
use super::supplied::check_supplied;
use crate::catalog::CatalogTable;
use crate::config::Settings;
use crate::decode::{Guards, Inputs, check_column_count};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{
    Batch, Column, Decodings, Definition, HiveType, InputFormat, Partitioning, RESCUE_COLUMN, Supplied, kafka_columns,
};
use crate::partition::{Partitioner, check_layout};
use crate::table::Table;

/// The definition to load under. None for a new table whose columns there are no records to infer from.
/// `sample` is called once at most, and only while no rows have been placed by the table's partitioning.
pub fn wanted_definition(
    table: &Table,
    found: Option<&CatalogTable>,
    settings: &Settings,
    sample: impl FnOnce() -> Result<Vec<Batch>>,
) -> Result<Option<Definition>> {
    let (shape, name) = (&settings.shape, &table.site.name);
    let known = table.state().definition.as_ref();
    let mut partitioning = partitioning(table, found, settings)?;
    known.map_or(Ok(()), |known| check_supplied(known, &settings.program))?;
    // Until a table has rows, a run may still correct the one before it.
    let has_rows = table.state().has_rows();
    let sample = match known.filter(|known| has_rows && known.partitioning.is_known()) {
        Some(known) => refuse_contradiction(table, &known.partitioning, &partitioning).map(|()| Vec::new())?,
        None => sample()?,
    };
    let is_ours_to_shape = found.is_none() && !has_rows;
    let columns = known.map(|known| &known.columns).or(found.map(|found| &found.columns));
    let stated = shape.columns.as_ref().map(|columns| without_keys(columns, &partitioning));
    let (remembered, dropped) = exclusions::remaining(table, settings);
    let decodings = decodings(remembered, shape.columns.as_ref().filter(|_| is_ours_to_shape).or(columns), settings);
    let (inputs, events) = (
        &Inputs { remembered: decodings.clone(), guards: Some(Guards::default()), ..inputs(settings) },
        &table.site.events,
    );
    let untimed = Partitioning { time_field: Partitioning::KAFKA_TIMESTAMP.into(), ..partitioning.clone() };
    let untimed = Sample { batches: &sample, partitioning: &untimed, inputs, limits: settings.limits, events };
    if shape.is_like_camus && shape.time_field.is_none() && !sample.is_empty() {
        partitioning.time_field = camus::time_field(untimed).into();
    }
    let is_default = shape.time_field.is_none() && !table.state().has_rows();
    let partitioning = fitted_partitioning(Sample { partitioning: &partitioning, ..untimed }, is_default)?;
    let sample = Sample { partitioning: &partitioning, ..untimed };
    let is_new_beside_camus = shape.is_like_camus && is_ours_to_shape && known.is_none() && stated.is_none();
    let camus_avro = if is_new_beside_camus { camus::avro_schema(table, settings)? } else { None };
    let is_kept = |known: &Definition| {
        !is_ours_to_shape || !known.inferred || (&known.partitioning, &known.decodings) == (&partitioning, &decodings)
    };
    let (columns, inferred) = match (columns, &stated) {
        (Some(columns), _) if !is_ours_to_shape => (columns.clone(), known.is_some_and(|known| known.inferred)),
        (_, Some(stated)) => (stated.clone(), false),
        (Some(columns), None) if known.is_some_and(is_kept) => {
            (without_keys(columns, &partitioning), known.is_some_and(|known| known.inferred))
        }
        _ if let Some((_, columns)) = &camus_avro => (columns.clone(), false),
        _ if sample.batches.iter().all(|batch| batch.records.is_empty()) => return Ok(None),
        // Camus's files beside ours have the time as it was sent, which Hive would not read as a timestamp.
        _ if shape.is_like_camus => (untimed.columns()?, true),
        _ => (sample.columns()?, true),
    };
    sample.check_fields()?;
    match check_event_time(sample) {
        Err(error) if shape.is_like_camus && error.kind() == ErrorKind::Usage => events.warn(error.message()),
        outcome => outcome?,
    }
    if stated.is_some_and(|stated| !columns.starts_with(&stated)) {
        table.site.events.warn(format!("--columns has no effect: {name} exists, with other columns"));
    }
    let kafka_columns = shape.kafka_columns || known.is_some_and(|known| known.kafka_columns);
    let Writing { format, dialect, parquet } =
        writing(table, found, settings, is_ours_to_shape, camus_avro.map(|(schema, _)| schema))?;
    let new = Definition::new(name.clone(), format, columns, partitioning);
    let folders = folders(known, has_rows && table.site.catalog.is_none(), &new, settings)?;
    let supplied =
        Supplied { decoder: settings.program.decoder.is_some(), schemas: settings.program.schemas.is_some() };
    let buckets = known.map_or_else(|| found?.buckets.clone(), |known| known.buckets.clone());
    if buckets.is_some() && settings.batches.stage_only.is_some() {
        return Err(Error::usage(format!("{name} is bucketed, and `move` takes no files into buckets"))
            .next("drop --stage-only"));
    }
    let mut definition =
        Definition { inferred, kafka_columns, dialect, parquet, decodings, folders, supplied, buckets, dropped, ..new };
    definition.is_own = known.map_or(found.is_none(), |known| known.is_own);
    definition.has_evolved = known.is_some_and(|known| known.has_evolved) || (shape.evolve == Some(true) && !inferred);
    exclusions::warn_of_stored(table, &definition);
    check_supplied(&definition, &settings.program)?;
    if shape.kafka_columns {
        add_kafka_columns(&mut definition)?;
    }
    check_columns(&definition, settings)?;
    Ok(Some(definition))
}

fn folders(
    known: Option<&Definition>,
    has_unregistered_rows: bool,
    new: &Definition,
    settings: &Settings,
) -> Result<Option<String>> {
    let earlier = known.and_then(|known| known.folders.clone());
    let Some(stated) = settings.shape.folders.clone().filter(|stated| *stated != earlier) else { return Ok(earlier) };
    // Only a metastore knows where the earlier ones are.
    if has_unregistered_rows {
        return Err(Error::usage(format!("{} has rows in other folders than --folder-layout gives", new.name))
            .next("drop --folder-layout, or choose another --table"));
    }
    stated.as_ref().map_or(Ok(()), |pattern| check_layout(&new.partitioning, pattern)).map_err(|cause| {
        Error::usage(format!("--folder-layout: {cause}")).next("change --partition-by, or give --folder-layout none")
    })?;
    Ok(stated)
}

/// What the table is to remember once this run's source is among it.
fn decodings(mut all: Decodings, columns: Option<&Vec<Column>>, settings: &Settings) -> Decodings {
    let topic = settings.source.topic.as_deref();
    let mut decoding = all.with(topic, &settings.decoding);
    if matches!(decoding.input, Some(InputFormat::Csv | InputFormat::Tsv)) && decoding.csv.header.is_none() {
        let is_from_record = |column: &&Column| !kafka_columns().contains(column) && column.name != RESCUE_COLUMN;
        decoding.csv.header =
            columns.map(|columns| columns.iter().filter(is_from_record).map(|it| it.name.clone()).collect());
    }
    all.remember(topic, decoding);
    all
}

/// A timestamp for a time field that has a key's name goes beside that key.
fn without_keys(columns: &[Column], partitioning: &Partitioning) -> Vec<Column> {
    let kept = |column: &Column| match partitioning.keys.iter().any(|key| key.name == column.name) {
        true => partitioning.time_column_beside_key().filter(|_| {
            column.hive_type == HiveType::Timestamp && column.name.eq_ignore_ascii_case(&partitioning.time_field)
        }),
        false => Some(column.clone()),
    };
    columns.iter().filter_map(kept).collect()
}

fn add_kafka_columns(definition: &mut Definition) -> Result<()> {
    let mut unwanted = definition.excluded();
    unwanted.extend(definition.dropped.iter().map(|it| it.path.clone()));
    for added in kafka_columns().into_iter().filter(|added| !unwanted.contains(&added.name)) {
        match definition.columns.iter().find(|column| column.name == added.name) {
            None => definition.columns.push(added),
            Some(column) if *column == added => {}
            Some(Column { name, hive_type }) => {
                return Err(Error::usage(format!(
                    "--kafka-columns needs `{name}` to be {}, not {hive_type}",
                    added.hive_type
                ))
                .next("change that column, or drop --kafka-columns"));
            }
        }
    }
    Ok(())
}

fn check_columns(definition: &Definition, settings: &Settings) -> Result<()> {
    if definition.columns.is_empty() {
        return Err(Error::usage("--columns names only partition keys").next("add a column that is no key"));
    }
    crate::format::check_columns(&definition.encoding(), &definition.columns).map_err(|reason| {
        Error::usage(format!("{} cannot be written as {}: {reason}", definition.name, definition.format.name()))
            .next("make it a string in --columns, drop it with --exclude, or use --format parquet")
    })?;
    Partitioner::new(&definition.partitioning)?;
    check_column_count(&definition.columns, settings.limits.columns)
}
