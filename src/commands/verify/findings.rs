//! What `verify` found.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use crate::model::TableName;
use crate::report::{Report, counted, in_words};
use crate::table::DataFile;

/// Text shows the first ones; JSON has all.
const SHOWN: usize = 100;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    MissingFile,
    ExtraFile,
    ChangedFile,
    Unregistered,
    FalseStatistics,
    AbsentRecords,
    DoubledRecords,
}

#[derive(Serialize)]
struct Finding {
    kind: Difference,
    message: String,
    /// What repairs it.
    next: String,
}

#[derive(Default)]
pub struct Findings {
    differences: Vec<Finding>,
    /// What could not be compared, or differs for a good reason.
    notes: Vec<String>,
}

impl Findings {
    pub fn add(&mut self, kind: Difference, message: impl Display, next: impl Display) {
        self.differences.push(Finding { kind, message: message.to_string(), next: next.to_string() });
    }

    pub fn note(&mut self, message: impl Display) {
        self.notes.push(message.to_string());
    }

    /// `files` are those that were checked.
    pub fn report<'a>(self, table: &TableName, files: impl Iterator<Item = &'a DataFile>, deep: bool) -> Report {
        let (files, rows) = files.fold((0, 0), |(files, rows), file| (files + 1, rows + file.rows));
        let mut text = String::new();
        for Finding { kind, message, next } in self.differences.iter().take(SHOWN) {
            text += &format!("{}: {message}\n  next: {next}\n", in_words(kind));
        }
        self.notes.iter().take(SHOWN).for_each(|note| text += &format!("note: {note}\n"));
        let verdict = match self.differences.len() {
            0 => "no differences".into(),
            count if count > SHOWN => format!("{count} differences, all of which --json lists,"),
            count => counted(count as u64, "difference"),
        };
        text += &format!("{table}: {verdict} in {} and {}\n", counted(files, "file"), counted(rows, "row"));
        let fields =
            json!({ "deep": deep, "files": files, "rows": rows, "findings": self.differences, "notes": self.notes });
        Report::about(table, text, fields).with_differences(!self.differences.is_empty())
    }
}
