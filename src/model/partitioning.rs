//! How a table is cut into Hive partitions.

use std::str::FromStr;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::{Column, HiveType, Millis, valid_name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Partitioning {
    /// Empty for a table without partitions.
    pub keys: Vec<PartitionKey>,
    /// A dotted path in the record as sent, or [`Self::KAFKA_TIMESTAMP`].
    pub time_field: String,
    /// The names of epochs or strftime patterns, with `||` between them; otherwise ISO 8601, or an epoch told by its size.
    pub time_format: Option<String>,
    pub zone: Zone,
}

impl Partitioning {
    pub const KAFKA_TIMESTAMP: &str = "kafka:timestamp";

    /// For a table whose files were all placed by others: it has the keys' names and types, and no time field.
    pub fn unknown(keys: &[Column]) -> Self {
        let key = |Column { name, hive_type }| PartitionKey {
            expression: KeyExpression::Field(String::clone(&name)),
            name,
            hive_type,
        };
        Self { keys: keys.iter().cloned().map(key).collect(), ..Self::default() }
    }

    pub fn is_known(&self) -> bool {
        !self.time_field.is_empty()
    }

    pub fn key_columns(&self) -> Vec<Column> {
        self.keys.iter().map(|key| Column::new(&key.name, key.hive_type.clone())).collect()
    }

    /// The column for a time field that has the name of a key, which may hold only a part of it.
    pub fn time_column_beside_key(&self) -> Option<Column> {
        let name = valid_name(&self.time_field);
        let hides = |key: &PartitionKey| {
            key.name == name && !matches!(&key.expression, KeyExpression::Field(path) if valid_name(path) == name)
        };
        (self.uses_time() && self.keys.iter().any(hides)).then(|| Column::new(name + "_value", HiveType::Timestamp))
    }

    pub fn uses_program(&self) -> bool {
        self.keys.iter().any(|key| key.expression == KeyExpression::Program)
    }

    /// Whether records need an event time at all.
    pub fn uses_time(&self) -> bool {
        self.keys.iter().any(|key| key.time_pattern().is_some())
    }
}

#[derive(Clone, Debug, Display, PartialEq, Serialize, Deserialize)]
#[display("{name}={expression}")]
pub struct PartitionKey {
    pub name: String,
    #[serde(rename = "type")]
    pub hive_type: HiveType,
    pub expression: KeyExpression,
}

#[derive(Clone, Debug, Display, PartialEq, Eq, Serialize, Deserialize)]
#[display(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum KeyExpression {
    Date,
    Hour,
    /// A strftime pattern.
    #[display("time({_0})")]
    Time(String),
    /// A dotted path in the record as sent.
    #[display("field({_0})")]
    Field(String),
    /// What a program's partitioner says.
    Program,
}

impl PartitionKey {
    /// The strftime pattern of a key that comes from the time.
    pub fn time_pattern(&self) -> Option<&str> {
        match &self.expression {
            KeyExpression::Date => Some("%Y-%m-%d"),
            KeyExpression::Hour => Some("%H"),
            KeyExpression::Time(pattern) => Some(pattern),
            KeyExpression::Field(_) | KeyExpression::Program => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq)]
pub enum Zone {
    Named(chrono_tz::Tz),
    /// The date and hour that the text begins with. Times with no offset, and epochs, are in UTC.
    #[display("as-written")]
    AsWritten,
}

super::stored_as_text!(Zone);

impl Zone {
    pub const UTC: Self = Self::Named(chrono_tz::UTC);
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("as-written") {
            return Ok(Self::AsWritten);
        }
        let zone = chrono_tz::TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(text));
        zone.map(Self::Named)
            .ok_or_else(|| format!("`{text}` is not a zone such as UTC or America/Sao_Paulo, nor `as-written`"))
    }
}

/// Where a record goes when it has no readable time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnMissingTime {
    /// To the partition of 1970-01-01 00:00, whatever the zone.
    #[default]
    Epoch,
    Kafka,
    Now,
    Reject,
}

/// The event times `[start, end)` that a Hive partition holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub start: Millis,
    pub end: Millis,
}

impl Period {
    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}
