//! What is left of a record once its columns are filled, as a JSON object of the record's own shape.

use std::collections::{BTreeMap, HashMap};

use super::context::Context;
use super::fields::Candidate;
use super::names::{Lack, Names, Reserved, Use, paths_below};
use super::pack::Node;
use super::scalar::pack_scalar;
use super::scanner::{Scanner, compact, is_json, nested_json, scalar_text, time_text};
use super::strings::RawString;
use super::target::Target;
use crate::model::{Column, HiveType, MAX_TYPE_DEPTH, valid_name};

/// Where in a table's type a value can be left over.
pub enum Room {
    /// With its path.
    Primitive(HiveType, String),
    EventTime,
    Items(Option<HiveType>, Box<Room>),
    Fields(Names, Vec<Room>),
}

/// What one record's remainder is to have.
pub struct Wanted<'a> {
    /// Whether fields with no column count, beside the values that lost theirs.
    pub unplaced: bool,
    /// The value of each partition key, by its name.
    pub keys: &'a [(&'a str, String)],
    /// The text of each `field(PATH)` key.
    pub key_fields: &'a [String],
}

impl Room {
    pub fn of_row(target: &Target) -> Self {
        Self::of_fields(&target.columns, String::new(), target.reserved(), &target.time_column())
    }

    fn of_fields(columns: &[Column], prefix: String, reserved: Reserved, time_paths: &[&str]) -> Self {
        let room = |Column { name, hive_type }: &Column| {
            let below = Vec::from_iter(time_paths.iter().flat_map(|path| paths_below(path, name)));
            Self::new(hive_type, format!("{prefix}{name}"), &below)
        };
        let rooms = columns.iter().map(room).collect();
        Self::Fields(Names::new(columns, prefix, reserved), rooms)
    }

    fn new(hive_type: &HiveType, path: String, time_paths: &[&str]) -> Self {
        match hive_type {
            HiveType::Timestamp if time_paths.contains(&"") => Self::EventTime,
            HiveType::Array(item) => Self::Items(None, Self::new(item, path + "[]", &[]).into()),
            HiveType::Map(key, item) => Self::Items(Some((**key).clone()), Self::new(item, path + "[]", &[]).into()),
            HiveType::Struct(fields) => Self::of_fields(fields, path + ".", Reserved::new(), time_paths),
            primitive => Self::Primitive(primitive.clone(), path),
        }
    }

    /// What the valid JSON `value` has that its column does not hold.
    pub fn remainder(&self, value: &str, wanted: &Wanted, context: &mut Context) -> Option<String> {
        let mut scanner = Scanner::new(value, usize::MAX);
        match (self, scanner.peek()) {
            (_, b'n') => None,
            (Self::Primitive(hive_type, path), _) => {
                let mut node = context.overflows(path).then(|| Node::new(hive_type, path.clone(), &[]))?;
                (node.pack_json(value, context, &mut Vec::new()) != Ok(true)).then(|| compacted(value))
            }
            (Self::EventTime, _) => {
                let time = time_text(value, &mut context.text).and_then(|text| context.times.event_time(text));
                time.is_none().then(|| compacted(value))
            }
            (Self::Fields(names, rooms), b'{') => in_fields(names, rooms, scanner, wanted, context),
            (Self::Items(Some(key_type), room), b'{') => room.in_map(key_type, scanner, wanted, context),
            (Self::Items(None, room), b'[') => {
                // Items keep their places, so those with nothing left are null.
                let (mut out, mut end) = (String::from("["), None);
                let _already_checked = scanner.items(|item, _| {
                    let left = room.remainder(item, wanted, context);
                    out.extend([left.as_deref().unwrap_or("null"), ","]);
                    end = left.map(|_| out.len() - 1).or(end);
                });
                end.map(|end| out[..end].to_owned() + "]")
            }
            // A cell of CSV fills a nested column with JSON.
            _ => self.remainder(&nested_json(value).filter(|json| is_json(json, MAX_TYPE_DEPTH))?, wanted, context),
        }
    }

    fn in_map(&self, key_type: &HiveType, mut map: Scanner, wanted: &Wanted, context: &mut Context) -> Option<String> {
        let (mut last, mut left) = (HashMap::new(), Vec::new());
        let _already_checked = map.entries(|key, written, value| {
            let mut packed = Vec::new();
            pack_scalar(key_type, &key.text(), &context.times, &mut packed);
            let new = Candidate { key, exact_case: true, written, value };
            left.extend(last.insert(packed, new).filter(|old| old.is_lost_to(&new)).map(whole));
        });
        left.extend(last.into_values().filter_map(|it| Some(part(it, self.remainder(it.written, wanted, context)?))));
        object(left)
    }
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

fn in_fields(
    names: &Names,
    rooms: &[Room],
    mut fields: Scanner,
    wanted: &Wanted,
    context: &mut Context,
) -> Option<String> {
    let (mut winners, mut left) = (BTreeMap::<u16, Candidate>::new(), Vec::new());
    let _already_checked = fields.entries(|key, written, value| {
        let text = key.text();
        let mut new = Candidate { key, exact_case: false, written, value };
        let is = |held: &str| !held.is_empty() && scalar_text(written, &mut String::new()) == Some(held);
        let is_in_partition = || wanted.keys.iter().any(|(name, held)| *name == valid_name(&text) && is(held));
        let is_left = match names.use_of(&text, context) {
            Use::Field { .. } if context.losers.contains(&format!("{}{text}", names.prefix)) => true,
            Use::Field { index, exact_case } => {
                new.exact_case = exact_case;
                let old = winners.entry(index).or_insert(new);
                if new.beats(old) == Some(true) {
                    std::mem::swap(old, &mut new);
                }
                new.is_lost_to(old)
            }
            Use::Ignored { lack: Lack::NameIsReserved, .. } => wanted.unplaced && !is_in_partition(),
            Use::Ignored { .. } => wanted.unplaced,
            Use::InKey(_) if written == "\"\"" => wanted.unplaced,
            Use::InKey(place) => !wanted.key_fields.get(usize::from(place)).is_some_and(|held| is(held)),
            Use::TimeInKey | Use::Renamed(_) | Use::Unneeded => false,
        };
        left.extend((is_left && new.written != "null").then(|| whole(new)));
    });
    for (index, winner) in winners {
        left.extend(
            rooms[usize::from(index)].remainder(winner.written, wanted, context).map(|json| part(winner, json)),
        );
    }
    object(left)
}
