//! The `ddl` command.

use serde_json::json;

use super::command::{Command, FIELDS, KAFKA, MEMORY, NESTING, PLACING, RECORDS, SHAPE, TABLE};
use crate::commands::common::definition::wanted_definition;
use crate::commands::common::input::sample_input;
use crate::commands::common::locate::open_table;
use crate::config::Settings;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::{Buckets, Definition, Dialect, FileFormat, HiveType};
use crate::report::Report;
use crate::table::{TABLE_ID_PROPERTY, Table, hive};

pub const COMMAND: Command = Command::new(
    "ddl",
    "Print the table's HiveQL",
    &[KAFKA, TABLE, RECORDS, FIELDS, PLACING, SHAPE, MEMORY, NESTING, "file location"],
    |settings, control, _| ddl(settings, control).map(Some),
);

const PARTITIONS_A_STATEMENT: usize = 100;

/// The HiveQL that creates the table and adds its partitions. For a table that was never loaded, it is what a load
/// with the same settings would create. Changes nothing.
pub fn ddl(settings: &Settings, control: &Control) -> Result<Report> {
    let job = settings.job();
    let table = open_table(&job.table, control)?;
    let (name, location, found) = (&table.context.name, &table.context.location, table.context.registered_table()?);
    let has_source = job.source.topic.is_some() || !job.source.files.is_empty();
    let take_sample = || if has_source { sample_input(name, &job, control) } else { Ok(Vec::new()) };
    let unplaced = table.snapshot().definition().cloned().filter(|known| !known.partitioning.is_known());
    let wanted = || wanted_definition(&table, found.as_ref(), &job.definition, &job.pipeline, take_sample);
    let definition = unplaced.map_or_else(wanted, |known| Ok(Some(known)))?.ok_or_else(|| {
        Error::usage(format!("there is no table {name} at {location}, and no record to infer it from"))
            .next("check --table, and --metastore or --warehouse; or give --columns, or a source")
    })?;
    let text = create_table(&table, &definition) + &add_partitions(&table, &definition)?;
    Ok(Report::about(name, text.clone(), json!({ "ddl": text })))
}

fn create_table(table: &Table, definition: &Definition) -> String {
    let declare = |name: &str, hive_type: &HiveType| format!("{} {}", identifier(name), hive_type.quoted());
    let columns: Vec<_> = definition.columns.iter().map(|column| declare(&column.name, &column.hive_type)).collect();
    let keys = listed(&definition.partitioning.keys, |key| declare(&key.name, &key.hive_type));
    let mut text =
        format!("CREATE EXTERNAL TABLE IF NOT EXISTS {} (\n  {}\n)\n", name(definition), columns.join(",\n  "));
    if !keys.is_empty() {
        text += &format!("PARTITIONED BY ({keys})\n");
    }
    if let Some(Buckets { keys, count, .. }) = &definition.buckets {
        text += &format!("CLUSTERED BY ({}) INTO {count} BUCKETS\n", listed(keys, |key| identifier(&key.name)));
    }
    text += &stored_as(definition);
    let id = table.snapshot().table_id().map(|id| format!(", '{TABLE_ID_PROPERTY}'={}", literal(id)));
    let location = literal(&table.context.location.to_string());
    let version = definition.buckets.as_ref().map(|it| format!(", '{}'='{}'", Buckets::VERSION_PROPERTY, it.version));
    let properties = String::from_iter(id.into_iter().chain(version));
    text + &format!("\nLOCATION {location}\nTBLPROPERTIES ('discover.partitions'='false'{properties});\n")
}

fn stored_as(definition: &Definition) -> String {
    let classes = definition.classes();
    let files = match definition.format {
        FileFormat::Parquet => return "STORED AS PARQUET".into(),
        FileFormat::Orc => return "STORED AS ORC".into(),
        FileFormat::Avro if definition.dialect == Dialect::Plain => return "STORED AS AVRO".into(),
        FileFormat::Avro => "AVRO".into(),
        FileFormat::Json | FileFormat::Text => "TEXTFILE".into(),
        FileFormat::Program => {
            format!("INPUTFORMAT {} OUTPUTFORMAT {}", literal(classes.input), literal(classes.output))
        }
    };
    let pairs = listed(&definition.dialect.properties(), |(key, value)| format!("{}={}", literal(key), literal(value)));
    let with = if pairs.is_empty() { String::new() } else { format!("\nWITH SERDEPROPERTIES ({pairs})") };
    format!("ROW FORMAT SERDE {}{with}\nSTORED AS {files}", literal(classes.serde))
}

fn add_partitions(table: &Table, definition: &Definition) -> Result<String> {
    let names: Vec<_> = table.snapshot().partition_names().filter(|name| !name.is_whole_table()).cloned().collect();
    let folders = table.hive().folders(&names)?;
    let (mut clauses, mut has_default_value) = (Vec::new(), false);
    for partition in &names {
        let (folder, values) = (folders.of(partition), partition.values());
        if table.context.storage.list(&folder)?.is_none() {
            continue;
        }
        if partition.has_null() {
            has_default_value = true;
            continue;
        }
        let pairs = definition.partitioning.keys.iter().zip(&values);
        let pairs = listed(pairs, |(key, value)| format!("{}={}", identifier(&key.name), literal(value)));
        let mut clause = format!("\n  PARTITION ({pairs})");
        if !folder.is_same(&table.context.location.join(&hive::path_of(partition))) {
            clause += &format!(" LOCATION {}", literal(&folder.to_string()));
        }
        clauses.push(clause);
    }
    let statement =
        |clauses: &[String]| format!("ALTER TABLE {} ADD IF NOT EXISTS{};\n", name(definition), clauses.concat());
    let mut text: String = clauses.chunks(PARTITIONS_A_STATEMENT).map(statement).collect();
    if has_default_value {
        // ADD PARTITION refuses the value that stands for null.
        text += &format!("MSCK REPAIR TABLE {};\n", name(definition));
    }
    Ok(text)
}

fn listed<T>(items: impl IntoIterator<Item = T>, spell: impl Fn(T) -> String) -> String {
    Vec::from_iter(items.into_iter().map(spell)).join(", ")
}

fn name(definition: &Definition) -> String {
    format!("{}.{}", identifier(&definition.name.database), identifier(&definition.name.table))
}

fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Hive's shells end a statement at `;` and expand `${...}` even inside quotes, so those are escaped too.
fn literal(text: &str) -> String {
    let escaped = |character: char| match character {
        '\'' | '\\' => format!("\\{character}"),
        ';' | '$' | '\0'..' ' => format!("\\{:03o}", u32::from(character)),
        _ => character.into(),
    };
    format!("'{}'", text.chars().map(escaped).collect::<String>())
}
