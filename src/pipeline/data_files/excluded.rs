//! The paths whose values a table must not store, and JSON without them.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::model::{MAX_TYPE_DEPTH, valid_name};
use crate::spelling::write_string;

/// What is left of the dotted paths at some place in a row. They pass through arrays.
#[derive(Clone, Debug, Default)]
pub struct Excluded(Vec<String>);

impl Excluded {
    pub fn new(paths: &[String]) -> Self {
        Self(paths.to_vec())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What is excluded inside the field. None if all of it is.
    pub fn below(&self, key: &str) -> Option<Self> {
        let mut below = Vec::new();
        for path in &self.0 {
            // A key may have dots of its own.
            let (head, rest) = match path.strip_prefix(key).filter(|rest| rest.is_empty() || rest.starts_with('.')) {
                Some(rest) => (key, rest),
                None => path.split_at(path.find('.').unwrap_or(path.len())),
            };
            if valid_name(head) == valid_name(key) {
                below.push(rest.strip_prefix('.')?.to_owned());
            }
        }
        Some(Self(below))
    }

    /// The JSON without the excluded values, and the path of the first. None if it has none, or is no JSON.
    pub fn strip(&self, json: &[u8]) -> Option<(Vec<u8>, String)> {
        let (mut out, mut first) = (Vec::new(), None);
        self.copy(str::from_utf8(json).ok().filter(|_| !self.is_empty())?.trim(), "", 0, &mut out, &mut first)?;
        Some((out, first?))
    }

    fn copy(&self, json: &str, path: &str, depth: usize, out: &mut Vec<u8>, first: &mut Option<String>) -> Option<()> {
        let closing = match json.bytes().next()? {
            _ if depth > MAX_TYPE_DEPTH => return None,
            b'{' if !self.is_empty() => {
                out.push(b'{');
                for (key, value) in members(json).ok()? {
                    let Some(below) = self.below(&key) else {
                        *first = first.take().or((value.get() != "null").then(|| dotted(path, &key)));
                        continue;
                    };
                    write_string(key.as_bytes(), out);
                    out.push(b':');
                    below.copy(value.get(), &dotted(path, &key), depth + 1, out, first)?;
                    out.push(b',');
                }
                b'}'
            }
            b'[' if !self.is_empty() => {
                out.push(b'[');
                for item in serde_json::from_str::<Vec<&RawValue>>(json).ok()? {
                    self.copy(item.get(), path, depth + 1, out, first)?;
                    out.push(b',');
                }
                b']'
            }
            // A string column holds an object as JSON.
            b'"' if !self.is_empty()
                && let Some((inner, found)) = self.strip(serde_json::from_str::<String>(json).ok()?.as_bytes()) =>
            {
                first.get_or_insert_with(|| dotted(path, &found));
                write_string(&inner, out);
                return Some(());
            }
            _ => {
                out.extend_from_slice(json.as_bytes());
                return Some(());
            }
        };
        out.pop_if(|last| *last == b',');
        out.push(closing);
        Some(())
    }
}

pub fn dotted(path: &str, name: &str) -> String {
    if path.is_empty() { name.into() } else { format!("{path}.{name}") }
}

/// Those of a JSON object as they are written, with any that come twice.
pub fn members(json: &str) -> serde_json::Result<Vec<(String, &RawValue)>> {
    struct Members;

    impl<'a> Visitor<'a> for Members {
        type Value = Vec<(String, &'a RawValue)>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    let mut reader = serde_json::Deserializer::from_str(json);
    let members = reader.deserialize_map(Members)?;
    reader.end().map(|()| members)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_out_just_the_excluded_values() {
        let excluded = Excluded::new(&["card_no".into(), "user.pin".into()]);
        let strip =
            |json: &str| excluded.strip(json.as_bytes()).map(|(json, path)| (String::from_utf8(json).unwrap(), path));
        for (json, left, path) in [
            (r#"{"Card-No":1,"n":1.50}"#, r#"{"n":1.50}"#, "Card-No"),
            (r#"{"user":[{"pin":1,"id":2},null]}"#, r#"{"user":[{"id":2},null]}"#, "user.pin"),
            (r#"{"user":"{\"pin\":1}"}"#, r#"{"user":"{}"}"#, "user.pin"),
            (r#"{"user.pin":1}"#, "{}", "user.pin"),
        ] {
            assert_eq!(strip(json), Some((left.into(), path.into())));
        }
        for json in [r#"{"card_no":null,"user_pin":1,"pin":2,"user":"pin"}"#, "card_no", ""] {
            assert_eq!(strip(json), None, "{json}");
        }
    }
}
