//! Matches the names in a record of any format with the columns of a row or the fields of a struct.

use std::collections::HashMap;

use super::context::Context;
use super::paths::same_but_for_case;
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
    Unneeded,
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

    pub fn use_of(&self, key: &str, context: &mut Context) -> Use {
        let name = valid_name(key);
        let reserved = self.reserved.get(&name);
        // Someone else's table may have names that we would not have made.
        let field = self.indexes.get_key_value(&key.to_lowercase()).or_else(|| self.indexes.get_key_value(&name));
        match (reserved, field) {
            (Some(kept), _) if kept.iter().any(|path| same_but_for_case(path, key)) => Use::Unneeded,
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
            keys.iter().map(|key| if key.is_empty() { Use::Unneeded } else { self.use_of(key, context) }),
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
}

#[inline]
pub fn note_unused(purpose: Use, context: &mut Context) {
    if let Use::Ignored { path, could_be_column } = purpose {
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
