//! What `--record-path`, `--rename`, `--include` and `--exclude` do to the fields of a record.

use serde_json::Value;

use crate::decode::json_text::{same_but_for_case, step};
use crate::decode::row::describe_collision;
use crate::model::{Decoding, valid_name};

/// The column for the operation of a change that Debezium has captured.
pub const OPERATION: &str = "debezium_op";

#[derive(Default)]
pub struct Mapping {
    pub record_path: String,
    /// Values that become top-level columns from deeper down, or from the envelope.
    pub lifts: Vec<Lift>,
    rules: Vec<(String, Rule)>,
    has_includes: bool,
}

pub struct Lift {
    pub path: String,
    pub is_in_envelope: bool,
    pub name: String,
}

#[derive(PartialEq)]
enum Rule {
    Include,
    Exclude,
    /// It leaves its place for a column of its own.
    Lift,
    Rename(String),
}

/// The rules that are left at some place in a row.
pub struct Filter<'a> {
    rules: Vec<(&'a str, &'a Rule)>,
    is_included: bool,
}

/// What is left of `path` below a field, which it may also name as the field's column does. Empty at the field.
pub fn below<'a>(path: &'a str, key: &str) -> Option<&'a str> {
    let by_column = || {
        let (first, rest) = path.split_once('.').unwrap_or((path, ""));
        (!key.bytes().all(|byte| byte.is_ascii_alphanumeric()) && valid_name(key).eq_ignore_ascii_case(first))
            .then_some(rest)
    };
    step(path, key).map(|taken| taken.rest.unwrap_or("")).or_else(by_column)
}

/// In Connect's envelope, paths may begin with `payload` or leave it out.
pub fn in_payload(path: &str) -> &str {
    below(path, "payload").unwrap_or(path)
}

impl Mapping {
    pub fn new(decoding: &Decoding) -> Self {
        let mut mapping = Self { record_path: decoding.record_path.clone().unwrap_or_default(), ..Self::default() };
        for (from, to) in decoding.rename.iter().flatten() {
            let (path, to) = (mapping.in_row(from).to_owned(), mapping.in_row(to));
            let ((parent, _), (new_parent, name)) = (split_last(&path), split_last(to));
            if let Some(path) = from.strip_prefix('/') {
                mapping.lifts.push(Lift { path: path.into(), is_in_envelope: true, name: to.into() });
            } else if parent.eq_ignore_ascii_case(new_parent) {
                mapping.rules.push((path, Rule::Rename(name.into())));
            } else {
                mapping.rules.push((path.clone(), Rule::Lift));
                mapping.lifts.push(Lift { path, is_in_envelope: false, name: to.into() });
            }
        }
        for path in decoding.include.iter().flatten() {
            mapping.rules.push((mapping.in_row(path).into(), Rule::Include));
            mapping.has_includes = true;
        }
        for path in decoding.exclude.iter().flatten() {
            mapping.rules.push((mapping.in_row(path).into(), Rule::Exclude));
        }
        mapping
    }

    #[inline]
    pub fn is_plain(&self) -> bool {
        self.record_path.is_empty() && self.rules.is_empty() && self.lifts.is_empty()
    }

