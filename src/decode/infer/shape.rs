//! What has been seen at one place in sampled records, and the Hive type that holds it.

use foldhash::HashMap;
use strum::VariantArray;

use crate::decode::json_text::{Scanner, Syntax, same_but_for_case, step};
use crate::model::{Column, HiveType, valid_name};
use crate::number::{Number, is_not_finite};
use crate::time_formats::TimeReader;

/// What lies deeper is kept as JSON text: query engines have limits of their own on nested types.
pub const MAX_NESTING: usize = 20;
/// Older metastores cannot store a longer type.
pub const MAX_TYPE_LENGTH: usize = 4000;
/// An object with more distinct keys is a map.
pub const MAX_STRUCT_FIELDS: usize = 250;
/// So is one with more than this many, if they seldom come twice.
const MAX_SELDOM_FIELDS: usize = 50;
/// Among fewer records, no value is a stray.
const MIN_RECORDS_FOR_STRAYS: u64 = 20;

/// Counts records rather than values, since one stray element rejects its whole record.
#[derive(Clone, Copy, Default)]
struct Records {
    count: u64,
    last: u64,
}

#[derive(Clone, Copy, PartialEq, VariantArray)]
enum JsonType {
    Boolean,
    Number,
    Array,
    Object,
    Text,
}

/// Where in the sample a value is.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    /// The record's number, from 1.
    pub record: u64,
    pub nesting: usize,
    /// What is left of the time field's path; empty at the field itself.
    pub time_path: Option<&'a str>,
    pub times: &'a TimeReader,
}

impl Position<'_> {
    pub fn below(self, key: Option<&str>) -> Self {
        let taken = self.time_path.filter(|path| !path.is_empty()).zip(key).and_then(|(path, key)| step(path, key));
        Self { nesting: self.nesting + 1, time_path: taken.map(|taken| taken.rest.unwrap_or("")), ..self }
    }
}

/// What a cell of CSV looks like.
pub enum CellKind {
    Null,
    Boolean,
    Number(String),
    /// Digits that would change as a number.
    Code,
    /// A number, given the right decimal mark.
    Ambiguous(String),
    /// The text of the time field.
    Time(String),
    Text(String),
}

/// Why a column of CSV is a string although it looks like numbers.
pub enum AmbiguousNumbers {
    DecimalMark(String),
    Stray(String),
}

#[derive(Default)]
pub struct Shape {
    has_codes: bool,
    /// The first cell of each kind.
    ambiguous: Option<String>,
    text: Option<String>,
    /// Cells that are text, but begin or end like a number.
    numerals: u64,
    kinds: [Records; JsonType::VARIANTS.len()],
    has_fractions: bool,
    /// `NaN` and the infinities are floats among numbers, and text anywhere else.
    has_non_finite: bool,
    beyond_bigint: bool,
    beyond_decimal: bool,
    beyond_double: bool,
    /// How many texts at the time field were readable, and how many not.
    readable_times: u64,
    unreadable_times: u64,
    element: Option<Box<Shape>>,
    members: Members,
    /// Once keys look like data, all their values; `members` then stays empty.
    map_value: Option<Box<Shape>>,
}

pub struct Member {
    pub name: String,
    pub shape: Shape,
    last_key: String,
    /// The number of the last object that had it.
    seen_in: u64,
}

/// The fields of an object in first-seen order.
#[derive(Default)]
pub struct Members {
    pub list: Vec<Member>,
    by_name: HashMap<String, usize>,
    objects: u64,
    values: u64,
}

impl Members {
    pub fn entry(&mut self, name: String, key: &str) -> &mut Member {
        let index = *self.by_name.entry(name).or_insert_with_key(|name| {
            self.list.push(Member { name: name.clone(), shape: Shape::default(), last_key: key.into(), seen_in: 0 });
            self.list.len() - 1
        });
        &mut self.list[index]
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn into_columns(self, records: u64, time_may_default: bool) -> impl Iterator<Item = Column> {
        self.list
            .into_iter()
            .map(move |member| Column::new(member.name, member.shape.into_type(records, time_may_default)))
    }

    /// The shape for a key of the current object, unless a struct would lose the key's difference from another.
    fn distinct(&mut self, key: &str) -> Option<&mut Shape> {
        self.values += 1;
        let (object, name) = (self.objects, valid_name(key));
        if self.list.len() >= MAX_STRUCT_FIELDS && !self.by_name.contains_key(&name) {
            return None;
        }
        let member = self.entry(name, key);
        if member.last_key != key {
            if member.seen_in == object || !same_but_for_case(&member.last_key, key) {
                return None;
            }
            member.last_key = key.into();
        }
        member.seen_in = object;
        Some(&mut member.shape)
    }

    fn look_like_data(&self) -> bool {
        self.list.iter().all(|member| member.last_key.bytes().all(|byte| byte.is_ascii_digit()))
            || (self.list.len() > MAX_SELDOM_FIELDS
                && self.objects >= MIN_RECORDS_FOR_STRAYS
                && self.values < 2 * self.list.len() as u64)
    }
}

impl Shape {
    fn count(&mut self, kind: JsonType, record: u64) {
        let records = &mut self.kinds[kind as usize];
        *records = Records { count: records.count + u64::from(records.last != record), last: record };
    }

