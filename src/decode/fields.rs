//! Matches the keys of an object with the columns of a row or the fields of a struct, and packs their values.

use std::collections::{BTreeMap, HashMap};

use super::keys::{KeyCache, START};
use super::pack::{Context, Fault, Node};
use super::paths::{Step, follow, same_but_for_case, step};
use super::scanner::Scanner;
use super::strings::RawString;
use crate::model::{Column, excerpt, valid_name};

/// Names that a record's own fields cannot fill, each with the paths of those that are not lost by it.
pub type Reserved = HashMap<String, Vec<String>>;

#[derive(Clone, Copy, Default)]
pub enum Use {
    Field {
        index: u16,
        exact_case: bool,
    },
    Ignored {
        path: u32,
        could_be_column: bool,
    },
    /// The value reaches the table as a partition's, or is not wanted.
    #[default]
    Partition,
}

#[derive(Default)]
struct Meaning {
    target: Use,
    /// Each of the context's wanted paths that the key leads along: its index, how many bytes of it are left below
    /// the key, and whether the case is exact.
    leads: Vec<(usize, Option<usize>, bool)>,
}

impl Meaning {
    #[inline(always)]
    fn follow_leads(&self, value: &str, start: usize, context: &mut Context) {
        for &(wanted, left, exact_case) in &self.leads {
            let path = &context.wanted[wanted];
            let rest = left.map(|left| &path[path.len() - left..]);
            follow(Step { rest, exact_case }, value, start, &mut context.found[wanted]);
        }
    }
}

pub struct Names {
    indexes: HashMap<String, u16>,
    /// The path of the struct with a dot after it, or nothing for the row.
    pub prefix: String,
    reserved: Reserved,
}

impl Names {
    pub fn new(columns: &[Column], prefix: String, reserved: Reserved) -> Self {
        Self { indexes: columns.iter().map(|column| column.name.clone()).zip(0..u16::MAX).collect(), prefix, reserved }
    }

    fn use_of(&self, key: &str, context: &mut Context) -> Use {
        let name = valid_name(key);
        let reserved = self.reserved.get(&name);
        // Someone else's table may have names that we would not have made.
        let field = self.indexes.get_key_value(&key.to_lowercase()).or_else(|| self.indexes.get_key_value(&name));
        match (reserved, field) {
            (Some(kept), _) if kept.iter().any(|path| same_but_for_case(path, key)) => Use::Partition,
            (None, Some((name, index))) => Use::Field { index: *index, exact_case: name == key },
            _ => self.ignored(key, reserved.is_none(), context),
        }
    }

    fn ignored(&self, key: &str, could_be_column: bool, context: &mut Context) -> Use {
        Use::Ignored { path: context.ignored.id(&format!("{}{}", self.prefix, excerpt(key))), could_be_column }
    }

    /// For the fields that a schema or a header lists. One with no name was dropped on purpose.
    pub fn uses_of(&self, keys: &[&str], context: &mut Context) -> Result<Vec<Use>, String> {
        let mut uses = Vec::from_iter(
            keys.iter().map(|key| if key.is_empty() { Use::Partition } else { self.use_of(key, context) }),
        );
        let mut winners = HashMap::new();
        for (at, key) in keys.iter().enumerate() {
            let Use::Field { index, exact_case } = uses[at] else { continue };
            let Some(rival) = winners.insert(index, at) else { continue };
            if !same_but_for_case(keys[rival], key) {
                return Err(describe_collision(&format!("{}{}", self.prefix, valid_name(key)), keys[rival], key));
            }
            let rival_wins = !exact_case && matches!(uses[rival], Use::Field { exact_case: true, .. });
            let (winner, loser) = if rival_wins { (rival, at) } else { (at, rival) };
            winners.insert(index, winner);
            uses[loser] = self.ignored(keys[loser], false, context);
        }
        Ok(uses)
    }

    #[cold]
    fn explain(&self, key: &str, context: &mut Context) -> Meaning {
        let (is_row, target) = (self.prefix.is_empty(), self.use_of(key, context));
        let wanted = context.wanted.iter().enumerate().filter(|_| is_row);
        let leads = wanted.filter_map(|(index, path)| {
            step(path, key).map(|taken| (index, taken.rest.map(str::len), taken.exact_case))
        });
        Meaning { target, leads: leads.collect() }
    }
}

struct Field {
    node: Node,
    /// The number of the last object that had this field.
    seen_in: u64,
}

pub struct Fields {
    fields: Vec<Field>,
    names: Names,
    keys: KeyCache<Meaning>,
    objects: u64,
}

/// A key that matches a field, and its value.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    key: RawString<'a>,
    exact_case: bool,
    is_null: bool,
    value: Scanner<'a>,
}

