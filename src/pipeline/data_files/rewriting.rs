//! Reads a logged file for a rewrite, which must not pass damage on, drop a value, or change one.
//!
//! The file is read in the columns that it has itself, and its rows are converted to the table's. JSON and text do not
//! say which those are, so the log says it for beekeep's files, and each line of any other is checked.

use std::collections::HashSet;
use std::io::{Cursor, Read, Seek};

use super::conversion::{Conversion, Rules, lacking};
use super::excluded::Excluded;
use super::foreign::ForeignLines;
use super::reader::{DataReader, open};
use super::rows::Rows;
use super::scanner::Scanner;
use crate::decode::path_in_row;
use crate::error::{Error, ErrorCode, Result};
use crate::evolution::has_grown_from;
use crate::format::{RowCheck, TimeCuts, Writer};
use crate::model::{Column, Definition, Dialect, FileFormat, HiveType, Location, valid_name};
use crate::storage::{Download, from_io};
use crate::table::{DataFile, Ledger};

/// A file up to this size is fetched in one piece.
const FETCHED_WHOLE: u64 = 1 << 20;

/// The files of a table, as rows for `definition`.
#[derive(Clone, Copy)]
pub struct RewriteReader<'a> {
    scanner: Scanner<'a>,
    pub definition: &'a Definition,
    ledger: &'a Ledger,
}

/// All that a file holds, but for what the table excludes.
pub struct WholeRows<'a> {
    scanner: Scanner<'a>,
    rows: Rows<'a>,
    conversion: Option<Conversion>,
    calendar: Option<RowCheck>,
    carrying: Option<RowCheck>,
    cuts: Option<TimeCuts>,
    unconverted: Vec<u8>,
}

impl<'a> RewriteReader<'a> {
    /// `scanner` says how the files are written.
    pub fn new(mut scanner: Scanner<'a>, definition: &'a Definition, ledger: &'a Ledger) -> Self {
        scanner.reader.columns = &definition.columns;
        Self { scanner, definition, ledger }
    }

    /// For the files of a Hive partition that has its own delimiters.
    pub fn in_dialect(mut self, dialect: &'a Dialect) -> Self {
        self.scanner.reader.dialect = dialect;
        self
    }

    /// Reads all of the file, and fails as its rewrite would.
    pub fn check(&self, folder: &Location, file: &DataFile) -> Result<()> {
        let (mut rows, mut packed) = (self.open(folder, file)?, Vec::new());
        while rows.read(&mut packed)? {
            packed.clear();
        }
        Ok(())
    }

    /// For a file whose rows are read again from Kafka: fails only if it has a field that they would then lack.
    pub fn check_fields(&self, folder: &Location, file: &DataFile) -> Result<()> {
        let may_lack = self.ledger.written_with(file).is_none_or(|own| !has_grown_from(&self.definition.columns, own));
        match if may_lack { self.check(folder, file) } else { Ok(()) } {
            Err(error) if error.is_transient() => Err(error),
            Err(error) if error.code() == Some(&ErrorCode::NoColumn) => {
                Err(error.context(format!("{} cannot be replaced", folder.join(&file.name))))
            }
            _ => Ok(()),
        }
    }

