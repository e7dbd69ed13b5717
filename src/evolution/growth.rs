//! The changes of columns under which every file that is already written still reads as it did: new fields at the
//! end of a row or a struct, wider integers, double for float, and more digits before a decimal's point.

use std::collections::HashMap;

use crate::model::{Column, HiveType};

impl HiveType {
    /// Whether it is `narrow`, or has grown from that.
    pub fn covers(&self, narrow: &Self) -> bool {
        match (self, narrow) {
            (Self::Struct(fields), Self::Struct(fewer)) => has_grown_from(fields, fewer),
            (Self::Array(element), Self::Array(narrow)) => element.covers(narrow),
            (Self::Map(key, value), Self::Map(same, narrow)) => key == same && value.covers(narrow),
            (Self::Double, Self::Float) => true,
            (Self::Decimal { precision, scale }, Self::Decimal { precision: fewer, scale: same }) => {
                precision >= fewer && scale == same
            }
            _ => self.integer_bits().zip(narrow.integer_bits()).map_or(self == narrow, |(wide, narrow)| wide >= narrow),
        }
    }

    /// Grows as far towards `seen` as it safely can.
    fn grow(&mut self, seen: &Self) {
        match (self, seen) {
            (Self::Struct(fields), Self::Struct(seen)) => grow(fields, seen),
            (Self::Array(item), Self::Array(seen)) | (Self::Map(_, item), Self::Map(_, seen)) => item.grow(seen),
            (Self::Decimal { precision, scale }, Self::Decimal { precision: digits, scale: fraction })
                if fraction <= scale =>
            {
                *precision = (digits - fraction + *scale).clamp(*precision, 38);
            }
            (narrow, wide) if wide.covers(narrow) => *narrow = wide.clone(),
            _ => {}
        }
    }
}

pub fn has_grown_from(columns: &[Column], earlier: &[Column]) -> bool {
    let is_kept =
        |(now, before): (&Column, &Column)| now.name == before.name && now.hive_type.covers(&before.hive_type);
    columns.len() >= earlier.len() && columns.iter().zip(earlier).all(is_kept)
}

/// Appends those of `seen` that `columns` lack, and grows the others. A type that cannot grow stays as it is.
pub fn grow(columns: &mut Vec<Column>, seen: &[Column]) {
    let mut places: HashMap<_, _> = columns.iter().enumerate().map(|(at, column)| (column.name.clone(), at)).collect();
    for column in seen {
        let at = *places.entry(column.name.clone()).or_insert_with(|| {
            columns.push(column.clone());
            columns.len() - 1
        });
        columns[at].hive_type.grow(&column.hive_type);
    }
}

/// What some columns have beyond earlier ones, as dotted paths.
#[derive(Debug, Default, PartialEq)]
pub struct Growth {
    pub added: Vec<String>,
    pub widened: Vec<String>,
}

impl Growth {
    pub fn between(earlier: &[Column], columns: &[Column]) -> Self {
        let mut growth = Self::default();
        growth.of_fields("", earlier, columns);
        growth
    }

    fn of_fields(&mut self, prefix: &str, earlier: &[Column], fields: &[Column]) {
        for (before, now) in earlier.iter().zip(fields).filter(|(before, now)| before != now) {
            self.of_type(format!("{prefix}{}", now.name), &before.hive_type, &now.hive_type);
        }
        self.added.extend(fields.iter().skip(earlier.len()).map(|field| format!("{prefix}{}", field.name)));
    }

    fn of_type(&mut self, path: String, before: &HiveType, now: &HiveType) {
        match (before, now) {
            (HiveType::Struct(before), HiveType::Struct(now)) => self.of_fields(&(path + "."), before, now),
            (HiveType::Array(before), HiveType::Array(now)) | (HiveType::Map(_, before), HiveType::Map(_, now)) => {
                self.of_type(path + "[]", before, now);
            }
            _ => self.widened.push(path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grown(columns: &str, seen: &str) -> (Vec<Column>, Growth) {
        let before = Column::parse_list(columns).unwrap();
        let mut after = before.clone();
        grow(&mut after, &Column::parse_list(seen).unwrap());
        assert!(has_grown_from(&after, &before));
        (after.clone(), Growth::between(&before, &after))
    }

    #[test]
    fn fields_are_appended_and_types_widened_at_any_depth() {
        let (columns, growth) = grown(
            "a int, s array<struct<x:float>>, d decimal(5,2)",
            "b string, s array<struct<y:date,x:double>>, a bigint, d decimal(9,1)",
        );
        let wanted = "a bigint, s array<struct<x:double,y:date>>, d decimal(10,2), b string";
        assert_eq!(columns, Column::parse_list(wanted).unwrap());
        assert_eq!((growth.added.join(" "), growth.widened.join(" ")), ("s[].y b".into(), "a s[].x d".into()));
    }

    #[test]
    fn no_other_change_is_made() {
        let columns = "a bigint, b int, c decimal(5,2), d varchar(3), e struct<x:int>, f map<int,int>, g double";
        let seen = "a double, b tinyint, c decimal(9,4), d string, e array<int>, f map<bigint,int>, g float";
        assert_eq!(grown(columns, seen).1, Growth::default());
    }
}
