//! What a dry run says that a load would do.

use std::collections::BTreeMap;
use std::fmt;

use indicatif::HumanCount;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::report::{TableLoad, counted};
use crate::model::{Column, FileFormat};

const PARTITIONS_SHOWN: usize = 20;
const LONGEST_ROW_SHOWN: usize = 400;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Preview {
    pub dry_run: bool,
    pub new_table: bool,
    /// Whether all that a load would read was read.
    #[serde(rename = "read_all")]
    pub is_whole: bool,
    pub format: Option<FileFormat>,
    pub columns: Vec<Column>,
    pub partition_by: Vec<String>,
    pub partition_rows: BTreeMap<String, u64>,
    /// Rows as JSON.
    #[serde(serialize_with = "as_json")]
    pub sample: Vec<String>,
    pub first_reject: Option<String>,
}

fn as_json<S: Serializer>(rows: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().flat_map(|row| serde_json::from_str::<&RawValue>(row)))
}

impl Preview {
    pub fn write(&self, load: &TableLoad, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(format) = self.format else { return writeln!(out, "{}: no records to show (dry run)", load.table) };
        let verb = if self.new_table { "create" } else { "add to" };
        writeln!(out, "would {verb} {}, as {} under {}", load.table, format.name(), load.location)?;
        let read = if self.is_whole { "there are" } else { "of the first" };
        writeln!(
            out,
            "{read} {}: {}{}",
            counted(load.records(), "new record"),
            counted(load.rows, "row"),
            load.asides()
        )?;
        self.first_reject.iter().try_for_each(|first| writeln!(out, "the first reject is {first}"))?;
        self.write_columns(load, out)?;
        self.write_partitions(out)?;
        if !self.sample.is_empty() {
            writeln!(out, "\nrows")?;
        }
        for row in &self.sample {
            let more = if row.chars().nth(LONGEST_ROW_SHOWN).is_some() { "..." } else { "" };
            writeln!(out, "  {row:.LONGEST_ROW_SHOWN$}{more}")?;
        }
        writeln!(out, "\nnothing was written (dry run)")
    }

    fn write_columns(&self, load: &TableLoad, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "\ncolumns")?;
        let width = self.columns.iter().map(|column| column.name.len()).max().unwrap_or_default();
        for Column { name, hive_type } in &self.columns {
            writeln!(out, "  {name:width$}  {hive_type}")?;
        }
        let ignored = Vec::from_iter(load.ignored_fields.keys().cloned());
        let (new, wider) =
            if self.new_table { (&[][..], &[][..]) } else { (&*load.new_columns, &*load.widened_columns) };
        for (what, names) in [("new", new), ("wider", wider), ("fields with no column", &ignored)] {
            if !names.is_empty() {
                writeln!(out, "  ({what}: {})", names.join(", ").escape_debug())?;
            }
        }
        Ok(())
    }

    fn write_partitions(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.partition_by.is_empty() {
            return Ok(());
        }
        writeln!(out, "\npartitions, by {}", self.partition_by.join(","))?;
        let shown = || self.partition_rows.iter().take(PARTITIONS_SHOWN);
        let width = shown().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
        shown().try_for_each(|(name, rows)| writeln!(out, "  {name:width$}  {:>9}", HumanCount(*rows).to_string()))?;
        match self.partition_rows.len().saturating_sub(PARTITIONS_SHOWN) {
            0 => Ok(()),
            more => writeln!(out, "  and {}", counted(more as u64, "more partition")),
        }
    }
}
