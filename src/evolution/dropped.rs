//! The columns that a person has taken out of a table, which records must not bring back.

use super::retyping::type_at;
use crate::model::{Column, Dropped, HiveType};

/// `earlier` and what `now` has lost since `before`, without those that are back.
pub fn dropped_since(earlier: &[Dropped], before: &[Column], now: &[Column]) -> Vec<Dropped> {
    let (mut dropped, mut present) = (earlier.to_vec(), now.to_vec());
    dropped.retain(|it| type_at(&mut present, &it.path).is_none());
    in_fields("", before, now, &mut dropped);
    dropped
}

fn in_fields(prefix: &str, before: &[Column], now: &[Column], dropped: &mut Vec<Dropped>) {
    if now.starts_with(before) {
        return;
    }
    let is_new = |column: &&Column| before.iter().all(|old| old.name != column.name);
    // `CHANGE ... AFTER` moves a column as it renames it.
    let is_moved = |new: &&Column| now.len() == before.len() && is_new(new);
    for (index, old) in before.iter().enumerate() {
        let path = format!("{prefix}{}", old.name);
        match now.iter().find(|column| column.name == old.name) {
            Some(kept) => in_type(path, &old.hive_type, &kept.hive_type, dropped),
            None => {
                let successor = now.get(index).filter(is_new).or_else(|| now.iter().find(is_moved));
                dropped.push(Dropped { path, successor: successor.map(|it| it.name.clone()) });
            }
        }
    }
}

fn in_type(path: String, before: &HiveType, now: &HiveType, dropped: &mut Vec<Dropped>) {
    match (before, now) {
        (HiveType::Struct(before), HiveType::Struct(now)) => in_fields(&(path + "."), before, now, dropped),
        (HiveType::Array(before), HiveType::Array(now)) | (HiveType::Map(_, before), HiveType::Map(_, now)) => {
            in_type(path + "[]", before, now, dropped);
        }
        _ => {}
    }
}

/// Takes the dropped columns and fields out of `columns`.
pub fn remove_dropped(columns: &mut Vec<Column>, dropped: &[Dropped]) {
    for Dropped { path, .. } in dropped {
        match path.rsplit_once('.') {
            None => columns.retain(|column| column.name != *path),
            Some((parent, name)) => {
                if let Some(HiveType::Struct(fields)) = type_at(columns, parent) {
                    fields.retain(|field| field.name != name);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_and_renames_are_told_apart_at_any_depth_and_a_column_that_is_back_is_forgotten() {
        let columns = |list| Column::parse_list(list).unwrap();
        let before = columns("a int, email string, s array<struct<x:int,y:int>>");
        let now = columns("b int, s array<struct<x:int>>");
        let dropped = dropped_since(&[], &before, &now);
        let shown = Vec::from_iter(dropped.iter().map(|it| (it.path.as_str(), it.successor.as_deref())));
        assert_eq!(shown, [("a", Some("b")), ("email", None), ("s[].y", None)]);

        let mut seen = before.clone();
        remove_dropped(&mut seen, &dropped);
        assert_eq!(seen, now[1..]);
        let back = columns("b int, s array<struct<x:int,y:int>>, email string");
        assert_eq!(dropped_since(&dropped, &now, &back), dropped[..1]);
    }
}
