//! Statistics as the parameters of a table or partition.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::Statistics;

type Parameters = BTreeMap<String, String>;

const FILES: &str = "numFiles";
const ERASURE_CODED_FILES: &str = "numFilesErasureCoded";
const SIZE: &str = "totalSize";
const ROWS: &str = "numRows";
const RAW_SIZE: &str = "rawDataSize";
const ACCURATE: &str = "COLUMN_STATS_ACCURATE";
const BASIC_ONLY: &str = r#"{"BASIC_STATS":"true"}"#;
const SPARK_PREFIX: &str = "spark.sql.statistics.";

pub fn read(parameters: &Parameters) -> Statistics {
    // Hive writes -1 for a number that it does not know.
    let number = |key: &str| parameters.get(key).and_then(|text| text.parse().ok());
    let flags = flags(parameters);
    let is_true = |flag: &serde_json::Value| *flag == true || *flag == "true";
    Statistics {
        files: number(FILES),
        size: number(SIZE),
        rows: number(ROWS),
        raw_size: number(RAW_SIZE),
        accurate: is_true(&flags) || is_true(&flags["basic_stats"]),
    }
}

fn flags(parameters: &Parameters) -> serde_json::Value {
    parameters.get(ACCURATE).and_then(|text| serde_json::from_str(&text.to_lowercase()).ok()).unwrap_or_default()
}

/// Hive goes by the name alone, whatever its value.
pub fn accurate_columns(parameters: &Parameters) -> BTreeSet<String> {
    flags(parameters)["column_stats"].as_object().into_iter().flat_map(|columns| columns.keys().cloned()).collect()
}

/// Leaves these columns' statistics to the planner, and keeps Hive from answering queries with them.
pub fn mark_inexact(parameters: &mut Parameters, columns: &BTreeSet<&String>) {
    let Some(text) = parameters.get_mut(ACCURATE) else { return };
    let Ok(mut flags) = serde_json::from_str::<serde_json::Value>(text) else { return };
    if let Some(marked) = flags.get_mut("COLUMN_STATS").and_then(serde_json::Value::as_object_mut) {
        marked.retain(|name, _| !columns.contains(name));
        *text = flags.to_string();
    }
}

pub fn read_spark(parameters: &Parameters) -> Statistics {
    let number = |key: &str| parameters.get(&format!("{SPARK_PREFIX}{key}")).and_then(|text| text.parse().ok());
    Statistics { size: number(SIZE), rows: number(ROWS), ..Statistics::default() }
}

/// All go together, since Spark cannot load an object that has only some.
pub fn remove_spark(parameters: &mut Parameters) {
    parameters.retain(|key, _| !key.starts_with(SPARK_PREFIX));
}

/// Removes what a query could be answered from. Trino and Spark ignore the flag, so the counts go too.
pub fn invalidate(parameters: &mut Parameters) {
    parameters.retain(|key, _| !matches!(&**key, ROWS | RAW_SIZE | ACCURATE));
    remove_spark(parameters);
}

pub fn write(parameters: &mut Parameters, statistics: &Statistics) {
    invalidate(parameters);
    let Statistics { files, size, rows, raw_size, accurate } = *statistics;
    // Hive 4 takes the statistics of a new partition as given only if this one is among them.
    let erasure_coded =
        files.map(|_| parameters.get(ERASURE_CODED_FILES).and_then(|text| text.parse().ok()).unwrap_or(0));
    for (key, number) in
        [(FILES, files), (ERASURE_CODED_FILES, erasure_coded), (SIZE, size), (ROWS, rows), (RAW_SIZE, raw_size)]
    {
        match number {
            Some(number) => parameters.insert(key.into(), number.to_string()),
            None => parameters.remove(key),
        };
    }
    if accurate && rows.is_some() {
        parameters.insert(ACCURATE.into(), BASIC_ONLY.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_spelling_of_the_accuracy_flag() {
        let columns_only = r#"{"COLUMN_STATS":{"a":"true"}}"#;
        for (flag, accurate) in
            [(BASIC_ONLY, true), ("TRUE", true), ("false", false), (columns_only, false), ("[", false)]
        {
            let parameters = [(ACCURATE, flag), (ROWS, "-1")].map(|(key, value)| (key.into(), value.into()));
            assert_eq!(read(&parameters.into()), Statistics { accurate, ..Statistics::default() }, "{flag}");
        }
    }
}