    pub fn observe(&mut self, scanner: &mut Scanner, position: Position) -> Result<(), Syntax> {
        let kind = match scanner.peek() {
            b'"' => {
                let text = scanner.string()?;
                if position.time_path == Some("") {
                    self.observe_time(&text.text(), position.times);
                } else if is_not_finite(text.raw) {
                    self.has_non_finite = true;
                    return Ok(());
                }
                JsonType::Text
            }
            b'[' if position.time_path == Some("") && position.times.event_time({ *scanner }.skip()?).is_some() => {
                self.readable_times += 1;
                scanner.skip().map(|_| JsonType::Text)?
            }
            b'[' | b'{' if position.nesting > MAX_NESTING => scanner.skip().map(|_| JsonType::Text)?,
            b'[' => {
                let mut more = scanner.open(b']')?;
                while more {
                    self.element.get_or_insert_default().observe(scanner, position.below(None))?;
                    more = scanner.more(b']')?;
                }
                JsonType::Array
            }
            b'{' => self.observe_object(scanner, position).map(|()| JsonType::Object)?,
            _ => match scanner.bare_value()? {
                "null" => return Ok(()),
                "true" | "false" => JsonType::Boolean,
                number => self.observe_number(number).map(|()| JsonType::Number).ok_or(Syntax::Number)?,
            },
        };
        self.count(kind, position.record);
        Ok(())
    }

    pub fn observe_cell(&mut self, seen: CellKind, record: u64, times: &TimeReader) {
        let kind = match seen {
            CellKind::Null => return,
            CellKind::Boolean => JsonType::Boolean,
            CellKind::Number(text) => self.observe_number(&text).map_or(JsonType::Text, |()| JsonType::Number),
            CellKind::Code => {
                self.has_codes = true;
                JsonType::Text
            }
            CellKind::Ambiguous(text) => {
                self.ambiguous.get_or_insert(text);
                JsonType::Text
            }
            CellKind::Time(text) => {
                self.observe_time(&text, times);
                JsonType::Text
            }
            CellKind::Text(text) => {
                let bare = text.trim_matches(|it: char| !it.is_ascii_digit());
                self.numerals += u64::from(
                    Number::parse(bare).is_some()
                        && text.len() <= bare.len() + 4
                        && !text.starts_with(char::is_alphabetic),
                );
                self.text.get_or_insert(text);
                JsonType::Text
            }
        };
        self.count(kind, record);
    }

    pub fn doubt(&self, records: u64) -> Option<AmbiguousNumbers> {
        let (numbers, texts) = (self.kinds[JsonType::Number as usize].count, self.kinds[JsonType::Text as usize].count);
        match (&self.ambiguous, &self.text) {
            _ if self.has_codes => None,
            (Some(number), None) => Some(AmbiguousNumbers::DecimalMark(number.clone())),
            _ if self.usual_kind(records).0 != JsonType::Text => None,
            (_, text) => {
                text.clone().filter(|_| numbers >= texts || self.numerals == texts).map(AmbiguousNumbers::Stray)
            }
        }
    }

    fn observe_time(&mut self, text: &str, times: &TimeReader) {
        *(if times.event_time(text).is_some() { &mut self.readable_times } else { &mut self.unreadable_times }) += 1;
    }

    fn observe_number(&mut self, text: &str) -> Option<()> {
        let number = Number::parse(text)?;
        self.beyond_double |= !number.is_short() && !number.is_exact_as(text.parse().ok()?);
        if number.is_written_as_integer() {
            self.beyond_bigint |= text.parse::<i64>().is_err();
            self.beyond_decimal |= text.trim_start_matches('-').len() > 38;
        } else {
            self.has_fractions = true;
        }
        Some(())
    }

