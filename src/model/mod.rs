//! The values that stages hand to each other. Those that derive `Serialize` are stored in the log, so their
//! serialized form must stay readable.

mod batch;
mod buckets;
mod column_statistics;
pub mod csv;
mod decoding;
mod definition;
mod dropped;
mod encoding;
mod file_task;
mod files;
mod growth;
mod intervals;
mod limits;
mod location;
mod names;
mod number;
mod partition_name;
mod partitioning;
mod position;
pub mod program;
mod provenance;
mod reject;
mod retyping;
pub mod row;
mod schema;
mod sketch;
pub mod spelling;
mod summaries;
mod summary;
mod task;
mod time;
mod type_parser;
mod types;

pub use batch::*;
pub use buckets::*;
pub use column_statistics::*;
pub use decoding::*;
pub use definition::*;
pub use dropped::*;
pub use encoding::*;
pub use file_task::*;
pub use files::*;
pub use growth::*;
pub use intervals::*;
pub use limits::*;
pub use location::*;
pub use names::*;
pub use number::*;
pub use partition_name::*;
pub use partitioning::*;
pub use position::*;
pub use provenance::*;
pub use reject::*;
pub use retyping::*;
pub use schema::*;
pub use sketch::*;
pub use summaries::*;
pub use summary::*;
pub use task::*;
pub use time::*;
pub use types::*;

/// Milliseconds since 1970-01-01 UTC.
pub type Millis = i64;

/// Stores a type as the text of its `Display` and `FromStr`.
macro_rules! stored_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
use stored_as_text;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A time as people read it in messages and reports: `2014-01-10T23:06:22Z`.
pub fn format_time(time: Millis) -> String {
    chrono::DateTime::from_timestamp_millis(time)
        .map_or_else(|| time.to_string(), |time| time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true))
}

/// Text from a record as a message quotes it: short, and on one line.
pub fn excerpt(text: &str) -> String {
    let mut characters = text.chars();
    let mut short = String::new();
    for character in characters.by_ref().take(80) {
        if character.is_control() { short.extend(character.escape_default()) } else { short.push(character) }
    }
    if characters.next().is_some() { short + "..." } else { short }
}

/// Text as one word of a command line that a message names.
pub fn shell_word(text: &str) -> std::borrow::Cow<'_, str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_./:,=%+@".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''")).into()
    }
}
