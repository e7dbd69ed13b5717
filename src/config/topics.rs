//! Lists of topics' names and patterns.

use std::collections::BTreeSet;
use std::str::FromStr;

use regex_lite::Regex;

#[derive(Clone, Debug, Default)]
pub struct TopicList {
    names: BTreeSet<String>,
    /// Each as it was written, and as it is matched.
    patterns: Vec<(String, Regex)>,
}

impl TopicList {
    pub fn of(names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), patterns: Vec::new() }
    }

    /// The name, if it is just one.
    pub fn single(&self) -> Option<&String> {
        self.names.first().filter(|_| !self.is_many())
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && !self.has_patterns()
    }

    pub fn is_many(&self) -> bool {
        self.names.len() > 1 || self.has_patterns()
    }

    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    pub fn has(&self, topic: &str) -> bool {
        self.names.contains(topic) || self.patterns.iter().any(|pattern| matches(pattern, topic))
    }

    /// Its names, whether they exist or not, and those of `existing` that its patterns match.
    pub fn among(&self, existing: &[String]) -> BTreeSet<String> {
        self.names.iter().chain(existing.iter().filter(|topic| self.has(topic))).cloned().collect()
    }

    pub fn unmatched<'a>(&'a self, existing: &'a [String]) -> impl Iterator<Item = &'a str> {
        let unmatched = self.patterns.iter().filter(|pattern| !existing.iter().any(|topic| matches(pattern, topic)));
        unmatched.map(|(written, _)| written.as_str())
    }
}

/// Kafka and its tools keep their own state in topics that begin with `_`.
fn matches((written, pattern): &(String, Regex), topic: &str) -> bool {
    (!topic.starts_with('_') || written.trim_start_matches(['^', '(']).starts_with('_')) && pattern.is_match(topic)
}

impl FromStr for TopicList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut list, mut open_braces) = (Self::default(), 0);
        let ends_item = |character| {
            open_braces += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && open_braces == 0
        };
        for item in text.split(ends_item).map(str::trim).filter(|item| !item.is_empty()) {
            if item.contains(['*', '+', '?', '|', '[', '(', '{', '^', '$', '\\']) {
                let pattern = Regex::new(&format!("^(?:{})$", as_expression(item)));
                list.patterns
                    .push((item.into(), pattern.map_err(|error| format!("in the pattern `{item}`: {error}"))?));
            } else {
                list.names.insert(item.into());
            }
        }
        if list.is_empty() { Err("it is empty".into()) } else { Ok(list) }
    }
}

/// Whoever writes `logs-*` means `logs-.*`, and not any number of hyphens.
fn as_expression(pattern: &str) -> String {
    let mut expression = String::new();
    for character in pattern.chars() {
        let mut before = expression.chars().rev();
        let is_after_plain = before.next().is_none_or(|last| last.is_ascii_alphanumeric() || "_-".contains(last));
        if character == '*' && is_after_plain && before.next() != Some('\\') && !pattern.starts_with('^') {
            expression.push('.');
        }
        expression.push(character);
    }
    expression
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_names_and_spares_internal_topics() {
        let existing = ["logs-a", "logs-", "logs", "xlogs-a", "a.b", "a_b", "t12", "__consumer_offsets", "_schemas"];
        for (list, expected) in [
            ("logs-*", "logs- logs-a"),
            ("logs-.*, absent", "absent logs- logs-a"),
            ("^logs-*", "logs logs-"),
            ("a.b", "a.b"),
            (r"t\d{1,2},a_b|logs", "a_b logs t12"),
            (r"t\d*", "t12"),
            ("*s", "logs"),
            ("_s.*", "_schemas"),
        ] {
            let found = list.parse::<TopicList>().unwrap().among(&existing.map(String::from));
            assert_eq!(Vec::from_iter(found).join(" "), expected, "{list}");
        }
        assert!(["(", " , "].iter().all(|list| list.parse::<TopicList>().is_err()));
    }
}
