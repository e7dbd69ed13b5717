//! Whether a waiting file is whole, is what its name says, and fits its table.

use std::io::{Read, SeekFrom};

use super::outcome::Stay;
use super::waiting::Waiting;
use crate::error::{Error, ErrorCode, Result};
use crate::format::Novelty;
use crate::model::{Column, Definition, FileFormat, HivePartitionName, Location, Summary, excerpt, shell_word};
use crate::partition::{folder_value, name_of, period_to_complete};
use crate::pipeline::data_files::{DataReader, Scanner, files_fault, open};
use crate::pipeline::readers::unreadable;
use crate::storage::{Storage, from_io};
use crate::table::{DataFile, TableContext};

const PARQUET_MARK: &[u8] = b"PAR1";
const GZIP_MARK: &[u8] = b"\x1F\x8B";

/// The inner error says why the file stays.
pub type Verdict<T> = Result<Result<T, (Stay, String)>>;

pub fn judged<T>(outcome: Result<T>) -> Verdict<T> {
    Ok(files_fault(outcome)?.map_err(|error: Error| match error.code() {
        Some(ErrorCode::CutShort) => (Stay::Unfinished, "it ends before its content does".into()),
        _ => (Stay::WrongFormat, error.message().into()),
    }))
}

pub fn partition_of(file: &Waiting, definition: &Definition) -> Result<HivePartitionName, (Stay, String)> {
    let (keys, label) = (definition.partitioning.key_columns(), &file.label);
    if label.format != definition.format {
        return Err((
            Stay::WrongFormat,
            format!("it is {}, and the table {}", label.format.name(), definition.format.name()),
        ));
    }
    let folder_for = |key: &Column| {
        label
            .folders
            .iter()
            .find(|folder| folder.split_once('=').is_some_and(|(name, _)| name.eq_ignore_ascii_case(&key.name)))
    };
    let folders = keys.iter().map(folder_for).collect::<Option<Vec<_>>>().filter(|_| keys.len() == label.folders.len());
    let Some(folders) = folders else {
        let names = Vec::from_iter(keys.iter().map(|key| key.name.as_str())).join(", ");
        return Err((Stay::Misnamed, format!("its name must have just the table's partition keys ({names})")));
    };
    let values = keys.iter().zip(folders).map(|(key, folder)| folder_value(key, folder)).collect::<Result<Vec<_>, _>>();
    values.map(|values| name_of(&keys, &values)).map_err(|reason| (Stay::Misnamed, reason))
}

/// Looks only at its first and last bytes.
pub fn check_ends(storage: &dyn Storage, file: &Waiting) -> Verdict<()> {
    let (mut head, mut tail, size) = (Vec::new(), Vec::new(), file.info.size);
    let read = open(storage, &file.location).and_then(|mut it| {
        (&mut it).take(4).read_to_end(&mut head).map_err(from_io)?;
        it.seek(SeekFrom::Start(size.saturating_sub(4).max(4).min(size)))
            .and_then(|_| it.take(4).read_to_end(&mut tail))
            .map_err(from_io)
    });
    let (mark, what) = match file.label.format {
        FileFormat::Parquet => (PARQUET_MARK, "Parquet"),
        FileFormat::Json | FileFormat::Text => (GZIP_MARK, "gzip"),
        FileFormat::Avro => (crate::avro::MAGIC, "Avro"),
        FileFormat::Orc => (&b"ORC"[..], "ORC"),
        FileFormat::Program => return Ok(Ok(())),
    };
    Ok(judged(read)?.and_then(|_| match head.starts_with(mark) {
        _ if size == 0 => Err((Stay::Unfinished, "it is empty".into())),
        false => Err((Stay::WrongFormat, format!("its content is not {what}"))),
        true if mark == PARQUET_MARK && tail != mark => Err((Stay::Unfinished, "it has no footer yet".into())),
        true => Ok(()),
    }))
}

/// Reads the values only if the table excludes any.
pub fn check_exclusions(
    scanner: Scanner,
    context: &TableContext,
    definition: &Definition,
    file: &Waiting,
    content: &Location,
) -> Verdict<()> {
    let found = judged(scanner.find_excluded(content, &file.info.name, file.info.size, &definition.excluded()))?;
    Ok(found.and_then(|path| {
        let Some(path) = path else { return Ok(()) };
        let step = match file.label.format {
            FileFormat::Json | FileFormat::Avro => {
                format!(
                    "load its other fields with {}, and then delete it",
                    context.command(&format!("load --file {}", shell_word(&file.location.to_string())))
                )
            }
            FileFormat::Parquet => {
                let (aside, load) =
                    (format!("--table {} --warehouse aside", context.name), context.command("load --file -"));
                let directory = file.location.parent().unwrap_or_else(|| file.location.clone()).to_string();
                let directory = shell_word(&directory);
                format!(
                    "move it to a table of its own with `beekeep move {directory} {aside}`, load its other fields with \
                     `beekeep splits {aside} | beekeep cat --task | {}, and then delete the directory aside",
                    load.trim_start_matches('`')
                )
            }
            _ => "have it written again without that field, as by the same --exclude on the load that staged it".into(),
        };
        Err((Stay::Refused, format!("it has `{}`, which the table excludes; {step}", excerpt(&path))))
    }))
}

/// Looks only at what the file says of itself.
pub fn check_readable(reader: DataReader, oldest_hive: Option<u8>, file: &Waiting) -> Verdict<()> {
    let Some(oldest_hive) = oldest_hive else { return Ok(Ok(())) };
    let novelty = open(reader.storage, &file.location)
        .and_then(|content| Novelty::of_file(reader.format, content, file.info.size, reader.columns));
    Ok(judged(novelty)?.and_then(|novelty| match novelty.and_then(|it| unreadable(it, oldest_hive)) {
        Some(reason) => Err((Stay::WrongFormat, format!("it has {reason}"))),
        None => Ok(()),
    }))
}

/// Reads all of `content`, which is the file or a copy of it.
pub fn check_content(
    scanner: Scanner,
    definition: &Definition,
    file: &Waiting,
    partition: &HivePartitionName,
    content: &Location,
) -> Verdict<(DataFile, Summary)> {
    let period = period_to_complete(&definition.partitioning, partition);
    let described = judged(scanner.describe(content, file.info.size, (partition, period), &file.info.name))?;
    Ok(described.and_then(|(found, summary)| match found.rows {
        rows if rows == file.label.rows => Ok((found, summary)),
        rows => Err((Stay::WrongCount, format!("it has {rows} rows, and its name says {}", file.label.rows))),
    }))
}
