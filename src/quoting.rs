//! Values as messages and reports quote them.

use crate::model::Millis;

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
