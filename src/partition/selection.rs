//! Picks partitions by their values.

use std::cmp::Ordering;

use super::keys::{spelled, unescaped};
use crate::model::{Column, PartitionName};

/// All of its conditions must hold.
#[derive(Debug, Default)]
pub struct Selection {
    keys: Vec<Column>,
    conditions: Vec<Condition>,
}

/// Values, each with the index of its key.
type Point = Vec<(usize, String)>;

#[derive(Debug)]
enum Condition {
    Equal(usize, String),
    /// Both ends are included, and an empty one is open.
    Between(Point, Point),
}

impl Selection {
    /// Reads `all`; or conditions between slashes, as in `dt=2014-01-01..2014-01-31/site=a`, in which keys may be left
    /// out; or a range over several keys, as in `y=2014/m=11..y=2015/m=2`.
    pub fn parse(text: &str, keys: &[Column]) -> Result<Self, String> {
        let spans_keys = |(_, high): &(&str, &str)| high.split('/').next().is_some_and(|first| first.contains('='));
        let conditions = match text.split_once("..").filter(spans_keys) {
            _ if text.eq_ignore_ascii_case("all") => Vec::new(),
            Some((low, high)) => vec![Condition::Between(point(low, keys)?, point(high, keys)?)],
            None => parts(text, keys)?
                .into_iter()
                .map(|(key, text)| condition(key, text, keys))
                .collect::<Result<_, _>>()?,
        };
        Ok(Self { keys: keys.to_vec(), conditions })
    }

    pub fn is_all(&self) -> bool {
        self.conditions.is_empty()
    }

    /// Whether it gives every key one value.
    pub fn names_one(&self) -> bool {
        (0..self.keys.len())
            .all(|index| self.conditions.iter().any(|it| matches!(it, Condition::Equal(key, _) if *key == index)))
    }

    pub fn has(&self, name: &PartitionName) -> bool {
        self.is_all() || self.may_have(&name.values())
    }

    /// Whether a range may pick `name` by a slip: it has no end, its ends have different keys, or one is not written
    /// like the value, as `2014-1-31` is not like `2014-09-30`.
    pub fn is_in_doubt(&self, name: &PartitionName) -> bool {
        let (values, shape) = (name.values(), |text: &str| text.replace(|it: char| it.is_ascii_digit(), "9"));
        let is_unlike = |(key, bound): &(usize, String)| {
            let Some(value) = values.get(*key).filter(|value| shape(value).starts_with('9')) else { return false };
            shape(value) != shape(bound) && [value, bound].iter().any(|it| it.parse::<i128>().is_err())
        };
        let keys = |point: &Point| Vec::from_iter(point.iter().map(|(key, _)| *key));
        self.conditions.iter().any(|condition| {
            let Condition::Between(low, high) = condition else { return false };
            let is_lopsided = if low.is_empty() || high.is_empty() { low == high } else { keys(low) != keys(high) };
            is_lopsided || low.iter().chain(high).any(is_unlike)
        })
    }

    /// Whether it may have a partition whose first keys have these values.
    pub fn may_have(&self, values: &[String]) -> bool {
        let is_beyond = |bound: &Point, side| {
            let known = bound.iter().map_while(|(key, bound)| Some((values.get(*key)?, bound)));
            let order = |(value, bound): (&String, &String)| match value.as_str() {
                PartitionName::DEFAULT_VALUE => side,
                _ => compare(value, bound),
            };
            known.map(order).find(|order| order.is_ne()) == Some(side)
        };
        self.conditions.iter().all(|condition| match condition {
            Condition::Equal(key, wanted) => {
                values.get(*key).is_none_or(|value| spelled(&self.keys[*key], value).as_ref() == Some(wanted))
            }
            Condition::Between(low, high) => !is_beyond(low, Ordering::Less) && !is_beyond(high, Ordering::Greater),
        })
    }
}

/// Numbers go by size even in a string key, where months are often `9` and `10`.
fn compare(value: &str, bound: &str) -> Ordering {
    match (value.parse::<i128>(), bound.parse()) {
        (Ok(value), Ok(bound)) => value.cmp(&bound),
        _ => value.cmp(bound),
    }
}

