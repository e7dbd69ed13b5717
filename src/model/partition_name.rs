//! The values that make a row belong to one partition.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A value for each of a table's partition keys. A table without keys has one partition, which is the default.
///
/// It is shown, stored and ordered as `dt=2014-01-10/site=a%2Fb`, in tables of any format. That is a label and not a
/// place: only the table's format knows where its files are.
#[derive(Clone, Debug, Default, derive_more::Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PartitionName(String);

pub type ByPartition<T> = BTreeMap<PartitionName, T>;

impl PartitionName {
    /// The value that stands for null and for the empty text.
    pub const DEFAULT_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

    pub fn new<'a>(keys_and_values: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut name = String::new();
        for (key, value) in keys_and_values {
            if !name.is_empty() {
                name.push('/');
            }
            escape(key, &mut name);
            name.push('=');
            escape(if value.is_empty() { Self::DEFAULT_VALUE } else { value }, &mut name);
        }
        Self(name)
    }

    /// Reads its label, which is also how the metastore lists partitions.
    pub fn from_escaped(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is the one partition of a table that has no keys.
    pub fn is_whole_table(&self) -> bool {
        self.0.is_empty()
    }

    /// For a message.
    pub fn described(&self) -> String {
        if self.is_whole_table() { "the table".into() } else { format!("partition {self}") }
    }

    /// The value of `--partition` that picks just this one.
    pub fn as_selection(&self) -> String {
        if self.0.is_empty() { "all".into() } else { self.0.replace("..", "%2E%2E") }
    }

    /// Each key with its value, in the one spelling that the key's type has for that. None stands for null.
    pub fn fields(&self) -> impl Iterator<Item = (String, Option<String>)> {
        let fields = self.0.split('/').filter_map(|field| field.split_once('='));
        fields.map(|(key, value)| (unescape(key), (value != Self::DEFAULT_VALUE).then(|| unescape(value))))
    }

    pub fn has_null(&self) -> bool {
        self.fields().any(|(_, value)| value.is_none())
    }

    /// With [`Self::DEFAULT_VALUE`] for null, as the metastore stores them.
    pub fn values(&self) -> Vec<String> {
        self.fields().map(|(_, value)| value.unwrap_or_else(|| Self::DEFAULT_VALUE.into())).collect()
    }
}

/// As Hive does. A key needs it too, since a metastore takes any text for a column's name.
fn escape(text: &str, name: &mut String) {
    for character in text.chars() {
        if character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character) {
            name.push_str(&format!("%{:02X}", u32::from(character)));
        } else {
            name.push(character);
        }
    }
}

fn unescape(value: &str) -> String {
    let mut pieces = value.split('%');
    let mut raw = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => raw.extend([char::from(byte)].into_iter().chain(rest.chars())),
            None => raw.extend(["%", piece]),
        }
    }
    raw
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escapes_values_as_hive_does() {
        let names = ["a/b", "10:30", "50%", "k=v", "x y", ""].map(|value| PartitionName::new([("k", value)]).0);
        assert_eq!(names, ["k=a%2Fb", "k=10%3A30", "k=50%25", "k=k%3Dv", "k=x y", "k=__HIVE_DEFAULT_PARTITION__"]);
    }

    #[test]
    fn an_empty_value_is_null() {
        let fields = Vec::from_iter(PartitionName::new([("a:b", "1"), ("c", "")]).fields());
        assert_eq!(fields, [("a:b".into(), Some("1".into())), ("c".into(), None)]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn values_come_back_from_a_name(first in ".{1,20}", second in "[%/=a-f0-9]{1,8}") {
            let name = PartitionName::new([("a", first.as_str()), ("b", second.as_str())]);
            prop_assert_eq!(name.to_string().matches('/').count(), 1);
            prop_assert_eq!(name.values(), [first, second]);
        }
    }
}
