//! Finds the files that wait to be moved, and the tables that they are for.

use std::collections::BTreeMap;

use super::options::MoveOptions;
use super::outcome::{NotMovedReason, Outcome};
use crate::error::{Error, Result};
use crate::model::{Location, TableName};
use crate::storage::FileInfo;
use crate::table::FileLabel;

/// What tools add to the name of a file while they write it.
const UNFINISHED_ENDINGS: [&str; 7] = [".tmp", ".temp", ".part", ".partial", ".filepart", ".inprogress", "._copying_"];

/// A file whose name says where it belongs.
pub struct Waiting {
    pub location: Location,
    pub info: FileInfo,
    pub label: FileLabel,
}

pub fn waiting_files(folder: &Location, outcome: &mut Outcome) -> Result<Vec<Waiting>> {
    let listed = crate::storage::read_only().list(folder)?;
    let mut listed =
        listed.ok_or_else(|| Error::usage(format!("there is no folder {folder}")).next("check its path"))?;
    listed.sort_by(|one, other| one.name.cmp(&other.name));
    let mut waiting = Vec::new();
    // Hadoop leaves these beside finished files.
    for info in listed.into_iter().filter(|info| info.name != "_SUCCESS" && !info.name.ends_with(".crc")) {
        let (location, lower) = (folder.join(&info.name), info.name.to_lowercase());
        let is_unfinished = lower.starts_with(['.', '_']) || UNFINISHED_ENDINGS.iter().any(|it| lower.ends_with(it));
        match FileLabel::read(&info.name) {
            _ if is_unfinished => outcome.leave(&location, NotMovedReason::Unfinished, "its name says so"),
            _ if info.is_folder => outcome.leave(&location, NotMovedReason::Misnamed, "it is a folder"),
            Ok(label) => waiting.push(Waiting { location, info, label }),
            Err(reason) => outcome.leave(&location, NotMovedReason::Misnamed, reason),
        }
    }
    Ok(waiting)
}

pub fn by_table(files: Vec<Waiting>, options: &MoveOptions) -> Result<BTreeMap<TableName, Vec<Waiting>>> {
    let mut tables: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        let database = options.database.as_deref().unwrap_or(TableName::DEFAULT_DATABASE).into();
        let name = TableName { database, ..TableName::for_source(&file.label.source) };
        tables.entry(name).or_default().push(file);
    }
    match options.table.name.as_ref().filter(|_| !options.table.is_named_after_topic) {
        Some(table) if tables.len() > 1 => {
            let names = Vec::from_iter(tables.keys().map(|name| name.table.as_str())).join(", ");
            Err(Error::usage(format!("--table would mix in {table} the files of {names}"))
                .next("drop --table, and name the tables' database with --database"))
        }
        Some(table) => Ok(tables.into_values().map(|files| (table.clone(), files)).collect()),
        None => Ok(tables),
    }
}
