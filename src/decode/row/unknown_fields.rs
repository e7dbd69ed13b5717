//! Values that a record has and its schema lacks. They have no column, and are kept beside the row.

use derive_more::Display;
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
#[derive(Display)]
pub enum Path<'a> {
    #[display("$")]
    Root,
    #[display("{_0}.{_1}")]
    Field(&'a Self, &'a str),
    #[display("{_0}[{_1}]")]
    Item(&'a Self, Key<'a>),
}

/// The place of an item in an array, or its key in a map.
#[derive(Clone, Copy, Display, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Number(i128),
    #[display("{}", String::from_utf8_lossy(_0))]
    Text(&'a [u8]),
}
