//! What `verify` found.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use super::Survey;
use crate::report::{Report, counted};
use crate::table::Table;

/// Text shows the first ones; JSON has all.
const SHOWN: usize = 100;

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    MissingFile,
    ExtraFile,
    ChangedFile,
    Unregistered,
    FalseStatistics,
    AbsentRecords,
    DoubledRecords,
}

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::MissingFile => "missing file",
            Self::ExtraFile => "extra file",
            Self::ChangedFile => "changed file",
            Self::Unregistered => "unregistered",
            Self::FalseStatistics => "false statistics",
            Self::AbsentRecords => "absent records",
            Self::DoubledRecords => "doubled records",
        }
    }
}

#[derive(Serialize)]
struct Finding {
    kind: Kind,
    message: String,
    /// What mends it.
    next: String,
}

#[derive(Default)]
pub struct Findings {
    differences: Vec<Finding>,
    /// What could not be compared, or differs for a good reason.
    notes: Vec<String>,
}

impl Findings {
    pub fn add(&mut self, kind: Kind, message: impl Display, next: impl Display) {
        self.differences.push(Finding { kind, message: message.to_string(), next: next.to_string() });
    }

    pub fn note(&mut self, message: impl Display) {
        self.notes.push(message.to_string());
    }

    pub fn report(self, table: &Table, survey: &Survey, deep: bool) -> Report {
        let files = || survey.settled().flat_map(|commit| &commit.append.files);
        let (files, rows) = (files().count() as u64, files().map(|file| file.rows).sum());
        let mut text = String::new();
        for Finding { kind, message, next } in self.differences.iter().take(SHOWN) {
            text += &format!("{}: {message}\n  next: {next}\n", kind.label());
        }
        self.notes.iter().take(SHOWN).for_each(|note| text += &format!("note: {note}\n"));
        let verdict = match self.differences.len() {
            0 => "no differences".into(),
            count if count > SHOWN => format!("{count} differences, all of which --json lists,"),
            count => counted(count as u64, "difference"),
        };
        text +=
            &format!("{}: {verdict} in {} and {}\n", table.context.name, counted(files, "file"), counted(rows, "row"));
        let fields =
            json!({ "deep": deep, "files": files, "rows": rows, "findings": self.differences, "notes": self.notes });
        Report::about(&table.context.name, text, fields).with_differences(!self.differences.is_empty())
    }
}
