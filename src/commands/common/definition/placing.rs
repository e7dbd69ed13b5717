//! How rows are placed: the keys, time field and zone that the settings ask for, held against the table's own.

use crate::catalog::CatalogTable;
use crate::error::{Error, Result};
use crate::model::{Column, Decoding, HiveType, InputFormat, KeyExpression, PartitionKey, Partitioning, Zone};
use crate::options::DefinitionOptions;
use crate::quoting::shell_word;
use crate::table::Table;

const DEFAULT_KEY: &str = "partitiondate";
const DEFAULT_TIME_FIELD: &str = "EventDate";

/// The table's own, as far as the settings do not say otherwise.
pub fn partitioning(
    table: &Table,
    found: Option<&CatalogTable>,
    options: &DefinitionOptions,
    decoding: &Decoding,
) -> Result<Partitioning> {
    let logged = table.snapshot().definition().map(|known| &known.partitioning);
    let known = logged.filter(|known| known.is_known());
    let unplaced_keys = || logged.filter(|_| known.is_none()).map(Partitioning::key_columns);
    let own_keys = found.map(|found| found.partition_keys.clone()).or_else(unplaced_keys);
    let by_date = || {
        vec![PartitionKey { name: DEFAULT_KEY.into(), hive_type: HiveType::String, expression: KeyExpression::Date }]
    };
    let mut keys = options.keys.clone().or_else(|| Some(known?.keys.clone())).unwrap_or_else(|| match &own_keys {
        Some(own) if own.is_empty() => Vec::new(),
        _ => by_date(),
    });
    if let Some(own) = &own_keys {
        keys = as_in_table(keys, own).ok_or_else(|| other_keys(table, own))?;
    }
    let has_no_fields = decoding.input == Some(InputFormat::Text) && options.topic.is_some();
    let time_field = options.time_field.clone().or_else(|| Some(known?.time_field.clone()));
    let time_field = time_field.or_else(|| has_no_fields.then(|| Partitioning::KAFKA_TIMESTAMP.into()));
    let time_field = time_field.or_else(|| decoding.is_of_whole_files().then(|| InputFormat::FILE_TIME_FIELD.into()));
    if time_field.as_deref() == Some(Partitioning::KAFKA_TIMESTAMP) && options.reads_files {
        return Err(Error::usage("the time field is kafka:timestamp, which the lines of a file do not have")
            .next("load a topic, or name a field with --time-field"));
    }
    Ok(Partitioning {
        keys,
        time_field: time_field.unwrap_or_else(|| DEFAULT_TIME_FIELD.into()),
        time_format: options.time_format.clone().or_else(|| known?.time_format.clone()),
        zone: options.zone.or(known.map(|known| known.zone)).unwrap_or(Zone::UTC),
    })
}

/// `keys` in the order and with the types of the table's own, if they have the same names.
fn as_in_table(keys: Vec<PartitionKey>, own: &[Column]) -> Option<Vec<PartitionKey>> {
    let typed = |column: &Column| {
        let key = keys.iter().find(|key| key.name == column.name)?;
        Some(PartitionKey { hive_type: column.hive_type.clone(), ..key.clone() })
    };
    own.iter().map(typed).collect::<Option<_>>().filter(|_| keys.len() == own.len())
}

fn other_keys(table: &Table, own: &[Column]) -> Error {
    let name = &table.context.name;
    if own.is_empty() {
        return Error::usage(format!("{name} has no partitions")).next("drop --partition-by");
    }
    let names: Vec<_> = own.iter().map(|key| key.name.as_str()).collect();
    Error::usage(format!("{name} is partitioned by {}, and --partition-by must fill just these", names.join(", ")))
        .next(format!(
            "add --partition-by '{}=EXPR', where EXPR is date, hour, time(STRFTIME) or field(PATH)",
            names.join("=EXPR,")
        ))
}

pub fn refuse_contradiction(table: &Table, known: &Partitioning, wanted: &Partitioning) -> Result<()> {
    let as_flags = |partitioning: &Partitioning| {
        let keys: Vec<_> = partitioning.keys.iter().map(PartitionKey::to_string).collect();
        [
            format!("--time-field {}", shell_word(&partitioning.time_field)),
            format!("--timezone {}", partitioning.zone),
            format!("--partition-by {}", shell_word(&if keys.is_empty() { "none".into() } else { keys.join(",") })),
        ]
    };
    match as_flags(known).into_iter().zip(as_flags(wanted)).find(|(known, wanted)| known != wanted) {
        None => Ok(()),
        Some((known, wanted)) => {
            let repartition = table.context.command(&format!("repair --repartition {wanted}"));
            Err(Error::usage(format!("{} was loaded with {known}, which {wanted} contradicts", table.context.name))
                .next(format!("drop that flag, or first move the loaded rows with {repartition}")))
        }
    }
}
