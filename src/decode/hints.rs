//! Suggests flags from what records look like, where those flags would load them.

use super::connect;
use super::envelope::{message_indexes, with_id};
use super::json_text::{Scanner, as_strict, time_text, value_at};
use super::route::{Mode, Router};
use super::row::Context;
use crate::model::Zone;
use crate::quoting::excerpt;
use crate::time_formats::parse_time;

/// Where Debezium has the time of each change, also of one that has no row.
const CHANGE_TIME: &str = "source.ts_ms";
const MAX_SUGGESTIONS: usize = 10;
const MAX_SUGGESTION_DEPTH: usize = 8;

/// The first few paths at which these records have something that reads as a time, the likeliest first.
pub fn time_like_paths<'a>(records: impl Iterator<Item = &'a [u8]>, depth: usize) -> Vec<String> {
    let mut records = records.peekable();
    let first = records.peek().and_then(|first| as_strict(first, depth));
    let change = first.and_then(|first| ["", "payload."].into_iter().find(|prefix| is_change(&first, prefix)));
    let mut paths = Vec::from_iter(change.map(|prefix| format!("{prefix}{CHANGE_TIME}")));
    for scanner in records.filter_map(|record| Scanner::for_record(record, depth).ok()) {
        suggest(scanner, "", MAX_SUGGESTION_DEPTH, &mut paths);
    }
    // No insert has these.
    paths.retain(|path| change.is_none_or(|prefix| !path.starts_with(&format!("{prefix}before."))));
    paths
}

fn suggest(mut object: Scanner, prefix: &str, depth_left: usize, paths: &mut Vec<String>) {
    let _broken_records_count_up_to_the_fault = object.entries(|key, value, before| {
        let path = || format!("{prefix}{}", excerpt(&key.text()));
        if value.starts_with('{') && depth_left > 0 {
            suggest(before, &(path() + "."), depth_left - 1, paths);
        } else if paths.len() < MAX_SUGGESTIONS
            && time_text(value, &mut String::new()).is_some_and(|text| parse_time(text, Zone::UTC).is_some())
            && !paths.contains(&path())
        {
            paths.push(path());
        }
    });
}

/// Whether the valid JSON `record` has one of Debezium's changes at `prefix`.
fn is_change(record: &str, prefix: &str) -> bool {
    let has = |path| value_at(record, &format!("{prefix}{path}")).is_some();
    has("op") && has(CHANGE_TIME) && (has("after") || has("before"))
}

/// How to load the rows inside records like this one, which is JSON, if the settings take its envelope for the row.
pub fn envelope_hint(router: &Router, record: &[u8]) -> Option<&'static str> {
    let text = as_strict(record, usize::MAX).filter(|_| router.decoding.record_path.is_none())?;
    // Connect's envelope is opened only where the whole message is JSON.
    let parts = connect::parts(record, usize::MAX).filter(|_| matches!(router.mode, Mode::Json));
    let has_schema = parts.is_some_and(|(schema, _)| connect::reader(schema).is_ok());
    Some(match (is_change(parts.map_or(&text, |(_, payload)| payload), ""), has_schema) {
        (true, true) => {
            "the records look like Debezium's changes in Kafka Connect's envelopes; --record-path after loads their \
             rows, and --framing connect the whole changes"
        }
        (true, false) => "the records look like Debezium's changes; --record-path after loads their rows",
        (false, true) => "the records look like Kafka Connect's envelopes; --framing connect loads their payloads",
        (false, false) => return None,
    })
}

/// How to load a message that begins with a schema's id, if the settings cannot parse it. It quotes no value.
pub fn framing_hint(router: &mut Router, message: &[u8], context: &mut Context) -> Option<String> {
    const FRAMING: &str = "--framing confluent";
    const SCHEMA: &str = "--schema-registry URL or --schema FILE";
    let (key, payload) = with_id(message).ok()?;
    let step = match &mut router.mode {
        Mode::Json | Mode::Enveloped if payload.starts_with(b"{") && as_strict(payload, usize::MAX).is_some() => {
            FRAMING.into()
        }
        Mode::Json | Mode::Enveloped => format!("{FRAMING} with {SCHEMA}"),
        Mode::FramedJson if !payload.starts_with(b"{") => SCHEMA.into(),
        Mode::ByFingerprint(None) => FRAMING.into(),
        Mode::ById if router.decoding.schema.is_some() && matches!(router.texts.get(&key), Some(None)) => {
            "--schema a directory that has that schema as ID.avsc or ID.proto".into()
        }
        // A plain record may begin with a zero byte too.
        Mode::Single(typed) | Mode::ByFingerprint(Some(typed)) => {
            let mut rest = payload;
            let in_protobuf = message_indexes(&mut rest).ok().map(|_| rest);
            let mut can_read = |bytes| typed.can_read(bytes, context);
            (!can_read(message) && (can_read(payload) || in_protobuf.is_some_and(can_read))).then(|| FRAMING.into())?
        }
        _ => return None,
    };
    Some(format!("it begins with a zero byte and a schema's id, so give {step}"))
}
