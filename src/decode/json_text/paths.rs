//! Finds values by dotted path in a record as it was sent.

use super::scanner::{Scanner, time_text};

pub fn same_but_for_case(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

/// How a key leads along a path.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// What is left of the path below the key.
    pub rest: Option<&'a str>,
    pub exact_case: bool,
}

/// Matches a key, which may itself have dots, with the start of a path.
#[inline]
pub fn step<'a>(path: &'a str, key: &str) -> Option<Step<'a>> {
    // Only outside ASCII can the cases of a letter differ in length.
    let length = match path.is_ascii() {
        true => key.len(),
        false => path.match_indices('.').nth(key.matches('.').count()).map_or(path.len(), |(at, _)| at),
    };
    let (start, rest) = path.split_at_checked(length)?;
    let rest = if rest.is_empty() { None } else { Some(rest.strip_prefix('.')?) };
    let exact_case = start == key;
    (exact_case || same_but_for_case(start, key)).then_some(Step { rest, exact_case })
}

/// Where in a record the value at a path is written.
#[derive(Clone, Copy)]
pub struct Found {
    pub start: usize,
    pub end: usize,
    exact_case: bool,
    /// How much of the path lies below the key that led here. It tells `"a.b"` from `"a"`.
    below_key: Option<usize>,
}

/// Follows a step into the valid JSON `value`, which starts at `start`, and updates the `best` of its object: exact
/// case wins, then the last.
#[inline]
pub fn follow(taken: Step, value: &str, start: usize, best: &mut Option<Found>) {
    let below_key = taken.rest.map(str::len);
    // A key that comes again replaces its whole value, even with one that lacks the rest of the path.
    best.take_if(|best| taken.exact_case && best.below_key == below_key);
    let found = match taken.rest {
        Some(rest) => search(rest, value, start),
        None => Some(Found { start, end: start + value.len(), exact_case: true, below_key }),
    };
    let Some(found) = found else { return };
    let exact_case = found.exact_case && taken.exact_case;
    if exact_case || !best.is_some_and(|best| best.exact_case) {
        *best = Some(Found { exact_case, below_key, ..found });
    }
}

pub fn search(path: &str, object: &str, start: usize) -> Option<Found> {
    let mut best = None;
    if object.starts_with('{') {
        let _already_checked = Scanner::new(object, usize::MAX).entries(|key, value, before| {
            if let Some(taken) = step(path, &key.text()) {
                follow(taken, value, start + before.at, &mut best);
            }
        });
    }
    best
}

/// The value at `path` of the valid JSON `object`, as it is written.
pub fn value_at<'a>(object: &'a str, path: &str) -> Option<&'a str> {
    search(path, object, 0).map(|found| &object[found.start..found.end])
}

/// The string or number at `path` of a JSON record.
pub fn text_at(record: &str, path: &str) -> Option<String> {
    time_text(value_at(record.trim_start(), path)?, &mut String::new()).map(String::from)
}