impl Fields {
    pub fn new(columns: &[Column], prefix: String, time_paths: &[&str]) -> Self {
        let fields = columns.iter().map(|column| {
            let below: Vec<_> = time_paths.iter().flat_map(|path| paths_below(path, &column.name)).collect();
            Field { node: Node::new(&column.hive_type, format!("{prefix}{}", column.name), &below), seen_in: 0 }
        });
        let fields = fields.collect();

        let unknown_keys = if prefix.is_empty() { 4096 } else { 256 };
        let keys = KeyCache::new(columns.len() * 4 + unknown_keys);
        Self { fields, names: Names::new(columns, prefix, Reserved::new()), keys, objects: 0 }
    }

    pub fn reserving(mut self, reserved: Reserved) -> Self {
        self.names.reserved = reserved;
        self
    }

    /// Packs the object before which the scanner stands, leaving the end mark to the caller.
    pub fn pack(&mut self, scanner: &mut Scanner, context: &mut Context, out: &mut Vec<u8>) -> Result<(), Fault> {
        if context.careful {
            return self.pack_carefully(scanner, context, out);
        }
        self.objects += 1;
        let mut key = START;
        let mut more = scanner.open(b'}')?;
        while more {
            key = self.keys.read(scanner, key, |text| self.names.explain(text, context))?;
            let meaning = self.keys.meaning(key);
            scanner.peek();
            let start = scanner.at;
            if let Use::Field { index, .. } = meaning.target {
                let field = &mut self.fields[usize::from(index)];
                if std::mem::replace(&mut field.seen_in, self.objects) == self.objects {
                    return Err(Fault::Unsure);
                }
                field.pack(index, scanner, context, out)?;
            } else if scanner.skip()? != "null" {
                note_unused(meaning.target, context);
            }
            if !meaning.leads.is_empty() {
                meaning.follow_leads(scanner.since(start), start, context);
            }
            more = scanner.more(b'}')?;
        }
        Ok(())
    }

    #[cold]
    fn pack_carefully(&mut self, scanner: &mut Scanner, context: &mut Context, out: &mut Vec<u8>) -> Result<(), Fault> {
        let mut chosen = BTreeMap::<u16, Candidate>::new();
        let mut collision = None;
        scanner.entries(|key, written, value| {
            let entry = self.keys.find(key, |text| self.names.explain(text, context));
            let meaning = self.keys.meaning(entry);
            meaning.follow_leads(written, value.at, context);
            let is_null = written == "null";
            let Use::Field { index, exact_case } = meaning.target else {
                return if !is_null {
                    note_unused(meaning.target, context)
                };
            };
            let new = Candidate { key, exact_case, is_null, value };
            let old = chosen.entry(index).or_insert(new);
            if old.key.raw == key.raw || same_but_for_case(&old.key.text(), &key.text()) {
                if exact_case || !old.exact_case {
                    *old = new;
                }
            } else if old.is_null {
                *old = new;
            } else if !is_null {
                collision.get_or_insert((old.key, key));
            }
        })?;
        if let Some((one, other)) = collision {
            let column = format!("{}{}", self.names.prefix, valid_name(&one.text()));
            return Err(Fault::Reject(describe_collision(&column, one.raw, other.raw).into()));
        }
        for (index, mut candidate) in chosen {
            self.fields[usize::from(index)].pack(index, &mut candidate.value, context, out)?;
        }
        Ok(())
    }
}

impl Field {
    #[inline(always)]
    fn pack(&mut self, index: u16, value: &mut Scanner, context: &mut Context, out: &mut Vec<u8>) -> Result<(), Fault> {
        if !value.take_null() {
            out.extend_from_slice(&index.to_le_bytes());
            if !self.node.pack(value, context, out)? {
                out.truncate(out.len() - size_of_val(&index));
            }
        }
        Ok(())
    }
}

#[inline]
pub fn note_unused(target: Use, context: &mut Context) {
    if let Use::Ignored { path, could_be_column } = target {
        context.ignored.note(path);
        context.has_new_field |= could_be_column;
    }
}

/// What is left of `path` below the field `name`, for each start of it that would go to that field.
pub fn paths_below<'a>(path: &'a str, name: &str) -> impl Iterator<Item = &'a str> {
    let splits = path.match_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..])).chain([(path, "")]);
    splits
        .filter(move |(start, _)| !start.is_empty() && (valid_name(start) == name || same_but_for_case(start, name)))
        .map(|(_, rest)| rest)
}

pub fn describe_collision(column: &str, one: &str, other: &str) -> String {
    format!("column `{column}`: both \"{}\" and \"{}\" would go there", excerpt(one), excerpt(other))
}
