//! Whether a waiting file is whole, is what its name says, and fits its table.

use std::io::{Read, SeekFrom};

use super::outcome::{NotMoved, NotMovedReason};
use super::waiting::Waiting;
use crate::commands::common::hive_versions::unreadable;
use crate::error::Result;
use crate::format::HiveRequirement;
use crate::model::{Column, Definition, FileFormat, Location, PartitionName};
use crate::partition::{name_of, period_to_complete};
use crate::pipeline::data_files::{DataReader, Scanner, open};
use crate::quoting::{excerpt, shell_word};
use crate::statistics::Summary;
use crate::storage::{Storage, from_io};
use crate::table::hive::folder_value;
use crate::table::{DataFile, TableContext};

const PARQUET_MARK: &[u8] = b"PAR1";
const GZIP_MARK: &[u8] = b"\x1F\x8B";

pub fn partition_of(file: &Waiting, definition: &Definition) -> Result<PartitionName, NotMoved> {
    let (keys, label) = (definition.partitioning.key_columns(), &file.label);
    if label.format != definition.format {
        let (own, wanted) = (label.format.name(), definition.format.name());
        return Err(NotMovedReason::WrongFormat.because(format!("it is {own}, and the table {wanted}")));
    }
    let folder_for = |key: &Column| {
        let has_key = |it: &&String| it.split_once('=').is_some_and(|(name, _)| name.eq_ignore_ascii_case(&key.name));
        label.folders.iter().find(has_key)
    };
    let folders = keys.iter().map(folder_for).collect::<Option<Vec<_>>>().filter(|_| keys.len() == label.folders.len());
    let Some(folders) = folders else {
        let names = Vec::from_iter(keys.iter().map(|key| key.name.as_str())).join(", ");
        return Err(
            NotMovedReason::Misnamed.because(format!("its name must have just the table's partition keys ({names})"))
        );
    };
    let values = keys.iter().zip(folders).map(|(key, folder)| folder_value(key, folder)).collect::<Result<Vec<_>, _>>();
    values.map(|values| name_of(&keys, &values)).map_err(|reason| NotMovedReason::Misnamed.because(reason))
}

/// Looks only at its first and last bytes.
pub fn check_ends(storage: &dyn Storage, file: &Waiting) -> Result<(), NotMoved> {
    let (mark, what) = match file.label.format {
        FileFormat::Parquet => (PARQUET_MARK, "Parquet"),
        FileFormat::Json | FileFormat::Text => (GZIP_MARK, "gzip"),
        FileFormat::Avro => (crate::avro::MAGIC, "Avro"),
        FileFormat::Orc => (&b"ORC"[..], "ORC"),
        FileFormat::Program => return Ok(()),
    };
    let (mut head, mut tail, size) = (Vec::new(), Vec::new(), file.info.size);
    let read = open(storage, &file.location).and_then(|mut it| {
        (&mut it).take(4).read_to_end(&mut head).map_err(from_io)?;
        it.seek(SeekFrom::Start(size.saturating_sub(4).max(4).min(size))).map_err(from_io)?;
        it.take(4).read_to_end(&mut tail).map_err(from_io)
    });
    read.map_err(NotMoved::unreadable)?;
    match head.starts_with(mark) {
        _ if size == 0 => Err(NotMovedReason::Unfinished.because("it is empty")),
        false => Err(NotMovedReason::WrongFormat.because(format!("its content is not {what}"))),
        true if mark == PARQUET_MARK && tail != mark => Err(NotMovedReason::Unfinished.because("it has no footer yet")),
        true => Ok(()),
    }
}

/// Reads the values only if the table excludes any.
pub fn check_exclusions(
    scanner: Scanner,
    context: &TableContext,
    definition: &Definition,
    file: &Waiting,
    content: &Location,
) -> Result<(), NotMoved> {
    let found = scanner.find_excluded(content, &file.info.name, file.info.size, &definition.excluded());
    let Some(path) = found.map_err(NotMoved::unreadable)? else { return Ok(()) };
    let step = match file.label.format {
        FileFormat::Json | FileFormat::Avro => {
            let load = context.command(&format!("load --file {}", shell_word(&file.location.to_string())));
            format!("load its other fields with {load}, and then delete it")
        }
        FileFormat::Parquet => {
            let directory = file.location.parent().unwrap_or_else(|| file.location.clone()).to_string();
            let (directory, aside) = (shell_word(&directory), format!("--table {} --warehouse aside", context.name));
            format!(
                "move it to a table of its own with `beekeep move {directory} {aside}`, load its other fields with \
                 `beekeep splits {aside} | beekeep cat --task | {}, and then delete the directory aside",
                context.command("load --file -").trim_start_matches('`')
            )
        }
        _ => "have it written again without that field, as by the same --exclude on the load that staged it".into(),
    };
    Err(NotMovedReason::Refused.because(format!("it has `{}`, which the table excludes; {step}", excerpt(&path))))
}

/// Looks only at what the file says of itself.
pub fn check_readable(reader: DataReader, oldest_hive: Option<u8>, file: &Waiting) -> Result<(), NotMoved> {
    let Some(oldest_hive) = oldest_hive else { return Ok(()) };
    let hive_requirement = open(reader.storage, &file.location)
        .and_then(|content| HiveRequirement::of_file(reader.format, content, file.info.size, reader.columns));
    let reason = hive_requirement.map_err(NotMoved::unreadable)?.and_then(|it| unreadable(it, oldest_hive));
    reason.map_or(Ok(()), |reason| Err(NotMovedReason::WrongFormat.because(format!("it has {reason}"))))
}

/// Reads all of `content`, which is the file or a copy of it.
pub fn check_content(
    scanner: Scanner,
    definition: &Definition,
    file: &Waiting,
    partition: &PartitionName,
    content: &Location,
) -> Result<(DataFile, Summary), NotMoved> {
    let place = (partition, period_to_complete(&definition.partitioning, partition));
    let described = scanner.describe(content, file.info.size, place, &file.info.name).map_err(NotMoved::unreadable)?;
    match described.0.rows {
        rows if rows == file.label.rows => Ok(described),
        rows => {
            Err(NotMovedReason::WrongCount
                .because(format!("it has {rows} rows, and its name says {}", file.label.rows)))
        }
    }
}
