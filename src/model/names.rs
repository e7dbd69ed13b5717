//! Names of topics, tables and columns.

use std::str::FromStr;

/// The longest table or column name that every supported metastore stores.
const MAX_NAME_LENGTH: usize = 128;

pub fn is_valid_name(name: &str) -> bool {
    (1..=MAX_NAME_LENGTH).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// Makes any text a name that Hive takes: lower case, with `_` for other ASCII and `uXXXX` for the rest, so that
/// names in other scripts stay apart. Hive's JSON readers take `7` and `_col7` for positions, so those get a `c`.
pub fn valid_name(text: &str) -> String {
    let mut name = String::with_capacity(text.len().min(MAX_NAME_LENGTH));
    let mut push = |lower: char| match lower {
        'a'..='z' | '0'..='9' => name.push(lower),
        _ if lower.is_ascii() => name.push('_'),
        _ => name.push_str(&format!("u{:04x}", u32::from(lower))),
    };
    for character in text.chars().take(MAX_NAME_LENGTH) {
        if character.is_ascii() {
            push(character.to_ascii_lowercase())
        } else {
            character.to_lowercase().for_each(&mut push)
        }
    }
    if name.strip_prefix("_col").unwrap_or(&name).bytes().all(|byte| byte.is_ascii_digit()) {
        name.insert(0, 'c');
    }
    name.truncate(MAX_NAME_LENGTH);
    name
}

pub fn is_topic_name(name: &str) -> bool {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    !matches!(name, "" | "." | "..") && name.len() <= 249 && name.bytes().all(is_legal)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
#[display("{database}.{table}")]
pub struct TableName {
    pub database: String,
    pub table: String,
}

super::stored_as_text!(TableName);

impl TableName {
    pub const DEFAULT_DATABASE: &str = "default";

    /// The table that a topic or file of this name goes to. Readers skip directories that start with `_`.
    pub fn for_source(name: &str) -> Self {
        let table = valid_name(name.trim_start_matches(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric()));
        Self { database: Self::DEFAULT_DATABASE.into(), table }
    }
}

impl FromStr for TableName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_lowercase();
        let (database, table) = lower.split_once('.').unwrap_or((Self::DEFAULT_DATABASE, &lower));
        if !is_valid_name(database) || !is_valid_name(table) {
            return Err(format!("`{text}` is not NAME or DATABASE.NAME in letters, digits and `_`"));
        }
        Ok(Self { database: database.into(), table: table.into() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn makes_names_valid() {
        let names = ["magType", "Cost Total $", "", "7", "_col3", "_id", "größe"].map(valid_name);
        assert_eq!(names, ["magtype", "cost_total__", "c", "c7", "c_col3", "_id", "gru00f6u00dfe"]);
        assert_eq!(TableName::for_source("Shop.orders-v2").to_string(), "default.shop_orders_v2");
        assert_eq!(TableName::for_source("_schemas").table, "schemas");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_name_made_valid_is_valid_and_stays(text in ".{0,200}") {
            let name = valid_name(&text);
            prop_assert!(is_valid_name(&name));
            prop_assert_eq!(valid_name(&name), name);
        }
    }
}