    pub fn open(&self, folder: &Location, file: &DataFile) -> Result<WholeRows<'a>> {
        let (reader, Definition { columns, .. }) =
            (DataReader { format: file.format, ..self.scanner.reader }, self.definition);
        let (excluded, written) = (&Excluded::new(&self.definition.excluded()), self.ledger.written_with(file));
        let content = self.unchanged(folder, file)?;
        let (mut rows, mut stored) = DataReader { columns: written.unwrap_or(columns), ..reader }
            .rows_as_stored(content, &file.name, file.size)?;
        match &mut rows {
            Rows::Packed(rows) if let Some(name) = rows.unpaired.iter().find(|it| excluded.below(it).is_some()) => {
                return Err(lacking(name));
            }
            Rows::Avro(..) => check_defaults(&stored, self.definition)?,
            Rows::Lines(rows, _) if written.is_none() => {
                rows.foreign = Some(ForeignLines::new(columns, excluded, &file.partition));
            }
            _ => {}
        }
        follow_renames(&mut stored, self.definition);
        if file.format.is_positional() {
            name_by_position(&mut stored, columns, excluded, written.is_some())?;
        }
        let calendar = match rows.writer() {
            Writer::Beekeep => None,
            Writer::Other(zone) => {
                self.check_zone(file, &stored, zone.as_deref()).map(|()| Some(RowCheck::of_calendar(&stored)))?
            }
        };
        let rules = Rules { excluded, partition: &file.partition, is_text: matches!(rows, Rows::Lines(..)) };
        let encoding = self.definition.encoding();
        Ok(WholeRows {
            scanner: self.scanner,
            conversion: Conversion::new(&stored, columns, &rules)?,
            rows,
            calendar,
            carrying: RowCheck::new(&encoding, columns, false),
            cuts: TimeCuts::new(&encoding, columns),
            unconverted: Vec::new(),
        })
    }

    fn unchanged(&self, folder: &Location, file: &DataFile) -> Result<Box<dyn Download>> {
        let mut content = open(self.scanner.reader.storage, &folder.join(&file.name))?;
        if file.size <= FETCHED_WHOLE {
            let mut bytes = Vec::with_capacity(file.size as usize + 1);
            content.take(file.size + 1).read_to_end(&mut bytes).map_err(from_io)?;
            content = Box::new(Cursor::new(bytes));
        }
        if self.scanner.checksum(&mut content)? != (file.checksum, file.size) {
            return Err(Error::failed("it has changed since it was committed"));
        }
        content.rewind().map(|()| content).map_err(from_io)
    }

    /// Hive shifts the timestamps of others' Parquet and Avro to a zone, and those of ours to none.
    fn check_zone(&self, file: &DataFile, stored: &[Column], zone: Option<&str>) -> Result<()> {
        let has_times = stored.iter().any(|column| column.hive_type.contains(&|it| *it == HiveType::Timestamp));
        match zone {
            _ if !has_times || file.format == FileFormat::Orc => Ok(()),
            Some("UTC" | "Etc/UTC" | "GMT" | "Etc/GMT" | "Z") => Ok(()),
            Some(zone) => {
                Err(Error::failed(format!("its timestamps are for the zone {}, and would shift", zone.escape_debug())))
            }
            None if self.scanner.reader.options.assume_utc => Ok(()),
            None => Err(Error::failed(
                "its timestamps may shift; add --assume-utc if its writer and its readers run in UTC",
            )),
        }
    }
}

impl WholeRows<'_> {
    /// Appends some packed rows to `out`. False at the end of the file.
    pub fn read(&mut self, out: &mut Vec<u8>) -> Result<bool> {
        self.scanner.go_on()?;
        let start = out.len();
        let read = if self.conversion.is_some() { &mut self.unconverted } else { &mut *out };
        let before = read.len();
        let has_more = self.rows.read(read)?;
        self.calendar.as_mut().map_or(Ok(()), |check| check.check(&read[before..])).map_err(Error::failed)?;
        if let Some(conversion) = &self.conversion {
            conversion.apply(&self.unconverted, out)?;
            self.unconverted.clear();
        }
        self.carrying.as_mut().map_or(Ok(()), |check| check.check(&out[start..])).map_err(Error::failed)?;
        match self.cuts.as_ref().and_then(|cuts| cuts.count(&out[start..]).1) {
            Some(cut) => Err(Error::failed(cut)),
            None => Ok(has_more),
        }
    }

    /// Whether a sound file may yet turn out to have a value that cannot be kept.
    pub fn may_refuse(&self) -> bool {
        let is_foreign = matches!(&self.rows, Rows::Lines(rows, _) if rows.foreign.is_some());
        is_foreign || self.conversion.is_some() || self.calendar.is_some() || self.cuts.is_some()
    }
}

/// A column that the table has lost goes where its `--rename` now sends that field.
fn follow_renames(stored: &mut [Column], Definition { columns, decodings, .. }: &Definition) {
    let [own, wanted] = [&*stored, columns].map(|all| HashSet::<_>::from_iter(all.iter().map(|it| it.name.clone())));
    for Column { name, .. } in stored.iter_mut().filter(|column| !wanted.contains(&column.name)) {
        let mut renamed = decodings.each().into_iter().map(|decoding| valid_name(&path_in_row(&decoding, name)));
        if let Some(new) = renamed.find(|new| wanted.contains(new) && !own.contains(new)) {
            *name = new;
        }
    }
}