    pub fn filter(&self) -> Filter<'_> {
        Filter {
            rules: self.rules.iter().map(|(path, rule)| (path.as_str(), rule)).collect(),
            is_included: !self.has_includes,
        }
    }

    /// Whether `--exclude` takes the value at `path` of the record as sent, or a part of it.
    pub fn excludes(&self, path: &str) -> bool {
        let meets = |rule: &str| {
            let step = |rest, key| if str::is_empty(rest) { Some(rest) } else { below(rest, key) };
            self.in_row(path).split('.').try_fold(rule, step).is_some()
        };
        self.rules.iter().any(|(rule, kind)| *kind == Rule::Exclude && meets(rule))
    }

    /// The rules for what is inside a lifted value.
    pub fn filter_in(&self, lift: &Lift) -> Filter<'_> {
        let rules = self.rules.iter().filter_map(|(path, rule)| Some((self.inside(lift, path)?, rule)));
        Filter { rules: rules.collect(), is_included: true }
    }

    /// What is left of a rule's path inside a lifted value.
    fn inside<'a>(&self, lift: &Lift, path: &'a str) -> Option<&'a str> {
        let (lifted, path) = match lift.is_in_envelope {
            true => (in_payload(self.in_row(&lift.path)), in_payload(path.trim_start_matches('/'))),
            false => (lift.path.as_str(), path),
        };
        lifted.split('.').try_fold(path, below).filter(|rest| !rest.is_empty())
    }

    /// Paths may begin with the record path or leave it out.
    pub fn in_row<'a>(&self, path: &'a str) -> &'a str {
        let mut prefixes =
            [&self.record_path, in_payload(&self.record_path)].into_iter().filter(|prefix| !prefix.is_empty());
        let stripped = |prefix| step(path, prefix).or_else(|| step(in_payload(path), prefix))?.rest;
        prefixes.find_map(stripped).unwrap_or(path)
    }

    /// The path of the field beside the row's, if the row's is named as in Debezium's envelope.
    pub fn beside_after(&self, name: &str) -> Option<String> {
        let (_, last) = split_last(&self.record_path);
        last.eq_ignore_ascii_case("after")
            .then(|| format!("{}{name}", &self.record_path[..self.record_path.len() - last.len()]))
    }

    /// Where the value at `path` of the record as sent is in the row.
    pub fn path_in_row(&self, path: &str) -> String {
        let inner = self.in_row(path);
        let is_outside = inner == path && !in_payload(&self.record_path).is_empty();
        let is_lifted = |lift: &&Lift| match lift.is_in_envelope {
            true => in_payload(&lift.path).eq_ignore_ascii_case(in_payload(path)),
            false => !is_outside && lift.path.eq_ignore_ascii_case(inner),
        };
        match self.lifts.iter().find(is_lifted) {
            Some(lift) => lift.name.clone(),
            // No field has this name.
            None if is_outside => "\0".into(),
            None => {
                let (mut filter, mut names) = (self.filter(), Vec::new());
                for key in inner.split('.') {
                    let Some((name, inner)) = filter.field(key) else { return inner.into() };
                    names.push(name.unwrap_or(key));
                    filter = inner;
                }
                names.join(".")
            }
        }
    }

    /// The paths of rules that none of these records, as sent, has.
    pub fn unmatched(&self, records: &[Value]) -> Vec<&str> {
        fn has(value: &Value, path: &str) -> bool {
            match value {
                _ if path.is_empty() => true,
                Value::Array(items) => items.iter().any(|item| has(item, path)),
                Value::Object(fields) => {
                    fields.iter().any(|(key, value)| below(path, key).is_some_and(|rest| has(value, rest)))
                }
                _ => false,
            }
        }
        let is_at = |path: &str| records.iter().any(|record| has(record, path) || has(record, in_payload(path)));
        let rows = Vec::from_iter([self.record_path.clone()].into_iter().chain(self.beside_after("before")));
        let is_in_lift = |path: &str| {
            let mut lifts = self.lifts.iter().filter(|lift| lift.is_in_envelope);
            lifts.any(|lift| self.inside(lift, path).is_some_and(|rest| is_at(&format!("{}.{rest}", lift.path))))
        };
        let is_in_row = |path: &str| {
            rows.iter().any(|row| is_at(format!("{row}.{path}").trim_start_matches('.'))) || is_in_lift(path)
        };
        let in_envelope =
            self.lifts.iter().filter(|lift| lift.is_in_envelope && !is_at(&lift.path)).map(|lift| lift.path.as_str());
        self.rules.iter().map(|(path, _)| path.as_str()).filter(|path| !is_in_row(path)).chain(in_envelope).collect()
    }
}

/// Refuses a new name that another field has too. Each field comes as sent and as mapped, which is empty if dropped.
pub fn check_new_names<'a>(fields: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Result<(), String> {
    for (key, name) in fields.clone().filter(|(key, name)| key != name && !name.is_empty()) {
        let is_rival = |(other, same): &(&str, &str)| same_but_for_case(same, name) && !same_but_for_case(other, key);
        if let Some((other, _)) = fields.clone().find(is_rival) {
            return Err(describe_collision(name, key, other));
        }
    }
    Ok(())
}

fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('.').unwrap_or(("", path))
}

impl<'a> Filter<'a> {
    /// Whether all below here is kept as it is.
    pub fn is_plain(&self) -> bool {
        self.rules.is_empty()
    }

    /// Whether some field here or below gets a new name.
    pub fn renames(&self) -> bool {
        self.rules.iter().any(|(_, rule)| matches!(rule, Rule::Rename(_)))
    }

    /// A path below here that is to be dropped, renamed, or kept without the rest.
    pub fn changed_path(&self) -> Option<&'a str> {
        let changes = |rule: &Rule| *rule != Rule::Lift && (*rule != Rule::Include || !self.is_included);
        self.rules.iter().find(|(_, rule)| changes(rule)).map(|(path, _)| *path)
    }

    /// False where only certain fields below here are wanted.
    pub fn is_included(&self) -> bool {
        self.is_included
    }

    /// The field's new name if it has one, and the rules below it. None if it is dropped.
    pub fn field(&self, key: &str) -> Option<(Option<&'a str>, Self)> {
        let (mut name, mut inner) = (None, Self { rules: Vec::new(), is_included: self.is_included });
        for &(path, rule) in &self.rules {
            match (below(path, key), rule) {
                (None, _) => {}
                (Some(""), Rule::Exclude | Rule::Lift) => return None,
                (Some(""), Rule::Include) => inner.is_included = true,
                (Some(""), Rule::Rename(new)) => (name, inner.is_included) = (Some(new.as_str()), true),
                (Some(rest), _) => inner.rules.push((rest, rule)),
            }
        }
        (inner.is_included || inner.rules.iter().any(|(_, rule)| !matches!(rule, Rule::Exclude | Rule::Lift)))
            .then_some((name, inner))
    }
}
