//! Matches the names in a record of any format with the columns of a row or the fields of a struct.

use std::collections::HashMap;

use super::context::Context;
use crate::decode::json_text::same_but_for_case;
use crate::model::{Column, valid_name};
use crate::quoting::excerpt;

/// Names that a record's own fields cannot fill.
pub type Reserved = HashMap<String, Owner>;

/// What has a reserved name. Paths are those in the row.
#[derive(Clone)]
pub enum Owner {
    /// The `field(PATH)` key in this place among such keys, with its path.
    Key(usize, String),
    /// A key that has the name of the time field at this path, whose column has the second name.
    Time(String, String),
    Other,
}

#[derive(Clone, Copy, Default)]
pub enum FieldUse {
    Field {
        index: u16,
        exact_case: bool,
    },
    Ignored {
        path: u32,
        lack: NoColumnReason,
    },
    /// The value reaches the table as that of the `field(PATH)` key in this place.
    InKey(u8),
    TimeInKey,
    /// By its index among the dropped columns.
    Renamed(u16),
    /// The value is not wanted.
    #[default]
    Unneeded,
}

/// Why a field fills no column.
#[derive(Clone, Copy, PartialEq)]
pub enum NoColumnReason {
    NoColumn,
    NameIsReserved,
    ColumnIsTaken,
}

pub struct Names {
    indexes: HashMap<String, u16>,
    /// The path of the struct with a dot after it, or nothing for the row.
    pub prefix: String,
    pub reserved: Reserved,
}

impl Names {
    pub fn new(columns: &[Column], prefix: String, reserved: Reserved) -> Self {
        Self { indexes: columns.iter().map(|column| column.name.clone()).zip(0..u16::MAX).collect(), prefix, reserved }
    }

    pub fn use_of(&self, key: &str, context: &mut Context) -> FieldUse {
        let name = valid_name(key);
        // Someone else's table may have names that we would not have made.
        let field = self.indexes.get_key_value(&key.to_lowercase()).or_else(|| self.indexes.get_key_value(&name));
        match (self.reserved.get(&name), field) {
            (Some(Owner::Key(place, path)), _) if same_but_for_case(path, key) => FieldUse::InKey(*place as u8),
            (Some(Owner::Time(path, column)), _) if same_but_for_case(path, key) => {
                let exact_case = path == key;
                self.indexes.get(column).map_or(FieldUse::TimeInKey, |&index| FieldUse::Field { index, exact_case })
            }
            (Some(_), _) => self.ignored(key, NoColumnReason::NameIsReserved, context),
            (None, Some((name, index))) => FieldUse::Field { index: *index, exact_case: name == key },
            (None, None) => {
                self.dropped(&name, context).unwrap_or_else(|| self.ignored(key, NoColumnReason::NoColumn, context))
            }
        }
    }

    fn dropped(&self, name: &str, context: &Context) -> Option<FieldUse> {
        let dropped = &context.guards.as_ref()?.dropped;
        let index = dropped.iter().position(|it| it.path.strip_prefix(&self.prefix) == Some(name))?;
        Some(if dropped[index].successor.is_some() { FieldUse::Renamed(index as u16) } else { FieldUse::Unneeded })
    }

    fn ignored(&self, key: &str, lack: NoColumnReason, context: &mut Context) -> FieldUse {
        FieldUse::Ignored { path: context.ignored.id(&format!("{}{}", self.prefix, excerpt(key))), lack }
    }

    /// For the fields that a schema or a header lists. One with no name was dropped on purpose.
    pub fn uses_of(&self, keys: &[&str], context: &mut Context) -> Result<Vec<FieldUse>, String> {
        let mut uses = Vec::from_iter(
            keys.iter().map(|key| if key.is_empty() { FieldUse::Unneeded } else { self.use_of(key, context) }),
        );
        let mut winners = HashMap::new();
        for (at, key) in keys.iter().enumerate() {
            let FieldUse::Field { index, exact_case } = uses[at] else { continue };
            let Some(rival) = winners.insert(index, at) else { continue };
            if !same_but_for_case(keys[rival], key) {
                return Err(describe_collision(&format!("{}{}", self.prefix, valid_name(key)), keys[rival], key));
            }
            let rival_wins = !exact_case && matches!(uses[rival], FieldUse::Field { exact_case: true, .. });
            let (winner, loser) = if rival_wins { (rival, at) } else { (at, rival) };
            winners.insert(index, winner);
            uses[loser] = self.ignored(keys[loser], NoColumnReason::ColumnIsTaken, context);
            context.losers.insert(format!("{}{}", self.prefix, keys[loser]));
        }
        Ok(uses)
    }
}

#[inline]
pub fn note_unused(purpose: FieldUse, context: &mut Context) {
    let leftovers = &mut context.leftovers;
    match purpose {
        FieldUse::Ignored { path, lack } => {
            context.ignored.note(path);
            context.has_new_field |= lack == NoColumnReason::NoColumn;
            *(if lack == NoColumnReason::ColumnIsTaken {
                &mut leftovers.is_displaced
            } else {
                &mut leftovers.is_unplaced
            }) = true;
        }
        FieldUse::InKey(place) => {
            let bit = 1 << (place % 8);
            leftovers.is_displaced |= leftovers.in_keys & bit != 0;
            leftovers.in_keys |= bit;
        }
        FieldUse::TimeInKey => leftovers.has_time_in_key = true,
        FieldUse::Renamed(index) => leftovers.renamed = Some(index),
        FieldUse::Field { .. } | FieldUse::Unneeded => {}
    }
}

/// What is left of each path below the field `name`, for each start of it that would go to that field.
pub fn paths_below<'a>(paths: &[&'a str], name: &str) -> Vec<&'a str> {
    let splits =
        |path: &'a str| path.match_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..])).chain([(path, "")]);
    let is_field = |start: &str| !start.is_empty() && (valid_name(start) == name || same_but_for_case(start, name));
    paths.iter().copied().flat_map(splits).filter(|(start, _)| is_field(start)).map(|(_, rest)| rest).collect()
}

pub fn describe_collision(column: &str, one: &str, other: &str) -> String {
    format!("column `{column}`: both \"{}\" and \"{}\" would go there", excerpt(one), excerpt(other))
}
