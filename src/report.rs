//! What a command has to say, for people and for programs.

use std::fmt::{self, Display};

use indicatif::HumanCount;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::error::ErrorKind;
use crate::model::TableName;

/// The outcome of a command. It displays as text, and serializes as the report of `--json`.
#[derive(Clone, Debug)]
pub struct Report {
    text: String,
    json: Box<RawValue>,
    has_differences: bool,
    needs_a_person: bool,
    failure: Option<ErrorKind>,
}

impl Report {
    pub(crate) fn new(text: String, json: impl Serialize) -> Self {
        Self {
            text,
            json: to_raw_value(&json).unwrap_or_default(),
            has_differences: false,
            needs_a_person: false,
            failure: None,
        }
    }

    /// `fields` is a JSON object.
    pub(crate) fn about(table: &TableName, text: String, mut fields: Value) -> Self {
        fields["table"] = json!(table);
        Self::new(text, json!({ "tables": [fields] }))
    }

    pub(crate) fn with_differences(self, has_differences: bool) -> Self {
        Self { has_differences, ..self }
    }

    pub(crate) fn needing_a_person(self, needs_a_person: bool) -> Self {
        Self { needs_a_person, ..self }
    }

    /// Whether `move` or `compact` left a file that no later run will take
    /// as it is, or `plan` left out a topic.
    pub fn needs_a_person(&self) -> bool {
        self.needs_a_person
    }

    /// The weightiest kind among the failures that `check` found, or that `load` or `status` met in some tables.
    pub fn failure(&self) -> Option<ErrorKind> {
        self.failure
    }

    pub(crate) fn failing(self, failure: Option<ErrorKind>) -> Self {
        Self { failure, ..self }
    }

    /// Whether `verify` found a difference.
    pub fn has_differences(&self) -> bool {
        self.has_differences
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

/// A line for each of the first items. JSON has all.
pub(crate) fn lines(label: &str, items: &[impl Display]) -> String {
    const SHOWN: usize = 100;
    let named = |item: String| format!("{label} {}\n", if item.is_empty() { "the table" } else { &item });
    let rest = (items.len() > SHOWN).then(|| format!("{} more, which --json lists", items.len() - SHOWN));
    items.iter().take(SHOWN).map(ToString::to_string).chain(rest).map(named).collect()
}

/// `1 row`, `5,273 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