    fn observe_object(&mut self, scanner: &mut Scanner, position: Position) -> Result<(), Syntax> {
        self.members.objects += 1;
        let mut more = scanner.open(b'}')?;
        while more {
            let key = scanner.key()?.text();
            match self.map_value.is_none().then(|| self.members.distinct(&key)).flatten() {
                Some(member) => member.observe(scanner, position.below(Some(&key)))?,
                None => self.become_map().observe(scanner, position.below(None))?,
            }
            more = scanner.more(b'}')?;
        }
        Ok(())
    }

    fn become_map(&mut self) -> &mut Shape {
        let value = self.map_value.get_or_insert_default();
        for member in std::mem::take(&mut self.members).list {
            value.absorb(member.shape);
        }
        value
    }

    fn absorb(&mut self, other: Shape) {
        for (ours, theirs) in self.kinds.iter_mut().zip(other.kinds) {
            ours.count += theirs.count;
        }
        self.has_fractions |= other.has_fractions;
        self.has_non_finite |= other.has_non_finite;
        self.beyond_bigint |= other.beyond_bigint;
        self.beyond_decimal |= other.beyond_decimal;
        self.beyond_double |= other.beyond_double;
        if let Some(element) = other.element {
            self.element.get_or_insert_default().absorb(*element);
        }
        if let Some(value) = other.map_value {
            self.become_map().absorb(*value);
        }
        self.members.values += other.members.values;
        for member in other.members.list {
            // As if all were in one object: keys that differ in any way make a map.
            match self.map_value.is_none().then(|| self.members.distinct(&member.last_key)).flatten() {
                Some(ours) => ours.absorb(member.shape),
                None => self.become_map().absorb(member.shape),
            }
        }
    }

    /// The one kind that all values but a few strays have, and in how many records, of at most `records`.
    fn usual_kind(&self, records: u64) -> (JsonType, u64) {
        let count = |kind: &JsonType| self.kinds[*kind as usize].count;
        let usual = JsonType::VARIANTS.iter().copied().max_by_key(count).unwrap_or(JsonType::Text);
        let all: u64 = JsonType::VARIANTS.iter().map(count).sum();
        let (strays, records) = (all - count(&usual), all.min(records));
        // Strays become rejects, and a load stops once over 1% of its records are.
        let few_strays = strays == 0 || (records >= MIN_RECORDS_FOR_STRAYS && strays <= (records / 100).max(1));
        (if few_strays && !self.has_codes { usual } else { JsonType::Text }, records)
    }

    /// `time_may_default` says whether a row can load although its time field is unreadable.
    pub fn into_type(mut self, records: u64, time_may_default: bool) -> HiveType {
        let (kind, records) = self.usual_kind(records);
        self.has_fractions |= self.has_non_finite;
        let only_text =
            JsonType::VARIANTS.iter().all(|kind| *kind == JsonType::Text || self.kinds[*kind as usize].count == 0);
        let is_time = match time_may_default {
            true => self.readable_times > 0 || (only_text && self.unreadable_times > 0),
            false => self.readable_times > 0 && only_text && self.unreadable_times == 0,
        };
        let inner = |shape: Shape| shape.into_type(records, time_may_default);
        let map_to = |value| HiveType::Map(Box::new(HiveType::String), Box::new(value));
        let hive_type = match kind {
            _ if is_time => HiveType::Timestamp,
            JsonType::Boolean => HiveType::Boolean,
            JsonType::Number if self.has_fractions && !self.beyond_double => HiveType::Double,
            JsonType::Number if self.has_fractions || self.beyond_decimal => HiveType::String,
            JsonType::Number if self.beyond_bigint => HiveType::Decimal { precision: 38, scale: 0 },
            JsonType::Number => HiveType::BigInt,
            JsonType::Text => HiveType::String,
            JsonType::Array => HiveType::Array(Box::new(inner(*self.element.unwrap_or_default()))),
            JsonType::Object if self.members.look_like_data() => map_to(inner(std::mem::take(self.become_map()))),
            JsonType::Object => HiveType::Struct(self.members.into_columns(records, time_may_default).collect()),
        };
        match hive_type {
            _ if hive_type.to_string().len() <= MAX_TYPE_LENGTH => hive_type,
            HiveType::Array(_) => HiveType::Array(Box::new(HiveType::String)),
            _ => map_to(HiveType::String),
        }
    }
}