/// Readers of ORC and text show a column that was renamed under its new name, and early ORC has no names at all.
fn name_by_position(stored: &mut [Column], columns: &[Column], excluded: &Excluded, is_ours: bool) -> Result<()> {
    let [own, wanted] = [&*stored, columns].map(|all| HashSet::<_>::from_iter(all.iter().map(|it| it.name.clone())));
    let kept =
        stored.iter_mut().filter(|column| wanted.contains(&column.name) || excluded.below(&column.name).is_some());
    for (Column { name, .. }, column) in kept.zip(columns).filter(|(stored, column)| stored.name != column.name) {
        match wanted.contains(name) {
            true if !is_ours => {
                return Err(Error::failed(format!("it has `{name}` where the table has `{}`", column.name)));
            }
            false if !own.contains(&column.name) => name.clone_from(&column.name),
            _ => {}
        }
    }
    Ok(())
}

/// Hive fills in the default of the table's schema for a field that a file lacks, and a rewrite would store null.
fn check_defaults(stored: &[Column], definition: &Definition) -> Result<()> {
    let Dialect::AvroSchema(wanted) = &definition.dialect else { return Ok(()) };
    match first_absent(&definition.columns, stored) {
        Some(name) if serde_json::from_str(wanted).is_ok_and(|wanted| has_default(&wanted)) => {
            Err(Error::failed(format!("it lacks `{name}`, for which Hive may show a default of the table's schema")))
        }
        _ => Ok(()),
    }
}

/// The path of the first of `these` that is not among `those`.
fn first_absent(these: &[Column], those: &[Column]) -> Option<String> {
    fn inside(this: &HiveType, that: &HiveType) -> Option<String> {
        match (this, that) {
            (HiveType::Struct(these), HiveType::Struct(those)) => first_absent(these, those),
            (HiveType::Array(this), HiveType::Array(that)) | (HiveType::Map(_, this), HiveType::Map(_, that)) => {
                inside(this, that)
            }
            _ => None,
        }
    }
    let those = std::collections::HashMap::<_, _>::from_iter(those.iter().map(|it| (&it.name, &it.hive_type)));
    these.iter().find_map(|Column { name, hive_type }| match those.get(name) {
        Some(other) => inside(hive_type, other).map(|inner| format!("{name}.{inner}")),
        None => Some(name.clone()),
    })
}

fn has_default(schema: &serde_json::Value) -> bool {
    use serde_json::Value;
    match schema {
        Value::Object(it) => it.get("default").is_some_and(|value| !value.is_null()) || it.values().any(has_default),
        Value::Array(items) => items.iter().any(has_default),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TableName;

    fn columns(list: &str) -> Vec<Column> {
        Column::parse_list(list).unwrap()
    }

    #[test]
    fn a_column_takes_the_name_of_its_place_only_if_it_has_no_other() {
        let named = |stored, table, is_ours| {
            let mut stored = columns(stored);
            name_by_position(&mut stored, &columns(table), &Excluded::new(&["card".into()]), is_ours).ok()?;
            Some(Vec::from_iter(stored.into_iter().map(|column| column.name)).join(" "))
        };
        assert_eq!(named("a int, b int", "x int, b int", false).unwrap(), "x b");
        assert_eq!(named("a int, b int", "b int", true).unwrap(), "a b");
        assert_eq!(named("card int, b int", "b int, c int", false).unwrap(), "card b");
        assert_eq!(named("a int, b int", "b int, a int", true).unwrap(), "a b");
        assert_eq!(named("a int, b int", "b int, a int", false), None);
    }

    #[test]
    fn a_default_of_the_tables_schema_is_not_replaced_by_null() {
        let mut table =
            Definition::unplaced(TableName::for_source("t"), FileFormat::Avro, columns("id int, b int"), &[]);
        assert!(check_defaults(&columns("b int"), &table).is_ok());
        table.dialect = Dialect::AvroSchema(r#"{"fields":[{"name":"id","default":1}]}"#.into());
        assert!(check_defaults(&columns("b int"), &table).unwrap_err().message().contains("lacks `id`"));
    }
}
