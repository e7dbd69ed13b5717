//! Gives a table's own row the event time that was rescued for it, once that can be read.

use crate::decode::envelope::{below, without_path};
use crate::decode::json_text::{is_json, members, nested_json, search, time_text};
use crate::model::RESCUE_COLUMN;
use crate::time_formats::TimeReader;

pub struct Refiling {
    /// The time field's path among the rescued values, as columns would name it.
    pub field: String,
    /// The path of its timestamp column.
    pub column: String,
    pub times: TimeReader,
}

impl Refiling {
    /// The row, which is JSON, with its time moved from the rescue column to its own. None if it stays as it is.
    pub fn apply(&self, row: &[u8]) -> Option<String> {
        memchr::memmem::find(row, RESCUE_COLUMN.as_bytes())?;
        let row = str::from_utf8(row).ok().filter(|row| search(&self.column, row, 0).is_none())?;
        let place = search(RESCUE_COLUMN, row, 0)?;
        let rescued = nested_json(&row[place.start..place.end]).filter(|json| is_json(json, usize::MAX))?;
        let time = self.times.event_time(time_text(only_value_at(&rescued, &self.field)?, &mut String::new())?)?;
        let time = chrono::DateTime::from_timestamp(time.seconds, time.nanos)?.to_rfc3339();

        let left = serde_json::Value::from(without_path(&rescued, &self.field));
        let mut row = format!("{}{left}{}", &row[..place.start], &row[place.end..]);
        let (parent, name) = self.column.rsplit_once('.').unwrap_or(("", &self.column));
        let inside = if parent.is_empty() { 1 } else { search(parent, &row, 0)?.start + 1 };
        let comma = if row[inside..].starts_with('}') { "" } else { "," };
        row.insert_str(inside, &format!("\"{name}\":\"{time}\"{comma}"));
        Some(row)
    }
}

/// None also if several keys lead there, since taking one value out would take the others too.
fn only_value_at<'a>(object: &'a str, path: &str) -> Option<&'a str> {
    let found = Vec::from_iter(members(object).filter_map(|(key, value, _)| Some((below(path, &key.text())?, value))));
    match found[..] {
        [("", value)] => Some(value),
        [(rest, value)] => only_value_at(value, rest),
        _ => None,
    }
}