fn parts<'a>(text: &'a str, keys: &[Column]) -> Result<Vec<(usize, &'a str)>, String> {
    let part = |(position, part): (usize, &'a str)| {
        let (index, value) = match part.split_once('=') {
            Some((name, value)) => (keys.iter().position(|key| key.name.eq_ignore_ascii_case(name.trim())), value),
            None => (Some(position).filter(|_| position < keys.len()), part),
        };
        match (index, Vec::from_iter(keys.iter().map(|key| key.name.as_str())).join(", ")) {
            (Some(_), _) if value.is_empty() => Err(format!("`{part}` has no value")),
            (Some(index), _) => Ok((index, value)),
            (None, names) if names.is_empty() => Err("the table has no partitions, so only `all` picks it".into()),
            (None, names) => Err(format!("`{part}` is for none of the table's keys, which are {names}")),
        }
    };
    text.split_terminator('/').enumerate().map(part).collect()
}

fn point(text: &str, keys: &[Column]) -> Result<Point, String> {
    parts(text, keys)?.into_iter().map(|(key, text)| Ok((key, value(text, &keys[key])?))).collect()
}

fn condition(key: usize, text: &str, keys: &[Column]) -> Result<Condition, String> {
    let end = |text: &str| {
        (!text.is_empty()).then(|| Ok((key, value(text, &keys[key])?))).into_iter().collect::<Result<Point, String>>()
    };
    match text.split_once("..") {
        Some((low, high)) if !low.is_empty() && !high.is_empty() && compare(low, high).is_gt() => {
            Err(format!("`{text}` ends before it begins"))
        }
        Some((low, high)) => Ok(Condition::Between(end(low)?, end(high)?)),
        None => Ok(Condition::Equal(key, value(text, &keys[key])?)),
    }
}

fn value(text: &str, key: &Column) -> Result<String, String> {
    spelled(key, &unescaped(text)).ok_or_else(|| format!("`{text}` is not {}, as `{}` is", key.hive_type, key.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 5] =
        ["y=2014/m=9", "y=2014/m=12", "y=2015/m=02", "y=2015/m=a%2Fb", "y=__HIVE_DEFAULT_PARTITION__/m=9"];

    fn picked(text: &str) -> Result<Vec<usize>, String> {
        let selection = Selection::parse(text, &Column::parse_list("y int, m string").unwrap())?;
        Ok((0..NAMES.len()).filter(|&index| selection.has(&PartitionName::from_escaped(NAMES[index]))).collect())
    }

    #[test]
    fn picks_by_values_and_ranges() {
        let cases: [(&str, &[usize]); 9] = [
            ("ALL", &[0, 1, 2, 3, 4]),
            ("02014", &[0, 1]),
            ("M=9", &[0, 4]),
            ("y=2015/m=a%2Fb/", &[3]),
            ("m=2", &[]),
            ("2015..", &[2, 3]),
            ("y=..2014", &[0, 1]),
            ("y=2014..2015/m=1..9", &[0, 2]),
            ("y=2014/m=10..y=2015/m=2", &[1, 2]),
        ];
        cases.into_iter().for_each(|(text, expected)| assert_eq!(picked(text).unwrap(), expected, "{text}"));
        for (text, problem) in
            [("d=1", "are y, m"), ("1/2/3", "`3`"), ("y=x", "not int"), ("y=", "no value"), ("9..2", "ends")]
        {
            assert!(picked(text).unwrap_err().contains(problem), "{text}");
        }
    }

    #[test]
    fn a_range_that_is_not_written_like_the_values_is_in_doubt() {
        let keys = Column::parse_list("dt string, n string").unwrap();
        let name = PartitionName::from_escaped("dt=2014-09-30/n=9");
        let is_in_doubt = |text: &&str| Selection::parse(text, &keys).unwrap().is_in_doubt(&name);
        let sound = ["all", "dt=..2014-10-01", "dt=2014-01-01../n=..10", "dt=2014-01-01/n=1..dt=2014-12-31/n=2"];
        assert_eq!(sound.into_iter().find(is_in_doubt), None);
        let slips = ["dt=..", "..20140131", "..2014-1-31", "..90d", "n=..x", "dt=2014-01-01..dt=2014-12-31/n=2"];
        assert_eq!(slips.into_iter().find(|text| !is_in_doubt(text)), None);
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_name_picks_itself_and_no_other(value in "[./=%a1]{1,6}", other in "[./=%a1]{1,6}") {
            let name = |value| PartitionName::new([("k", value)]);
            let selection = Selection::parse(&name(&*value).as_selection(), &Column::parse_list("k string").unwrap()).unwrap();
            assert_eq!((selection.has(&name(&value)), selection.has(&name(&other))), (true, value == other));
        }
    }
}
