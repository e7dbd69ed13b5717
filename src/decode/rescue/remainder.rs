//! What is left of a record once its columns are filled, as a JSON object of the record's own shape.

use std::collections::{BTreeMap, HashMap};

use crate::decode::json::{Candidate, Fields, Node, Packer};
use crate::decode::json_text::{RawString, compact, is_json, items, members, nested_json, scalar_text};
use crate::decode::row::{Context, FieldUse, NoColumnReason, pack_scalar};
use crate::model::{HiveType, MAX_TYPE_DEPTH, valid_name};

/// What one record's remainder is to have.
pub struct Wanted<'a> {
    /// Whether fields with no column count, beside the values that lost theirs.
    pub unplaced: bool,
    /// The value of each partition key, by its name.
    pub keys: &'a [(&'a str, String)],
}

/// What the valid JSON object `json` has that the columns, or the fields of a struct, do not hold.
pub fn remainder(columns: &mut Fields, json: &str, wanted: &Wanted, context: &mut Context) -> Option<String> {
    let (names, mut winners, mut left) = (&columns.names, BTreeMap::<u16, Candidate>::new(), Vec::new());
    for (key, written, value) in members(json) {
        let text = key.text();
        let mut new = Candidate { key, exact_case: false, written, value };
        let is = |held: &str| !held.is_empty() && scalar_text(written, &mut String::new()) == Some(held);
        let is_in_partition = || wanted.keys.iter().any(|(name, held)| *name == valid_name(&text) && is(held));
        let is_left = match names.use_of(&text, context) {
            FieldUse::Field { .. } if context.losers.contains(&format!("{}{text}", names.prefix)) => true,
            FieldUse::Field { index, exact_case } => {
                new.exact_case = exact_case;
                let old = winners.entry(index).or_insert(new);
                if new.beats(old) == Some(true) {
                    std::mem::swap(old, &mut new);
                }
                new.is_lost_to(old)
            }
            FieldUse::Ignored { lack: NoColumnReason::NameIsReserved, .. } => wanted.unplaced && !is_in_partition(),
            FieldUse::Ignored { .. } => wanted.unplaced,
            FieldUse::InKey(_) if written == "\"\"" => wanted.unplaced,
            FieldUse::InKey(place) => !context.placing.key_values.get(usize::from(place)).is_some_and(|held| is(held)),
            FieldUse::TimeInKey | FieldUse::Renamed(_) | FieldUse::Unneeded => false,
        };
        left.extend((is_left && new.written != "null").then(|| whole(new)));
    }
    for (index, winner) in winners {
        left.extend(in_value(columns.node(index), winner.written, wanted, context).map(|json| part(winner, json)));
    }
    object(left)
}

fn in_value(node: &mut Node, value: &str, wanted: &Wanted, context: &mut Context) -> Option<String> {
    match (&mut node.packer, value.as_bytes()[0]) {
        (_, b'n') => None,
        (Packer::EventTime, _) => context.event_time(value).is_none().then(|| compacted(value)),
        (Packer::Struct(fields), b'{') => remainder(fields, value, wanted, context),
        (Packer::Map(key_type, item), b'{') => in_map(key_type, item, value, wanted, context),
        (Packer::Array(element), b'[') => {
            // Items keep their places, so those with nothing left are null.
            let (mut out, mut end) = (String::from("["), None);
            for item in items(value) {
                let left = in_value(element, item, wanted, context);
                out.extend([left.as_deref().unwrap_or("null"), ","]);
                end = left.map(|_| out.len() - 1).or(end);
            }
            end.map(|end| out[..end].to_owned() + "]")
        }
        // A cell of CSV fills a nested column with JSON.
        (Packer::Struct(_) | Packer::Map(..) | Packer::Array(_), _) => {
            in_value(node, &nested_json(value).filter(|json| is_json(json, MAX_TYPE_DEPTH))?, wanted, context)
        }
        _ => {
            let is_left = context.overflows(&node.path) && node.pack_json(value, context, &mut Vec::new()) != Ok(true);
            is_left.then(|| compacted(value))
        }
    }
}

fn in_map(key_type: &HiveType, item: &mut Node, map: &str, wanted: &Wanted, context: &mut Context) -> Option<String> {
    let (mut last, mut left) = (HashMap::new(), Vec::new());
    for (key, written, value) in members(map) {
        let mut packed = Vec::new();
        pack_scalar(key_type, &key.text(), &context.times, &mut packed);
        let new = Candidate { key, exact_case: true, written, value };
        left.extend(last.insert(packed, new).filter(|old| old.is_lost_to(&new)).map(whole));
    }
    left.extend(last.into_values().filter_map(|it| Some(part(it, in_value(item, it.written, wanted, context)?))));
    object(left)
}

/// A key and what is left of its value, after its place in the record.
type Entry<'a> = (usize, RawString<'a>, String);

fn whole(entry: Candidate) -> Entry {
    part(entry, compacted(entry.written))
}

fn part(entry: Candidate, json: String) -> Entry {
    (entry.value.at, entry.key, json)
}

fn compacted(json: &str) -> String {
    let mut out = String::new();
    compact(json, &mut out);
    out
}

fn object(mut entries: Vec<Entry>) -> Option<String> {
    entries.sort_unstable_by_key(|(at, ..)| *at);
    let members = Vec::from_iter(entries.iter().map(|(_, key, json)| format!("\"{}\":{json}", key.raw)));
    (!members.is_empty()).then(|| format!("{{{}}}", members.join(",")))
}
