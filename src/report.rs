//! What a command has to say, for people and for programs.

use std::fmt::{self, Display};

use indicatif::HumanCount;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::error::ErrorKind;
use crate::model::TableName;

/// The outcome of a command. It displays as text, and serializes as the report of `--json`.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Report {
    json: Box<RawValue>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    has_differences: bool,
    #[serde(skip)]
    failure: Option<ErrorKind>,
}

impl Report {
    pub(crate) fn new(text: String, json: impl Serialize) -> Self {
        Self { text, json: to_raw_value(&json).unwrap_or_default(), has_differences: false, failure: None }
    }

    /// `fields` is a JSON object.
    pub(crate) fn about(table: &TableName, text: String, mut fields: Value) -> Self {
        fields["table"] = json!(table);
        Self::new(text, json!({ "tables": [fields] }))
    }

    pub(crate) fn with_differences(self, has_differences: bool) -> Self {
        Self { has_differences, ..self }
    }

    pub(crate) fn failing(self, failure: Option<ErrorKind>) -> Self {
        Self { failure, ..self }
    }

    /// For a command that has left something which no later run will take as it is.
    pub(crate) fn needing_a_person(self, needs_a_person: bool) -> Self {
        self.failing(needs_a_person.then_some(ErrorKind::Failed))
    }

    /// The weightiest kind among the failures that the command met and went on from.
    pub fn failure(&self) -> Option<ErrorKind> {
        self.failure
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

/// A line for each of the first items. JSON has all.
pub(crate) fn lines(label: &str, items: impl IntoIterator<Item: Display>) -> String {
    const SHOWN: usize = 100;
    let line = |item: String| format!("{label} {}\n", if item.is_empty() { "the table" } else { &item });
    let mut items = items.into_iter();
    let shown = String::from_iter(items.by_ref().take(SHOWN).map(|item| line(item.to_string())));
    match items.count() {
        0 => shown,
        more => shown + &line(format!("{more} more, which --json lists")),
    }
}

/// The name that a variant has in JSON, as words.
pub(crate) fn in_words(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().replace('_', " ")
}

/// `1 row`, `5,273 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
