//! Names that keep tests apart on servers that outlive them.

/// `stem` and a random suffix; valid for a topic, a table and a folder if `stem` is.
pub fn unique_name(stem: &str) -> String {
    format!("{stem}_{:012x}", getrandom::u64().unwrap() >> 16)
}
