//! What a move did, and which files it left.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use crate::error::{Error, ErrorCode};
use crate::model::{Location, PartitionName, TableName};
use crate::report::{Report, counted, in_words};

/// Why a file stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NotMovedReason {
    /// The only one that may pass with time.
    Unfinished,
    Misnamed,
    WrongFormat,
    WrongCount,
    /// Its table cannot take it.
    Refused,
}

impl NotMovedReason {
    pub fn because(self, reason: impl Display) -> NotMoved {
        NotMoved::Stays(self, reason.to_string())
    }
}

pub enum NotMoved {
    /// The file is at fault, and the others go on.
    Stays(NotMovedReason, String),
    /// Its table or a server is.
    Failed(Error),
}

impl NotMoved {
    /// For an error in reading the file.
    pub fn unreadable(error: Error) -> Self {
        match error.code() {
            _ if error.is_transient() => Self::Failed(error),
            Some(ErrorCode::CutShort) => NotMovedReason::Unfinished.because("it ends before its content does"),
            _ => NotMovedReason::WrongFormat.because(error.message()),
        }
    }
}

impl From<Error> for NotMoved {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

#[derive(Serialize)]
struct Left {
    file: Location,
    kind: NotMovedReason,
    reason: String,
}

#[derive(Serialize)]
pub struct TableMove {
    pub table: TableName,
    pub rows: u64,
    pub files: u64,
    /// Files that an earlier run had put in the table, and had not yet deleted.
    pub moved_before: u64,
    pub partitions: BTreeSet<PartitionName>,
}

#[derive(Default, Serialize)]
pub struct Outcome {
    pub tables: Vec<TableMove>,
    left: Vec<Left>,
    pub dry_run: bool,
}

impl Outcome {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    pub fn leave(&mut self, file: &Location, kind: NotMovedReason, reason: impl Display) {
        self.left.push(Left { file: file.clone(), kind, reason: reason.to_string() });
    }

    pub fn forget_all_but(&mut self, names: &BTreeSet<&str>) {
        self.left.retain(|left| names.contains(left.file.name()));
    }

    pub fn report(mut self, folder: &Location) -> Report {
        self.left.sort_by(|one, other| one.file.cmp(&other.file));
        let mut text = String::new();
        for Left { file, kind, reason } in &self.left {
            text += &format!("left {} ({}): {reason}\n", file.name(), in_words(kind));
        }
        for TableMove { table, rows, files, moved_before, partitions } in &self.tables {
            let (verb, files) = (if self.dry_run { "would move" } else { "moved" }, counted(*files, "file"));
            let (rows, partitions) = (counted(*rows, "row"), counted(partitions.len() as u64, "partition"));
            text += &format!("{table}: {verb} {files} of {rows} into {partitions}");
            text += &if *moved_before > 0 { format!("; it had {moved_before} more already\n") } else { "\n".into() };
        }
        if self.tables.is_empty() {
            text += &format!("{folder}: nothing to move\n");
        }
        let needs_a_person = self.left.iter().any(|left| left.kind != NotMovedReason::Unfinished);
        Report::new(text, json!(self)).needing_a_person(needs_a_person)
    }
}
