//! How a table is cut into Hive partitions.

use std::fmt::{self, Display};
use std::str::FromStr;

use chrono::format::Parsed;
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Weekday};
use serde::{Deserialize, Serialize};

use super::{Column, HiveType, Millis};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Partitioning {
    /// Empty for a table without partitions.
    pub keys: Vec<PartitionKey>,
    /// A dotted path in the record as sent, or [`Self::KAFKA_TIMESTAMP`].
    pub time_field: String,
    /// `seconds`, `millis`, `micros`, `nanos` or a strftime pattern; otherwise ISO 8601, or an epoch told by its size.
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
        Self {
            keys: keys.iter().cloned().map(key).collect(),
            time_field: String::new(),
            time_format: None,
            zone: Zone::UTC,
        }
    }

    pub fn is_known(&self) -> bool {
        !self.time_field.is_empty()
    }

    pub fn key_columns(&self) -> Vec<Column> {
        self.keys.iter().map(|key| Column::new(&key.name, key.hive_type.clone())).collect()
    }

    pub fn uses_program(&self) -> bool {
        self.keys.iter().any(|key| key.expression == KeyExpression::Program)
    }

    /// Whether records need an event time at all.
    pub fn uses_time(&self) -> bool {
        self.keys.iter().any(|key| key.time_pattern().is_some())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionKey {
    pub name: String,
    #[serde(rename = "type")]
    pub hive_type: HiveType,
    pub expression: KeyExpression,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyExpression {
    Date,
    Hour,
    /// A strftime pattern.
    Time(String),
    /// A dotted path in the record as sent.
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

impl Display for PartitionKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.expression {
            KeyExpression::Date => write!(out, "{}=date", self.name),
            KeyExpression::Hour => write!(out, "{}=hour", self.name),
            KeyExpression::Time(pattern) => write!(out, "{}=time({pattern})", self.name),
            KeyExpression::Field(path) => write!(out, "{}=field({path})", self.name),
            KeyExpression::Program => write!(out, "{}=program", self.name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    Named(chrono_tz::Tz),
    /// The date and hour that the text begins with. Times with no offset, and epochs, are in UTC.
    AsWritten,
}

super::stored_as_text!(Zone);

impl Zone {
    pub const UTC: Self = Self::Named(chrono_tz::UTC);
}

impl Display for Zone {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Named(zone) => zone.name(),
            Self::AsWritten => "as-written",
        })
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("as-written") {
            return Ok(Self::AsWritten);
        }
        chrono_tz::Tz::from_str_insensitive(text)
            .map(Self::Named)
            .map_err(|_| format!("`{text}` is not a zone such as UTC or America/Sao_Paulo, nor `as-written`"))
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

/// The name of a Hive partition, which is also its default folder: `dt=2014-01-10/site=a%2Fb`.
/// A table without partitions has one, whose name is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct HivePartitionName(String);

impl HivePartitionName {
    /// The value that stands for null and for the empty text.
    pub const DEFAULT_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

    pub fn new<'a>(keys_and_values: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut name = String::new();
        for (key, value) in keys_and_values {
            if !name.is_empty() {
                name.push('/');
            }
            escape(key, &mut name);
            name.push('=');
            escape(if value.is_empty() { Self::DEFAULT_VALUE } else { value }, &mut name);
        }
        Self(name)
    }

    /// Takes a name that is escaped already, such as the metastore lists.
    pub fn from_escaped(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The value of `--partition` that picks just this one.
    pub fn as_selection(&self) -> String {
        if self.0.is_empty() { "all".into() } else { self.0.replace("..", "%2E%2E") }
    }

    /// The raw values, as the metastore stores them.
    pub fn values(&self) -> Vec<String> {
        self.0.split('/').filter_map(|part| part.split_once('=')).map(|(_, value)| unescape(value)).collect()
    }
}

/// As Hive does. A key needs it too, since a metastore takes any text for a column's name.
fn escape(text: &str, name: &mut String) {
    for character in text.chars() {
        if character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character) {
            name.push_str(&format!("%{:02X}", u32::from(character)));
        } else {
            name.push(character);
        }
    }
}

fn unescape(value: &str) -> String {
    let mut pieces = value.split('%');
    let mut raw = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => raw.extend([char::from(byte)].into_iter().chain(rest.chars())),
            None => raw.extend(["%", piece]),
        }
    }
    raw
}

impl Display for HivePartitionName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0)
    }
}

/// Where the stretch of time begins that some parts of a date and time name.
pub fn first_moment(parsed: &Parsed) -> Option<NaiveDateTime> {
    let date = parsed.to_naive_date().ok().or_else(|| match parsed.isoyear().zip(parsed.isoweek()) {
        Some((year, week)) => NaiveDate::from_isoywd_opt(year, week, Weekday::Mon),
        None if parsed.day().is_some() || parsed.ordinal().is_some() => None,
        None => {
            let year = parsed.year().or(parsed.year_mod_100().map(|year| 2000 + year))?;
            let month = parsed.month().or(parsed.quarter().map(|quarter| quarter * 3 - 2));
            NaiveDate::from_ymd_opt(year, month.unwrap_or(1), 1)
        }
    })?;
    let hour = parsed.hour_div_12().unwrap_or(0) * 12 + parsed.hour_mod_12().unwrap_or(0);
    Some(date.and_time(NaiveTime::from_hms_opt(hour, parsed.minute().unwrap_or(0), parsed.second().unwrap_or(0))?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escapes_values_as_hive_does() {
        let names = ["a/b", "10:30", "50%", "k=v", "x y", ""].map(|value| HivePartitionName::new([("k", value)]).0);
        assert_eq!(names, ["k=a%2Fb", "k=10%3A30", "k=50%25", "k=k%3Dv", "k=x y", "k=__HIVE_DEFAULT_PARTITION__"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn values_come_back_from_a_name(first in ".{1,20}", second in "[%/=a-f0-9]{1,8}") {
            let name = HivePartitionName::new([("a", first.as_str()), ("b", second.as_str())]);
            prop_assert_eq!(name.as_str().matches('/').count(), 1);
            prop_assert_eq!(name.values(), [first, second]);
        }
    }
}
