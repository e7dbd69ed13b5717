//! Each value of a record can be had back from the table.

use chrono::{DateTime, NaiveDateTime};
use serde_json::Value;

use super::{History, assert_holds, assert_needs, records};
use crate::model::{RESCUE_COLUMN, valid_name};
use crate::table::safeguards::Safeguard;

fn every_value_comes_back(seed: u64) -> Result<History, String> {
    let (mut history, mut sent) = (History::new(seed), Vec::new());
    history.unfold("", |random, step| {
        let batch = Vec::from_iter(records::batch(random, step).into_iter().map(Value::from));
        sent.extend(batch.iter().cloned());
        batch.iter().map(Value::to_string).collect()
    })?;
    let (rows, rejects) = (history.rows(), history.rejects());
    let rejected =
        Vec::from_iter(rejects.iter().map(|it| serde_json::from_str::<Value>(it["value"].as_str().unwrap()).unwrap()));
    for record in &sent {
        let own = Vec::from_iter(rows.iter().filter(|row| row["id"] == record["id"]));
        match (own.as_slice(), rejected.iter().filter(|it| *it == record).count()) {
            ([], 1) => {}
            ([row], 0) => {
                let rescued =
                    row[RESCUE_COLUMN].as_str().map_or(Value::Null, |json| serde_json::from_str(json).unwrap());
                if let Some(value) = lost(record, row, &rescued) {
                    return Err(format!("{value} of {record} is not in {row}"));
                }
            }
            (rows, rejects) => return Err(format!("{record} is in {} rows and {rejects} rejects", rows.len())),
        }
    }
    match rejects.len() * 2 < rows.len() {
        true => Ok(history),
        false => Err(format!("{} of {} records are rejects, such as {}", rejects.len(), sent.len(), rejects[0])),
    }
}

/// A value in `sent` that is neither in `stored` nor at the same place in `rescued`.
fn lost<'a>(sent: &'a Value, stored: &Value, rescued: &Value) -> Option<&'a Value> {
    if sent.is_null() || sent == rescued || is_same(sent, stored) {
        return None;
    }
    match sent {
        Value::Object(fields) => fields.iter().find_map(|(key, value)| {
            let in_map = lost(value, &stored[key], &rescued[key]);
            in_map.and_then(|_| lost(value, &stored[valid_name(key)], &rescued[key]))
        }),
        Value::Array(items) => items.iter().enumerate().find_map(|(at, item)| lost(item, &stored[at], &rescued[at])),
        _ => Some(sent),
    }
}

/// Text must have the same characters, and a number the same value, whatever the type of its column has become.
fn is_same(sent: &Value, stored: &Value) -> bool {
    let text =
        |value: &Value| value.as_str().map_or_else(|| value.to_string().trim_end_matches(".0").into(), String::from);
    let is_json_of_it = stored
        .as_str()
        .is_some_and(|json| !sent.is_string() && serde_json::from_str::<Value>(json).is_ok_and(|it| it == *sent));
    text(sent) == text(stored) || is_json_of_it || as_time(sent).is_some_and(|time| as_time(stored) == Some(time))
}

fn as_time(value: &Value) -> Option<NaiveDateTime> {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    let typed =
        || ["%d/%m/%Y_%H:%M", "[%Y,%m,%d,%H,%M]"].iter().find_map(|it| NaiveDateTime::parse_from_str(&text, it).ok());
    DateTime::parse_from_rfc3339(&text).ok().map(|time| time.naive_utc()).or_else(typed)
}

#[test]
#[ignore = "needs servers"]
fn every_value_comes_back_after_any_series_of_commands() {
    assert_holds(every_value_comes_back);
}

#[test]
#[ignore = "needs servers"]
fn without_the_rescue_column_a_value_is_lost() {
    assert_needs(Safeguard::Rescue, every_value_comes_back, " is not in ");
}

#[test]
#[ignore = "needs servers"]
fn without_the_check_of_exactness_a_value_is_changed() {
    assert_needs(Safeguard::Exactness, every_value_comes_back, " is not in ");
}
