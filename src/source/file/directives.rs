//! The lines in which a W3C or Zeek log says how its rows are written.

use super::content::BYTE_ORDER_MARK;

pub const W3C_FIELDS: &str = "#Fields:";
pub const ZEEK_FIELDS: &str = "#fields";
const DIRECTIVES: [&str; 6] = [W3C_FIELDS, ZEEK_FIELDS, "#separator", "#unset_field", "#empty_field", "#types"];

/// The name and the value of a line that says how rows are written.
pub fn directive(line: &[u8]) -> Option<(&'static str, &[u8])> {
    let line = Some(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line)).filter(|line| line.starts_with(b"#"))?;
    DIRECTIVES.into_iter().find_map(|name| match line.strip_prefix(name.as_bytes())? {
        value if name == W3C_FIELDS => Some((name, value.trim_ascii())),
        [separator, value @ ..] if !separator.is_ascii_alphanumeric() && *separator != b':' => Some((name, value)),
        _ => None,
    })
}
