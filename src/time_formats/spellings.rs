//! Finds the pattern of times that people have typed, where the texts themselves leave only one.

use std::collections::{BTreeMap, BTreeSet};

use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};

use super::reader::{OR, TimeReader};
use crate::model::Zone;

/// `%B` takes a month's name whole or short.
const DATES: [&str; 15] = [
    "%d.%m.%Y",
    "%m.%d.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %d %B %Y",
    "%A, %B %d, %Y",
    "%Y-%m-%d",
];
const JOINS: [&str; 5] = [" ", ", ", "T", ":", " at "];
const CLOCKS: [&str; 4] = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S%.f %p"];
const ZONES: [&str; 5] = ["", " %z", "Z", " UTC", " GMT"];
const MOST_KEPT: usize = 2000;
/// No date is written longer, and none in digits alone is longer than the second.
const LONGEST: usize = 64;
const DATE_LENGTH: usize = 10;

/// Texts of the time field that could not be read: one for each date and form of clock, and how many it stands for.
#[derive(Clone, Debug, Default)]
pub struct UnreadTimes(BTreeMap<String, (String, u64)>);

impl UnreadTimes {
    pub fn add(&mut self, text: &str) {
        let text = text.trim();
        let form = |(at, it): (usize, char)| if at >= DATE_LENGTH && it.is_ascii_digit() { '0' } else { it };
        if text.len() <= LONGEST {
            self.count(text.char_indices().map(form).collect(), text, 1);
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(form, (text, count))| self.count(form, &text, count));
    }

    fn count(&mut self, form: String, text: &str, count: u64) {
        if self.0.len() < MOST_KEPT || self.0.contains_key(&form) {
            self.0.entry(form).or_insert_with(|| (text.into(), 0)).1 += count;
        }
    }

    /// Each `--time-format` that reads all of the texts that are dates at all, provided that most of them are.
    pub fn formats(&self) -> Vec<String> {
        let read = DATES.map(|date| Vec::from_iter(self.0.values().map(|(text, _)| pattern_for(date, text))));
        let is_date = |at: &usize| read.iter().any(|patterns| patterns[*at].is_some());
        let dates = Vec::from_iter((0..self.0.len()).filter(is_date));
        let counts = Vec::from_iter(self.0.values().map(|(_, count)| *count));
        if dates.iter().map(|at| counts[*at]).sum::<u64>() * 2 <= counts.iter().sum() {
            return Vec::new();
        }
        let format = |patterns: &Vec<Option<String>>| {
            let needed: Option<BTreeSet<_>> = dates.iter().map(|at| patterns[*at].as_deref()).collect();
            Some(Vec::from_iter(needed?).join(OR))
        };
        read.iter().filter_map(format).collect()
    }
}

/// The whole pattern of `text`, if its date is written as `date`.
fn pattern_for(date: &str, text: &str) -> Option<String> {
    parse_and_remainder(&mut Parsed::new(), text, StrftimeItems::new(date)).ok()?;
    let clocks = JOINS.iter().flat_map(|join| CLOCKS.map(|clock| format!("{date}{join}{clock}")));
    let mut patterns = [date.to_owned()].into_iter().chain(clocks.flat_map(|it| ZONES.map(|zone| it.clone() + zone)));
    patterns.find(|pattern| TimeReader::new(Zone::UTC, Some(pattern)).is_ok_and(|it| it.by_pattern(text).is_some()))
}

/// Whether one of these formats has the day where the other has the month, so that a date could fit both.
pub fn swaps_day_and_month(one: &str, other: &str) -> bool {
    let date = |pattern: &str| pattern.get(..5).filter(|it| it.contains("%d") && it.contains("%m")).map(String::from);
    let swapped = |date: String| date.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m");
    one.split(OR).filter_map(date).map(swapped).any(|it| other.split(OR).any(|pattern| pattern.starts_with(&it)))
}

/// A format that tries `first`, and then `then`.
pub fn either_format(first: &str, then: &str) -> String {
    let mut seen = BTreeSet::new();
    Vec::from_iter(first.split(OR).chain(then.split(OR)).filter(|part| seen.insert(*part))).join(OR)
}
