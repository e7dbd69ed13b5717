//! Values that a record has and its schema lacks. They have no column, and are kept beside the row.

use std::fmt::{self, Display};

use serde_json::Value;

/// The members of a JSON object, each after a comma.
#[derive(Default)]
pub struct UnknownFields(String);

impl UnknownFields {
    pub fn keep(&mut self, path: &Path, json: &str) {
        self.0.extend([",", &Value::from(path.to_string()).to_string(), ":", json]);
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// All of them, as one member of a row's rescued values.
    pub fn as_member(&self) -> Option<String> {
        self.0.strip_prefix(',').map(|members| format!(r#""not_in_schema":{{{members}}}"#))
    }
}

/// Where a value is in its record. It is spelled out only for a field that the schema lacks.
pub enum Path<'a> {
    Root,
    Field(&'a Self, &'a str),
    Item(&'a Self, Key<'a>),
}

/// The place of an item in an array, or its key in a map.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Number(i128),
    Text(&'a [u8]),
}

impl Display for Path<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => out.write_str("$"),
            Self::Field(outer, name) => write!(out, "{outer}.{name}"),
            Self::Item(outer, Key::Number(number)) => write!(out, "{outer}[{number}]"),
            Self::Item(outer, Key::Text(text)) => write!(out, "{outer}[{}]", String::from_utf8_lossy(text)),
        }
    }
}
